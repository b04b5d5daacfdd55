"""Solving each family, with its states shuffled, on one thread and to 1e-6: rmax against the fastest of its rivals."""

from functools import cache, partial

import numpy as np
import pytest

import rmax
import zoo
from harness.families import GAMES, HELD_OUT, MDPS, shuffled
from harness.limited import best_round
from harness.problems import builder
from harness.proofs import assert_fixed_point, assert_rate
from harness.report import duration
from rivals import planners, solvers

ERROR = 1e-6

MARGIN = 1.25
"""A rival is cut off once it has lost by this much more than the target, but gets at least `SHORTEST_LIMITS`."""
SHORTEST_LIMITS = {10**4: 0.05, 10**6: 0.4}

WRONG = 1e-3
"""A rival's answer counts unless it is off by this share of the largest value, or of 1."""

SIZES = [pytest.param(10**4, id="1e4"), pytest.param(10**6, id="1e6", marks=pytest.mark.slow)]
OBJECTIVES = {0.99: "discount 0.99", "average": "average", 1: "total"}


@cache
def problem_of(family, outcomes):
    return shuffled((MDPS | HELD_OUT | GAMES)[family](outcomes))


def solver(game, objective):
    if objective == "average":
        return partial(rmax.long_run_value, game, threads=1)
    return partial(rmax.solve, game, discount=objective, tolerance=ERROR, threads=1)


def solved(timed, problem, game, objective):
    """rmax's time, with its values or its rate. They are proven to the accuracy, and checked without a rival."""
    ours = timed("rmax", solver(game, objective))
    found = ours.result
    if objective == "average":
        assert found.upper - found.lower <= ERROR * max(1, abs(found.lower))
        assert_rate(problem, found.lower, ERROR)
        return ours._replace(result=found.lower)
    assert found.gap <= ERROR * max(1, np.abs(found.values).max())
    assert_fixed_point(problem, found, objective, max(ERROR, found.gap))
    return ours._replace(result=found.values)


def race(report, work, outcomes, ours, rivals, *, faster, **row):
    limit = max(MARGIN * faster * ours.seconds, SHORTEST_LIMITS[outcomes])
    finished, notes = [], []
    for name, prepare in rivals.items():
        # One that takes twice as long as the best so far cannot win.
        timing = best_round(name, prepare, min([limit, *(2 * best.seconds + 0.01 for best in finished)]))
        if timing is not None:
            error = np.abs(timing.result - ours.result).max()
            if error <= WRONG * max(1, np.abs(ours.result).max()):
                finished.append(timing)
            else:
                notes.append(f"{name} is off by {error:.2g} after {duration(timing.seconds)}")
    row |= {"faster": faster, "note": "; ".join(notes)}
    if finished:
        report.ratio(work, ours, min(finished, key=lambda rival: rival.seconds), **row)
    else:
        report.cut_off(work, ours, limit, **row)


@pytest.mark.parametrize("outcomes", SIZES)
@pytest.mark.parametrize("family", [*MDPS, *(pytest.param(name, id=f"held_out_{name}") for name in HELD_OUT)])
def test_mdp(timed, report, family, outcomes):
    problem = problem_of(family, outcomes)
    built = timed("the build", builder(problem))
    group = "solving held-out MDPs" if family in HELD_OUT else "solving the MDPs that the solver was developed on"
    for objective, title in OBJECTIVES.items():
        if objective != 1 or planners.ends_of(problem).any():
            ours = solved(timed, problem, built.result, objective)
            packages = planners.quantecon, planners.storm, planners.mdpsolver
            rivals = {name: rival for make in packages for name, rival in make(problem, objective, ERROR).items()}
            work = f"{family}, {outcomes:,} outcomes, {title}"
            race(report, work, outcomes, ours, rivals, faster=2, group=group, build=built)


@pytest.mark.parametrize("outcomes", SIZES)
@pytest.mark.parametrize("family", GAMES)
def test_game(timed, report, family, outcomes):
    problem = problem_of(family, outcomes)
    built = timed("the build", builder(problem))
    ours = solved(timed, problem, built.result, 0.99)
    loop = solvers.numba_until_accurate(problem, 0.99, rmax.solve(built.result, discount=0.99).values, ERROR)
    rivals = {"our Numba loop, told the answer": lambda: (loop, np.asarray)}
    work = f"{family}, {outcomes:,} outcomes, discount 0.99"
    race(report, work, outcomes, ours, rivals, faster=4, group="solving games", build=built)


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0.99, 0.99999])
@pytest.mark.parametrize("family", [*MDPS, *HELD_OUT, *GAMES])
def test_growth(timed, report, family, discount):
    problems = [problem_of(family, outcomes) for outcomes in (10**5, 10**6)]
    small, large = (solved(timed, problem, problem.game(), discount).seconds for problem in problems)
    tenfold = 10 * problems[0].transitions.nnz / problems[1].transitions.nnz
    title = f"time for ten times the outcomes: {family}, discount {discount}"
    note = f"from {duration(small)} to {duration(large)}"
    report.figure(title, tenfold * large / small, "{:.3g}x".format, under=20, note=note)


@pytest.mark.slow
def test_evaluate_a_random_walk(timed, report):
    problem = zoo.four_rooms(317)
    uniform = np.full(problem.rewards.shape[:2], 0.25)
    built = timed("the build", builder(problem))
    ours = timed("rmax", partial(rmax.evaluate, built.result, rmax.Policy(uniform), discount=0.99999))
    theirs = timed("SciPy's sparse LU", solvers.scipy_evaluation(problem, uniform, 0.99999))
    np.testing.assert_allclose(ours.result, theirs.result, rtol=0, atol=1e-9)
    report.ratio("evaluate a uniform policy on four_rooms(317), discount 0.99999", ours, theirs, faster=1, build=built)


@pytest.mark.slow
def test_pig_to_100(timed, report):
    solution = timed.once("the total of pig to 100", partial(rmax.solve, zoo.pig(100).game(), discount=1, threads=1))
    assert solution.result.gap < 1e-8
    assert (1 + solution.result.value) / 2 == pytest.approx(0.5306, abs=5e-5)  # Neller and Presser (2004).
    report.call(solution)
