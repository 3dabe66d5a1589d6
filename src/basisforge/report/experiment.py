"""Which figures an experiment gets."""

from collections.abc import Iterator

from basisforge.report.chains import chain_figure
from basisforge.report.curves import learning_figure, performance_figure
from basisforge.report.domains import domain_figures, policy_figures
from basisforge.report.feature_graph import graph_figure
from basisforge.report.images import image_figures
from basisforge.report.results import Results
from basisforge.report.sizes import size_figure
from basisforge.report.style import Drawing
from basisforge.report.sweeps import sweep_figures


def experiment_figures(results: Results) -> Iterator[Drawing]:
    yield from performance_figure(results)
    yield from sweep_figures(results)
    yield from size_figure(results)
    yield from learning_figure(results)
    yield from domain_figures(results)
    for method in results.methods:
        if method.policies and method.policies[0].chain:
            yield chain_figure(method)
            yield from graph_figure(method)
    yield from policy_figures(results)
    yield from image_figures(results)
