"""Horizons, durations, many environments, merging and workers, with each learner."""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import rmax
from rmax import E3, LSG, Factors, RMax, SelfPlay

FACTORS = Factors({"cell": 3}, {"cell": ["cell"]})
LEARNERS = {
    "RMax": partial(RMax, [(0,), (1,), (2,)], 2),
    "E3": partial(E3, [(0,), (1,), (2,)], 2, known_after=1),
    "factored RMax": partial(RMax, FACTORS, 2),
    "factored E3": partial(E3, FACTORS, 2, known_after=1),
    "LSG": partial(LSG, [(0,), (1,), (2,)], 2, 1, controller="agent"),
    "SelfPlay": partial(SelfPlay, [(0,), (1,), (2,)], 2, 1),
}
every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)


def step(state, action):
    """Action 0 pays 1 and goes home. Action 1 walks on, and the third such step pays 10."""
    (cell,) = state
    return ((0,), 1) if action == 0 else (((cell + 1) % 3,), 10 * (cell == 2))


WALK = rmax.Game.from_function((0,), 2, lambda state, action: [(1, *step(state, action))])


@every_learner
@pytest.mark.parametrize(("horizon", "best"), [(2, 2), (3, 10)])
def test_a_horizon_decides_whether_the_walk_pays(make, horizon, best):
    agent = make(horizon=horizon, seed=0)
    entries = list(itertools.product([(0,), (1,), (2,)], range(2))) * 20
    reached, rewards = zip(*itertools.starmap(step, entries), strict=True)
    agent.observe_many(*zip(*entries, strict=True), rewards, reached)
    assert agent.horizon == horizon
    assert rmax.evaluate(WALK, copy.deepcopy(agent).policy()) @ WALK.start == best
    assert rmax.simulate(WALK, agent, 600, seed=0).mean_reward >= 0.9 * best / horizon


@every_learner
def test_many_environments_learn_the_walk(make):
    agent, states = make(discount=0.9, seed=0), [(0,)] * 4
    for _ in range(100):
        actions = agent.act_many(states)
        actions = actions[0] if isinstance(agent, SelfPlay) else actions
        reached, rewards = zip(*map(step, states, actions), strict=True)
        agent.observe_many(states, actions, rewards, reached)
        states = reached
    assert agent.stats.steps == 400
    assert [agent.policy().act((cell,)) for cell in range(3)] == [1, 1, 1]


@every_learner
def test_merged_agents_know_what_neither_did(make):
    team = [make(discount=0.9, seed=seed) for seed in range(2)]
    for action, agent in enumerate(team):
        for state in [(0,), (1,), (2,)] * 5:
            agent.observe(state, action, *reversed(step(state, action)))
    team[0].merge(team[1])
    assert team[0].visits.ravel().tolist() == [5] * 6
    assert [team[0].policy().act((cell,)) for cell in range(3)] == [1, 1, 1]


@every_learner
def test_workers_learn_the_walk(make):
    agent = make(discount=0.9, seed=0)
    with ThreadPoolExecutor(1) as pool:
        rmax.simulate(lambda: WALK, agent, 1000, executor=pool, workers=3, seed=0)
    assert rmax.simulate(WALK, agent.policy(), 30).total_reward == 100


def test_self_play_draws_for_both_seats_of_many_environments():
    agent, payoffs = SelfPlay(1, 2, 2, horizon=1, seed=0), np.array([[3, -1], [-2, 1]])
    zeros = np.zeros(8, int)
    for _ in range(50):
        rows, columns = agent.act_many(zeros)
        agent.observe_many(zeros, rows, payoffs[rows, columns], zeros, adversary_actions=columns)
    assert agent.policy().strategy(0) == pytest.approx([3 / 7, 4 / 7])
    assert agent.adversary_policy().strategy(0) == pytest.approx([2 / 7, 5 / 7])


@pytest.mark.parametrize("kind", [RMax, E3])
@pytest.mark.parametrize("discount", [None, 0.99])
def test_a_learner_that_goes_by_time_takes_the_job_that_pays_most_by_the_hour(kind, discount):
    jobs = rmax.Game([[10, 3]], [[[1], [1]]], durations=[[5, 1]])
    agent = kind.for_env(jobs, discount=discount, seed=0)
    rmax.simulate(jobs, agent, 2000, seed=0)
    assert rmax.simulate(jobs, copy.deepcopy(agent), 2000, seed=0).reward_rate > 2.9
    assert agent.policy().act(0) == 1


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("factored RMax", "depend on each other"),
        ("factored E3", "depend on each other"),
        ("LSG", "could not share their samples"),
        ("SelfPlay", "no limit if a step may take no time"),
    ],
)
def test_a_learner_that_refuses_durations_says_why(name, reason):
    with pytest.raises(ValueError, match=reason):
        LEARNERS[name]().observe((0,), 0, 1, (0,), duration=2)


@pytest.mark.parametrize("kind", [RMax, E3])
def test_a_factored_agent_plays_among_masked_actions_as_it_does_without_them(kind):
    """They come after the legal ones, so that ties fall alike."""
    game = rmax.games.sysadmin(4)
    factors, count = Factors(game.factors.variables, game.factors.parents), game.n_actions
    plain, masked = (kind(factors, actions, discount=0.9, seed=0) for actions in (count, 60))
    draw, state = np.random.default_rng(0), (1, 1, 1, 1)
    for turn in range(400):
        action = plain.act(state)
        assert masked.act(state, set(range(count))) == action
        reached = tuple(int(at == action or draw.random() < 0.2 + 0.7 * up) for at, up in enumerate(state))
        for agent in (plain, masked):
            agent.observe(state, action, sum(state), reached)
        state, masked = reached, copy.deepcopy(masked) if turn % 100 == 50 else masked
    assert np.array_equal(np.asarray(masked.policy())[:, :count], plain.policy())


def test_a_factored_agent_takes_up_an_action_that_becomes_legal_late():
    agent = RMax(FACTORS, 3, discount=0.9, seed=0)
    for cell, legal in [(0, {0}), (1, {0, 2})]:
        for _ in range(50):
            agent.observe((cell,), action := agent.act((cell,), legal), action, (cell,))
    assert [agent.policy().act((cell,)) for cell in range(2)] == [0, 2]
    assert np.argwhere(agent.visits)[:, :2].tolist() == [[0, 0], [1, 0], [1, 2]]
