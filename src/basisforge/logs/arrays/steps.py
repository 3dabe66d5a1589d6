"""Arrays of steps as a table with the default column names."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_COLUMNS, ROLES, LogOptions
from basisforge.logs.tables.log import read_table_log
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.names import name_key
from basisforge.transitions.pixels import as_bytes, image_form

Named = Mapping[str, Array]


class StepArrays(NamedTuple):
    """Each array has a row for each step."""

    observations: Named
    next_observations: Named | None
    roles: Named  # the action, the reward, and any other column with a default name


def episode_steps(number: int, observations: Named, roles: Named) -> StepArrays:
    """Return an episode. Its length, and no guess, says whether it has its final observation."""
    steps = len(roles["action"])
    lengths = {len(part) for part in observations.values()}
    roles = {**roles, "episode": np.full(steps, number)}
    if lengths == {steps}:
        return StepArrays(observations, None, roles)
    if lengths != {steps + 1}:
        raise InputError(f"episode {number} has {steps} actions, but {max(lengths)} observations")
    before, after = (
        {name: part[rows] for name, part in observations.items()} for rows in np.s_[:-1, 1:]
    )
    return StepArrays(before, after, roles)


def legal_labels(masks: Array, first_action: int = 0) -> Array:
    """Return each row of Gymnasium's action masks as the text of a `legal_actions` column."""
    distinct, index = np.unique(masks.reshape(len(masks), -1) != 0, return_inverse=True, axis=0)
    spelled = [" ".join(map(str, np.flatnonzero(mask) + first_action)) for mask in distinct]
    return np.array(spelled)[index.ravel()]


def joined(episodes: Iterable[StepArrays]) -> StepArrays:
    def join(parts: tuple[Named, ...]) -> Named | None:
        if all(part is None for part in parts):
            return None
        if None in parts:
            raise InputError("only some of the episodes have their final observation")
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    if not (fields := [join(parts) for parts in zip(*episodes, strict=True)]):
        raise InputError("the file has no episodes")
    return StepArrays(*fields)  # type: ignore[arg-type]


def read_step_arrays(
    steps: StepArrays,
    options: LogOptions,
    categorical: Iterable[str] = (),
    unread: Iterable[str] = (),
) -> Transitions:
    """`unread` names the file's other arrays."""
    count, ignored = len(steps.roles["action"]), set(map(name_key, options.ignore))
    dropped = [name for name in steps.observations if name_key(name) in ignored]
    ignored -= set(map(name_key, dropped))
    # A key of the observation may have a role's name.
    own = {n: f"observation_{n}" if n in steps.roles else n for n in steps.observations}
    sides = {
        side: {own[name]: part for name, part in parts.items() if name not in dropped}
        for side, parts in (("", steps.observations), ("next_", steps.next_observations))
        if parts is not None
    }
    arrays = {
        f"{side}{name}": part for side, parts in sides.items() for name, part in parts.items()
    }
    for name, part in (arrays | dict(steps.roles)).items():
        if len(part) != count:
            raise InputError(f"there are {count:,} actions, but {len(part):,} rows of {name}")
        if name in steps.roles and part.size != count:
            raise InputError(
                f"each {name} must be one value, not {part.shape[1:]}. Actions must be discrete."
            )
    first, images = next(iter(sides[""].values()), np.zeros(0)), None
    form = None
    if len(sides[""]) == 1 and first.dtype.kind in "biuf" and first.size:
        form = image_form(first.shape[1:], first.dtype, first.min(), first.max())
    if form:
        # An image goes through the table as the number of its own among the distinct ones.
        pixels = np.concatenate([as_bytes(each, form.pixel_range) for each in arrays.values()])
        numbers = np.arange(len(pixels)).reshape(len(sides), count)
        images = FrameStack.of(pixels.reshape(len(pixels), -1), numbers)
        arrays = dict(zip((f"{side}frame" for side in sides), images.index, strict=True))
    columns = [
        column for item in (arrays | dict(steps.roles)).items() for column in _columns(*item)
    ]
    frame = pl.DataFrame(columns)
    roles = {
        role: name for role, names in ROLES.items() for name in names[::-1] if name in steps.roles
    }
    settled = {
        "columns": {r: n for r, n in roles.items() if name_key(n) not in ignored} | options.columns,
        "categorical": [*options.categorical, *(n for n in categorical if n in frame.columns)],
        "ignore": [n for n in options.ignore if name_key(n) in ignored],
    }
    read = read_table_log(frame, options.model_copy(update=settled), from_arrays=True)
    assert read.log is not None
    others = dict.fromkeys(dropped, "left out: ignored")
    others |= dict.fromkeys(unread, "left out: no part of this format")
    read = replace(read, log=replace(read.log, columns={**read.log.columns, **others}))
    if images is None or form is None:
        return read
    parts = images.frames.reshape(len(images.frames) * form.shape[0], -1)
    index = read.observations[:].astype(np.int64) * form.shape[0] + np.arange(form.shape[0])
    schema = replace(read.schema, columns=(), image=form.shape, pixel_range=form.pixel_range)
    return replace(read, observations=FrameStack.of(parts, index), schema=schema)


def _columns(name: str, array: Array) -> list[pl.Series]:
    if (width := math.prod(array.shape[1:])) > MAX_COLUMNS:
        raise InputError(
            f"{name} has {width:,} values. The limit is {MAX_COLUMNS:,}, except for images. "
            f"Leave it out with `--ignore {name}`."
        )
    if array.dtype.kind in "SO":
        cells = [c.decode(errors="replace") if isinstance(c, bytes) else str(c) for c in array.flat]
        array = np.reshape(cells, array.shape)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    names = [f"{name}_{i}" for i in range(width)] if width > 1 else [name]
    return list(map(pl.Series, names, array.reshape(len(array), width).T))
