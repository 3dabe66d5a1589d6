"""The tests that an estimate of several steps puts to itself."""

from typing import NamedTuple

import numpy as np

from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.overlap import UNTRIED
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import by_unit, robust_interval

_WIDER = 2.576 / 1.96  # makes a 95% interval one of 99%
_SURE = 1.96  # standard errors
_NEGATIVE = 0.1  # of the weights' sum, past which they extrapolate and no longer average
_EDGE, _BINS = 20, 50  # steps; and stretches of a column
_SELDOM = 0.05  # a chance of staying, below which the few who stay cannot stand for the rest


class Stretch(NamedTuple):
    """How much further an interval must reach, on each side."""

    below: float = 0.0
    above: float = 0.0

    def joined(self, other: "Stretch") -> "Stretch":
        return Stretch(max(self.below, other.below), max(self.above, other.above))


def disagreement(nuisances: Nuisances, terms: Array, others: Array, episodes: Array) -> Stretch:
    """Hausman's (1978) test of two estimates. If they differ, return the interval of the gap."""
    units = nuisances.units[nuisances.data.first_steps][episodes]
    if len(gaps := by_unit((others - terms)[episodes], units)) < 2:
        return Stretch()
    gap, low, high = robust_interval(gaps)
    if abs(gap) <= _WIDER * (high - gap) + 1e-6 * np.abs(terms).max():
        return Stretch()
    return Stretch(max(-low, 0), max(high, 0))


def per_decision_terms(nuisances: Nuisances, values: Array, ratios: Array) -> Array:
    """Return the doubly robust terms of Jiang and Li (2016), with weights for leaving."""
    data, first = nuisances.data, nuisances.data.first_steps[nuisances.data.episode]
    # Here the time is known, so no step need stand for those at the time limit.
    early = (data.times < data.longest - 1) & ~data.terminated
    staying = nuisances.staying / (nuisances.staying[early].mean() if early.any() else 1)
    staying[data.times == data.longest - 1] = ~nuisances.censored[data.times == data.longest - 1]
    factors = ratios * np.where(data.times > 0, np.roll(staying * data.continued, 1), 1)
    logs, zeros = np.log(np.where(factors > 0, factors, 1)), 1 * (factors == 0)
    logs, zeros = (each.cumsum() - (each.cumsum() - each)[first] for each in (logs, zeros))
    weights = nuisances.gamma**data.times * np.exp(logs.clip(max=300)) * (zeros == 0)
    centred = values - nuisances.baseline
    own, following = centred[data.state], centred[data.next_state]
    errors = (
        nuisances.centred_rewards + nuisances.discounts * (own + staying * (following - own)) - own
    )
    return values[data.state[data.first_steps]] + np.bincount(data.episode, weights * errors)


def extrapolation(weights: Array) -> str | None:
    """Say so if it takes mostly negative weights to balance the flow."""
    if -weights.clip(max=0).sum() <= weights.sum():
        return None
    return "goes where no mixture of the logged steps can follow it."


def thinly_checked(weights: Array, errors: Array) -> Stretch:
    """Allow for the parts of a value that the steps' own scatter cannot vouch for.

    Negative weights extrapolate, and may be wrong by a usual error. One step that stands for much
    of the value may have missed a rare outcome, as bad or as good as any that the log has.
    """
    unit, total = np.abs(errors).max() or 1.0, weights.sum()
    beyond = max(-weights.clip(max=0).sum() - _NEGATIVE * total, 0) * np.std(errors / unit) * unit
    heaviest = weights.max() * (weights.max() > UNTRIED * total)
    return Stretch(
        beyond - heaviest * min(errors.min(), 0), beyond + heaviest * max(errors.max(), 0)
    )


def walking_out(nuisances: Nuisances, ratios: Array) -> str | None:
    """Say so if a policy, one tried step after another, takes a column out of the logged range."""
    data = nuisances.data
    for place in np.unique(nuisances.encoding.sources).tolist():
        if place < len(data.schema.columns) and data.schema.columns[place].kind == "number":
            for sign, way in ((1, "above"), (-1, "below")):
                values = sign * data.observations[:][:, place]
                share = _share_past_the_edge(nuisances, values, ratios)
                # A count of weeks, say, reaches the edge under the logging policy too.
                if share and share > UNTRIED + _share_past_the_edge(
                    nuisances, values, np.ones(len(data))
                ):
                    return (
                        f"takes {data.schema.columns[place].name!r}, step by step, {way} the range "
                        f"in which the log tried its actions, for about {share:.0%} of its "
                        "decisions. Nothing in the log shows what would follow."
                    )
    return None


def _share_past_the_edge(nuisances: Nuisances, values: Array, ratios: Array) -> float:
    """Follow one column as a Markov chain, for as long as the longest episode lasts.

    Its edge is its highest steps. If even those rise, there is no way back (Foster's criterion).
    A column that levels off within a standard deviation of the log's range does not walk out.
    """
    data = nuisances.data
    before = values[data.state]
    after = np.where(data.terminated, before, values[data.next_state])
    steps = np.flatnonzero((ratios > 0) & ~nuisances.censored & ~np.isnan(before + after))
    if len(steps) < 2 * _EDGE:
        return 0.0
    edge = np.partition(before[steps], -_EDGE)[-_EDGE]
    if robust_interval((after - before)[steps[before[steps] >= edge]]).low <= 0:
        return 0.0
    if _turns_back(before[steps], (after - before)[steps], np.nanmax(values) + np.nanstd(before)):
        return 0.0
    cuts = np.unique(np.quantile(before[steps], np.arange(1, _BINS) / _BINS, method="lower"))
    cuts = np.append(cuts[cuts < edge], edge)
    moves = np.zeros((len(cuts) + 1,) * 2)
    origins, targets = (cuts.searchsorted(each[steps], "right") for each in (before, after))
    early_end = data.terminated & (data.times < data.longest - 1)
    counted = ratios * (early_end | ~data.terminated)
    np.add.at(moves, (origins, targets), (counted * ~early_end)[steps])
    moves /= np.bincount(origins, counted[steps], len(moves)).clip(1e-300)[:, None]
    moves[-1] = np.eye(len(moves))[-1] * moves[-1].sum()
    starts = before[data.first_steps]
    where = np.bincount(cuts.searchsorted(starts[~np.isnan(starts)], "right"), minlength=len(moves))
    visits = np.zeros(len(moves))
    for _ in range(min(data.longest, nuisances.horizon)):
        visits, where = visits + where, nuisances.gamma * where @ moves
    return float(visits[-1] / max(visits.sum(), 1))


def _turns_back(before: Array, rises: Array, limit: float) -> bool:
    """Say whether the rise of the higher steps surely dies out before the limit, along a line."""
    upper = before >= np.median(before)
    if not (spread := np.ptp(before[upper])):
        return False
    design = np.column_stack([np.ones(upper.sum()), (before[upper] - limit) / spread])
    weights = np.linalg.pinv(design)
    errors = rises[upper] - design @ (line := weights @ rises[upper])
    return bool(line[0] + _SURE * np.linalg.norm(weights[0] * errors) < 0)


def lost_to_follow_up(nuisances: Nuisances, weights: Array) -> str | None:
    """Say so if records stop after something that hardly any record goes on from."""
    data = nuisances.data
    lost = nuisances.censored & (data.times < data.longest - 1)
    if not lost.any():
        return None
    share = weights.clip(0) @ (lost & (nuisances.chances_of_staying < _SELDOM))
    if share <= UNTRIED:
        return None
    return (
        f"would lead, in about {min(share, 1):.0%} of its episodes, to something after which "
        "nearly every record stops. Nothing shows what would follow. If those episodes really "
        "ended there, flag them as terminated."
    )
