"""The MHPI learner."""

from basisforge.domains.simulator import Simulator
from basisforge.foundation.seeds import stream
from basisforge.learners.choice.comparison import in_simulator
from basisforge.learners.choice.scorers import search_horizon
from basisforge.learners.mhpi.search import search
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.mhpi.simulated import Budget, simulated_scoring
from basisforge.policy.linear import LinearPolicy
from basisforge.simulation.collectors import follow
from basisforge.transitions.data import Transitions

_LOG_PROPOSALS = 150


class MHPI(MHPISettings):
    """Samples sets of AND/OR rules in proportion to their simplicity and their policy's worth.

    The policy's `rules` are readable formulas, and `diagnostics["chain"]` holds the samples.

    Example:
        >>> maze = basisforge.make_simulator("maze")
        >>> policy = basisforge.MHPI(proposals=50).fit(basisforge.collect(maze), maze)
        >>> policy.diagnostics["chain"]["size"].shape
        (2, 50)
    """

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        training = self.training(transitions, simulator)
        if simulator is None or self.estimator != "auto":
            settings = self.over({"proposals": _LOG_PROPOSALS})
            return search(settings, self.comparison(training, None), Budget())
        scorers, rollouts, budget = simulated_scoring(self, transitions, simulator)
        policy = search(self, in_simulator(training, scorers, rollouts), budget)
        if not self.reuse_rollouts:
            return policy
        rng = stream(self.seed, "rollouts")
        more = follow(policy, simulator, self.reuse_rollouts, search_horizon(transitions), rng)
        second = self.checkpoint and self.checkpoint.with_stem(f"{self.checkpoint.stem}-second")
        again = self.model_copy(update={"reuse_rollouts": 0, "checkpoint": second}).learn(
            transitions.joined(more), simulator
        )
        again.diagnostics["simulator_steps"] += policy.diagnostics["simulator_steps"] + len(more)
        again.diagnostics["added_steps"] = len(more)
        return again
