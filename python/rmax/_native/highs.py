"""HiGHS as the Rust core's LP solver, which calls `solve`. The core scales the programs and checks the answers."""

import threading
from functools import lru_cache
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Floats

_MOST_ITERATIONS = 200_000

# A program with more coefficients is run a slice of iterations at a time, so that Ctrl-C can stop it.
_LARGE = 100_000
_COEFFICIENTS_PER_SLICE = 50_000_000

# `time_limit` is left alone, as it adds up over the object's life.
_OPTIONS: dict[str, bool | int | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "simplex_iteration_limit": _MOST_ITERATIONS,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
_BY_COLUMN = int(highspy.MatrixFormat.kColwise)
_MINIMISE = int(highspy.ObjSense.kMinimize)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self.highs.setOptionValue(name, value)


_per_thread = _PerThread()


@lru_cache(maxsize=128)
def _fixed_arrays(variables: int, constraints: int) -> tuple[NDArray[Any], ...]:
    """What depends only on a program's size, in the order of `passModel`."""
    costs = np.ones(variables)
    variable_bounds = np.zeros(variables), np.full(variables, np.inf)
    constraint_bounds = np.ones(constraints), np.full(constraints, np.inf)
    integrality = np.zeros(variables, np.int32)  # It is given in full, since HiGHS does not check lengths.
    return costs, *variable_bounds, *constraint_bounds, integrality


def solve(
    constraints: int, starts: NDArray[np.int32], indices: NDArray[np.int32], values: Floats
) -> tuple[list[float], list[float]]:
    """The primal and dual solutions of `min sum(u)`, `A u >= 1`, `u >= 0`, with `A` stored by columns."""
    variables = len(starts) - 1
    *costs_and_bounds, integrality = _fixed_arrays(variables, constraints)
    sizes = (variables, constraints, len(values), _BY_COLUMN, _MINIMISE, 0.0)
    highs = _per_thread.highs
    status = highs.passModel(*sizes, *costs_and_bounds, starts, indices, values, integrality)  # type: ignore[call-overload]
    if status == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS refused a program of {variables} variables and {constraints} constraints")
    if len(values) > _LARGE:
        _run_in_slices(highs, max(_COEFFICIENTS_PER_SLICE // len(values), 50))
    else:
        _run(highs)
    solution = highs.getSolution()
    return solution.col_value, solution.row_dual


def _run(highs: highspy.Highs) -> None:
    """Runs HiGHS, and leaves the calling thread's pool as it was.

    A thread's first run starts a pool, and HiGHS refuses later runs that ask for another size. So another
    library's pool is used as it is. Our own has no workers, which a forked child would lack, and lasts for one run.
    """
    pool_size = highs.getThreadSchedulerNumThreads()
    highs.setOptionValue("threads", pool_size or 1)
    try:
        highs.run()
    finally:
        if pool_size == 0:
            highs.resetThreadScheduler(False)


def _run_in_slices(highs: highspy.Highs, iterations: int) -> None:
    try:
        highs.setOptionValue("simplex_iteration_limit", iterations)
        for _ in range(_MOST_ITERATIONS // iterations):
            _run(highs)
            if highs.getModelStatus() != highspy.HighsModelStatus.kIterationLimit:
                return
    finally:
        highs.setOptionValue("simplex_iteration_limit", _MOST_ITERATIONS)
