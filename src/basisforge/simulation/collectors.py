"""Collecting a sample of transitions from a simulator."""

from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from basisforge.domains.catalogue import as_simulator
from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator, loop_for
from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import Actor
from basisforge.features.primitives import features_for, primitive_features
from basisforge.foundation.errors import InputError
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import stream
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import matched
from basisforge.policy.protocol import Policy
from basisforge.simulation.explorer import Explorer
from basisforge.simulation.recording import Tape, record_episode
from basisforge.simulation.rollouts import Asking
from basisforge.simulation.samples import Samples
from basisforge.simulation.sarsa import EPSILON, Sarsa, learning_rate
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Schema

MAX_DRAWS = 2_000
_PILOT_STEPS, _PILOT_BUCKETS = 2_000, 10


def collect(
    simulator: Simulator | gymnasium.Env[Any, Any], *, seed: int = 0, **samples: Any
) -> Transitions:
    """Draw one sample of transitions.

    Args:
        simulator: from `make_simulator`, or a Gymnasium environment.
        seed: the same one gives the same sample.
        samples: the options of a config's `samples`, with one size: `steps` or `episodes`, and
            `collector`, `until_goal` or `horizon`. The rest come from the domain. With `policy`,
            any policy is followed, but for a share `epsilon` of random actions.

    Returns:
        The sample.

    Example:
        >>> len(basisforge.collect(basisforge.make_simulator("pendulum"), steps=500))
        500
    """
    simulator = as_simulator(simulator)
    settings = Samples(**samples).for_source(simulator.samples)
    if len(settings.sizes) != 1:
        raise InputError("collect takes one sample size")
    rng = stream(seed, "collect")
    uses_sarsa = settings.collector == "sarsa" and settings.policy is None
    features = _sarsa_features(simulator, rng) if uses_sarsa else None
    for draw in progress(range(1, MAX_DRAWS + 1), "drawing until a sample reaches the goal"):
        sarsa = None
        if features is not None:
            weights = np.zeros((len(simulator.observed_schema().actions), features.k))
            sarsa = Sarsa(features.actor(weights), simulator.gamma, 1.0)
        if settings.policy is not None:
            actor = _asking(matched(settings.policy, simulator.observed_schema()), simulator, rng)
            sample = record(simulator, settings, rng, Behaviour(actor, None, settings.epsilon))
        elif settings.collector == "explore":
            sample = explore(simulator, settings, rng)
        else:
            sample = record(simulator, settings, rng, Behaviour(sarsa and sarsa.actor, sarsa))
        if not settings.until_goal or sample.terminated.any():
            source = sample.provenance["source"] | simulator.model_dump(mode="json")
            origin = {"source": source, "samples": settings.model_dump(), "seed": seed}
            return replace(sample, provenance=origin | {"draws": draw})
    raise InputError(
        f"none of {MAX_DRAWS:,} samples of {settings.sizes[0]:,} {settings.unit} reached the goal. "
        "Collect more, or set `until_goal: false`."
    )


class Behaviour(NamedTuple):
    """ε-greedy for an actor, or uniformly random without one."""

    actor: Actor | None = None
    sarsa: Sarsa | None = None
    epsilon: float = EPSILON


def record(
    simulator: Simulator,
    settings: Samples,
    rng: np.random.Generator,
    behaviour: Behaviour = Behaviour(),  # noqa: B008
    schema: Schema | None = None,
) -> Transitions:
    """Return a behaviour's episodes, or as much of them as the simulator's budget has room for."""
    schema = schema or simulator.observed_schema()
    actor, sarsa, epsilon = behaviour
    dynamics = actor if isinstance(actor, Explorer | Asking) else simulator.connect(schema)
    actions, size = len(schema.actions), settings.sizes[0]
    loop = loop_for(dynamics, record_episode)
    horizon = settings.horizon or simulator.horizon
    remaining = simulator.meter.granted(size if settings.unit == "steps" else size * horizon)
    tape = Tape.blank(min(horizon, remaining), simulator.new_state(), actions)
    scratch = (np.zeros(actions), np.empty(actions, bool))
    seeds = episode_seeds(rng, 2)
    pieces, ends = [], []
    for episode in progress(range(size), "collecting episodes"):
        if episode % 1024 == 0:
            seeds = episode_seeds(rng, 2048).reshape(-1, 2)
        learner = sarsa and sarsa._replace(rate=learning_rate(episode + 1))
        limit, pair = min(horizon, remaining), seeds[episode % 1024]
        steps, terminated = loop(dynamics, actor, learner, epsilon, pair, limit, tape, *scratch)
        pieces.append([column[: steps + 1].copy() for column in tape])
        ends.append((steps, terminated))
        simulator.meter.spend(steps)
        if (remaining := remaining - steps) == 0:
            break
    whole = Tape(*map(np.concatenate, zip(*pieces, strict=True)))
    sample = _assemble(simulator, rng, whole, *map(np.array, zip(*ends, strict=True)))
    return sample if sample.true_schema else replace(sample, schema=schema)


def _assemble(
    simulator: Simulator, rng: np.random.Generator, tape: Tape, lengths: Any, ended: Any
) -> Transitions:
    episode = np.repeat(np.arange(len(lengths)), lengths)
    state = np.arange(len(episode)) + episode
    last = np.diff(episode, append=-1) != 0
    if not np.isfinite(tape.rewards[state]).all() or np.isinf(tape.states).any():
        raise InputError("the simulator gave a reward or an observation that is not finite")
    hidden = simulator.observed_schema() != simulator.state_schema()
    return Transitions(
        schema=simulator.observed_schema(),
        observations=simulator.observe(tape.states, rng),
        state=state,
        actions=tape.actions[state],
        rewards=tape.rewards[state],
        terminated=last & ended[episode],
        truncated=last & ~ended[episode],
        episode=episode,
        probabilities=tape.probabilities[state],
        legal=None if tape.legal.all() else tape.legal,
        true_schema=simulator.state_schema() if hidden else None,
        true_states=tape.states if hidden else None,
        gamma=simulator.gamma,
        provenance={"source": {"simulator": type(simulator).__name__}},
    )


def _sarsa_features(simulator: Simulator, rng: np.random.Generator) -> LogicalFeatures:
    """Return the domain's primitives, or those of a random pilot sample where it has none."""
    schema = simulator.state_schema()
    if schema.columns and all(c.cuts is not None or c.kind != "number" for c in schema.columns):
        return features_for(schema, np.empty((0, schema.width)), _PILOT_BUCKETS)
    pilot = record(simulator, Samples(steps=[_PILOT_STEPS]), rng)
    return primitive_features(pilot.with_true_state(), _PILOT_BUCKETS)


def explore(
    simulator: Simulator,
    settings: Samples,
    rng: np.random.Generator,
    known: Transitions | None = None,
) -> Transitions:
    """Return the explorer's episodes. It may go on from a sample that is `known` already."""
    schema = known.schema if known and not known.true_schema else simulator.state_schema()
    length = 1 if settings.unit == "steps" else settings.horizon or simulator.horizon
    explorer = Explorer(simulator.connect(schema), schema, settings.sizes[0] * length)
    if known:
        explorer.recall(known.with_true_state() if known.true_schema else known)
    return record(simulator, settings, rng, Behaviour(explorer), known.schema if known else None)


def _asking(policy: Policy, simulator: Simulator, rng: np.random.Generator) -> Asking:
    mask = np.ones(len(policy.schema.actions), bool)
    return Asking(policy, simulator, simulator.connect(policy.schema), mask, rng)


def follow(
    policy: Policy,
    simulator: Simulator,
    episodes: int,
    horizon: int,
    rng: np.random.Generator,
    epsilon: float = EPSILON,
) -> Transitions:
    """Return episodes that are ε-greedy for a policy, in the schema that it observes."""
    if isinstance(policy, LearnedPolicy):
        actor = simulator.actor(policy, int(episode_seeds(rng, 1)[0]))
    else:
        actor = _asking(policy, simulator, rng)
    behaviour = Behaviour(actor, None, epsilon)
    sample = record(
        simulator, Samples(episodes=[episodes], horizon=horizon), rng, behaviour, policy.schema
    )
    return sample if policy.schema == sample.schema else sample.with_true_state()
