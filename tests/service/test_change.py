"""The test for change: what it finds, what it leaves alone, and starting again."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import rmax
import tasks
from bookkeeping import LostSales, dynamics_of, poisson
from rmax import E3, Factors, MinimaxQ, RMax, games
from services import CarPark

COIN = {"horizon": 1, "r_min": 0, "r_max": 1}


def park(worth):
    return rmax.Game.from_function(0, CarPark.prices, CarPark(worth).outcomes)


def pull(agent, rewards, next_states=None):
    for at, reward in enumerate(rewards):
        agent.observe(0, 0, float(reward), 0 if next_states is None else int(next_states[at]))
    return agent


def flips(seed, *parts):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.random(count) < heads for count, heads in parts]).astype(float)


@cache
def shifts(before, after, seeds=10):
    """By seed: whether the shift is reported within 1,000 steps, and the share of the optimum that is earned next."""
    old, new, is_prompt, earned = park(before), park(after), [], []
    for seed in range(seeds):
        agent = RMax(21, CarPark.prices, on_change="restart", seed=seed)
        rmax.simulate(old, agent, 100_000, seed=seed)
        assert not agent.contradictions
        rmax.simulate(new, agent, 1000, seed=seed)
        is_prompt.append(bool(agent.contradictions))
        earned.append(rmax.simulate(new, agent, 40_000, seed=seed).mean_reward)
        assert "started again" in agent.contradictions[0]
    return is_prompt, np.array(earned) / rmax.long_run_value(new).lower


@pytest.mark.parametrize(("before", "after"), [(5, 11), (11, 5)])
def test_a_shift_in_demand_is_reported_and_a_restart_recovers(before, after):
    assert shifts(before, after)[1].mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [(5, 11), (11, 5)])
def test_a_shift_in_demand_is_reported_within_1000_steps(before, after):
    assert np.mean(shifts(before, after, seeds=200)[0]) >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: park(5),
        games.river_swim,
        tasks.bandit,
        tasks.rare_trap,
        lambda: games.garnet(8, 2, 2),
        lambda: games.sysadmin(4),
    ],
)
def test_a_world_that_stands_still_raises_no_alarm(make):
    game = make()
    for seed in range(20):
        rmax.simulate(game, agent := RMax.for_env(game, seed=seed), 20_000, seed=seed)
        assert not agent.contradictions


@pytest.mark.parametrize("draw", ["normal", "exponential", "standard_cauchy", "poisson"])
def test_rewards_of_any_kind_raise_an_alarm_only_once_they_shift(draw):
    for seed in range(5):
        sample = getattr(np.random.default_rng(seed), draw)
        agent = pull(RMax(1, 1), sample(size=5000))
        assert not agent.contradictions
        assert pull(agent, sample(size=5000) + (1000 if draw == "standard_cauchy" else 0.5)).contradictions


@pytest.mark.parametrize("learner", [RMax, E3, MinimaxQ, rmax.SelfPlay])
def test_every_learner_finds_a_change_in_the_next_states_and_names_it(learner):
    agent = learner(None, ["go"], 1, discount=0.9)
    for rains in flips(0, (400, 0.1), (100, 0.8)):
        agent.observe("home", "go", 0, "wet" if rains else "dry")
    (words,) = agent.contradictions
    assert words.startswith("at step 4")
    assert "action 'go' in state 'home'" in words
    assert "either the world has changed or the state hides something" in words


def test_a_small_change_is_found_in_time():
    assert all(pull(RMax(1, 1), flips(seed, (20_000, 0.5), (20_000, 0.45))).contradictions for seed in range(5))


def test_contradicted_samples_give_no_certificate_until_they_are_forgotten():
    agent = pull(RMax(1, 1, **COIN), flips(0, (500, 0.2), (500, 0.8)))
    (other := RMax(1, 1, seed=1, **COIN)).merge(agent)
    for contradicted in (agent, other, pickle.loads(pickle.dumps(agent))):
        with pytest.raises(ValueError, match=r"prove nothing.*world has changed"):
            contradicted.certificate(start=0)
    assert "action 0 in state 0" in other.contradictions[0]
    agent.forget()
    assert (agent.contradictions, agent.visits.sum(), agent.stats.steps) == ([], 0, 1000)
    proof = pull(agent, flips(1, (500, 0.8))).certificate(start=0)
    assert (proof.lower < 0.8 < proof.upper, proof.steps) == (True, 500)


@pytest.mark.parametrize("options", [{}, {"horizon": 3}, {"known_after": 5}, {"baseline": lambda _: 4}])
def test_the_test_goes_on_exactly_across_saves(options, tmp_path):
    whole, nightly = (RMax(21, CarPark.prices, on_change="restart", seed=0, **options) for _ in range(2))
    for day, game in enumerate([park(5)] * 4 + [park(11)] * 4):
        for agent in (whole, nightly):
            rmax.simulate(game, agent, 3333, seed=day)
        nightly.save(tmp_path / "agent.rmax")
        nightly = rmax.load(tmp_path / "agent.rmax", baseline=options.get("baseline"))
    assert nightly.contradictions == whole.contradictions != []
    assert (nightly.visits == whole.visits).all()
    assert nightly.options["on_change"] == "restart"


def test_a_log_in_order_of_time_shows_its_change_and_a_sorted_one_shows_none():
    zeros = np.zeros(1000, int)
    for rewards, has_changed in [(flips(0, (500, 0.2), (500, 0.8)), True), (np.sort(flips(0, (1000, 0.5))), False)]:
        (agent := RMax(1, 1)).observe_many(zeros, zeros, rewards, zeros)
        assert bool(agent.contradictions) == has_changed


def test_a_restart_within_a_log_keeps_the_rest_of_it():
    zeros = np.zeros(1000, int)
    (agent := RMax(1, 1, on_change="restart")).observe_many(zeros, zeros, flips(0, (500, 0.2), (500, 0.8)), zeros)
    assert 400 < agent.visits.sum() <= 500


def test_a_change_is_found_in_what_workers_bring():
    agent = RMax(21, CarPark.prices, seed=0)
    with ThreadPoolExecutor(2) as pool:
        for worth in (5, 11):
            assert not agent.contradictions
            rmax.simulate(lambda worth=worth: park(worth), agent, 10_000, executor=pool, workers=2, seed=0)
    assert agent.contradictions


@pytest.mark.slow
def test_dynamics_find_a_change_in_samples_that_no_entry_has_enough_of():
    dynamics = dynamics_of(LostSales(3))
    agent = RMax(dynamics, seed=0)
    rmax.simulate(dynamics.game(poisson(5, 30)), agent, 1500, seed=0)
    assert not agent.contradictions
    rmax.simulate(dynamics.game(poisson(2, 30)), agent, 800, seed=0)
    assert "shares" in agent.contradictions[0]


def test_factors_find_a_change_in_a_table_that_many_states_share():
    lamps, rng = [f"lamp {at}" for at in range(12)], np.random.default_rng(0)
    agent = RMax(Factors(dict.fromkeys(lamps, 2), {lamp: [] for lamp in lamps}, rewards=[[]]), 1)
    state = (0,) * 12
    for step in range(400):
        assert step > 300 or not agent._changes()[2]
        chances = [0.5] * 11 + [0.5 if step < 300 else 0.02]
        agent.observe(state, 0, 0, state := tuple((rng.random(12) < chances).astype(int).tolist()))
    assert "shares" in agent.contradictions[0]


@pytest.mark.parametrize("learner", [RMax, E3, MinimaxQ, rmax.SelfPlay, rmax.LSG])
def test_an_agent_that_has_forgotten_learns_another_world(learner):
    worlds = [rmax.Game.from_matrix([[1], [0]]), rmax.Game.from_matrix([[0], [1]])]
    agent = learner(1, 2, 1, seed=0, discount=0.5)
    for best, world in enumerate(worlds):
        agent.forget()
        rmax.simulate(world, agent, 300, seed=0)
        assert agent.policy().act(0) == best


def test_masks_and_labels_outlast_the_samples():
    agent = RMax(None, ["left", "right", "up"], seed=0)
    agent.observe("hall", agent.act("hall", {"up"}), 1, "attic")
    agent.forget()
    assert (agent.states, agent.act("hall")) == (("hall", "attic"), "up")


def test_on_change_is_checked():
    with pytest.raises(ValueError, match="'report' or 'restart'"):
        RMax(1, 1, on_change="forget")
