"""The MHPI paper's views of a chain: sizes, the trace, and performance by size."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from basisforge.foundation.intervals import mean_interval
from basisforge.learners.mhpi.diagnostics import prior_sizes
from basisforge.report.results import Method
from basisforge.report.style import GREY, Drawing, colour, panels, shortened

Chains = Sequence[Mapping[str, Any]]


def chain_figure(method: Method) -> Drawing:
    chains = [policy.chain for policy in method.policies if policy.chain]
    ink = colour(method.colour)
    figure, (sizes, trace, by_size) = panels(3)
    figure.suptitle(shortened(method.label, 80))
    _sizes(sizes, chains, ink)
    for number, scores in enumerate(chains[0]["score"]):
        trace.plot(scores, color=ink, linewidth=0.9, alpha=1 / (1 + number))
    trace.axvspan(0, chains[0]["burn_in"], color=GREY, alpha=0.15, linewidth=0)
    trace.set(xlabel="Proposal", ylabel="Score in the search")
    _by_size(by_size, chains, ink)
    for axes in (sizes, by_size):
        axes.set_xlabel("Extended features")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    caption = (
        f"{method.label}: the sampled sizes beside the prior's; the first run's chains, with any "
        "burn-in shaded; and the mean score at each size, with 95% intervals over runs."
    )
    return Drawing(f"chain-{method.file_stem}", caption, figure)


def _kept(chain: Mapping[str, Any], name: str) -> Any:
    return chain[name][:, chain["burn_in"] :].ravel()


def _sizes(axes: Axes, chains: Chains, ink: str) -> None:
    counts = np.bincount(np.concatenate([_kept(c, "size") for c in chains]))
    prior = prior_sizes(chains[0])
    axes.bar(np.arange(len(counts)) - 0.2, counts / counts.sum(), 0.4, color=ink, label="Posterior")
    axes.bar(np.arange(len(prior)) + 0.2, prior, 0.4, color="#bbbbbb", label="Prior")
    axes.set_ylabel("Share of samples")
    axes.margins(y=0.2)
    axes.legend(ncols=2, loc="upper right", borderaxespad=0, handlelength=1)


def _by_size(axes: Axes, chains: Chains, ink: str) -> None:
    """A chain's samples are not independent, so intervals are over runs or distinct states."""
    scores: dict[int, list[float]] = {}
    for chain in chains:
        sizes, values = _kept(chain, "size"), _kept(chain, "score")
        first = np.unique(_kept(chain, "representation"), return_index=True)[1]
        for size in np.unique(sizes):
            if len(chains) > 1:
                found = [values[sizes == size].mean()]
            else:
                found = values[first][sizes[first] == size]
            scores.setdefault(size, []).extend(found)
    mean, _, high = np.array([mean_interval(values) for values in scores.values()]).T
    axes.errorbar(list(scores), mean, high - mean, fmt="o", color=ink, markersize=4)
    seen = np.concatenate([_kept(chain, "score") for chain in chains])
    margin = 0.1 * (np.ptp(seen) or 1)
    axes.set(ylabel="Score in the search", ylim=(seen.min() - margin, seen.max() + margin))
