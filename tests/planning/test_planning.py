"""`solve` and `evaluate`, against the reference and closed forms."""

import numpy as np
import pytest
import scipy.sparse

import reference
import rmax
from rmax import games
from samples import cases, mdp, random_arrays, to_game, uniform, varied_arrays

OBJECTIVES = [{"horizon": 1}, {"horizon": 7}, {"discount": 0.0}, {"discount": 0.7}, {"horizon": 40, "discount": 0.5}]
each_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=str)


def random_policy(legal, seed, horizon=None):
    weights = np.random.default_rng(seed).random(legal.shape if horizon is None else (horizon, *legal.shape)) * legal
    return weights / weights.sum(axis=-1, keepdims=True)


@each_objective
def test_the_values_and_both_policies_are_optimal(objective):
    for seed in range(25):
        arrays = varied_arrays(seed)
        solution = rmax.solve(to_game(arrays), **objective)
        expected = pytest.approx(reference.solve(arrays, **objective)[0].values, abs=1e-8)
        swapped = reference.Game(
            -arrays.rewards.swapaxes(1, 2), arrays.transitions.swapaxes(1, 2), arrays.adversary_legal, arrays.legal
        )
        assert solution.gap < 1e-9
        assert solution.values == expected
        assert reference.evaluate(arrays, np.asarray(solution.policy), **objective) == expected
        assert -reference.evaluate(swapped, np.asarray(solution.adversary_policy), **objective) == expected
        assert not (np.asarray(solution.policy) * ~arrays.legal).any()


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 60}, {"horizon": 60, "discount": 0.9}], ids=str)
@pytest.mark.parametrize("shape", [(30, 3, 1), (4, 3, 2)], ids=["mdp", "game"])
def test_the_gap_bounds_the_error_and_meets_the_tolerance(objective, shape):
    for seed in range(4):
        arrays = random_arrays(seed, shape, ends=seed % 2, rewards=(-1, 1))
        exact = reference.solve(arrays, **objective)[0].values
        for tolerance in (3, 0.1, 1e-4):
            solution = rmax.solve(to_game(arrays), tolerance=tolerance, **objective)
            guaranteed = reference.evaluate(arrays, np.asarray(solution.policy), **objective)
            assert solution.gap <= tolerance
            assert np.abs(solution.values - exact).max() <= solution.gap + 1e-9
            assert (exact - guaranteed).max() <= 2 * solution.gap + 1e-9


@each_objective
def test_a_policy_is_evaluated_against_a_given_adversary_or_the_worst(objective):
    for seed in range(25):
        arrays, horizon = varied_arrays(seed), objective.get("horizon") if seed % 2 else None
        policy, other = random_policy(arrays.legal, seed, horizon), random_policy(arrays.adversary_legal, seed, horizon)
        for adversary in (None, other):
            values = rmax.evaluate(to_game(arrays), policy, adversary=adversary, **objective)
            assert values == pytest.approx(reference.evaluate(arrays, policy, adversary, **objective), abs=1e-8)


@each_objective
def test_a_policy_is_evaluated_by_the_objective_it_was_planned_with(objective):
    game = to_game(random_arrays(0))
    solution = rmax.solve(game, **objective)
    assert rmax.evaluate(game, solution.policy) == pytest.approx(solution.values)


def test_a_policy_with_a_shorter_horizon_starts_over():
    arrays = random_arrays(0)
    policy = random_policy(arrays.legal, 0, horizon=3)
    expected = reference.evaluate(arrays, np.tile(policy, (3, 1, 1)), horizon=8)
    assert rmax.evaluate(to_game(arrays), policy, horizon=8) == pytest.approx(expected)


def test_the_value_is_averaged_over_the_start():
    solution = rmax.solve(to_game(random_arrays(0), start=[0, 0.25, 0.75, 0]), discount=0.5)
    assert solution.value == pytest.approx(0.25 * solution.values[1] + 0.75 * solution.values[2])


@pytest.mark.parametrize("name", ["van_der_wal", "filar_tolwinski", "big_match"])
def test_games_that_trap_policy_iteration_have_their_known_values(name):
    case = cases("classic")[name]
    game = rmax.Game.from_table(dict(zip(case["columns"], zip(*case["rows"], strict=True), strict=True)))
    assert rmax.solve(game, discount=case["discount"]).values == pytest.approx(case["values"], abs=1e-9)


def test_equal_values_everywhere_are_no_trouble():
    assert rmax.solve(mdp((0, 0, 2, 1), (1, 0, 2, 0)), discount=0.9).values == pytest.approx([20, 20], abs=1e-12)


def ring(n_states):
    """Each state leads to the next, and only state 0 pays."""
    states = np.arange(n_states)
    transitions = scipy.sparse.csr_array((np.ones(n_states), (states, (states + 1) % n_states)))
    return rmax.Game((states == 0)[:, None], transitions)


@pytest.mark.parametrize(("n_states", "discount"), [(3000, 0.9), (3000, 0.999999), (2, 0.999999)])
def test_a_ring_has_its_closed_form(n_states, discount):
    solution = rmax.solve(ring(n_states), discount=discount)
    assert solution.value == pytest.approx(-1 / np.expm1(n_states * np.log(discount)), rel=1e-8)


def test_a_tie_up_to_rounding_does_not_cycle():
    solution = rmax.solve(mdp((0, "a", 0.3, None), (0, "b", 0.1 + 0.2, None)), discount=0.9)
    assert solution.value == pytest.approx(0.3, abs=1e-15)
    assert solution.stage_games < 10


def test_an_illegal_action_is_not_worth_zero():
    game = mdp((0, "a", -1, 1), (0, "b", -3, 0), (1, "a", -2, 1))
    assert rmax.solve(game, discount=0.5).values == pytest.approx([-3, -4])


def test_what_the_arrays_hold_for_an_illegal_action_is_ignored():
    game = rmax.Game([[np.nan, -1, -2]], np.zeros((1, 3, 1)), termination=[[7, 1, 1]], legal=[[0, 1, 1]])
    solution = rmax.solve(game, discount=0.9)
    assert solution.value == pytest.approx(-1)
    assert np.asarray(solution.policy).tolist() == [[0, 1, 0]]


def test_the_first_player_loses_a_pile_of_three():
    rows = [
        ((pile, mover), *((take, 0) if mover == 1 else (0, take)), (pile - take, -mover), 1, mover * (take == pile))
        for pile in (3, 2, 1)
        for mover in (1, -1)
        for take in (1, 2)[:pile]
    ]
    columns = ("state", "action", "adversary_action", "next_state", "probability", "reward")
    game = rmax.Game.from_table(dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True)))
    assert rmax.solve(game, horizon=3).value == -1


def test_stages_are_not_extrapolated_where_episodes_end():
    assert rmax.solve(rmax.Game([[1]], [[[0.5]]], termination=[[0.5]]), horizon=100).value == pytest.approx(2)


def test_a_long_horizon_waits_for_a_slow_reward():
    # Staying pays 1 at each step. Leaving pays nothing for 50 steps, and then 2 at each.
    game = mdp((0, 0, 1, 0), *((s, 1, 0, s + 1) for s in range(50)), (50, 1, 2, 50))
    assert [rmax.solve(game, horizon=horizon).value for horizon in (99, 101, 5000)] == [99, 102, 9900]


@pytest.mark.parametrize("discount", [0.99, 0.999999])
def test_the_big_match_is_solved_at_a_discount_near_one(discount):
    solution = rmax.solve(games.big_match(), discount=discount)
    assert abs(solution.value - 0.5 / (1 - discount)) <= solution.gap <= 1e-6 * solution.value


def big_matches(seed, n_states=25):
    """A game without chance in which many entries fix the reward for ever, at 0 or at 1."""
    random, shape = np.random.default_rng(seed), (n_states + 2, 2, 2)
    fixed, free = n_states + random.integers(2, size=shape), random.integers(n_states, size=shape)
    targets, rewards = np.where(random.random(shape) < 0.4, fixed, free), random.integers(2, size=shape)
    rewards[-2], rewards[-1], targets[-2], targets[-1] = 0, 1, n_states, n_states + 1
    return reference.Game(rewards, np.eye(n_states + 2)[targets])


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0.9999, 0.999999])
def test_games_that_absorb_are_solved_at_a_discount_near_one(discount):
    for seed in range(150):
        arrays = big_matches(seed)
        values = rmax.solve(to_game(arrays), discount=discount).values
        # A backup that moves no value by more than this leaves an error of at most a thousandth of their range.
        assert reference.backup(arrays, values, discount).values == pytest.approx(values, abs=1e-3, rel=0)


def test_separate_recurrent_classes_are_solved_at_a_discount_near_one():
    game, discount = mdp((0, 0, 5, 1), (0, 1, 0, 2), (1, 0, 1, 1), (2, 0, 0, 3), (3, 0, 2.001, 2)), 0.999999
    cycle = 2.001 / ((1 - discount) * (1 + discount))
    expected = [discount**2 * cycle, 1 / (1 - discount), discount * cycle, cycle]
    assert rmax.solve(game, discount=discount).values == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("shape", [(30_000, 4, 1), (3000, 4, 4)], ids=["mdp", "game"])
@pytest.mark.parametrize("objective", [{"discount": 0.8}, {"horizon": 4}], ids=str)
def test_the_result_does_not_depend_on_the_threads(shape, objective):
    game = games.garnet(*shape)
    one, *others = (rmax.solve(game, threads=threads, **objective) for threads in (1, 2, 5))
    for other in others:
        assert (other.gap, other.values.tobytes()) == (one.gap, one.values.tobytes())
        assert np.array_equal(other.policy, one.policy)
        assert np.array_equal(other.adversary_policy, one.adversary_policy)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "horizon"),
        ({"discount": 1.1, "horizon": 3}, ValueError, "discount"),
        ({"discount": -0.1}, ValueError, "discount"),
        ({"discount": np.nan}, ValueError, "discount"),
        ({"discount": "0.9"}, TypeError, "discount"),
        ({"horizon": 0}, ValueError, "horizon"),
        ({"horizon": 2.5}, ValueError, "horizon"),
        ({"horizon": np.inf}, ValueError, "horizon"),
        ({"horizon": True}, TypeError, "horizon"),
        ({"horizon": 3, "tolerance": -1}, ValueError, "tolerance"),
        ({"horizon": 3, "tolerance": np.nan}, ValueError, "tolerance"),
        ({"horizon": 3, "threads": 0}, ValueError, "threads"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(options, error, message):
    with pytest.raises(error, match=message):
        rmax.solve(mdp((0, "stay", -1, 0), (0, "exit", -5, None)), **options)


def test_values_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        rmax.solve(mdp((0, 0, 1e305, 0)), discount=0.999999)


def test_a_policy_that_does_not_fit_the_game_is_refused():
    game = rmax.Game(np.zeros((2, 2)), np.full((2, 2, 2), 0.5), legal=[[1, 1], [0, 1]])
    with pytest.raises(ValueError, match=r"policy\[1.*legal"):
        rmax.evaluate(game, [[1, 0], [1, 0]], horizon=1)
    with pytest.raises(ValueError, match="3 states"):
        rmax.evaluate(game, uniform(np.ones((3, 2), bool)), horizon=1)
    with pytest.raises(TypeError, match=r"pass its \.policy\(\)"):
        rmax.evaluate(game, rmax.RMax(2, 2), horizon=1)
    with pytest.raises(TypeError, match=r"must be an rmax\.Game"):
        rmax.evaluate("soccer", [[1]], horizon=1)
