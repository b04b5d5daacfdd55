"""Values and optimal policies of games that are known."""

from rmax.planning.long_run import LongRunValue, long_run_value, occupancy
from rmax.planning.solving import MatrixSolution, Solution, evaluate, solve, solve_matrix_game

__all__ = [
    "LongRunValue",
    "MatrixSolution",
    "Solution",
    "evaluate",
    "long_run_value",
    "occupancy",
    "solve",
    "solve_matrix_game",
]
