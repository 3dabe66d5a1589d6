"""d3rlpy 2's HDF5 file: datasets for each episode, without its final observation."""

import itertools

import h5py
import numpy as np

from basisforge.foundation.hdf5 import read_array
from basisforge.logs.arrays.steps import StepArrays, episode_steps, joined, read_step_arrays
from basisforge.logs.options import LogOptions
from basisforge.transitions.data import Transitions


def read_d3rlpy(file: h5py.File, options: LogOptions) -> Transitions:
    # An observation is one array, or a numbered list of them.
    parts = itertools.takewhile(lambda i: f"observations_0_{i}" in file, itertools.count())
    suffixes = [f"_{i}" for i in parts] or [""]
    numbers = range(int(file["num_episodes"][()]))
    return read_step_arrays(joined(_episode(file, number, suffixes) for number in numbers), options)


def _episode(file: h5py.File, number: int, suffixes: list[str]) -> StepArrays:
    seen = {
        f"observation{end}": read_array(file, f"observations_{number}{end}") for end in suffixes
    }
    roles = {role: read_array(file, f"{role}s_{number}") for role in ("action", "reward")}
    roles["terminated"] = np.zeros(len(roles["action"]), bool)
    roles["terminated"][-1:] = read_array(file, f"terminated_{number}")
    return episode_steps(number, seen, roles)
