"""Turn experience into a small linear policy that a person can read.

Public names load on first use, which keeps the command line and the Snakefile quick to start.
"""

from typing import Any

import wrapt

from basisforge.domains.catalogue import register_environments
from basisforge.foundation.catalogue import Catalogue

_PUBLIC = Catalogue(
    "name",
    {
        "FixedBasis": "basisforge.learners.fixed_basis:FixedBasis",
        "InputError": "basisforge.foundation.errors:InputError",
        "Auto": "basisforge.learners.auto:Auto",
        "BatchIFDD": "basisforge.learners.greedy_growth:BatchIFDD",
        "Learner": "basisforge.learners.base:Learner",
        "Simulator": "basisforge.domains.simulator:Simulator",
        "LinearEncoder": "basisforge.learners.encoder.learner:LinearEncoder",
        "OMPTD": "basisforge.learners.greedy_growth:OMPTD",
        "RandomProjection": "basisforge.learners.random_projection:RandomProjection",
        "model_errors": "basisforge.evaluation.model_errors:model_errors",
        "MHPI": "basisforge.learners.mhpi.learner:MHPI",
        "Policy": "basisforge.policy.linear:Policy",
        "Transitions": "basisforge.transitions.data:Transitions",
        "collect": "basisforge.collection.collectors:collect",
        "effects": "basisforge.policy.explanation:effects",
        "explain": "basisforge.policy.explanation:explain",
        "export_source": "basisforge.policy.export:export_source",
        "inspect": "basisforge.transitions.inspection:inspect",
        "judge": "basisforge.evaluation.log_interval:judge",
        "split": "basisforge.evaluation.holdout:split",
        "load_policy": "basisforge.policy.linear:load_policy",
        "lspi": "basisforge.solvers.arrays:lspi",
        "make_simulator": "basisforge.domains.catalogue:make_simulator",
        "open_transitions": "basisforge.transitions.streaming:open_transitions",
        "read_transitions": "basisforge.transitions.reading:read_transitions",
        "simulate": "basisforge.evaluation.rollouts:simulate",
    },
)
__all__ = list(_PUBLIC.entries)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC.entries:
        raise AttributeError(f"module 'basisforge' has no attribute {name!r}")
    return _PUBLIC.load(name)


def __dir__() -> list[str]:
    return __all__


wrapt.register_post_import_hook(register_environments, "gymnasium")
