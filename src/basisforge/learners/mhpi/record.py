"""The chain as arrays for a policy file, and what is read from them."""

import numpy as np

from basisforge.foundation.hdf5 import Group
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.chain import Posterior, Sample
from basisforge.learners.mhpi.moves import Proposal


def chain_record(
    steps: list[list[Sample]],
    burn_in: int,
    candidates: Candidates,
    posterior: Posterior,
    proposal: Proposal,
) -> Group:
    """Return (chains, steps) arrays. `representation` indexes `graphs`, which index `formulas`."""
    samples = [sample for chain in zip(*steps, strict=True) for sample in chain]
    states = {state: i for i, state in enumerate(dict.fromkeys(s.state for s in samples))}
    rules = {r: i for i, r in enumerate(dict.fromkeys(r for s in states for r in s.graph))}
    visits = np.reshape([states[sample.state] for sample in samples], (-1, len(steps)))
    return Group(
        representation=visits,
        size=np.array([len(state.graph) for state in states])[visits],
        score=np.array([posterior.score(state) for state in states])[visits],
        log_posterior=np.array([posterior.log_density(state) for state in states])[visits],
        move=np.reshape([sample.move for sample in samples], visits.shape),
        accepted=np.reshape([sample.accepted for sample in samples], visits.shape),
        graphs=[[rules[rule] for rule in state.graph] for state in states],
        formulas=[
            candidates.primitives.formula(rule, candidates.training.schema) for rule in rules
        ],
        burn_in=burn_in,
        eta=posterior.eta,
        poisson=posterior.rate,
        primitives=len(proposal.primitives),
        max_rules=proposal.max_rules,
        max_depth=proposal.max_depth,
    )
