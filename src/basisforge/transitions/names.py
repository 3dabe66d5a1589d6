"""Matching what a caller gives to a policy's columns and actions.

An exported `policy.py` holds this code too, so it may use only the standard library.
"""

import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from basisforge.transitions.cells import cell_code, label_index

_WORD_FLAGS = 64


def name_key(name: object) -> str:
    """Return what names are matched by: no letter case, spaces or underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name))).casefold()


def find_name(name: str, among: Iterable[Any]) -> Any:
    """Return the entry with exactly this name, or else with it spelled another way, or None."""
    if name in among:
        return name
    key = name_key(name)
    found = [other for other in among if name_key(other) == key]
    if len(found) > 1:
        raise ValueError(f"{name!r} could be the column {found[0]!r} or {found[1]!r}")
    return found[0] if found else None


def cells_in_order(observation: Any, columns: Sequence[str]) -> list[Any]:
    """Return an observation's values in the columns' order, by name wherever it has names."""
    named = by_name(observation)
    if named is None:
        return flat(observation)
    if any(column not in named for column in columns):
        named = {**dict(_spread(named)), **named}
    found = [find_name(column, named) for column in columns]
    if None not in found:
        return [named[name] for name in found]
    numbered = all(re.fullmatch(r"observation(_\d+)*", column) for column in columns)
    unnamed = numbered or all(isinstance(name, int) for name in named)
    if unnamed and found.count(None) == len(found) and not isinstance(observation, Mapping):
        return flat((by_name(observation) or {}).values())
    raise ValueError(f"the observation lacks the column {columns[found.index(None)]!r}")


def _spread(item: Any, name: str = "") -> Iterator[tuple[Any, Any]]:
    """Yield the values of an environment's Dict or Tuple observation, named as its columns are."""
    if isinstance(item, Mapping):
        for key, part in item.items():
            yield from _spread(part, f"{name}_{key}" if name else key)
    elif isinstance(item, tuple):
        for place, part in enumerate(item):
            yield from _spread(part, f"{name}_{place}")
    elif isinstance(item, str):
        yield from [(name, item), *word_flags(name, item)]
    elif len(values := flat(item)) == 1:
        yield name, values[0]
    else:
        yield from ((f"{name}_{place}", value) for place, value in enumerate(values))


def word_flags(name: str, text: str) -> list[tuple[str, bool]]:
    """Return an environment's text as flags, by hashing its words (Weinberger and others, 2009)."""
    found = {zlib.crc32(word.encode()) % _WORD_FLAGS for word in re.findall(r"\w+", text.lower())}
    return [(f"{name}_word_{place}", place in found) for place in range(_WORD_FLAGS)]


def image_in(observation: Any) -> Any:
    """Return an image as it is, or the one that a Dict holds beside its mask."""
    if not isinstance(observation, Mapping):
        return observation
    return next(part for key, part in observation.items() if key != "action_mask")


def by_name(row: Any) -> Mapping[Any, Any] | None:
    """Return a row's values by name, or None if it has no names."""
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    if hasattr(row, "__dataclass_fields__"):
        return {name: getattr(row, name) for name in row.__dataclass_fields__}
    if hasattr(row, "keys") and not hasattr(row, "columns"):  # such as a pandas Series
        return dict(zip(row.keys(), row, strict=True))
    names = row.columns if hasattr(row, "columns") else getattr(_type(row), "names", None)
    if names is None:
        return None
    if any(len(flat(row[name])) != 1 for name in names):
        raise ValueError("an observation is one row. For a whole table, use `predict`.")
    return {name: flat(row[name])[0] for name in names}


def _type(array: Any) -> Any:
    return getattr(array, "dtype", None)


def flat(item: Any) -> list[Any]:
    item = item.tolist() if hasattr(item, "tolist") else item
    item = [item[key] for key in sorted(item)] if isinstance(item, Mapping) else item
    nested = isinstance(item, Iterable) and not isinstance(item, str)
    return [value for part in item for value in flat(part)] if nested else [item]


def _holds_codes(observation: Any) -> bool:
    """Say whether this is a numeric array, which holds a text label as the label's index."""
    kind = getattr(_type(observation), "kind", "O")
    return kind in "biuf" and not hasattr(observation, "keys")


def action_value(label: Any, axes: int) -> Any:
    """Return what `act` gives. The label of an action of several axes spells its values."""
    return json.loads(label) if axes > 1 else label


def legal_flags(
    actions: Sequence[Any], legal: Any = None, mask: Any = None, observation: Any = None
) -> list[bool]:
    """Return a flag for each action: whether `legal`, `mask` and any `action_mask` all allow it."""
    flags = [True] * len(actions) if legal is None else _from_legal(actions, legal)
    own = observation.get("action_mask") if isinstance(observation, Mapping) else None
    for each in (each for each in (mask, own) if each is not None):
        each = each[-1] if getattr(each, "ndim", 1) == 2 else each  # stacked with the frames
        if (masked := _from_mask(actions, flat(each))) is None:
            raise ValueError(f"`mask` must hold a 0 or a 1 for each of the actions {list(actions)}")
        flags = [one and other for one, other in zip(flags, masked, strict=True)]
    if not any(flags):
        raise ValueError(f"no legal action is known to the policy. It knows {list(actions)}.")
    return flags


def _from_legal(actions: Sequence[Any], legal: Any) -> list[bool]:
    """Read `legal` as labels or as a mask, whichever it can be."""
    if isinstance(legal, Mapping):
        legal = {label for label, allowed in legal.items() if allowed}
    items = flat(legal)
    places = [label_index(actions, item) for item in items]
    as_labels = [place in places for place in range(len(actions))]
    as_mask = None if isinstance(legal, set | frozenset | range) else _from_mask(actions, items)
    truths = all(isinstance(item, bool) for item in items) and not isinstance(actions[0], bool)
    if as_mask is None:
        if items and truths:
            raise ValueError(f"a mask must hold a flag for each of the actions {list(actions)}")
        return as_labels
    could_be_labels = -1 not in places and len(set(places)) == len(places)
    if truths or str(_type(legal)) in ("bool", "int8") or not could_be_labels:
        return as_mask
    if as_mask != as_labels and any(as_mask):
        raise ValueError(
            f"`legal={items}` could be labels or a mask. Give labels as a set, as in "
            f"`legal={set(items)}`, or a mask as `mask={items}`."
        )
    return as_labels


def _from_mask(actions: Sequence[Any], items: list[Any]) -> list[bool] | None:
    if not all(item in (0, 1) for item in items):
        return None
    if len(items) == len(actions):
        return [bool(item) for item in items]
    # A log need not hold every action of its environment, whose mask goes by their numbers.
    if len(items) > len(actions) and all(action in range(len(items)) for action in actions):
        return [bool(items[int(action)]) for action in actions]
    return None


def encoded(observation: Any, columns: Sequence[Mapping[str, Any]], **spelling: Any) -> list[float]:
    """Return an observation's codes, for columns that each have a name, a kind and labels."""
    cells = cells_in_order(observation, [column["name"] for column in columns])
    if len(cells) != len(columns):
        raise ValueError(f"an observation has {len(columns)} values, not {len(cells)}")
    coded, pairs = _holds_codes(observation), zip(columns, cells, strict=True)
    return [
        cell_code(c["name"], c["kind"], c["labels"], _alone(cell), coded, **spelling)
        for c, cell in pairs
    ]


def _alone(cell: Any) -> Any:
    """An environment gives a single number as an array of one."""
    return cell.item() if getattr(cell, "ndim", 0) and cell.size == 1 else cell
