"""HiGHS as the Rust core's LP solver. The core scales the programs and checks the answers."""

import threading
from functools import lru_cache

import highspy
import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Floats

_MOST_ITERATIONS = 200_000

# A program with more coefficients is run a slice of iterations at a time, so that Ctrl-C is heard.
_LARGE = 100_000
_COEFFICIENTS_PER_SLICE = 50_000_000

# `threads` is left alone, as setting it fails once another library has solved, and so is `time_limit`, which
# adds up over the object's life.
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


_own = _PerThread()


@lru_cache(maxsize=128)
def _fixed_arrays(
    variables: int, constraints: int
) -> tuple[tuple[Floats, Floats, Floats, Floats, Floats], NDArray[np.int32]]:
    """The costs and the bounds, and an integrality array in full, since HiGHS does not check lengths."""
    columns = (np.ones(variables), np.zeros(variables), np.full(variables, np.inf))
    return (*columns, np.ones(constraints), np.full(constraints, np.inf)), np.zeros(variables, np.int32)


def solve(
    constraints: int, starts: NDArray[np.int32], indices: NDArray[np.int32], values: Floats
) -> tuple[list[float], list[float]]:
    """The primal and dual solutions of `min sum(u)`, `A u >= 1`, `u >= 0`, with `A` stored by columns."""
    highs, variables = _own.highs, len(starts) - 1
    bounds, integrality = _fixed_arrays(variables, constraints)
    sizes = (variables, constraints, len(values), _BY_COLUMN, _MINIMISE, 0.0)
    if highs.passModel(*sizes, *bounds, starts, indices, values, integrality) == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS refused a program of {variables} variables and {constraints} constraints")
    if len(values) > _LARGE:
        _run_in_slices(highs, max(_COEFFICIENTS_PER_SLICE // len(values), 50))
    else:
        highs.run()
    solution = highs.getSolution()
    return solution.col_value, solution.row_dual


def _run_in_slices(highs: highspy.Highs, iterations: int) -> None:
    try:
        highs.setOptionValue("simplex_iteration_limit", iterations)
        for _ in range(_MOST_ITERATIONS // iterations):
            highs.run()
            if highs.getModelStatus() != highspy.HighsModelStatus.kIterationLimit:
                return
    finally:
        highs.setOptionValue("simplex_iteration_limit", _MOST_ITERATIONS)
