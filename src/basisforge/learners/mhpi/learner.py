"""The MHPI learner."""

from basisforge.domains.simulator import Simulator
from basisforge.foundation.errors import InputError
from basisforge.learners.mhpi.search import search
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.mhpi.simulated import simulated_scoring
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions


class MHPI(MHPISettings):
    """Samples sets of AND/OR rules in proportion to their simplicity and their policy's worth.

    The policy's `rules` are readable formulas, and `diagnostics["chain"]` holds the samples.
    """

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> Policy:
        if simulator is None:
            raise InputError("MHPI needs a simulator to score its candidates")
        return search(self, transitions, *simulated_scoring(self, transitions, simulator))
