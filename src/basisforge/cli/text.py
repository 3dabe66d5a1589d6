"""Results as text for a terminal."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

_LABELS_SHOWN = 8


def describe_log(found: Mapping[str, Any]) -> str:
    lengths = found["episode_length"]
    kinds = {c["name"]: _column(c) for c in found["observation"]}
    episodes = "1 episode" if found["episodes"] == 1 else f"{found['episodes']:,} episodes"
    people = f", of {found['people']:,} people" if found["people"] else ""
    lines = [
        f"{found['transitions']:,} transitions in {episodes} "
        f"of {lengths['min']:,} to {lengths['max']:,} steps{people}",
        f"{found['terminated']:,} terminated and {found['truncated']:,} were cut short. "
        f"Rewards sum to {found['reward_sum']:,.6g}.",
        *_unused_rows(found),
        "",
        *_aligned([("Column", "Taken for"), *(found["columns"] | kinds).items()]),
        "",
        *_aligned(
            [
                ("Action", "Rows"),
                *zip(found["actions"], (f"{n:,}" for n in found["action_counts"]), strict=True),
            ]
        ),
        "",
        _filled(f"Plan: {found['plan']['sentence']}"),
    ]
    return "\n".join(lines + _notes(found["notes"]))


def describe_result(found: Mapping[str, Any]) -> str:
    from basisforge.foundation.intervals import Interval  # SciPy would slow `--help` down

    lines, card = [], found["card_verdict"]
    larger = found.get("method", "card") != "card"
    if card and "card_lines" in found:
        lines += [*_aligned(_card_table(found)), ""]
    if card and (card["gives_up"] or larger):
        lost = (
            card["gives_up"]
            and f" It gives up {Interval(**card['gives_up'])} to the larger policy."
        )
        lines += [
            _filled(f"The card's verdict: {card['verdict']}. {card['reason']}{lost or ''}"),
            "",
        ]
    if found["gain"] or not found["simulated"]:
        lines.append(_filled(f"Verdict: {found['verdict']}. {found['reason']}"))
    if found["logged"]:
        lines.append(_filled(_applied(found["options"])))
    if single := found["single_action"]:
        gain = Interval(**single["gain"])
        beside = f"Over the best single action, {single['action']!r}, it gains {gain}."
        lines.append(
            _filled(beside if any(gain) else "It is the best single action, for everyone.")
        )
    for name, ends in found["simulated"].items():
        lines.append(f"Simulated {name}: {Interval(**ends)}")
    if found["groups"]:
        table = [
            (
                g["group"],
                f"{g['episodes']:,}",
                Interval(**g["gain"]) if g["gain"] else "unknown",
                g["verdict"],
            )
            for g in found["groups"]
        ]
        lines += ["", *_aligned([("Group", "Size", "Gain", "Verdict"), *table]), ""]
    if "method" in found:
        beside = " It did clearly better than the card." * bool(card and larger)
        lines.append(f"Chosen: {found['method']}, of size {found['size']:,}.{beside}")
        lines.append(_filled(f"Plan: {found['plan']['sentence']}"))
    kind = "rules" if found.get("rules") else "conditions"
    if effects := found.get(kind):
        header = f"{kind.title()} that stand out (not the whole policy)", "Rows", "Favours"
        lines += ["", *_aligned([header, *map(_effect, effects)])]
    if reading := found.get("reading"):
        lines += ["", _filled(_read_as(reading)), *_unused_rows(reading), *_left_out(reading)]
    return "\n".join(lines + _notes(found.get("notes", ())))


def _applied(options: Mapping[str, Any]) -> str:
    listed = [f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in options.items()]
    return (
        f"Options that applied: {'; '.join([*listed, *['no costs'] * ('costs' not in options)])}."
    )


def _read_as(reading: Mapping[str, Any]) -> str:
    people = f", of {reading['people']:,} people" if reading["people"] else ""
    if reading["episode_length"]["max"] == 1:
        return f"Read {reading['transitions']:,} rows, each as a decision of its own{people}."
    return f"Read {reading['transitions']:,} decisions in {reading['episodes']:,} episodes{people}."


def _unused_rows(reading: Mapping[str, Any]) -> list[str]:
    return [
        f"{count:,} {'row makes' if count == 1 else 'rows make'} no step: {reason}."
        for reason, count in reading["unused_rows"].items()
    ]


def _left_out(reading: Mapping[str, Any]) -> list[str]:
    """Name the columns that were left out without the user's asking, or only adjusted for."""
    asked = ("left out: ignored", "left out: not among")
    return [
        _filled(f"Column {name!r} was {taken}.")
        for name, taken in reading["columns"].items()
        if (taken.startswith("left out") and not taken.startswith(asked)) or "adjusted for" in taken
    ]


def _card_table(found: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    from basisforge.foundation.intervals import Interval

    table: list[tuple[Any, ...]] = [("The card", "Rows", "Log did so", "Gain in one decision")]
    evidence = found["card_verdict"]["lines"]
    for when, line, seen in zip(found["card_lines"], found["card"], evidence, strict=True):
        agreed = f"{seen['agreed'] / seen['rows']:.0%}" if seen["rows"] else ""
        gain = Interval(**seen["gain"]) if seen["gain"] else "unknown"
        table.append((f"{when}: {line['action']}", f"{seen['share']:.0%}", agreed, gain))
    if (left := 1 - sum(seen["share"] for seen in evidence)) > 1e-9:
        table.append(("where none is legal: the first legal action", f"{left:.0%}", "", ""))
    return table


def _filled(text: str) -> str:
    return textwrap.fill("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), 96)


def _effect(effect: Mapping[str, Any]) -> tuple[Any, ...]:
    favours = "" if effect["favours"] is None else effect["favours"]
    return effect["formula"], f"{effect['rows']:,}", favours


def _column(column: Mapping[str, Any]) -> str:
    missing = f", missing in {column['missing']:,} rows" if column["missing"] else ""
    if column["kind"] != "number":
        labels = column["labels"]
        more = f" and {len(labels) - _LABELS_SHOWN:,} more" * (len(labels) > _LABELS_SHOWN)
        return f"{column['kind']}: {', '.join(map(str, labels[:_LABELS_SHOWN]))}{more}{missing}"
    span = (
        "" if column["min"] is None else f" from {column['min'] + 0.0:.6g} to {column['max']:.6g}"
    )
    return f"number{span}{missing}"


def _notes(notes: Sequence[str]) -> list[str]:
    return [textwrap.fill(f"Note: {note}", 96, initial_indent="\n") for note in notes]


def _aligned(rows: Sequence[Sequence[Any]]) -> list[str]:
    # A control character in a label would otherwise reach the terminal.
    cells = [[text if text.isprintable() else repr(text) for text in map(str, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
