"""The encodings of one sample, with the decompositions that they share."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import linalg

from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import unstacked
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import stream
from basisforge.learners.encoder.blocks import block_spectra, inverse_values, projected_targets
from basisforge.learners.encoder.discovery import alternate, closed_form
from basisforge.learners.encoder.kernel_codes import kernel_features
from basisforge.learners.encoder.parts import part_codes, product_features
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.encoder.settings import EncoderSettings
from basisforge.learners.encoder.spectrum import Spectrum
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.problem import Steps
from basisforge.solvers.recipes import Design
from basisforge.transitions.data import Transitions

_POOLING, _MOST_STEPS = 3.0, 250_000


class Choice(NamedTuple):
    k: int = 0  # a linear encoding of this size, or else
    product_ridge: float = 0.0  # codes and their products, with this ridge on the products
    lift: Literal["none", "kernel"] = "none"


class Encodings:
    def __init__(
        self, settings: EncoderSettings, transitions: Transitions, policy: LinearPolicy | None
    ) -> None:
        """A′ follows the greedy actions of `policy` or, without one, the logged actions."""
        self._settings, self._policy = settings, policy
        self._transitions = transitions = transitions.thinned(_MOST_STEPS)
        self._raw = RawFeatures.of(transitions)
        self._rng = stream(settings.seed, "encoder")
        self.reports: dict[int, dict[str, Any]] = {}  # how discovery went, by k

    def design(self, choice: Choice) -> Design:
        if choice.k:
            return (self._shared if self._settings.shares_directions else self._linear)(choice.k)
        features = (choice.lift == "kernel" and self._kernel_products) or self._products
        products = (unstacked(features.expansion)[-1].factors >= 0).sum(axis=1) > 1
        ridges = np.where(products, choice.product_ridge, self._settings.ridge)
        return Design(features, np.diag(ridges))

    def _shared(self, k: int) -> Design:
        directions, values = self._spectra[0].leading(k)
        k = max(1, int(np.count_nonzero(values)))
        features = DenseFeatures(self._raw.inputs, self._raw.projection(directions[None, :, :k]))
        ridge = self._settings.ridge * np.eye(k)
        return Design(features, _POOLING * ridge, None, ridge / _POOLING)

    def _linear(self, k: int) -> Design:
        """Return each action's singular directions as features, and E's span as the weights'."""
        settings = self._settings
        spectra = [spectrum.leading(max(k, settings.rank or k)) for spectrum in self._spectra]
        used = max(1, *(int(np.count_nonzero(spectrum.values)) for spectrum in spectra))
        spectra = [spectrum.leading(used) for spectrum in spectra]
        k = min(k, used)
        projection = self._raw.projection(np.array([spectrum.directions for spectrum in spectra]))
        features = DenseFeatures(self._raw.inputs, projection, None, k)
        if settings.method == "closed-form" and used == k:
            return Design(features)  # nothing is left to reduce
        targets = projected_targets(self._transitions, self._raw, spectra, self._next_actions())
        if settings.method == "alternate":
            found = alternate(
                targets, k * len(spectra), settings.alternations, settings.residual, self._rng
            )
        else:
            singular = np.concatenate([spectrum.values for spectrum in spectra])
            found = closed_form(targets, k * len(spectra), singular, settings.encoder_ridge)
        self.reports[k] = {
            "residual": found.residual,
            "alternations": found.iterations,
            "stopped": found.stopped,
        }
        # E is badly conditioned, so the solver gets an orthonormal basis of its span.
        scales = np.concatenate([inverse_values(spectrum) for spectrum in spectra])
        span = linalg.qr(scales[:, None] * linalg.orth(found.codes), mode="economic")[0]
        return Design(features, None, span if span.size else None)

    @cached_property
    def _spectra(self) -> list[Spectrum]:
        rank = max(np.max(self._settings.k), self._settings.rank or 0)
        pooled = self._settings.shares_directions
        return block_spectra(self._transitions, self._raw, int(rank), self._rng, pooled)

    @cached_property
    def _products(self) -> DenseFeatures:
        held_out = self._transitions.folds(4, self._rng) == 0
        return product_features(
            part_codes(self._transitions, self._raw, held_out, self._rng), self._raw
        )

    @cached_property
    def _kernel_products(self) -> DenseFeatures | None:
        return kernel_features(self._transitions, self._rng)

    def _next_actions(self) -> Array:
        data = self._transitions
        if self._policy is not None:
            return self._policy.choose(data.observations, data.legal)[data.next_state]
        return Steps.of(data).logged_or_lowest(data.allowed())
