"""Saving a search's evaluations, so that it resumes after a crash.

A chain is a function of its seed and of its candidates' scores. So it is replayed from the start,
which is quick once the evaluations are known, and ends exactly as an unbroken run would.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from basisforge.domains.meter import Meter
from basisforge.features.logical import Condition, Rule
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import loading, save_file
from basisforge.learners.mhpi.candidates import Candidate
from basisforge.learners.mhpi.graph import Representation

Evaluate = Callable[[Representation], Candidate]


class Checkpoint:
    """Stands in for `evaluate`, and counts the simulator steps behind a replay as spent."""

    def __init__(
        self, path: Path, owner: str, seconds: float, evaluate: Evaluate, meter: Meter
    ) -> None:
        self._path, self._owner, self._seconds = path, owner, seconds
        self._evaluate, self._meter = evaluate, meter
        self._done = self._load() if path.exists() else {}
        self._saved = time.monotonic()

    def __call__(self, state: Representation) -> Candidate:
        if state in self._done:
            self._meter.spend(self._done[state][1])
        else:
            before = self._meter.spent
            self._done[state] = self._evaluate(state), self._meter.spent - before
            if time.monotonic() - self._saved > self._seconds:
                self._save()
                self._saved = time.monotonic()
        return self._done[state][0]

    def _save(self) -> None:
        done = self._done.values()
        tree = {
            "owner": self._owner,
            "entries": [
                (c.state, c.weights.shape[1], c.converged, c.iterations, c.score, cost)
                for c, cost in done
            ],
            "weights": np.hstack([candidate.weights for candidate, _ in done]),
            "returns": np.array([candidate.returns for candidate, _ in done]),
        }
        save_file(self._path, "checkpoint", tree)

    def _load(self) -> dict[Representation, tuple[Candidate, int]]:
        done, start = {}, 0
        with loading(self._path, "checkpoint") as tree:
            if tree["owner"] != self._owner:
                raise InputError(f"{self._path} is the checkpoint of other settings or data")
            for entry, returns in zip(tree["entries"], tree["returns"], strict=True):
                (graph, recipe), k, converged, iterations, score, cost = entry
                state = Representation(tuple(map(_formula, graph)), recipe)
                weights = tree["weights"][:, start : start + k].copy()
                candidate = Candidate(state, weights, converged, iterations, returns, score)
                done[state] = candidate, cost
                start += k
        return done


def _formula(stored: list[Any]) -> Any:
    depth, operator, *operands = stored
    return Rule(depth, operator, *map(_formula, operands)) if depth else Condition(*stored)
