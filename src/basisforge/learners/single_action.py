"""What any learner gives for a log that has nothing to go by."""

import numpy as np

from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.nuisances.models import MOST_STEPS, Nuisances
from basisforge.features.lines import Line
from basisforge.policy.card import Card
from basisforge.transitions.data import Transitions


def best_single_action(log: Transitions, gamma: float, rng: np.random.Generator) -> Card:
    """Rank the actions by their mean advantage. The later ones serve where the best is illegal."""
    nuisances = Nuisances(data := log.thinned(MOST_STEPS), gamma, rng)
    errors = nuisances.td_errors(DoubleRL(nuisances).logging.values)
    weights = 1 / nuisances.probabilities
    # One more step of no advantage keeps an action that was lucky once from leading.
    totals = np.bincount(data.actions, weights) * (1 + 1 / np.bincount(data.actions).clip(1))
    ranked = np.argsort(
        -np.bincount(data.actions, weights * errors) / totals.clip(1), kind="stable"
    )
    kept = ranked[:1] if data.legal is None else ranked
    return Card.of(data.schema, [Line((), int(action)) for action in kept], gamma)
