"""One MHPI search, from its settings to the chosen policy."""

import itertools
from random import Random

import numpy as np

from basisforge.domains.meter import Meter, OutOfSteps
from basisforge.estimation.holdout import fingerprint
from basisforge.features.logical import Condition
from basisforge.features.primitives import operands, primitive_features
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.mhpi.candidates import Candidate, Candidates
from basisforge.learners.mhpi.chain import Posterior, Sample, metropolis_hastings
from basisforge.learners.mhpi.checkpoint import Checkpoint
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.mhpi.informed import error_suggestions
from basisforge.learners.mhpi.moves import Proposal
from basisforge.learners.mhpi.recipes import chain_recipes
from basisforge.learners.mhpi.record import chain_record
from basisforge.learners.mhpi.relevance import greedy_path
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.comparison import Comparison
from basisforge.learners.scorers.scorers import Scorers
from basisforge.policy.linear import LinearPolicy

_EXPECTED_RULES = 2
_SHARPNESS = 30  # the log odds between the best and the worst return, when η is not given


def search(
    settings: MHPISettings, comparison: Comparison, meter: Meter | None = None
) -> LinearPolicy:
    """`meter` counts the simulator's steps behind the chains' scores."""
    whole, training, scorers, estimator, _, simulated = comparison
    transitions = whole.transitions
    primitives = primitive_features(transitions, settings.buckets)
    nodes = operands(primitives, transitions.schema, settings.thresholds)
    recipes = chain_recipes(settings, comparison, primitives)
    # Scoring each of fitted Q's many iterations pays only where scores are cheap.
    meter = meter or Meter()
    cheap = simulated and not meter.is_limited
    candidates = Candidates(training, primitives, list(recipes.values()), scorers.search, cheap)
    if settings.checkpoint:
        owner = f"{fingerprint(transitions)} {settings.model_dump_json()}"
        where = settings.checkpoint, owner, settings.checkpoint_seconds
        candidates.evaluator = Checkpoint(*where, candidates.evaluate, meter)
    settings = settings.over({"finalists": 60 if cheap else 20})
    suggest = error_suggestions(candidates, nodes) if settings.informed else None
    caps = settings.max_rules, settings.max_depth
    proposal = Proposal(nodes, *caps, len(recipes), settings.informed, suggest)
    rate = settings.poisson or _EXPECTED_RULES / len(nodes) ** 2
    eta = settings.eta or _SHARPNESS / _spread(candidates, 1 if simulated else training.gamma)
    posterior = Posterior(rate, eta, lambda state: candidates[state].score)

    start = Representation()
    if not simulated and settings.informed:
        with time_for("warm start"):
            start = _greedy_start(candidates, posterior, nodes, settings.max_rules)
    with time_for("search"):
        steps = _run_chains(settings, posterior, proposal, start)
    burn_in = min(
        len(steps) // 10 if settings.burn_in is None else settings.burn_in, len(steps) - 1
    )
    sampled = dict.fromkeys(sample.state for step in steps[burn_in:] for sample in step)
    best = _chosen(settings, list(sampled), candidates, posterior, scorers)
    solver, solver_gamma, smoothing = list(recipes)[best.state.recipe]
    diagnostics = Group(
        chain=chain_record(steps, burn_in, candidates, posterior, proposal),
        estimator=estimator,
        converged=best.converged,
        evaluations=len(candidates.known),
        simulator_steps=meter.spent,
        solver=solver,
        solver_gamma=solver_gamma,
        smoothing=smoothing,
    )
    return candidates.policy(best, whole).with_record(diagnostics=diagnostics)


def _greedy_start(
    candidates: Candidates, posterior: Posterior, nodes: list[Condition], rules: int
) -> Representation:
    """A log's scores are slow to get, so its chains start from the best of a greedy path."""
    bare = (Representation((), recipe) for recipe in range(len(candidates.recipes)))
    path = greedy_path(candidates, nodes, max(bare, key=posterior.score), rules, nests=False)
    return max(in_time(path), key=posterior.log_density)


def _spread(candidates: Candidates, gamma: float) -> float:
    """Return the range of returns in the sample and under the primitives' policies."""
    pilots = [candidates[Representation((), i)].returns for i in range(len(candidates.recipes))]
    transitions = candidates.training.transitions
    spread = np.ptp(np.concatenate([transitions.returns(gamma), *pilots]))
    return float(spread or np.abs(transitions.rewards).max() or 1)


def _run_chains(
    settings: MHPISettings,
    posterior: Posterior,
    proposal: Proposal,
    start: Representation,
) -> list[list[Sample]]:
    """Return each step's samples, one for each chain. The chains advance together."""
    seeds = [derive_seed(settings.seed, "chain", number) for number in range(settings.chains)]
    chains = [metropolis_hastings(posterior, proposal, Random(seed), start) for seed in seeds]
    steps = []
    for _ in in_time(progress(range(settings.proposals), "MHPI proposals")):
        try:
            steps.append([next(chain) for chain in chains])
        except OutOfSteps:
            if not steps:
                raise
            break
    return steps


def _chosen(
    settings: MHPISettings,
    sampled: list[Representation],
    candidates: Candidates,
    posterior: Posterior,
    scorers: Scorers,
) -> Candidate:
    if settings.choose == "posterior":
        return candidates[max(sampled, key=posterior.log_density)]
    if settings.choose == "score":
        return candidates[max(sampled, key=lambda s: (posterior.score(s), -len(s.graph)))]
    # Rejected candidates compete too: fresh episodes, not the chain, vouch for the choice.
    probable = sorted(candidates.known, key=posterior.log_density, reverse=True)
    scoring = sorted(probable, key=posterior.score, reverse=True)
    ranked = dict.fromkeys(itertools.chain.from_iterable(zip(probable, scoring, strict=True)))
    finalists = sorted(list(ranked)[: settings.finalists], key=lambda state: len(state.graph))
    policies = [candidates.policy(candidates[state]) for state in finalists]
    return candidates[finalists[choose(policies, scorers)]]
