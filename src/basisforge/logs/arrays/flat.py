"""D4RL's layout: one array for each field, in HDF5 or in an .npz file."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from basisforge.foundation.errors import InputError
from basisforge.logs.arrays.steps import StepArrays, legal_labels, read_step_arrays
from basisforge.logs.options import LogOptions
from basisforge.transitions.data import Transitions

_KEYS = {
    "action": ("actions",),
    "reward": ("rewards",),
    "terminated": ("terminals", "terminations", "terminated"),
    "done": ("dones",),
    "truncated": ("timeouts", "truncations", "truncated"),
    "action_probability": ("action_probabilities",),
    "legal_actions": ("action_masks", "action_mask", "infos/action_mask"),
}


def read_npz(path: Path, options: LogOptions) -> Transitions:
    if not zipfile.is_zipfile(path):
        raise InputError("the file is truncated, or not an .npz archive")
    try:
        with np.load(path, allow_pickle=False) as archive:
            wanted = {"observations", "next_observations"}.union(*_KEYS.values())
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
    return read_step_arrays(StepArrays({"observation": seen}, following, roles), options)
