"""D4RL's layout: one array for each field, in HDF5 or in an .npz file."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.arrays.steps import StepArrays, legal_labels, read_step_arrays
from basisforge.logs.options import LogOptions
from basisforge.transitions.data import Transitions

_KEYS = {
    "action": ("actions",),
    "reward": ("rewards",),
    "terminated": ("terminals", "terminations", "terminated", "terminateds", "is_terminal"),
    "done": ("dones", "done"),
    "truncated": ("timeouts", "truncations", "truncated", "truncateds"),
    "episode": ("episode", "episodes", "episode_id", "episode_ids", "eps_id"),
    "action_probability": ("action_probabilities",),
    "legal_actions": ("action_masks", "action_mask", "infos/action_mask"),
}
# These flag every episode's last step, or its first, however it ended.
_LAST, _FIRST = ("episode_terminals", "is_last"), ("episode_starts", "is_first")
_KNOWN = {"observations", "next_observations", *_LAST, *_FIRST}.union(*_KEYS.values())
_MARKS_EPISODES = re.compile(r"(?i)done|termina|trunc|time_?out|episode|(^|_)(ends?|resets?)$")


def read_npz(path: Path, options: LogOptions) -> Transitions:
    if not zipfile.is_zipfile(path):
        raise InputError("the file is truncated, or not an .npz archive")
    try:
        with np.load(path, allow_pickle=False) as archive:
            wanted = _KNOWN | set(options.columns.values())
            arrays = {key: archive[key] if key in wanted else None for key in archive}
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"the file is damaged, or holds pickled objects, which are never loaded ({error})"
        ) from None
    return read_flat(arrays, options)


def read_flat(arrays: Mapping[str, Any], options: LogOptions) -> Transitions:
    for key in ("observations", "actions", "rewards"):
        if not getattr(arrays.get(key), "shape", ()):
            raise InputError(f"there is no array {key!r}. The file holds: {', '.join(arrays)}")
    roles = {role: arrays[key][:] for role, keys in _KEYS.items() for key in keys if key in arrays}
    roles |= {role: arrays[key][:] for role, key in options.columns.items() if key in arrays}
    named = {role: key for role, key in options.columns.items() if key not in arrays}
    unread = [key for key in arrays if key not in {*_KNOWN, *options.columns.values()}]
    bounds = [arrays[key][:].ravel() != 0 for key in _LAST if key in arrays]
    bounds += [np.roll(arrays[key][:].ravel() != 0, -1) for key in _FIRST if key in arrays]
    if bounds:
        roles = _with_episodes(roles, np.any(bounds, axis=0))
    if not {"truncated", "episode"} & roles.keys():
        for key in filter(_MARKS_EPISODES.search, set(unread) - set(options.ignore)):
            raise InputError(
                f"the array {key!r} may mark episodes. Say how, as in `--column truncated={key}`, "
                f"or leave it out with `--ignore {key}`."
            )
    left = [name for name in options.ignore if name not in unread]
    options = options.model_copy(update={"columns": named, "ignore": left})
    if "legal_actions" in roles:
        roles["legal_actions"] = legal_labels(roles["legal_actions"])
    seen = arrays["observations"][:]
    after = arrays["next_observations"][:] if "next_observations" in arrays else None
    count = len(roles["action"])
    if after is None and len(seen) > count:
        flags = [
            roles[name].ravel()[:count] != 0
            for name in ("terminated", "done", "truncated")
            if name in roles
        ]
        ends = np.any([np.arange(count) == count - 1, *flags], axis=0)
        # Each episode has its final observation, and so is one row longer than its actions.
        if len(seen) == count + ends.sum():
            place = np.arange(count) + np.cumsum(ends) - ends
            seen, after = seen[place], seen[place + 1]
    following = None if after is None else {"observation": after}
    steps = StepArrays({"observation": seen}, following, roles)
    return read_step_arrays(steps, options, unread=unread)


def _with_episodes(roles: dict[str, Array], last: Array) -> dict[str, Array]:
    """An episode that stops without a flag to say why was cut short."""
    flags = [roles[key].ravel() != 0 for key in ("terminated", "done", "truncated") if key in roles]
    if any(len(each) != len(last) for each in flags):
        raise InputError("the arrays that mark the ends of episodes differ in length")
    if not flags:
        return roles | {"episode": last.cumsum() - last}
    cut = last & ~np.any(flags, axis=0)
    return roles | {"truncated": cut | (roles.get("truncated", cut).ravel() != 0)}
