"""The envelope of basisforge's own HDF5 files: what they hold, and in which format version."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from basisforge.foundation.errors import InputError
from basisforge.foundation.files import atomic
from basisforge.foundation.version import VERSION

FORMAT_VERSION = 3


def open_hdf5(path: str | PathLike[str]) -> h5py.File:
    """Open any HDF5 file for reading, without the lock that shared file systems may lack."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking" in str(error):  # the caller has it open, and HDF5 wants the same flags
            return h5py.File(path, "r")
        raise InputError(f"{path} is truncated, damaged or not an HDF5 file ({error})") from None


def read_array(file: h5py.File, name: str) -> np.ndarray:
    """Return a whole dataset. Where there are thousands, `file[name][()]` takes twice as long."""
    dataset = h5py.h5d.open(file.id, name.encode())
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.empty(dataset.shape, dataset.dtype))
    return values


def write_tree(group: h5py.Group, tree: Mapping[str, Any], growing: bool = False) -> None:
    """Store arrays as datasets, `Group`s as groups, and the rest as JSON attributes."""
    for name, value in tree.items():
        if isinstance(value, Group):
            write_tree(group.create_group(name, track_order=True), value)
        elif isinstance(value, np.ndarray) and growing:
            chunks = tuple(
                max(size, 1) for size in (2**17 // (value[0].size or 1), *value.shape[1:])
            )
            group.create_dataset(name, data=value, maxshape=[None] * value.ndim, chunks=chunks)
        elif isinstance(value, np.ndarray):
            images = value.dtype == np.uint8 and value.ndim > 1 and value.size > 0
            group.create_dataset(name, data=value, compression="gzip" if images else None)
        elif value is not None:
            group.attrs[name] = json.dumps(value)


def read_tree(group: h5py.Group, lazy: bool = False) -> "Group":
    tree = Group({name: json.loads(text) for name, text in group.attrs.items()})
    for name, item in group.items():
        tree[name] = (
            read_tree(item, lazy) if isinstance(item, h5py.Group) else item if lazy else item[()]
        )
    return tree


class Group(dict[str, Any]):
    """A mapping that is stored as an HDF5 group, so that it may hold arrays."""


def save_file(
    path: str | Path,
    content: str,
    tree: Mapping[str, Any],
    further: Iterable[Mapping[str, np.ndarray]] | None = None,
) -> None:
    """`further` gives more rows for the tree's own arrays, a few at a time."""
    envelope = {"content": content, "format_version": FORMAT_VERSION}
    with atomic(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        write_tree(file, {**envelope, "basisforge_version": VERSION, **tree}, further is not None)
        for arrays in further or ():
            for name, rows in arrays.items():
                file[name].resize(len(file[name]) + len(rows), axis=0)
                file[name][-len(rows) :] = rows


@contextmanager
def loading(path: str | Path, content: str, lazy: bool = False) -> Iterator[Group]:
    """Yield the tree of a file that holds `content`; a part found missing is named as damage."""
    with open_hdf5(path) as file:
        found = file.attrs.get("content")
        if found != json.dumps(content):
            holds = f": it holds {found}" if found else ""
            raise InputError(f"{path} is not a basisforge {content} file{holds}")
        try:
            if int(stored := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {stored}, which is newer than this basisforge "
                    f"reads ({FORMAT_VERSION}). Upgrade basisforge."
                )
            yield read_tree(file, lazy)
        except (OSError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
