"""Deciding what each column of a table is for."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from basisforge.foundation.errors import InputError, choices
from basisforge.logs.options import ROLES, LogOptions, names_an_identifier
from basisforge.logs.tables.aliases import fits_role, next_value_columns
from basisforge.logs.tables.history import is_derived
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import holds_dates
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import ADJUSTED, DATE

_ENOUGH_TO_TELL = 50
_FEW_BLANKS = 0.01  # of the rows
HOLDS_TIMES, _UNCHOSEN = "it holds dates or times", "not among the chosen observations"
_OWN_TIME = re.compile(r"(decision|action)?(date|day|time|timestamp|datetime|datum)")
_LATER_TIME = re.compile(
    r"(?i)(?<![a-z])(end(ed)?|next|exit|last ?seen)(?![a-z])|outcome|reward|result|discharg|death"
    r"|follow|clos|churn|cancel|conver|respon|resol|complet|finish|return|paid|deliver|updat"
)


@dataclass
class Roles:
    special: dict[str, str]  # role: column
    observed: list[str] = field(default_factory=list)
    following: dict[str, str] = field(default_factory=dict)  # observed column: its `next_` column
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    adjusted: list[str] = field(default_factory=list)  # for the estimates, and not for the policy
    date: str | None = None  # the column that says when each decision was made

    def describe(self) -> dict[str, str]:
        """Return what each column was taken for."""
        return (
            dict.fromkeys(filter(None, [self.date]), DATE)
            | {column: role for role, column in self.special.items()}
            | dict.fromkeys(self.adjusted, ADJUSTED)
            | dict.fromkeys(self.observed, "observation")
            | {column: f"next value of {of}" for of, column in self.following.items()}
            | {column: f"left out: {why}" for column, why in self.left_out.items()}
        )


def assign_roles(table: Table, options: LogOptions, guess: bool = True) -> Roles:
    """Without `guess`, only the options give roles: any other column is an observation."""
    ignored = {*map(table.named, options.ignore), *map(table.find, options.passed_over())}
    own = [name for name in options.observations or () if not is_derived(table, name)]
    chosen = list(dict.fromkeys(map(table.named, own))) if options.observations else None
    adjusted = _adjusted(table, options, ignored, chosen)
    roles = special_roles(
        table, options, {*ignored, *(chosen or ()), *map(table.named, options.adjust)}, guess
    )
    roles.left_out = {n: "ignored" for n in table.frame.columns if n in ignored} | roles.left_out
    if options.bands and (column := roles.special.pop("action_probability", None)):
        roles.left_out[column] = "it is the chance of one amount, and not of a band"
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
    labels = {table.named(name) for name in options.categorical if not is_derived(table, name)}
    roles.adjusted = [name for name in adjusted if name not in roles.special.values()]
    roles.left_out = {n: why for n, why in roles.left_out.items() if n not in roles.adjusted}
    _assign_observations(table, roles, chosen, labels)
    roles.date = _decision_time(table, roles, options)
    roles.left_out.pop(roles.date or "", None)
    return roles


def _adjusted(
    table: Table, options: LogOptions, ignored: set[str | None], chosen: list[str] | None
) -> list[str]:
    """Return the columns of `adjust`, of `by` if it is hidden, and those of a policy's own log."""
    named, dropped = list(map(table.named, options.adjust)), set(map(table.named, options.ignore))
    if clash := dropped & set(named):
        raise InputError(f"column {clash.pop()!r} cannot both be ignored and be adjusted for")
    named += [
        n for n in table.frame.columns if options.formerly(n) == ADJUSTED and n not in dropped
    ]
    if options.by and ((by := table.named(options.by)) in ignored or chosen is not None):
        named.append(by)
    return [name for name in dict.fromkeys(named) if name not in (chosen or ())]


def _decision_time(table: Table, roles: Roles, options: LogOptions) -> str | None:
    """Return the column of the decision's own time. Any other date may come afterwards."""
    step = roles.special.get("step")
    if column := roles.special.get("time") or (step if step and holds_dates(table[step]) else None):
        return column
    dated = [
        name
        for name, why in roles.left_out.items()
        if why == HOLDS_TIMES
        or (why == _UNCHOSEN and not options.omits(name) and holds_dates(table[name]))
    ]
    named = [name for name in dated if _OWN_TIME.fullmatch(name_key(name))]
    if named:
        return min(named, key=lambda name: "da" not in name_key(name))
    # A date that is empty in many rows records an event, such as a purchase.
    dated = [
        n
        for n in dated
        if not _LATER_TIME.search(n) and table[n].is_null().sum() < _FEW_BLANKS * len(table)
    ]
    return dated[0] if len(dated) == 1 else None


def special_roles(
    table: Table, options: LogOptions, others: Collection[str | None], guess: bool = True
) -> Roles:
    """Return the columns that are no observation. The `others` take no role unless it is given."""
    roles = Roles({role: table.named(name) for role, name in options.columns.items()})
    taken = {*others, *roles.special.values()}

    def fits(name: str, role: str) -> bool:
        """A few new rows say less about a column than a policy's own log did."""
        if (former := options.formerly(name)) in (role, "observation"):
            return former == role
        return fits_role(table, name, role, roles.special)

    for role, defaults in ROLES.items() if guess else ():
        names = dict.fromkeys(map(table.find, (*options.role_names(role), *defaults)))
        found = [name for name in names if name and name not in taken and fits(name, role)]
        if found and role not in roles.special:
            roles.special[role] = found.pop(0)
            taken.add(roles.special[role])
        if role not in ("action", "reward", "step"):
            roles.left_out |= dict.fromkeys(found, f"another column is the {role}")
    if options.one_step and "episode" in roles.special:
        if roles.special.setdefault("person", episode := roles.special.pop("episode")) != episode:
            roles.left_out[episode] = "each row is a decision of its own"
    return roles


def _assign_observations(
    table: Table, roles: Roles, chosen: list[str] | None, labels: set[str]
) -> None:
    used = {*roles.special.values(), *roles.left_out, *roles.adjusted}
    free = [name for name in table.frame.columns if name not in used]
    numbers, found = Numbers(table, None), next_value_columns(table)
    unchosen = found.keys() - set(chosen or ())
    successors = {name: found[name] for name in free if name in unchosen}
    for name in [name for name in free if name not in successors]:
        if chosen is not None:
            why = None if name in chosen else _UNCHOSEN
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
    if holds_dates(cells):
        return HOLDS_TIMES
    if cells.dtype.is_integer() and _is_serial_number(table, name, episode):
        return "it only numbers the rows or the episodes"
    if cells.dtype != pl.String or numbers.share(name) >= 0.5:
        return None
    distinct = words(cells.unique()).drop_nulls().n_unique()
    if distinct >= _ENOUGH_TO_TELL and distinct > 0.95 * len(cells):
        return "nearly every row has its own label"
    if distinct >= _ENOUGH_TO_TELL and _one_to_one(table, name, episode):
        return "each episode has its own label"
    return None


def _is_serial_number(table: Table, name: str, episode: str | None) -> bool:
    cells = table[name]
    counted = re.search(r"(?i)(id|num|number|no|nr|index|row)$", name) and cells.is_sorted()
    if not (counted or names_an_identifier(name)) or cells.n_unique() < _ENOUGH_TO_TELL:
        return False
    return cells.n_unique() == len(cells) or _one_to_one(table, name, episode)


def _one_to_one(table: Table, name: str, other: str | None) -> bool:
    if other is None or table[name].n_unique() != table[other].n_unique():
        return False
    return table[name].n_unique() == table.frame.n_unique([name, other])
