"""What a stored chain says about its own mixing."""

import itertools
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np

from basisforge.features.logical import make_condition
from basisforge.foundation.arrays import Array
from basisforge.learners.mhpi.chain import Posterior, metropolis_hastings
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.mhpi.moves import MOVE_NAMES, Proposal


def acceptance_by_move(chain: Mapping[str, Any]) -> dict[str, float]:
    moves, accepted = chain["move"], chain["accepted"]
    return {MOVE_NAMES[kind]: float(accepted[moves == kind].mean()) for kind in np.unique(moves)}


def agreement(chain: Mapping[str, Any]) -> float | None:
    """Return the split R-hat of the log posterior: near 1 where all half-chains look alike."""
    kept = chain["log_posterior"][:, chain["burn_in"] :]
    length = kept.shape[1] // 2
    if length < 2:
        return None
    halves = kept[:, : 2 * length].reshape(-1, length)
    within = halves.var(axis=1, ddof=1).mean()
    between = halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((length - 1) / length + between / within)) if within > 1e-12 else None


def prior_sizes(chain: Mapping[str, Any], samples: int = 20_000) -> Array:
    """Return the prior's share for each size, by running the same chain with a flat likelihood."""
    primitives = [make_condition(0, number, number) for number in range(chain["primitives"])]
    proposal = Proposal(primitives, chain["max_rules"], chain["max_depth"])
    flat = metropolis_hastings(
        Posterior(chain["poisson"], 0, lambda _: 0),
        proposal,
        Random(0),
        Representation(),
    )
    sizes = [len(sample.state.graph) for sample in itertools.islice(flat, samples // 10, samples)]
    return np.bincount(sizes) / len(sizes)
