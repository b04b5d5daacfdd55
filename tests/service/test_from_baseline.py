"""`RMax(baseline=rule)` starts from the rule, explores little, and leaves it only on evidence."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rmax
import tasks
from bookkeeping import PROBLEMS, dynamics_of
from rmax import RMax, games
from services import CarPark, Servers

PARK = rmax.Game.from_function(0, CarPark.prices, CarPark(8).outcomes)


def cheap(_cars):
    return 4


def rate(game, rule):
    return rmax.long_run_value(game, rule).lower


@pytest.mark.slow
def test_queues_stay_short_while_it_learns_and_are_shorter_afterwards():
    servers = Servers()
    agent = RMax(None, 4, baseline=servers.quickest, seed=0)
    assert servers.run(agent.act, 100_000, agent.observe) < servers.run(servers.quickest, 100_000)
    assert servers.run(agent.policy().act, 50_000, seed=1) < 0.96 * servers.run(servers.quickest, 50_000, seed=1)


def test_it_plays_the_rule_until_a_state_has_recurred():
    agent = RMax(None, ["a", "b", "c"], baseline={"here": "b"})
    played = []
    for _ in range(18):
        played.append(agent.act("here"))
        agent.observe("here", played[-1], 0, "here")
    assert played == ["b"] * 16 + ["a", "c"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: PARK,
        games.river_swim,
        lambda: games.garnet(20, 3),
        lambda: rmax.from_gymnasium("CliffWalking-v1"),
        lambda: rmax.from_gymnasium("FrozenLake-v1"),
    ],
)
def test_from_an_optimal_rule_it_loses_little(make):
    game = make()
    rule = rmax.solve(game, discount=0.999).policy
    earned = [
        rmax.simulate(game, RMax.for_env(game, baseline=rule, seed=seed), 200_000, seed=seed).mean_reward
        for seed in range(3)
    ]
    assert np.mean(earned) > rate(game, rule) - 0.03 * abs(rate(game, rule))


@pytest.mark.parametrize("options", [{}, {"discount": 0.99}, {"horizon": 100}])
def test_it_leaves_a_poor_rule(options):
    rmax.simulate(PARK, agent := RMax.for_env(PARK, baseline=cheap, seed=0, **options), 100_000, seed=0)
    assert rate(PARK, np.asarray(agent.policy()).reshape(-1, 21, 6)[0]) > 1.3 * rate(PARK, cheap)


def test_it_goes_by_time_where_steps_have_durations():
    """The rule's big job pays most for a step, but the small one for an hour."""
    agent = RMax(1, ["small", "big"], baseline=lambda _: "big")
    for _ in range(200):
        pay, hours = {"small": (3, 1), "big": (10, 5)}[job := agent.act(0)]
        agent.observe(0, job, pay, 0, duration=hours)
    assert job == "small"


def test_a_log_warms_it():
    rng, agent = np.random.default_rng(0), RMax(1, 3, baseline=lambda _: 0)
    arms = rng.integers(3, size=600)
    agent.observe_many([0] * 600, arms, rng.normal(arms), [0] * 600)
    assert agent.act(0) == 2


def test_it_learns_with_dynamics_and_on_workers():
    problem = PROBLEMS["lost2"]
    dynamics, rule = dynamics_of(problem), lambda state: min(3, 20 - sum(state))
    game, agent = dynamics.game(problem.probabilities), RMax(dynamics, baseline=rule, seed=0)
    assert agent.act((0, 0)) == 3
    with ThreadPoolExecutor(2) as pool:
        rmax.simulate(lambda: game, agent, 5000, executor=pool, workers=2, seed=0)
    assert rate(game, agent.policy()) > 0.9 * problem.optimum > rate(game, rule)


def test_it_keeps_to_masks_and_a_rule_may_mix():
    agent = RMax(None, list("abcd"), baseline=lambda _: {"a": 0.25, "b": 0.75}, seed=0)
    assert agent.strategy("new").tolist() == [0.25, 0.75, 0, 0]
    for _ in range(500):
        action = agent.act("here", set("abc"))
        agent.observe("here", action, "abcd".index(action), "here")
    assert (action, agent.visits[0, 3, 0]) == ("c", 0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda _: "b", "action 'b' is not legal in state 'here'"),
        (lambda _: "z", "the rule in state 'here'.*no action 'z'"),
        ({"there": "a"}, "no action for state 'here'"),
    ],
)
def test_a_rule_without_a_legal_action_is_an_error_that_names_the_state(rule, message):
    with pytest.raises(ValueError, match=message):
        RMax(None, ["a", "b"], baseline=rule).act("here", {"a"})


def test_the_rules_own_exception_arrives_whole_from_a_native_run():
    with pytest.raises(ZeroDivisionError):
        rmax.simulate(PARK, RMax.for_env(PARK, baseline=lambda cars: 4 + 0 // (3 - cars)), 1000)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: RMax(2, 2, 2, baseline=cheap), ValueError, "for MDPs"),
        (lambda: RMax(2, 2, baseline=cheap, known_after=3), ValueError, "known_after"),
        (lambda: RMax(2, 2, baseline="uniform"), ValueError, "must be a rule"),
        (lambda: RMax.for_env(games.sysadmin(3), baseline=cheap), TypeError, "Factors"),
    ],
)
def test_what_a_baseline_cannot_go_with_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("rule", [cheap, dict.fromkeys(range(21), 4)])
def test_a_saved_agent_goes_on_exactly(rule, tmp_path):
    rmax.simulate(PARK, agent := RMax.for_env(PARK, baseline=rule, seed=0), 5000, seed=0)
    agent.save(path := tmp_path / "agent.rmax")
    twins = rmax.load(path, baseline=rule if callable(rule) else None), pickle.loads(pickle.dumps(agent))
    for one in (agent, *twins):
        rmax.simulate(PARK, one, 5000, seed=1)
    assert all((twin.visits == agent.visits).all() for twin in twins)


def test_without_its_function_a_loaded_agent_is_explained_but_asks_for_it_in_a_new_state(tmp_path):
    rmax.simulate(tasks.bandit(3), agent := RMax(None, 3, baseline=lambda _: 0, seed=0), 1000, seed=0)
    agent.save(tmp_path / "agent.rmax")
    loaded = rmax.load(tmp_path / "agent.rmax")
    assert repr(loaded.explain(0)) == repr(agent.explain(0))
    with pytest.raises(ValueError, match=r"load\(path, baseline="):
        loaded.act("new")


def test_an_agent_whose_rule_refers_to_it_is_collected():
    class Service:
        def __init__(self):
            self.agent = RMax(1, 2, baseline=self.rule)

        def rule(self, _):
            return 0

    agent = weakref.ref(Service().agent)
    gc.collect()
    assert agent() is None


def test_a_state_that_the_rule_cannot_play_does_not_stop_it_elsewhere():
    agent = RMax(None, ["a", "b"], baseline=lambda state: {"known": "a"}[state])
    with pytest.raises(KeyError):
        agent.act("typo")
    for _ in range(200):
        agent.observe("known", agent.act("known"), 1, "known")
    assert agent.policy().act("known") == "a"


def test_a_better_action_whose_first_samples_all_failed_is_tried_again():
    game = rmax.Game.from_function(0, 2, lambda _, arm: [(0.4 + 0.2 * arm, 0, 1), (0.6 - 0.2 * arm, 0, 0)])
    agent = RMax(1, 2, baseline=lambda _: 0, seed=0)
    agent.observe_many([0] * 3, [1] * 3, [0] * 3, [0] * 3)
    rmax.simulate(game, agent, 200_000, seed=0)
    assert agent.visits[0, 1, 0] > 50


def test_a_rule_that_is_given_to_load_replaces_the_saved_answers(tmp_path):
    game = rmax.Game.from_matrix([[0], [0]])
    rmax.simulate(game, agent := RMax(1, 2, baseline=lambda _: 0), 100)
    agent.save(tmp_path / "agent.rmax")
    rmax.simulate(game, agent := rmax.load(tmp_path / "agent.rmax", baseline=lambda _: 1), 1000)
    assert agent.visits[0, 1, 0] > 900
