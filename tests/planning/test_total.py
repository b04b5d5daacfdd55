"""The total reward until the episode ends, against exact fractions, LPs and closed forms."""

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import linprog

import exact
import reference
import rmax
import zoo
from rmax import games
from samples import mdp, to_arrays

REWARDS = {"costs": [-2, -1], "free": [-1, 0, 0], "prizes": [0, 0, 0, 0, 1], "mixed": [-3, -1, 0, 0, 0, 1]}


def with_safe_start(rules):
    """One more state, which ends at once: then no value is refused."""
    return [*rules, [[(0, {None: 1})]]], len(rules)


@pytest.mark.slow
@pytest.mark.parametrize("turns", [False, True], ids=["mdp", "turns"])
@pytest.mark.parametrize("kind", REWARDS)
def test_the_values_and_the_policies_are_those_of_exact_fractions(kind, turns):
    compared = 0
    for seed in range(40):
        rules, start = with_safe_start(exact.random_rules(seed, REWARDS[kind], turns=turns))
        solution, expected = rmax.solve(exact.to_game(rules, start), discount=1), exact.totals(rules)
        has_value, finite = ~np.isnan(solution.values), np.isfinite(solution.values)
        assert has_value.all() or kind == "mixed"
        assert solution.gap < 1e-9
        assert solution.values[has_value] == pytest.approx(expected[has_value], abs=solution.gap + 1e-30, rel=2e-16)
        for fixed in ({"rows": exact.pure(solution.policy)}, {"columns": exact.pure(solution.adversary_policy)}):
            assert exact.totals(rules, **fixed)[finite] == pytest.approx(expected[finite], abs=1e-9)
        compared += has_value.sum()
    assert compared > 0.9 * 40 * 6


def test_frozen_lake_is_won_fourteen_times_in_seventeen():
    game = rmax.from_gymnasium("FrozenLake-v1")
    solution = rmax.solve(game, discount=1)
    assert abs(solution.value - 14 / 17) <= solution.gap < 1e-11
    assert rmax.evaluate(game, solution.policy)[0] == pytest.approx(14 / 17, abs=1e-12)
    assert rmax.evaluate(game, solution.policy, horizon=3000)[0] == pytest.approx(14 / 17, abs=1e-9)


@pytest.mark.parametrize("tolerance", [0, 1e-6, 0.1])
@pytest.mark.parametrize("make", [zoo.maze, zoo.four_rooms])
def test_the_cost_of_reaching_a_goal_is_that_of_the_linear_program(make, tolerance):
    problem = make(21, step_reward=-1.0)
    states, actions, _ = problem.rewards.shape
    own = scipy.sparse.kron(scipy.sparse.eye(states), np.ones((actions, 1)))
    best = linprog(np.ones(states), problem.transitions - own, -problem.rewards.ravel(), bounds=(None, None)).x
    solution = rmax.solve(problem.game(), discount=1, tolerance=tolerance)
    assert solution.gap <= max(tolerance, 1e-8)
    assert solution.values == pytest.approx(best, abs=solution.gap + 1e-6)
    assert (rmax.evaluate(problem.game(), solution.policy) >= best - 2 * solution.gap - 1e-6).all()


def test_a_policy_that_could_circle_for_free_goes_to_the_goal():
    game = zoo.maze(12).game()
    solution = rmax.solve(game, discount=1)
    assert solution.values == pytest.approx(1, abs=1e-12)
    assert rmax.evaluate(game, solution.policy, horizon=1000) == pytest.approx(1, abs=1e-9)


def test_staying_for_free_beats_an_end_that_costs():
    solution = rmax.solve(mdp((0, "leave", -1, None), (0, "stay", 0, 0)), discount=1)
    assert (solution.value, solution.policy.act(0)) == (0, "stay")


def test_a_dead_end_that_can_be_avoided_spoils_nothing():
    game = mdp((0, "jump", 100, 1), (0, "walk", -3, None), (1, "jump", -1, 1), (2, "jump", 1, 2))
    solution = rmax.solve(game, discount=1)
    assert solution.values.tolist() == [-3, -np.inf, np.inf]
    assert (solution.value, solution.policy.act(0)) == (-3, "walk")
    assert solution.gap < 1e-12
    assert rmax.evaluate(game, solution.policy).tolist() == [-3, -np.inf, np.inf]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", 0, 0, "b"), ("b", 0, 1, "b"), ("b", 1, 5, None)], r"\['b'\] is unbounded: play can gain"),
        ([("a", 0, 0, "b"), ("b", 0, -1, "b")], r"\['b'\] is unbounded: play loses"),
        ([("a", 0, 3, "b"), ("b", 0, -2, "a"), ("b", 1, 0, None)], r"\['[ab]'\] is unbounded: play can gain"),
        ([("a", 0, 1, "b"), ("b", 0, -1, "a")], r"\['[ab]'\] has no value"),
        ([("a", 0, 1, "b"), ("b", 0, -1, "a"), ("a", 1, -5, None)], r"\['[ab]'\] has no value"),
    ],
)
def test_a_total_that_is_not_finite_from_the_start_is_refused_by_state(rows, message):
    with pytest.raises(ValueError, match=message):
        rmax.solve(mdp(*rows), discount=1)


def test_a_policy_that_loses_for_ever_is_refused_by_state():
    with pytest.raises(ValueError, match=r"\[0\] is unbounded"):
        rmax.evaluate(mdp((0, 0, -1, 0), (0, 1, -5, None)), [[1, 0]], discount=1)


def test_a_circle_whose_rewards_cancel_is_left_for_a_better_end():
    game = mdp((0, 0, 0.1, 1), (1, 0, 0.2, 2), (2, 0, -0.3, 0), (2, 1, 5, None))
    solution = rmax.solve(game, discount=1)
    assert solution.values == pytest.approx([5.3, 5.2, 5], abs=1e-12)
    assert rmax.evaluate(game, solution.policy) == pytest.approx(solution.values)


def test_a_fair_bet_that_can_be_repeated_gains_nothing():
    def step(_, action):
        return [(0.1, 0, 3), (0.3, 0, -1), (0.6, 0, 0)] if action == "bet" else [(1, 0, 2, True)]

    assert rmax.solve(rmax.Game.from_function(0, ["bet", "leave"], step), discount=1).value == pytest.approx(2)


def test_a_rare_end_keeps_its_digits():
    game = rmax.Game([[-1]], [[[1 - 1e-13]]], termination=[[1e-13]])
    solution = rmax.solve(game, discount=1)
    assert abs(solution.value + 1e13) <= solution.gap < 1


def test_a_gambler_does_as_well_as_bold_play():
    def step(capital, stake):
        yield 0.4, capital + stake, capital + stake == 64, capital + stake == 64
        yield 0.6, capital - stake, 0, capital == stake

    game = rmax.Game.from_function(16, lambda capital: range(min(capital, 64 - capital) + 1), step)
    solution = rmax.solve(game, discount=1)
    assert abs(solution.value - 0.4**2) <= solution.gap < 1e-10
    assert rmax.evaluate(game, solution.policy, horizon=5000) @ game.start == pytest.approx(0.4**2)


def test_policies_that_tie_but_last_for_ages_do_not_widen_the_gap():
    def step(height, up):
        return [(up, height + 1, height == 299, height == 299), (1 - up, max(height - 1, 0), 0)]

    game = rmax.Game.from_function(0, [0.1, 0.9], step)
    solution = rmax.solve(game, discount=1)
    assert abs(solution.value - 1) <= solution.gap < 1e-10
    assert rmax.evaluate(game, solution.policy, horizon=1000)[0] == pytest.approx(1)


def test_pig_has_the_values_of_plain_sweeps():
    problem = zoo.pig(20)
    values = np.zeros(len(problem.start))
    for _ in range(300):
        values = problem.q(values).min(axis=2).max(axis=1)
    solution = rmax.solve(problem.game(), discount=1)
    assert solution.gap < 1e-9
    assert solution.values == pytest.approx(values, abs=1e-9)


def test_a_game_in_which_both_move_at_once_and_which_must_end_has_the_values_of_a_long_horizon():
    game = zoo.line_duel(7).game()
    solution = rmax.solve(game, discount=1)
    assert solution.gap < 1e-8
    assert solution.values == pytest.approx(reference.solve(to_arrays(game), horizon=400)[0].values, abs=1e-7)


@pytest.mark.slow
def test_a_game_in_which_both_sides_can_stall_gets_bounds_that_its_policy_proves():
    solution = rmax.solve(games.soccer(), discount=1)
    assert abs(solution.value) <= solution.gap < 1e-3  # The pitch is symmetric.
    assert (rmax.evaluate(games.soccer(), solution.policy) >= solution.values - solution.gap - 1e-9).all()


def test_a_learner_still_needs_a_horizon_or_a_discount_below_one():
    with pytest.raises(ValueError, match=r"discount=1.*give a horizon"):
        rmax.RMax(2, 2, discount=1)


def rare_reward(reward):
    """70 heads in a row pay `reward`. State 0 can also quit for -5, or take a detour that gains 1 and loses 2."""

    def step(state, action):
        if action == "quit":
            return [(1, 0, -5, True)]
        if action == "detour":
            return [(1, "aside", 1)]
        if state == "aside":
            return [(1, 0, -2)]
        return [(1, 0, reward)] if state == 70 else [(0.5, 0, 0), (0.5, state + 1, 0)]

    return rmax.Game.from_function(0, lambda state: ["toss", "detour", "quit"] if state == 0 else ["toss"], step)


def test_a_circle_that_only_pays_gains_for_ever_however_rarely_it_pays():
    with pytest.raises(ValueError, match="gain for ever"):
        rmax.solve(rare_reward(1), discount=1)


def test_a_circle_that_only_costs_is_not_free_however_rarely_it_costs():
    solution = rmax.solve(rare_reward(-1), discount=1)
    assert abs(solution.value + 5) <= solution.gap
    assert solution.value == pytest.approx(-5)


@pytest.mark.parametrize("penalty", [1e9, 1e20])
def test_a_huge_penalty_that_can_be_avoided_does_not_make_small_costs_free(penalty):
    def step(state, action):
        forward, back = (1, state + 1, 1, state == 4), (1, max(state - 1, 0), -(state > 0))
        return [[(1, state + 1, 0.5, state == 4), forward, back, (1, 0, -penalty)][action]]

    solution = rmax.solve(rmax.Game.from_function(0, 4, step), discount=1)
    assert abs(solution.value - 5) <= solution.gap < 1e-9
    assert [solution.policy.act(state) for state in range(5)] == [1] * 5


def test_evaluate_gives_the_total_of_a_very_long_episode_unless_no_float_holds_it():
    def total(heads, cost=0, prize=0):
        def step(run, _):
            return [(0.5, 0, -cost), (0.5, run + 1, prize * (run + 1 == heads) - cost, run + 1 == heads)]

        return rmax.evaluate(rmax.Game.from_function(0, 1, step), np.ones((heads, 1)), discount=1)[0]

    assert total(100, cost=1) == pytest.approx(2 - 2.0**101)
    assert total(100, prize=1) == pytest.approx(1)
    assert total(1100, prize=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="too long"):
        total(1100, cost=1)


def test_a_game_whose_guarantees_stay_apart_is_not_said_to_have_no_value():
    with pytest.raises(ValueError, match="no value that stationary policies prove"):
        rmax.solve(games.big_match(), discount=1)
