"""The table of learners. It imports none of them."""

from basisforge.foundation.catalogue import Catalogue

LEARNERS = Catalogue(
    "learner",
    {
        "mhpi": "basisforge.learners.mhpi.learner:MHPI",
        "lspi": "basisforge.learners.fixed_basis:FixedBasis",
    },
)
