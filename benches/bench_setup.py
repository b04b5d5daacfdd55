"""What the races leave out on both sides: building the model, and compiling."""

import os
import time
from functools import partial

import pytest
from numpy.testing import assert_allclose

from harness.memory import in_fresh_process
from harness.problems import Problem, builder, case, taxi
from harness.timing import Timing
from rivals import learners, solvers
from rmax import Game, games, solve


@pytest.mark.parametrize("states", [case("1e3", 1000), case("1e5", 100_000, slow=True)])
def test_build_a_model_vs_quantecon(timed, report, states):
    """`Game` checks every probability and makes its own copy. `DiscreteDP` keeps the arrays that it is given."""
    problem = Problem.of(games.garnet(states, 10, successors=10))
    solvers.quantecon_model(Problem.of(games.garnet(2)), 0.99)()  # Compiles.
    view = timed("QuantEcon `DiscreteDP`, an unchecked view", solvers.quantecon_model(problem, 0.99))
    copy = timed("a checked copy in SciPy", partial(solvers.scipy_checked_copy, problem))
    ours = timed("rmax", partial(Game, problem.rewards, problem.transitions))
    values = solve(ours.result, horizon=2, discount=0.99).values
    assert_allclose(values, view.result.bellman_operator(problem.rewards.max(axis=(1, 2))))
    for rival in (view, copy):
        report.ratio(f"build Garnet {states:,}x10x10 from sparse arrays", ours, rival)


def test_build_a_model_vs_msdm(timed, report):
    problem = Problem.of(taxi())
    rival = timed("msdm", learners.msdm_model(problem, 0.95))
    ours = timed("rmax", builder(problem))
    model, values = rival.result, 0
    for _ in range(20):
        values = (model.transition_matrix * (model.reward_matrix + values)).sum(axis=2).max(axis=1)
    by_state = dict(zip(model.state_list, values, strict=True))
    assert_allclose(solve(ours.result, horizon=20).values, [by_state[state] for state in ours.result.states])
    report.ratio("build Taxi's table", ours, rival)


def compile_time(rival, cache):
    """The seconds that a rival's set-up takes on a tiny MDP, with nothing in Numba's cache."""
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    import quantecon  # noqa: F401  Importing is not compiling.

    problem, began = Problem.of(games.garnet(2)), time.perf_counter()
    rival(problem)
    return time.perf_counter() - began


@pytest.mark.slow
@pytest.mark.parametrize(
    ("title", "rival"),
    [
        case(
            "numba_rmax",
            "our Numba R-MAX, with `minmax`",
            partial(learners.numba, steps=1, discount=0.9, known_after=1),
        ),
        case("quantecon", "QuantEcon `mpi`", partial(solvers.quantecon_mpi, discount=0.9, error=1, k=1)),
    ],
)
def test_jit(report, tmp_path, title, rival):
    pytest.importorskip("quantecon")
    report.call(Timing(f"compiling {title}", in_fresh_process(compile_time, rival, tmp_path), None, None))
