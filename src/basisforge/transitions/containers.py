"""Telling apart the formats that share a container."""

from pathlib import Path

from basisforge.transitions.data import Transitions, load_transitions
from basisforge.transitions.options import LogOptions


def read_hdf5(path: Path, options: LogOptions) -> Transitions:
    return load_transitions(path)
