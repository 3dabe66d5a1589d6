"""Telling apart the formats that are stored in HDF5."""

from pathlib import Path

from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import open_hdf5
from basisforge.logs.arrays.d3rlpy import read_d3rlpy
from basisforge.logs.arrays.flat import read_flat
from basisforge.logs.arrays.minari import read_minari
from basisforge.logs.options import LogOptions
from basisforge.transitions.data import Transitions


def read_hdf5(path: Path, options: LogOptions) -> Transitions:
    with open_hdf5(path) as file:
        if any(name.startswith("episode_") and name[8:].isdigit() for name in file):
            return read_minari(path, options)
        try:
            return (read_d3rlpy if "num_episodes" in file else read_flat)(file, options)
        except KeyError as error:
            raise InputError(f"the file is damaged: {error}") from None
