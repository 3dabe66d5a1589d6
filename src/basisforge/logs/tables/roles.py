"""Deciding what each column of a table is for."""

import re
from dataclasses import dataclass, field, replace

import polars as pl

from basisforge.foundation.errors import InputError, choices
from basisforge.logs.options import MAX_COLUMNS, ROLES, LogOptions
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table, column_names
from basisforge.logs.tables.times import looks_like_times
from basisforge.transitions.names import name_key

_ENOUGH_TO_TELL = 50
HOLDS_TIMES = "it holds dates or times"


@dataclass
class Roles:
    special: dict[str, str]  # role: column
    observed: list[str] = field(default_factory=list)
    following: dict[str, str] = field(default_factory=dict)  # observed column: its `next_` column
    left_out: dict[str, str] = field(default_factory=dict)  # column: why

    def describe(self) -> dict[str, str]:
        """Return what each column was taken for."""
        return (
            {column: role for role, column in self.special.items()}
            | dict.fromkeys(self.observed, "observation")
            | {column: f"next value of {of}" for of, column in self.following.items()}
            | {column: f"left out: {why}" for column, why in self.left_out.items()}
        )


def spread_nested(table: Table, options: LogOptions) -> Table:
    """Give each item of a list, and each field of a record, a column of its own."""
    legal = [
        f"{side}{name}" for name in options.role_names("legal_actions") for side in ("", "next")
    ]
    keep = set(map(name_key, [*legal, *options.ignore]))
    columns = []
    for cells in table.frame:
        if not cells.dtype.is_nested() or name_key(cells.name) in keep:
            columns.append(cells)
        elif cells.dtype == pl.Struct:
            columns += [part.alias(f"{cells.name}_{part.name}") for part in cells.struct.unnest()]
        else:
            lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
            width = max(lists.list.len().drop_nulls().head(1), default=0)
            table.check(lists.list.len() != width, cells.name, f"{{}} does not hold {width} values")
            if width > MAX_COLUMNS:
                raise InputError(
                    f"column {cells.name!r} is wider than the limit of {MAX_COLUMNS:,}"
                )
            names = [f"{cells.name}_{i}" for i in range(width)] if width > 1 else [cells.name]
            columns += [lists.list.get(i, null_on_oob=True).alias(n) for i, n in enumerate(names)]
    if [(c.name, c.dtype) for c in columns] == list(table.frame.schema.items()):
        return table
    column_names([cells.name for cells in columns])
    return spread_nested(replace(table, frame=pl.DataFrame(columns)), options)


def assign_roles(table: Table, options: LogOptions) -> Roles:
    ignored = {*map(table.named, options.ignore), *map(table.find, options.passed_over())}
    chosen = options.observations and list(dict.fromkeys(map(table.named, options.observations)))
    roles = Roles({role: table.named(name) for role, name in options.columns.items()})
    roles.left_out = {name: "ignored" for name in table.frame.columns if name in ignored}
    taken = ignored | set(roles.special.values()) | set(chosen or ())
    for role, defaults in ROLES.items():
        names = dict.fromkeys(map(table.find, (*options.role_names(role), *defaults)))
        found = [name for name in names if name and name not in taken]
        if found and role not in roles.special:
            roles.special[role] = found.pop(0)
            taken.add(roles.special[role])
        if role not in ("action", "reward", "step"):
            roles.left_out |= dict.fromkeys(found, f"another column is the {role}")
    if (legal := roles.special.get("legal_actions")) and (after := table.find(f"next_{legal}")):
        roles.special["next_legal_actions"] = after
    if absent := [role for role in ("action", "reward") if role not in roles.special]:
        flags = " ".join(f"--column {role}=NAME" for role in absent)
        raise InputError(
            f"no column is the {' or the '.join(absent)}. Name {'them' if absent[1:] else 'it'} "
            f"with `{flags}`. {choices(absent[0], table.frame.columns)}"
        )
    if clash := set(chosen or ()) & set(roles.special.values()):
        raise InputError(f"column {clash.pop()!r} cannot both have a role and be an observation")
    _assign_observations(table, roles, chosen, set(map(table.named, options.categorical)))
    if not roles.observed:
        raise InputError("no column is left to serve as an observation")
    return roles


def _assign_observations(
    table: Table, roles: Roles, chosen: list[str] | None, labels: set[str]
) -> None:
    used = {*roles.special.values(), *roles.left_out}
    free = [name for name in table.frame.columns if name not in used]
    keys = {f"next{name_key(name)}": name for name in table.frame.columns}
    numbers = Numbers(table, None)
    successors = {
        name: keys[name_key(name)]
        for name in free
        if name_key(name) in keys and name not in (chosen or ())
    }
    for name in [name for name in free if name not in successors]:
        if chosen is not None:
            why = None if name in chosen else "not among the chosen observations"
        elif name in labels:
            why = None
        else:
            why = why_useless(table, numbers, name, roles.special.get("episode"))
        if why:
            roles.left_out[name] = why
        else:
            roles.observed.append(name)
    roles.observed = chosen or roles.observed
    for name, of in successors.items():
        if of in roles.observed:
            roles.following[of] = name
        else:
            roles.left_out[name] = f"the next value of {of}, which is not an observation"


def why_useless(table: Table, numbers: Numbers, name: str, episode: str | None) -> str | None:
    """Say why no policy could carry a column over to new cases, if that is plain."""
    cells = table[name]
    if re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", name):
        return "it has no name"
    if cells.null_count() == len(cells):
        return "it is empty"
    if looks_like_times(cells):
        return HOLDS_TIMES
    if cells.dtype != pl.String or numbers.share(name) >= 0.5:
        return None
    distinct = words(cells.unique()).drop_nulls().n_unique()
    if distinct >= _ENOUGH_TO_TELL and distinct > 0.95 * len(cells):
        return "nearly every row has its own label"
    if episode and _ENOUGH_TO_TELL <= distinct == table[episode].n_unique():
        if distinct == pl.DataFrame([cells, table[episode]]).n_unique():
            return "each episode has its own label"
    return None
