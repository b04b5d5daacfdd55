"""Solving known games: rmax, on one thread unless a row says otherwise, and other solvers."""

import os
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rmax
from harness.problems import Problem, builder, case, garnet
from rivals import solvers
from rmax import games, solve, solve_matrix_game

ERROR = 1e-6


def shuffled_grid(side):
    """Neighbours have unrelated numbers, as they may in a table from elsewhere."""
    table, numbers = games.grid_world(side, side).to_table(), np.random.default_rng(0).permutation(side * side)
    return rmax.Game.from_table(table | {name: numbers[table[name]] for name in ("state", "next_state")})


MDPS = [
    case("garnet_1e3", "Garnet 1,000x10x10", garnet(1000, 10, successors=10), 100, 5),
    case("garnet_1e4", "Garnet 10,000x10x10", garnet(10_000, 10, successors=10), 100, 5),
    case("garnet_1e5", "Garnet 100,000x10x10", garnet(100_000, 10, successors=10), 100, 5, slow=True),
    case("grid_100", "a 100x100 grid", partial(games.grid_world, 100, 100), 200, 2),
    case("grid_300", "a 300x300 grid", partial(games.grid_world, 300, 300), 200, 2),
    case(
        "costly_grid_300",
        "a 300x300 grid, -0.01 a step",
        partial(games.grid_world, 300, 300, step_reward=-0.01),
        200,
        2,
    ),
    case("shuffled_grid_300", "a 300x300 grid, shuffled", partial(shuffled_grid, 300), 200, 2, slow=True),
]


def race(timed, report, work, problem, solver, rivals, faster, error=1e-9):
    ours = timed("rmax", partial(solver, threads=1))
    theirs = [timed(name, rival) for name, rival in rivals.items()]
    for rival in theirs:
        assert_allclose(ours.result.values, rival.result, rtol=0, atol=error, err_msg=rival.name)
    report.ratio(work, ours, *theirs, faster=faster, build=timed("the build", builder(problem)))


@pytest.mark.parametrize(("title", "make", "horizon", "faster"), MDPS)
def test_solve_mdp_for_a_horizon(timed, report, title, make, horizon, faster):
    problem = Problem.of(game := make())
    rivals = {
        "our SciPy loop, values only": solvers.scipy_induction(problem, horizon),
        "QuantEcon `backward_induction`": solvers.quantecon_induction(problem, horizon),
    }
    race(
        timed,
        report,
        f"solve {title}, horizon {horizon}",
        problem,
        partial(solve, game, horizon=horizon),
        rivals,
        faster,
    )


@pytest.mark.parametrize(
    ("title", "make", "faster"),
    [case("soccer", "soccer", games.soccer, 4), case("random_game", "a random game 1,000x5x5", garnet(1000, 5, 5), 2)],
)
def test_solve_game_for_a_horizon(timed, report, title, make, faster):
    problem = Problem.of(game := make())
    rivals = {"our Numba loop on QuantEcon `minmax`": solvers.numba_induction(problem, 100)}
    # `minmax` pivots to a tolerance of 1e-6, and its errors add up over the stages.
    race(timed, report, f"solve {title}, horizon 100", problem, partial(solve, game, horizon=100), rivals, faster, 1e-5)


def test_solve_soccer_with_a_discount(timed, report):
    problem = Problem.of(game := games.soccer())
    truth = solve(game, discount=0.99).values
    rivals = {
        "our Numba loop on QuantEcon `minmax`, told the answer": solvers.numba_until_accurate(
            problem, 0.99, truth, ERROR
        )
    }
    solver = partial(solve, game, discount=0.99, tolerance=ERROR)
    race(timed, report, "solve soccer, discount 0.99, to 1e-6", problem, solver, rivals, 4, 2 * ERROR)


def test_solve_vs_openspiel(timed, report):
    """Its value iteration cannot be timed apart from its walk through the states, so both sides include the walk."""
    pytest.importorskip("ecos")
    iteration = pytest.importorskip("open_spiel.python.algorithms.value_iteration").value_iteration
    theirs = pytest.importorskip("pyspiel").load_game("tic_tac_toe")

    def read_and_solve():
        game = rmax.from_openspiel(theirs)
        return game.states, solve(game, horizon=9, threads=1).values

    ours = timed("rmax", read_and_solve)
    rival = timed("OpenSpiel `value_iteration`", partial(iteration, theirs, -1, 0.01, cyclic_game=True))
    states, values = ours.result
    its_values = np.array([rival.result[text] for text, _ in states])
    assert np.abs(values - its_values).max() <= 1e-9
    report.ratio("read and solve OpenSpiel's tic_tac_toe, horizon 9", ours, rival)


def race_on_matrices(timed, actions, name, rival):
    """The time for one game, over distinct random games so that neither side can start warm."""
    matrices = list(np.random.default_rng(0).random((max(1000 // actions // 2, 3), actions, actions)))
    theirs = timed(name, rival(matrices))
    ours = timed("rmax", lambda: [solve_matrix_game(payoffs).value for payoffs in matrices])
    assert_allclose(ours.result, theirs.result, rtol=0, atol=ERROR)
    return f"`solve_matrix_game`, {actions}x{actions}", ours.per(len(matrices)), theirs.per(len(matrices))


@pytest.mark.parametrize("actions", [5, 10, 30, 100, 200], ids="{0}x{0}".format)
def test_matrix_game_vs_highspy(timed, report, actions):
    report.ratio(*race_on_matrices(timed, actions, "bare reused `highspy`", solvers.bare_highs), within=1.3)


@pytest.mark.parametrize("actions", [5, 30, 200], ids="{0}x{0}".format)
def test_matrix_game_vs_quantecon(timed, report, actions):
    report.ratio(*race_on_matrices(timed, actions, "QuantEcon `minmax`", solvers.quantecon_minmax))


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("title", "make", "objective"),
    [
        case("garnet", "Garnet 100,000x10x10", garnet(100_000, 10, successors=10), {"horizon": 100}),
        case("garnet_discount", "Garnet 100,000x10x10", garnet(100_000, 10, successors=10), {"discount": 0.99}),
        case("grid", "a 500x500 grid", partial(games.grid_world, 500, 500), {"discount": 0.99}, slow=True),
        case("random_game", "a random game 10,000x5x5", garnet(10_000, 5, 5), {"horizon": 100}),
    ],
)
def test_solve_on_two_cores(timed, report, title, make, objective):
    solver = partial(solve, make(), **objective)
    two, one = timed("rmax", partial(solver, threads=2)), timed("rmax on 1 core", partial(solver, threads=1))
    assert_array_equal(two.result.values, one.result.values)
    ((name, value),) = objective.items()
    report.ratio(f"solve {title}, {name} {value}, on 2 cores", two, one, faster=1.6)
