"""R-MAX: a learner that provably reaches near-optimal reward in MDPs and two-player zero-sum games."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rmax import adapters as adapters
    from rmax import games as games
    from rmax import plots as plots
    from rmax import theory as theory
    from rmax.adapters import from_gymnasium as from_gymnasium
    from rmax.adapters import from_openspiel as from_openspiel
    from rmax.adapters import to_gymnasium as to_gymnasium
    from rmax.adapters import to_pettingzoo as to_pettingzoo
    from rmax.agents.base import E3 as E3
    from rmax.agents.base import Agent as Agent
    from rmax.agents.base import MinimaxQ as MinimaxQ
    from rmax.agents.base import RMax as RMax
    from rmax.agents.base import Stats as Stats
    from rmax.agents.base import load as load
    from rmax.experiments.comparing import ComparisonError as ComparisonError
    from rmax.experiments.comparing import compare as compare
    from rmax.experiments.comparison import Comparison as Comparison
    from rmax.files.tables import read_game as read_game
    from rmax.files.tables import read_log as read_log
    from rmax.files.tables import write_csv as write_csv
    from rmax.model.game import Game as Game
    from rmax.model.policy import Policy as Policy
    from rmax.planning.long_run import LongRunValue as LongRunValue
    from rmax.planning.long_run import long_run_value as long_run_value
    from rmax.planning.solving import MatrixSolution as MatrixSolution
    from rmax.planning.solving import Solution as Solution
    from rmax.planning.solving import evaluate as evaluate
    from rmax.planning.solving import solve as solve
    from rmax.planning.solving import solve_matrix_game as solve_matrix_game
    from rmax.simulation.driver import Run as Run
    from rmax.simulation.driver import simulate as simulate

    __version__: str
else:
    # Each name is imported on first use, so that `rmax --help` does not wait for NumPy.
    _EXPORTS = {
        "adapters": ["from_gymnasium", "from_openspiel", "to_gymnasium", "to_pettingzoo"],
        "agents": ["E3", "Agent", "MinimaxQ", "RMax", "Stats", "load"],
        "experiments": ["Comparison", "ComparisonError", "compare"],
        "model.game": ["Game"],
        "games": [],
        "planning.long_run": ["LongRunValue", "long_run_value"],
        "planning": ["MatrixSolution", "Solution", "evaluate", "solve", "solve_matrix_game"],
        "plots": [],
        "model.policy": ["Policy"],
        "simulation": ["Run", "simulate"],
        "files.tables": ["read_game", "read_log", "write_csv"],
        "theory": [],
    }
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted([*_HOMES, "adapters", "games", "plots", "theory"])

    def __getattr__(name: str) -> object:
        if name in _EXPORTS:
            return importlib.import_module(f"rmax.{name}")
        if name in _HOMES:
            return globals().setdefault(name, getattr(importlib.import_module(f"rmax.{_HOMES[name]}"), name))
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("rmax")
        raise AttributeError(f"module 'rmax' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
