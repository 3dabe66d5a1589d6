"""One MHPI search, from its settings to the chosen policy."""

import itertools
from dataclasses import replace
from random import Random

import numpy as np

from basisforge.evaluation.scoring import Scorers, choose
from basisforge.features.logical import LogicalFeatures
from basisforge.features.primitives import operands, primitive_features, roughness
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.mhpi.candidates import Candidate, Candidates
from basisforge.learners.mhpi.chain import Posterior, Sample, metropolis_hastings
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.mhpi.informed import error_suggestions
from basisforge.learners.mhpi.moves import Proposal
from basisforge.learners.mhpi.record import chain_record
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.mhpi.simulated import Budget
from basisforge.learners.training import Recipe, Solver, Training
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions

_EXPECTED_RULES = 2
_SHARPNESS = 30  # the log odds between the best and the worst return, when η is not given
_SMOOTHINGS = (1.0, 10.0)
_LSPI_ITERATIONS, _LSPI_UNKNOWNS = 5, 1500


def search(
    settings: MHPISettings, transitions: Transitions, scorers: Scorers, budget: Budget
) -> Policy:
    training = settings.training(transitions)
    primitives = primitive_features(transitions, settings.buckets)
    nodes = operands(primitives, transitions.schema, settings.thresholds)
    recipes = _recipes(settings, training, primitives)
    candidates = Candidates(training, primitives, list(recipes.values()), scorers.search)
    suggest = error_suggestions(candidates, nodes) if settings.informed else None
    caps = settings.max_rules, settings.max_depth
    proposal = Proposal(nodes, *caps, len(recipes), settings.informed, suggest)
    rate = settings.poisson or _EXPECTED_RULES / len(nodes) ** 2
    eta = settings.eta or _SHARPNESS / _spread(candidates)
    posterior = Posterior(rate, eta, lambda state: candidates[state].score)

    steps = _run_chains(settings, posterior, proposal, budget)
    burn_in = (
        len(steps) // 10 if settings.burn_in is None else min(settings.burn_in, len(steps) - 1)
    )
    sampled = dict.fromkeys(sample.state for step in steps[burn_in:] for sample in step)
    best = _chosen(settings, list(sampled), candidates, posterior, scorers)
    diagnostics = Group(
        chain=chain_record(steps, burn_in, candidates, posterior, proposal),
        converged=best.converged,
        evaluations=len(candidates.known),
        simulator_steps=budget.spent(),
        **dict(
            zip(
                ("solver", "solver_gamma", "smoothing"),
                list(recipes)[best.state.recipe],
                strict=True,
            )
        ),
    )
    return replace(candidates.policy(best), diagnostics=diagnostics)


def _recipes(
    settings: MHPISettings, training: Training, primitives: LogicalFeatures
) -> dict[tuple[Solver, float, float], Recipe]:
    """Return a recipe for each solver, discount and smoothing that the settings leave open."""
    solvers: list[Solver] = [settings.solver] if settings.solver else ["fitted-q"]
    if not settings.solver and primitives.k * len(training.schema.actions) <= _LSPI_UNKNOWNS:
        solvers.append("lspi")
    trainings, short = [training], settings.short_discount
    if short is not None and short < training.gamma:
        trainings.append(Training(training.transitions, short))
    rough = np.pad(roughness(primitives, training.schema), (0, settings.max_rules))
    smoothings = _SMOOTHINGS if rough.any() else (0.0,)
    smoothings = smoothings if settings.smoothing is None else (settings.smoothing,)
    penalties = {s: settings.ridge * np.eye(len(rough)) + s * rough for s in smoothings}
    iterations = {"fitted-q": None, "lspi": _LSPI_ITERATIONS}
    return {
        (solver, data.gamma, smoothing): Recipe(
            data, solver, settings.iterations or iterations[solver], penalties[smoothing]
        )
        for solver, data, smoothing in itertools.product(solvers, trainings, penalties)
    }


def _spread(candidates: Candidates) -> float:
    """Return the range of returns in the sample and under the primitives' policies."""
    pilots = [candidates[Representation((), i)].returns for i in range(len(candidates.recipes))]
    transitions = candidates.training.transitions
    spread = np.ptp(np.concatenate([transitions.returns(), *pilots]))
    return float(spread or np.abs(transitions.rewards).max() or 1)


def _run_chains(
    settings: MHPISettings, posterior: Posterior, proposal: Proposal, budget: Budget
) -> list[list[Sample]]:
    """Return each step's samples, one for each chain. The chains advance together."""
    seeds = [derive_seed(settings.seed, "chain", number) for number in range(settings.chains)]
    chains = [metropolis_hastings(posterior, proposal, Random(seed)) for seed in seeds]
    steps = []
    for _ in progress(range(settings.proposals), "MHPI proposals"):
        steps.append([next(chain) for chain in chains])
        if budget.spent() >= budget.limit:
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
