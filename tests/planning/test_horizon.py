"""With a horizon, ties go to the sooner reward; and the stage games of a solution."""

import gymnasium
import numpy as np
import pytest

import reference
import rmax
import zoo
from rmax import games
from samples import mdp, random_arrays, to_game


def test_a_policy_whose_clock_never_moves_still_walks_to_the_goal():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    solution = rmax.solve(rmax.from_gymnasium(env), horizon=100)
    state, _ = env.reset(seed=0)
    for _ in range(6):
        state, reward, *_ = env.step(solution.policy.act(state))
    assert (solution.value, reward) == (1, 1)


def test_the_first_step_of_a_long_horizon_wins_a_slippery_lake():
    game = rmax.from_gymnasium("FrozenLake-v1")
    first_step = np.asarray(rmax.solve(game, horizon=5000).policy)[0]
    assert rmax.evaluate(game, first_step, discount=1)[0] == pytest.approx(14 / 17)


def test_of_two_new_ways_to_the_same_total_the_one_that_pays_part_sooner_is_taken():
    late = [(0, "late", 0, 1), (1, "on", 0, 2), (2, "on", 2, None)]
    early = [(0, "early", 0, 3), (3, "on", 1, 4), (4, "on", 1, None)]
    assert rmax.solve(mdp(*late, *early, (0, "now", 1.5, None)), horizon=9).policy.act(0) == "early"


@pytest.mark.parametrize("side", ["policy", "adversary_policy"])
def test_either_side_of_a_game_takes_its_reward_at_once(side):
    # Action 0 waits, and action 2 leads to the prize. The other side's action changes nothing.
    def step(state, *actions):
        action = actions[side == "adversary_policy"]
        return [(1, min(state + action // 2, 3), (1 if side == "policy" else -1) * (state == 3), state == 3)]

    solution = rmax.solve(rmax.Game.from_function(0, 3, step, adversary_actions=3), horizon=20)
    assert [getattr(solution, side).act(state) for state in range(3)] == [2, 2, 2]


def test_mixed_strategies_that_would_fill_the_memory_are_refused_early():
    with pytest.raises(MemoryError, match=r"would take 4\.8 GB"):
        rmax.solve(zoo.line_duel(10_000).game(), horizon=10_000)


@pytest.mark.parametrize("objective", [{"horizon": 1}, {"horizon": 4}, {"discount": 0.8}, {"discount": 1}], ids=str)
def test_a_stage_game_has_the_states_value(objective):
    arrays = random_arrays(3, ends=True, masks=True)
    solution = rmax.solve(to_game(arrays), **objective)
    for state, value in enumerate(solution.values):
        payoffs = solution.stage_game(state)
        legal = payoffs[np.ix_(arrays.legal[state], arrays.adversary_legal[state])]
        assert np.isfinite(payoffs).sum() == legal.size
        assert rmax.solve_matrix_game(legal).value == pytest.approx(value, abs=1e-6)


def test_a_stage_game_holds_the_q_values():
    arrays = random_arrays(0)
    later = reference.solve(arrays, horizon=2, discount=0.5)[0].values
    payoffs = rmax.solve(to_game(arrays), horizon=3, discount=0.5).stage_game(1)
    assert payoffs == pytest.approx(arrays.rewards[1] + 0.5 * arrays.transitions[1] @ later)
    with pytest.raises(ValueError, match="out of range"):
        rmax.solve(games.chain(), discount=0.5).stage_game(99)
