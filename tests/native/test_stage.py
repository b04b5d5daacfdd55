"""Matrix games, and the call into HiGHS."""

import contextlib
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import reference
import rmax
from rmax import games
from rmax._native import highs
from samples import cases, play, random_arrays, to_game

HARD = cases("hard_matrix_games")


def exact_bounds(payoffs, solution):
    """What the two strategies guarantee, in rational arithmetic. The true value lies between."""
    exact = np.vectorize(Fraction, otypes=[object])
    x, y, matrix = exact(solution.strategy), exact(solution.adversary_strategy), exact(payoffs)
    return min(x @ matrix) / sum(x), max(matrix @ y) / sum(y)


def check_solution(payoffs):
    solution = rmax.solve_matrix_game(payoffs)
    for strategy in (solution.strategy, solution.adversary_strategy):
        assert strategy.min() >= 0
        assert strategy.sum() == pytest.approx(1, abs=1e-14)
    lower, upper = exact_bounds(payoffs, solution)
    assert upper - lower <= (Fraction(payoffs.max()) - Fraction(payoffs.min())) / 10**9
    assert max(upper - Fraction(solution.value), Fraction(solution.value) - lower) <= solution.gap
    return solution


@pytest.mark.parametrize("case", HARD, ids=[case["name"] for case in HARD])
def test_a_hard_game_is_solved_to_a_billionth_of_its_range(case):
    payoffs = np.array(case["payoffs"])
    assert abs(check_solution(payoffs).value - case["value"]) <= 2e-9 * (payoffs.max() / 2 - payoffs.min() / 2)


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=6),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    )
)
def test_the_gap_bounds_the_error_for_any_finite_payoffs(payoffs):
    check_solution(payoffs)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-2, 2), fill=st.nothing()))
def test_a_game_full_of_ties_has_the_reference_value(payoffs):
    assert check_solution(payoffs).value == pytest.approx(reference.solve_matrix_game(payoffs)[0], abs=1e-9)


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e-9, 1e9, 1e100, 1e300])
@pytest.mark.parametrize("size", [2, 5, 20])
def test_scaling_the_payoffs_scales_the_value(scale, size):
    payoffs = np.random.default_rng(size).normal(size=(size, size))
    value = check_solution(payoffs * scale).value
    assert value / scale == pytest.approx(reference.solve_matrix_game(payoffs)[0], abs=1e-9)


@pytest.mark.parametrize("size", [3, 12])
def test_a_dominated_outlier_does_not_blur_the_rest(size):
    payoffs = np.random.default_rng(0).random((size, size))
    padded = np.vstack([payoffs, np.full(size, -1e12)])
    assert rmax.solve_matrix_game(padded).value == pytest.approx(reference.solve_matrix_game(payoffs)[0], abs=1e-9)


def test_numpy_accepts_the_strategies_of_a_degenerate_game():
    solution, random = rmax.solve_matrix_game([[2, -1, -2], [0, -2, -2], [-2, -1, 2]]), np.random.default_rng(0)
    assert solution.value == pytest.approx(-1)
    assert random.choice(3, p=solution.strategy) in (0, 2)
    assert random.choice(3, p=solution.adversary_strategy) == 1


@pytest.mark.parametrize(
    ("payoffs", "error", "message"),
    [
        ([[0, 1], [np.nan, 0]], ValueError, r"payoffs\[1, 0\] is NaN"),
        ([[0, np.inf]], ValueError, r"payoffs\[0, 1\] is inf"),
        ([1, 2], ValueError, "must be a matrix"),
        ([[]], ValueError, "at least one row and one column"),
        (np.zeros((0, 3)), ValueError, "at least one row and one column"),
        ([[1, 2], [3]], ValueError, "rectangular"),
        ([["a"]], TypeError, "real numbers"),
        ([[1j]], TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
    ],
)
def test_bad_payoffs_are_refused_by_name(payoffs, error, message):
    with pytest.raises(error, match=message):
        rmax.solve_matrix_game(payoffs)


WIDE = np.random.default_rng(0).random((30, 30))
ARRAYS = random_arrays(0, (2, 10, 10))
CALLS = {
    "solve_matrix_game": lambda: rmax.solve_matrix_game(WIDE).value,
    "solve with a discount": lambda: rmax.solve(to_game(ARRAYS), discount=0.9).value,
    "solve with a horizon": lambda: rmax.solve(to_game(ARRAYS), horizon=3).value,
    "simulate": lambda: rmax.simulate(games.garnet(2, 12, 12), learner(12, discount=0.5), 2000, seed=0).total_reward,
}


def learner(actions=10, **objective):
    return rmax.RMax(2, actions, actions, r_max=1, known_after=1, tolerance=0, seed=0, **objective)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("error", [KeyboardInterrupt(), ZeroDivisionError("mine")], ids=repr)
def test_an_exception_in_the_lp_solver_reaches_the_caller_as_itself(monkeypatch, call, error):
    def fail(*_):
        raise error

    expected = CALLS[call]()
    with monkeypatch.context() as patch:
        patch.setattr(highs, "solve", fail)
        with pytest.raises(type(error)) as caught:
            CALLS[call]()
    assert caught.value is error
    assert CALLS[call]() == expected


class Persistent:
    """Calls an agent again until it is not interrupted."""

    def __init__(self, agent):
        self.agent, self.interruptions = agent, 0

    def __getattr__(self, name):
        def call(*args, **kwargs):
            while True:
                try:
                    return getattr(self.agent, name)(*args, **kwargs)
                except KeyboardInterrupt:
                    self.interruptions += 1

        return call


@pytest.mark.parametrize(
    "make",
    [
        lambda: learner(discount=0.8),
        lambda: learner(horizon=4),
        lambda: rmax.RMax(2, 10, 10, discount=0.8, seed=0),
        lambda: rmax.MinimaxQ(2, 10, 10, seed=0),
    ],
    ids=["discount", "horizon", "defaults", "minimax-q"],
)
def test_an_agent_interrupted_in_the_lp_solver_resumes_as_if_it_had_not_been(monkeypatch, make):
    def run(agent):
        history = []
        for step in play(ARRAYS, agent, 1500, 0):
            history.append((step["action"], agent.strategy(step["state"]).tolist()))
            agent.observe(**step)
        return history

    def flaky(*program):
        if random.random() < 0.3:
            raise KeyboardInterrupt
        return solve(*program)

    expected, solve, random = run(make()), highs.solve, np.random.default_rng(0)
    monkeypatch.setattr(highs, "solve", flaky)
    agent = Persistent(make())
    assert run(agent) == expected
    assert agent.interruptions > 0


RUBBISH = {
    "nothing": lambda rows, cols: None,
    "text": lambda rows, cols: ("ab", "cd"),
    "empty": lambda rows, cols: ([], []),
    "too short": lambda rows, cols: ([1.0], [1.0]),
    "too long": lambda rows, cols: ([1.0] * 999, [1.0] * 999),
    "zeros": lambda rows, cols: ([0.0] * rows, [0.0] * cols),
    "nan": lambda rows, cols: ([np.nan] * rows, [np.nan] * cols),
    "infinite": lambda rows, cols: ([np.inf] * rows, [np.inf] * cols),
    "huge": lambda rows, cols: ([1e308] * rows, [1e308] * cols),
    "negative": lambda rows, cols: ([-1.0] * rows, [-1.0] * cols),
    "uniform": lambda rows, cols: ([1.0] * rows, [1.0] * cols),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("rubbish", RUBBISH)
def test_rubbish_from_the_lp_solver_is_never_taken_for_an_answer(monkeypatch, call, rubbish):
    expected = CALLS[call]()
    monkeypatch.setattr(highs, "solve", lambda constraints, starts, *_: RUBBISH[rubbish](len(starts) - 1, constraints))
    # Even a wrong answer names a support, and from there the core may find and prove the right one.
    with contextlib.suppress(RuntimeError, TypeError):
        assert CALLS[call]() == pytest.approx(expected, abs=1e-9)


def test_a_game_that_the_lp_solver_fails_once_is_posed_again(monkeypatch):
    answers, solve = [([], [])], highs.solve
    monkeypatch.setattr(highs, "solve", lambda *program: answers.pop() if answers else solve(*program))
    assert check_solution(WIDE).value == pytest.approx(reference.solve_matrix_game(WIDE)[0], abs=1e-9)
    assert not answers


def test_the_count_of_lp_solves_is_of_games_that_reached_the_solver(monkeypatch):
    programs, solve = [], highs.solve
    monkeypatch.setattr(highs, "solve", lambda *program: programs.append(program) or solve(*program))
    assert rmax.solve(games.garnet(), discount=0.9).lp_solves == len(programs) == 0
    assert rmax.solve(rmax.Game.from_matrix(WIDE), horizon=1).lp_solves == len(programs) == 1
