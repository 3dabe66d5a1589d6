"""Opening a policy file or a card."""

from contextlib import suppress
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import h5py

from basisforge.features.lines import Lines
from basisforge.features.maps import from_tree
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import Group, loading
from basisforge.foundation.settings import located
from basisforge.policy.card import Card
from basisforge.policy.card_text import MAX_CHARACTERS, parse
from basisforge.policy.linear import Format1Split, LinearPolicy
from basisforge.policy.support import Support
from basisforge.transitions.digests import EpisodeDigests, LogPlaces
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Schema


def load_policy(path: str | PathLike[str]) -> LinearPolicy:
    """Open a policy file of any release, or a card's text. Nothing in either is ever run.

    Args:
        path: a `policy.h5` that `fit`, the workflow or `save` wrote, or a `card.txt`.

    Returns:
        The policy.

    Example:
        >>> basisforge.fit("data/clinic.csv", learner="lspi").save("clinic")
        >>> basisforge.load_policy("clinic/policy.h5").method
        'lspi'
    """
    path = Path(path)
    if path.is_file() and path.suffix not in (".h5", ".hdf5") and not h5py.is_hdf5(path):
        with located(str(path)):
            return _read_card(path)
    with loading(path, "policy") as tree:
        return _from_tree(tree)


def files_beside(card: Path) -> list[Path]:
    """Return the policy files that `fit` wrote with a card, which say how its log was read."""
    found = (card.with_name(name) for name in ("readable.h5", "policy.h5"))
    return [path for path in found if path.is_file() and not h5py.is_hdf5(card)]


def _read_card(path: Path) -> Card:
    if path.stat().st_size > MAX_CHARACTERS:
        raise InputError(f"a card may have at most {MAX_CHARACTERS:,} bytes")
    try:
        lines = parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError("the card is not UTF-8 text. Save it as that.") from None
    for other in files_beside(path):
        with suppress(InputError):  # a card for other columns has nothing to do with that file
            if isinstance(learned := load_policy(other), Card):
                card = Card.written(lines, learned.schema)
                if card.lines == learned.lines and card.schema == learned.schema:
                    return learned
                return replace(card, gamma=learned.gamma, log=learned.log)
    return Card.written(lines)


def _from_tree(tree: Group) -> LinearPolicy:
    stored = {item.name: tree[item.name] for item in fields(Card) if item.name in tree}
    stored["schema"] = Schema.from_json(tree["schema"])
    stored["features"] = from_tree(tree["features"])
    if "support" in tree:
        stored["support"] = from_tree(tree["support"], Support)
    if "readable" in tree:
        stored["readable"] = _from_tree(tree["readable"])
    stored["earlier"] = tuple(map(_from_tree, tree.get("earlier", {}).values()))
    if "log" in tree:
        stored["log"] = LogOrigin(**tree["log"])
    if "learned_from" in tree:
        stored["learned_from"] = _record(tree["learned_from"])
    kind = Card if isinstance(stored["features"], Lines) else LinearPolicy
    return kind(**stored | ({} if "method" in tree else _from_format_1(tree)))


def _record(tree: Group) -> EpisodeDigests | Format1Split:
    if "fingerprint" in tree:
        return from_tree(tree, Format1Split)
    places = from_tree(tree["places"], LogPlaces) if "places" in tree else None
    return from_tree(Group(tree, places=places), EpisodeDigests)


def _from_format_1(tree: Group) -> dict[str, Any]:
    """Return the fields that format version 1 kept among the diagnostics and the provenance."""
    diagnostics, provenance = tree.get("diagnostics", {}), tree.get("provenance", {})
    sample = provenance.get("transitions", {})
    split = Format1Split(sample.get("fingerprint", ""), sample.get("split_seed"))
    return {
        "method": diagnostics.get("method", provenance.get("learner", "mhpi")),
        "iterations": diagnostics.get("iterations"),
        "log": LogOrigin.from_format_1(sample),
        "learned_from": split if split.fingerprint else None,
    }
