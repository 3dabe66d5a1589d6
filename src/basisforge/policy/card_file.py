"""`card.txt`: a card's rules, with all that it takes to use them and to judge them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from basisforge.foundation.errors import InputError
from basisforge.policy.card import Card
from basisforge.policy.card_binding import bound, own_schema
from basisforge.policy.card_checks import name_idle_lines
from basisforge.policy.card_settings import listed_schema, read_settings, setting_lines, sketch_of
from basisforge.policy.card_text import HEADING, MAX_CHARACTERS, parse_all
from basisforge.policy.policy_file import read_policy_file
from basisforge.transitions.data import DEFAULT_GAMMA
from basisforge.transitions.recoding import in_label_order


def card_text(card: Card) -> str:
    in_order = card.schema.actions == in_label_order(card.schema.actions)
    heading = HEADING if in_order else HEADING.replace("in sorted order", "of `actions`")
    return "\n".join([*setting_lines(card), "", f"{heading}{card!r}", ""])


def files_beside(card: Path) -> list[Path]:
    """Return the policy files that `fit` may have written with a card."""
    found = (card.with_name(name) for name in ("readable.h5", "policy.h5"))
    return [path for path in found if path.is_file() and card.suffix not in (".h5", ".hdf5")]


def read_card_file(path: Path) -> Card:
    if path.stat().st_size > MAX_CHARACTERS:
        raise InputError(f"a card may have at most {MAX_CHARACTERS:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError("the card is not UTF-8 text. Save it as that.") from None
    card = read_card(text)
    # A card of format version 2 has no settings of its own, and relies on the files beside it.
    relies = not parse_all(text)[1] and (path.name == "card.txt" or text.startswith(HEADING))
    for other in files_beside(path) if relies or card.learned_from else ():
        learned = None
        with suppress(InputError):
            learned = read_policy_file(other)
        if isinstance(learned, Card) and (
            relies or str(sketch_of(learned)) == str(card.learned_from)
        ):
            return _with_record_of(learned, card, relies)
    return card


def read_card(text: str) -> Card:
    rules, lines = parse_all(text)
    settings, own = read_settings(lines), own_schema(list(rules.values()))
    schema = listed_schema(settings, own)
    listed = [c.name for c in schema.columns if settings.columns or c not in own.columns]
    schema, found = bound(rules, schema, closed=listed, closed_actions=bool(settings.actions))
    card = Card.of(schema, found, DEFAULT_GAMMA if settings.gamma is None else settings.gamma)
    bare = settings.columns is None
    card = replace(
        card, line_numbers=list(rules) if bare else None, has_gamma=settings.gamma is not None
    ).with_record(log=settings.log, learned_from=settings.learned_from)
    name_idle_lines(card, list(rules))
    return card


def _with_record_of(learned: Card, card: Card, relies: bool) -> Card:
    """The policy file knows each episode, and has earlier versions if the rules are unedited."""
    unedited = card.to_json() == learned.to_json()
    if relies:
        edited = replace(card, gamma=learned.gamma, has_gamma=True).with_record(log=learned.log)
        return learned if unedited else edited
    if card_text(card) == card_text(learned):
        return learned
    if card.schema.columns != read_card(card_text(learned)).schema.columns:
        return card
    return card.with_record(learned_from=learned.learned_from, earlier=learned.earlier * unedited)
