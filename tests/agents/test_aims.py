"""`policy()` serves the user's aim, whatever the explorer's discount and whatever cut the episodes."""

import random
from functools import partial

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import rmax


def trained(game, steps, seed=0, kind=rmax.RMax, **options):
    agent = kind.for_env(game, seed=seed, **options)
    rmax.simulate(game, agent, steps, seed=seed)
    return agent


def city(seed, side=8):
    """A grid of roads that cost 1 to 100, and the cost of the shortest path across it."""
    draw, cells = np.random.default_rng(seed), side * side
    costs = np.zeros((cells, cells))
    for cell in range(cells):
        for other in [cell + 1] * (cell % side < side - 1) + [cell + side] * (cell + side < cells):
            costs[cell, other] = costs[other, cell] = draw.integers(1, 101)

    def moves(cell):
        return [move for move in (1, -1, side, -side) if 0 <= cell + move < cells and costs[cell, cell + move]]

    def step(cell, move):
        yield 1, cell + move, -costs[cell, cell + move], cell + move == cells - 1

    return rmax.Game.from_function(0, moves, step), dijkstra(costs, indices=0)[-1]


@pytest.mark.parametrize("seed", range(30, 34))
def test_the_policy_takes_the_shortest_path_and_the_agent_arrives_too(seed):
    game, cost = city(seed)
    agent = trained(game, 20_000, seed)
    assert rmax.evaluate(game, agent.policy(), discount=1)[0] == pytest.approx(-cost)
    assert rmax.simulate(game, agent, 2000, seed=seed).episodes >= 2000 / 32


@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, partial(rmax.LSG, controller="agent"), rmax.SelfPlay])
def test_a_toll_is_paid_rather_than_put_off_for_ever(kind):
    agent = kind(1, ["wait", "pay"], 1, seed=0)
    for _ in range(50):
        agent.observe(0, "wait", -1, 0)
        agent.observe(0, "pay", -5000, 0, terminated=True)
    assert agent.policy().act(0) == "pay"


def test_a_toll_is_paid_where_the_adversary_moves_at_the_same_time():
    agent = rmax.RMax(1, ["wait", "left", "right"], ["left", "right"], seed=0)
    for guard in ["left", "right"] * 20:
        agent.observe(0, "wait", -1, 0, adversary_action=guard)
        for road in ("left", "right"):
            agent.observe(0, road, -5000 * (1 + (road == guard)), 0, adversary_action=guard, terminated=True)
    assert agent.policy().strategy(0) == pytest.approx([0, 0.5, 0.5])


@pytest.mark.slow
def test_a_time_limit_is_no_horizon():
    def step(cell, action):
        arrives = cell + action % 2 == 60
        yield (1, 0, 0.6, True) if (cell, action) == (0, 0) else (1, cell + action % 2, arrives, arrives)

    env = rmax.to_gymnasium(rmax.Game.from_function(0, 3, step), max_steps=100)
    assert trained(env, 30_000).policy().act(0) == 1


def test_short_records_are_no_horizon():
    # Promoting to casual customers earns 2.5 a step, and doing nothing 1.67.
    moves, pay = np.array([[0.01, 0.1], [0.98, 0.98]]), np.array([[1.0, 0], [3, 2]])
    draw, agent = np.random.default_rng(0), rmax.RMax(2, 2, seed=0)
    states, actions = draw.integers(2, size=(2, 60_000))
    later = (draw.random(len(states)) < moves[states, actions]).astype(int)
    agent.observe_many(states, actions, pay[states, actions], later, truncated=np.ones(len(states), bool))
    assert [agent.policy().act(state) for state in (0, 1)] == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 1}, {"horizon": 8}, {}], ids=str)
@pytest.mark.parametrize("penalty", [1e3, 1e6])
@pytest.mark.parametrize(("yards", "gambles"), [(1, 0), (20, 0), (1, 100), (1, 9000)])
def test_a_large_penalty_blurs_no_other_choice(objective, penalty, yards, gambles):
    draw = random.Random(0)
    steps = [("shop", "usual", 1, "shop")] * 5000 + [("shop", "better", 2, "shop")] * 100
    steps += [(yard, "usual", -penalty * (draw.random() < 0.5), "shop") for yard in range(yards) for _ in range(100)]
    steps += [("shop", "gamble", -penalty * (draw.random() < 0.5), "shop") for _ in range(gambles)]
    agent = rmax.RMax(None, ["usual", "better", "gamble"], **objective)
    agent.observe_many(*zip(*steps, strict=True))
    assert agent.policy().act("shop") == "better"


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_the_rounding_of_a_clock_does_not_change_the_aim(origin):
    # Stopping at once pays 1, and after five steps 3: less per hour, and more per episode.
    agent, now, state = rmax.RMax(None, 2, seed=0), origin, 0
    for _ in range(2000):
        action = agent.act(state)
        reward, ends = (1, True) if (state, action) == (0, 0) else (3 * (state == 4), state == 4)
        agent.observe(state, action, reward, state + 1, terminated=ends, duration=(now + 0.1) - now)
        now, state = now + 0.1, 0 if ends else state + 1
    assert agent.policy().act(0) == 1


def test_a_far_gain_per_hour_is_found_from_short_records():
    agent = rmax.RMax(2, ["stay", "move"], seed=0)
    for step in [(0, "stay", 2, 0, 2), (0, "move", -900, 1, 1), (1, "stay", 3.3, 1, 3)] * 20:
        agent.observe(*step[:4], duration=step[4], truncated=True)
    assert agent.policy().act(0) == "move"


def test_without_a_discount_the_budget_for_exploiting_is_per_step():
    # Heads with probability 1/2 + d loses 2d a step in the worst case.
    game = rmax.Game.from_matrix([[1, -1], [-1, 1]])
    agent = rmax.RMax.for_env(game, seed=0)
    rmax.simulate(game, agent, 5000, adversary=[[0.8, 0.2]], seed=0)
    assert agent.policy(exploit=0.2).strategy(0)[0] == pytest.approx(0.6, abs=0.005)


@pytest.mark.parametrize("scale", [1e-200, 1e290])
def test_the_unit_of_the_rewards_does_not_matter(scale):
    agent = rmax.RMax(2, 2, seed=0)
    for step in range(200):
        agent.observe(step % 2, step // 2 % 2, scale * (step // 2 % 2 * 5 + step % 3), (step + 1) % 2)
    assert agent.policy().act_many([0, 1]).tolist() == [1, 1]


def test_the_best_rate_is_found_however_far_apart_the_durations_are():
    rng = np.random.default_rng(5)
    for _ in range(200):
        next_states = np.column_stack([[1, 2, 3, 0], rng.integers(4, size=4)])
        rewards, durations = rng.uniform(-1, 1, (4, 2)), np.exp(rng.uniform(-4.5, 4.5, (4, 2)))
        agent = rmax.RMax(4, 2, seed=0)
        for entry in np.ndindex(4, 2):
            agent.observe(*entry, rewards[entry], next_states[entry], duration=durations[entry])
        game = rmax.Game(rewards, np.eye(4)[next_states], durations=durations, start=0)
        best = rmax.long_run_value(game).upper
        assert rmax.long_run_value(game, agent.policy()).lower == pytest.approx(best, rel=1e-2, abs=1e-4)


@pytest.mark.parametrize("offset", [1e7, -1e7])
def test_what_all_rewards_share_does_not_blur_the_policy(offset):
    game = rmax.games.garnet(12, 3, seed=3)
    shifted = rmax.Game.from_table(game.to_table() | {"reward": game.to_table()["reward"] + offset})
    policy = np.asarray(trained(shifted, 20_000, known_after=300).policy())
    assert rmax.long_run_value(game, policy).lower > 0.99 * rmax.long_run_value(game).lower
