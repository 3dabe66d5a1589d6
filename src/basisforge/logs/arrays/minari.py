"""Minari datasets, in HDF5, Arrow or Parquet."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import polars as pl
from PIL import Image

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import open_hdf5, read_array
from basisforge.logs.arrays.steps import (
    StepArrays,
    episode_steps,
    joined,
    legal_labels,
    read_step_arrays,
)
from basisforge.logs.options import LogOptions
from basisforge.transitions.data import Transitions

_ROLES = {
    "action": "actions",
    "reward": "rewards",
    "terminated": "terminations",
    "truncated": "truncations",
}
Space = Mapping[str, Any]
Keys = tuple[str | int, ...]  # the way into a nested space


def read_minari(path: Path, options: LogOptions) -> Transitions:
    """Read a dataset's folder, its `data` folder, or its HDF5 file."""
    folder = path.parent if path.is_file() else path / "data" if (path / "data").is_dir() else path
    hdf5 = path if path.is_file() else folder / "main_data.hdf5"
    described = folder / "metadata.json"
    try:
        metadata = json.loads(described.read_bytes()) if described.is_file() else _attributes(hdf5)
        if "action_space" not in metadata and not described.is_file():
            raise InputError(f"{described} is missing, so this is not a whole Minari dataset")
        space, actions = (
            json.loads(metadata[f"{name}_space"]) for name in ("observation", "action")
        )
        if actions["type"] != "Discrete":
            raise InputError(f"the actions are a {actions['type']} space. Only Discrete ones work.")
        episodes = list(
            _hdf5_episodes(hdf5, space) if hdf5.is_file() else _arrow_episodes(folder, space)
        )
    except (KeyError, json.JSONDecodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"the Minari dataset is damaged: {error}") from None
    if len(episodes) != (stated := metadata.get("total_episodes", len(episodes))):
        raise InputError(f"the dataset should have {stated} episodes, but has {len(episodes)}")
    if len({tuple(episode.roles) for episode in episodes}) > 1:
        raise InputError("only some of the episodes have an action mask")
    steps, start = _with_mask_as_role(joined(episodes)), actions.get("start", 0)
    legal = {
        name: legal_labels(masks, start) for name, masks in steps.roles.items() if "legal" in name
    }
    return read_step_arrays(
        steps._replace(roles={**steps.roles, **legal}), options, _labelled(space)
    )


def _with_mask_as_role(steps: StepArrays) -> StepArrays:
    """An `action_mask` in a Dict observation binds, and is no observation."""
    sides, masks = [], dict[str, Array]()
    for role, side in zip(("legal_actions", "next_legal_actions"), steps[:2], strict=True):
        sides.append(side and {name: part for name, part in side.items() if name != "action_mask"})
        masks |= {role: side["action_mask"]} if side and "action_mask" in side else {}
    return StepArrays(sides[0] or {}, sides[1], {**masks, **steps.roles})


def _attributes(path: Path) -> dict[str, Any]:
    """Minari 0.4 kept its metadata inside the file."""
    if not path.is_file():
        return {}
    with open_hdf5(path) as file:
        return dict(file.attrs)


def _masks(masks: Array, steps: int) -> dict[str, Array]:
    """An episode's first `info` comes from its reset, so one mask more is the final state's."""
    if len(masks) == steps:
        return {"legal_actions": masks}
    return {"legal_actions": masks[:-1], "next_legal_actions": masks[1:]}


def _hdf5_episodes(path: Path, space: Space) -> Iterator[StepArrays]:
    with open_hdf5(path) as file:
        for number in sorted(int(name[8:]) for name in file if name.startswith("episode_")):
            roles = {
                role: read_array(file, f"episode_{number}/{key}") for role, key in _ROLES.items()
            }
            if file.id.links.exists(f"episode_{number}/infos".encode()):
                if (name := f"episode_{number}/infos/action_mask") in file:
                    roles |= _masks(read_array(file, name), len(roles["action"]))
            stored = partial(_hdf5_leaf, file, f"episode_{number}/observations")
            yield episode_steps(number, _observations(stored, space), roles)


def _hdf5_leaf(file: h5py.File, group: str, keys: Keys) -> Array:
    names = (key if isinstance(key, str) else f"_index_{key}" for key in keys)
    return read_array(file, "/".join([group, *names]))


def _arrow_leaf(column: pl.Series, keys: Keys) -> Array:
    for key in keys:
        column = column.struct.field(str(key))
    return column.to_numpy()


def _arrow_episodes(folder: Path, space: Space) -> Iterator[StepArrays]:
    for number in sorted(int(path.name) for path in folder.iterdir() if path.name.isdigit()):
        paths = sorted((folder / str(number)).glob("part-*"), key=lambda p: (len(p.name), p.name))
        if paths:
            read = pl.read_parquet if paths[0].suffix == ".parquet" else pl.read_ipc
            frame = pl.concat([read(path.read_bytes()) for path in paths])
            # Every column has a row for the final observation, in which the others are padding.
            roles = {role: frame[key].to_numpy()[:-1] for role, key in _ROLES.items()}
            infos = frame.schema.get("infos")
            if isinstance(infos, pl.Struct) and "action_mask" in infos.to_schema():
                masks = np.array(frame["infos"].struct.field("action_mask").to_list())
                roles |= _masks(masks, len(frame) - 1)
            stored = partial(_arrow_leaf, frame["observations"])
            yield episode_steps(number, _observations(stored, space), roles)


def _leaves(space: Space, name: str = "", keys: Keys = ()) -> Iterator[tuple[str, Keys, Space]]:
    """Yield each array's name, path and space, in the metadata's order."""
    if space["type"] == "Dict":
        for key, part in space["subspaces"].items():
            yield from _leaves(part, f"{name}_{key}" if name else key, (*keys, key))
    elif space["type"] == "Tuple":
        for place, part in enumerate(space["subspaces"]):
            yield from _leaves(part, f"{name or 'observation'}_{place}", (*keys, place))
    else:
        yield name or "observation", keys, space


def _labelled(space: Space) -> list[str]:
    names = []
    for name, _, leaf in _leaves(space):
        if leaf["type"] in ("Discrete", "MultiDiscrete"):
            size = np.size(leaf.get("nvec", 1))
            names += [f"{name}_{i}" for i in range(size)] if size > 1 else [name]
    return names


def _observations(stored: Callable[[Keys], Array], space: Space) -> dict[str, Array]:
    arrays = {}
    for name, keys, leaf in _leaves(space):
        values = stored(keys)
        if leaf["type"] == "Box":
            if values.dtype == object or values[0].size != math.prod(leaf["shape"]):
                values = np.array(
                    [Image.open(io.BytesIO(bytes(row)), formats=["JPEG"]) for row in values]
                )
            values = values.reshape(len(values), *leaf["shape"])
        arrays[name] = values
    return arrays
