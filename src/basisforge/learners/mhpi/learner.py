"""The MHPI learner."""

from contextlib import suppress

from basisforge.domains.meter import OutOfSteps
from basisforge.domains.simulator import Simulator
from basisforge.features.primitives import primitive_features
from basisforge.foundation.errors import InputError
from basisforge.learners.mhpi.search import search
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.mhpi.simulated import simulated_scoring
from basisforge.learners.scorers.comparison import in_simulator
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions.data import Transitions

_LOG_PROPOSALS = 150
_MOST_WORK = 2e12  # which takes about ten minutes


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
        if simulator is None and not self.seconds:
            _check_work(self.over({"proposals": _LOG_PROPOSALS}), transitions)
        training = self.training(transitions, simulator)
        if simulator is None or self.plan(transitions, simulator).scorer != "simulator":
            settings = self.over({"proposals": _LOG_PROPOSALS})
            return search(settings, self.comparison(training, simulator))
        scorers, rollouts, meter = simulated_scoring(self, transitions, simulator)
        if meter is not None:
            with suppress(OutOfSteps):
                return search(self, in_simulator(training, scorers, rollouts), meter)
        # Too few steps to score the chain: the sample does that, and rollouts settle its finalists.
        screening = self.following(None).comparison(training, None)
        screening = screening._replace(scorers=screening.scorers._replace(raced=scorers.raced))
        return search(
            self.over({"proposals": _LOG_PROPOSALS, "finalists": 4}).for_round(0), screening
        )


def _check_work(settings: MHPISettings, log: Transitions) -> None:
    """Each proposal inverts a matrix of the primitives for each action."""
    actions, k = len(log.schema.actions), primitive_features(log, settings.buckets).k
    if (most := int(_MOST_WORK / actions / k**3 / settings.chains)) < settings.proposals:
        raise InputError(
            f"with {actions} actions and {k:,} primitives, MHPI's limit is {most:,} proposals. Use "
            "the learner `auto`, leave columns out, or set `seconds` or fewer `proposals`."
        )
