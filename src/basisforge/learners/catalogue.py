"""The table of learners. It imports none of them."""

from basisforge.foundation.catalogue import Catalogue

LEARNERS = Catalogue(
    "learner",
    {
        "mhpi": "basisforge.learners.mhpi.learner:MHPI",
        "lspi": "basisforge.learners.fixed_basis:FixedBasis",
        "encoder": "basisforge.learners.encoder.learner:LinearEncoder",
        "random-projection": "basisforge.learners.random_projection:RandomProjection",
        "omp-td": "basisforge.learners.greedy_growth:OMPTD",
        "ifdd": "basisforge.learners.greedy_growth:BatchIFDD",
        "card": "basisforge.learners.auto:DecisionList",
        "auto": "basisforge.learners.auto:Auto",
    },
)
