"""The linear encoder: Algorithm 1, with its choices made on validation data."""

from basisforge.domains.simulator import Simulator
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import stream
from basisforge.learners.choice.validation import best_solution, prediction_errors
from basisforge.learners.encoder.encodings import Choice, Encodings
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.encoder.settings import EncoderSettings
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_PRODUCT_RIDGES, _FOLDS, _FINALISTS = (10.0, 1000.0), 5, 4
_MOST_RANKED = 150_000


class LinearEncoder(EncoderSettings):
    """Compresses raw features to the few that predict the next ones and the reward.

    Example:
        >>> sample = basisforge.collect(basisforge.make_simulator("pendulum-pixels"), episodes=20)
        >>> basisforge.LinearEncoder(preset="paper", k=10).fit(sample).weights.shape
        (3, 10)
    """

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        choices = self._ranked_choices(transitions)
        policy = None
        for _ in range(self.updates):
            encodings = Encodings(self, transitions, policy)
            training = self.training(transitions, simulator)
            compares = self.validate_iterations or len(choices) > 1
            comparison = self.comparison(training, simulator) if compares else None
            designs = [encodings.design(choice) for choice in choices[:_FINALISTS]]
            policy = best_solution(self, designs, training, comparison, self.validate_iterations)
        assert policy is not None
        policy.diagnostics.update(encodings.reports.get(policy.features.learned, {}))
        return policy

    def _ranked_choices(self, transitions: Transitions) -> list[Choice]:
        """Return the sizes and kinds of encoding left open, best first on held-out episodes."""
        width = RawFeatures.of(transitions).width
        sizes = sorted({min(k, width) for k in ([self.k] if isinstance(self.k, int) else self.k)})
        choices = [] if self.products else [Choice(size) for size in sizes]
        if self.products is not False:
            choices += [Choice(product_ridge=ridge) for ridge in _PRODUCT_RIDGES]
        if len(choices) == 1 or len(transitions) < 2 * _FOLDS:
            return choices[:1]
        transitions = transitions.thinned(_MOST_RANKED)
        held_out = transitions.folds(_FOLDS, stream(self.seed, "folds")) == 0
        fitting, checking = (
            Training(transitions.select(part), self.discount) for part in (~held_out, held_out)
        )
        encodings = Encodings(self, fitting.transitions, None)
        policies = [
            self.solve(fitting, encodings.design(c)) for c in progress(choices, "trying encodings")
        ]
        return [choices[i] for i in prediction_errors(policies, checking).argsort(kind="stable")]
