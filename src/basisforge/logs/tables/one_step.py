"""Logs in which each row is a decision of its own."""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.dependence import LEVEL, added_share, ranks_of
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions, names_an_identifier
from basisforge.logs.tables.episodes import Ordered
from basisforge.logs.tables.roles import Roles
from basisforge.logs.tables.table import Table

_ROWS, _MANY = 20_000, 20
_STRETCH = 50  # rows, at least
_CARRIES_OVER = 0.25  # of a column's variance, that the row before explains


def rows_are_apart(
    ordered: Ordered, roles: Roles, options: LogOptions, observations: Array
) -> bool:
    """Say whether each row is a decision of its own, and refuse a table that leaves that open."""
    if options.one_step:
        return True
    if options.ends == "truncated" or roles.following:
        return False
    if {"terminated", "truncated"} & roles.special.keys():
        return False
    if "episode" in roles.special or "step" in roles.special:
        return bool(ordered.new_episode.all())
    actions = ordered.table[roles.special["action"]].head(_ROWS)
    usual = actions.is_in(actions.mode().sort().tail(1).to_list()).fill_null(False).to_numpy()
    for name, values in zip(roles.observed, observations[:_ROWS].T, strict=True):
        if not names_an_identifier(name) and _carries_over(
            values, 1.0 * usual, len(roles.observed)
        ):
            raise InputError(
                f"nothing says how the rows belong together, but {name!r} carries over from one "
                "row to the next. For visits of a patient, a machine or the like, use `--column "
                "episode=NAME` and `--ends`. For one long run, use `--ends truncated`. If each "
                "row is a decision of its own, use `--one-step`."
            )
    return True


def _carries_over(values: Array, actions: Array, tests: int) -> bool:
    """Say whether a column depends on the row before. One by which the table is sorted does not."""
    # A column may be empty for a stretch, as before it was first recorded.
    present = ~np.isnan(values)
    if present.sum() < 3:
        return False
    ranks, actions = ranks_of(values[present]).astype(float), actions[present]
    if np.count_nonzero(np.diff(ranks)) <= ranks.max():  # each value has one run of rows
        if ranks.max() < _MANY or np.ptp(np.sign(np.diff(ranks))) < 2:
            return False
    level, after = LEVEL / tests, ranks[1:]
    # A column drifts down a table that is sorted by another, so each stretch has its own mean.
    count = min(_MANY, len(after) // _STRETCH + 1)
    drift = np.eye(count)[np.arange(len(after)) * count // len(after), 1:]
    # A yes or no comes in runs wherever a table is sorted by site, so its runs say nothing.
    given = np.column_stack([drift, actions[1:]])
    if ranks.max() > 1 and added_share(after, given, ranks[:-1], level) > _CARRIES_OVER:
        return True
    return added_share(after, np.column_stack([given, ranks[:-1]]), actions[:-1], level) > 0


def check_for_people(table: Table, roles: Roles, options: LogOptions) -> None:
    """Refuse to count one person's rows as independent, which makes intervals too narrow."""
    if "person" in roles.special:
        return
    settled = set(map(table.find, [*options.categorical, *options.trust]))
    settled |= set(map(table.find, options.observations or ()))
    for name in filter(names_an_identifier, roles.observed):
        if name not in settled and _MANY <= table[name].n_unique() < len(table):
            raise InputError(
                f"{name!r} looks like a person's name, and some have several rows. Keep those "
                f'together with `--column "person={name}"`, or with `episode=` if one decision '
                "leads to the next. If a policy may go by it, as by a product, use `--categorical`."
            )
