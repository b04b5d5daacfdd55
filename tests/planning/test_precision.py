"""Values and rewards of very different sizes. The expected values are closed forms."""

import numpy as np
import pytest

import rmax
from rmax import games


def table(rows):
    names = ["state", "action", "adversary_action", "next_state", "probability", "reward", "terminated"]
    return rmax.Game.from_table(dict(zip(names, zip(*rows, strict=True), strict=True)))


def corridor(length, columns=1, penalty=0):
    """Action 1 walks on, and pays 1 for the last step. Action 0 stays, and pays `penalty` in the first state."""
    rows = []
    for state, column in np.ndindex(length, columns):
        is_last = state == length - 1
        rows.append((state, 0, column, state, 1, penalty * (state == 0), False))
        rows.append((state, 1, column, state + (not is_last), 1, is_last, is_last))
    return table(rows)


@pytest.mark.parametrize("columns", [1, 2])
def test_the_default_tolerance_does_not_stall_at_each_step_towards_a_far_reward(columns):
    game, steps = corridor(300, columns), 200_000
    agent = rmax.RMax.for_env(game, discount=0.9, known_after=1, seed=0)
    assert rmax.simulate(game, agent, steps, seed=0).total_reward >= 0.96 * steps / 300


def test_an_avoidable_penalty_does_not_hide_a_far_reward_from_the_deployed_policy():
    game = corridor(200, penalty=-1e6)
    agent, log = rmax.RMax.for_env(game, discount=0.9, seed=0), game.to_table()
    agent.observe_many(log["state"], log["action"], log["reward"], log["next_state"], terminated=log["terminated"])
    assert rmax.simulate(game, agent.policy(), 2000, seed=0).total_reward == 10


@pytest.mark.parametrize(("r_max", "discount"), [(1e9, 0.9999), (1e12, 0.99)])
def test_a_loose_r_max_does_not_blur_the_rewards(r_max, discount):
    rewards = 0.5 + 1e-4 * np.array([[0, 3, 1], [2, 0, 1]])
    game = rmax.Game(rewards, np.eye(2)[[[1, 1, 1], [0, 0, 0]]])
    agent = rmax.RMax.for_env(game, r_max=r_max, discount=discount, known_after=1, tolerance=0, seed=0)
    rmax.simulate(game, agent, 100, seed=0)
    assert [agent.act(0), agent.act(1)] == [1, 0]


def test_the_largest_rewards_allowed_do_not_overflow_the_gap():
    states = 100
    game = rmax.Game(
        np.full((states, 1), 2e305), np.full((states, 1, states), 0.5 / states), termination=[[0.5]] * states
    )
    solution = rmax.solve(game, discount=0.8)
    assert solution.value == pytest.approx(2e305 / 0.6)
    assert solution.gap < 1e-9 * solution.value


@pytest.mark.parametrize("discount", [0.999, 1 - 1e-7])
def test_a_game_in_which_both_sides_can_stall_is_solved_near_a_discount_of_one(discount):
    game = games.soccer()
    solution = rmax.solve(game, discount=discount)
    assert solution.gap < 1e-6
    assert solution.value == pytest.approx(0, abs=1e-6)  # The pitch is symmetric.
    assert rmax.evaluate(game, solution.policy) == pytest.approx(solution.values, abs=1e-5)
