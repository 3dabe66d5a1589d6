import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.learners.mhpi.diagnostics import acceptance_by_move, agreement, prior_sizes


def fitted(domain, seed=500, **options):
    simulator = basisforge.make_simulator(domain)
    sample = basisforge.collect(simulator, seed=seed)
    return basisforge.MHPI(seed=seed, **options).fit(sample, simulator), simulator


@pytest.mark.parametrize("domain", ["maze", "blocksworld", "pendulum"])
def test_the_default_solves_the_papers_domains(domain):
    policy, simulator = fitted(domain)
    assert simulator.succeeded(basisforge.simulate(policy, simulator)).mean() >= 0.9
    assert len(policy.rules) <= 5


def test_the_preset_has_the_published_values_and_gives_way_to_an_option():
    policy, _ = fitted("pendulum", preset="paper", eta=3)
    settings, chain = policy.provenance["settings"], policy.diagnostics["chain"]
    assert (settings["poisson"], settings["iterations"], settings["gamma"]) == (0.01, 5, 0.95)
    assert (chain["eta"], chain["size"].shape, chain["primitives"]) == (3, (1, 500), 42)


@pytest.mark.parametrize(("choose", "trace"), [("posterior", "log_posterior"), ("score", "score")])
def test_the_choice_is_the_chains_best_sample(choose, trace):
    policy, maze = fitted("maze", preset="paper", eta=10, proposals=3000, choose=choose)
    chain = policy.diagnostics["chain"]
    best = chain["score"].flat[chain[trace].argmax()]
    assert basisforge.simulate(policy, maze, 1).returns[0] == pytest.approx(best)
    assert best > 0.9


def test_at_the_published_eta_no_rule_can_pay_for_its_prior():
    # Returns in the maze differ by at most 1.1, and a rule costs -log(0.01) = 4.6.
    policy, _ = fitted("maze", preset="paper")
    assert policy.diagnostics["chain"]["size"].max() > 0
    assert policy.rules == []


def test_the_same_seed_gives_the_same_policy_and_another_gives_another_chain():
    maze = basisforge.make_simulator("maze")
    sample = basisforge.collect(maze)
    one, again, other = (basisforge.MHPI(seed=s, proposals=60).fit(sample, maze) for s in (1, 1, 2))
    assert np.array_equal(one.weights, again.weights)
    assert not np.array_equal(*(p.diagnostics["chain"]["move"] for p in (one, other)))


def test_a_budget_stops_the_chains():
    chain = fitted("pendulum", budget=50_000, chains=3)[0].diagnostics["chain"]
    assert chain["size"].shape[0] == 3
    assert chain["size"].shape[1] < 200


def test_the_priors_sizes_are_poisson_where_rules_are_shallow():
    shares = prior_sizes({"primitives": 100, "poisson": 2 / 9900, "max_rules": 20, "max_depth": 1})
    assert shares[:4] == pytest.approx(np.exp(-2) * np.array([1, 2, 2, 4 / 3]), abs=0.03)


def test_chain_diagnostics_tell_mixed_chains_from_stuck_ones():
    noise = np.random.default_rng(0).normal(size=(2, 2000))
    assert agreement({"log_posterior": noise, "burn_in": 0}) == pytest.approx(1, abs=0.01)
    assert agreement({"log_posterior": noise + np.array([[0], [5]]), "burn_in": 0}) > 2
    record = {"move": np.array([0, 0, 2]), "accepted": np.array([True, False, True])}
    assert acceptance_by_move(record) == {"add": 0.5, "mutate": 1}


def test_a_search_that_would_take_hours_is_refused():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(2000, 100)))
    table = table.with_columns(action=rng.integers(400, size=2000), reward=rng.normal(size=2000))
    with pytest.raises(basisforge.InputError, match="MHPI's limit is"):
        basisforge.MHPI().fit(basisforge.read_transitions(table, one_step=True, min_episodes=1))
