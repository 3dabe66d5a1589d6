"""d3rlpy 2's HDF5 file: datasets for each episode, without its final observation."""

import itertools

import h5py
import numpy as np

from basisforge.transitions.arrays.steps import Steps, episode_steps, joined, read_steps
from basisforge.transitions.data import Transitions
from basisforge.transitions.options import LogOptions


def read_d3rlpy(file: h5py.File, options: LogOptions) -> Transitions:
    episodes = (_episode(file, number) for number in range(int(file["num_episodes"][()])))
    return read_steps(joined(episodes), options)


def _episode(file: h5py.File, number: int) -> Steps:
    stem = f"observations_{number}"
    parts = itertools.takewhile(lambda i: f"{stem}_{i}" in file, itertools.count())
    seen = {f"observation_{i}": file[f"{stem}_{i}"][()] for i in parts} or {
        "observation": file[stem][()]
    }
    actions = file[f"actions_{number}"][()]
    ended = (np.arange(len(actions)) == len(actions) - 1) & bool(file[f"terminated_{number}"][()])
    return episode_steps(
        number,
        seen,
        {"action": actions, "reward": file[f"rewards_{number}"][()], "terminated": ended},
    )
