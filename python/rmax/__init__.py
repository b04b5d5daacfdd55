"""Learn and solve MDPs and two-player zero-sum games, with R-MAX."""

import importlib
from typing import TYPE_CHECKING

from rmax.agents.registry import AGENTS as _AGENTS
from rmax.files.checkpoint import pickles1 as _pickles1

_pickles1.install()

if TYPE_CHECKING:
    from rmax import adapters as adapters
    from rmax import games as games
    from rmax import plots as plots
    from rmax import theory as theory
    from rmax.adapters import from_gymnasium as from_gymnasium
    from rmax.adapters import from_openspiel as from_openspiel
    from rmax.adapters import from_storm as from_storm
    from rmax.adapters import to_gymnasium as to_gymnasium
    from rmax.adapters import to_pettingzoo as to_pettingzoo
    from rmax.agents.base import Agent as Agent
    from rmax.agents.certificate import Certificate as Certificate
    from rmax.agents.certifier import Certifier as Certifier
    from rmax.agents.e3 import E3 as E3
    from rmax.agents.explanation import Explanation as Explanation
    from rmax.agents.lsg import LSG as LSG
    from rmax.agents.minimax_q import MinimaxQ as MinimaxQ
    from rmax.agents.rmax import RMax as RMax
    from rmax.agents.saving import load as load
    from rmax.agents.self_play import SelfPlay as SelfPlay
    from rmax.agents.stats import Stats as Stats
    from rmax.experiments.comparing import ComparisonError as ComparisonError
    from rmax.experiments.comparing import compare as compare
    from rmax.experiments.comparison import Comparison as Comparison
    from rmax.files.games import read_game as read_game
    from rmax.files.logs import read_log as read_log
    from rmax.files.writing import write_csv as write_csv
    from rmax.model.continuous import Continuous as Continuous
    from rmax.model.dynamics import Dynamics as Dynamics
    from rmax.model.factored_game import FactoredGame as FactoredGame
    from rmax.model.factors import Factors as Factors
    from rmax.model.game import Game as Game
    from rmax.model.policy import Policy as Policy
    from rmax.planning.long_run import LongRunValue as LongRunValue
    from rmax.planning.long_run import long_run_value as long_run_value
    from rmax.planning.long_run import occupancy as occupancy
    from rmax.planning.solving import MatrixSolution as MatrixSolution
    from rmax.planning.solving import Solution as Solution
    from rmax.planning.solving import evaluate as evaluate
    from rmax.planning.solving import solve as solve
    from rmax.planning.solving import solve_matrix_game as solve_matrix_game
    from rmax.simulation.certifying import certify as certify
    from rmax.simulation.driver import Run as Run
    from rmax.simulation.driver import simulate as simulate
    from rmax.simulation.players import Player as Player

    __version__: str
else:
    # Each name is imported on first use, so that `rmax --help` does not wait for NumPy.
    _MODULES = ["adapters", "games", "plots", "theory"]
    _EXPORTS = {
        "rmax.adapters": ["from_gymnasium", "from_openspiel", "from_storm", "to_gymnasium", "to_pettingzoo"],
        "rmax.agents.base": ["Agent"],
        "rmax.agents.explanation": ["Explanation"],
        "rmax.agents.stats": ["Stats"],
        "rmax.agents.certificate": ["Certificate"],
        "rmax.agents.saving": ["load"],
        "rmax.experiments": ["Comparison", "ComparisonError", "compare"],
        "rmax.files.games": ["read_game"],
        "rmax.files.logs": ["read_log"],
        "rmax.files.writing": ["write_csv"],
        "rmax.model.continuous": ["Continuous"],
        "rmax.model.dynamics": ["Dynamics"],
        "rmax.model.factored_game": ["FactoredGame"],
        "rmax.model.factors": ["Factors"],
        "rmax.model.game": ["Game"],
        "rmax.model.policy": ["Policy"],
        "rmax.planning": [
            "LongRunValue",
            "MatrixSolution",
            "Solution",
            "evaluate",
            "long_run_value",
            "occupancy",
            "solve",
            "solve_matrix_game",
        ],
        "rmax.simulation": ["Player", "Run", "certify", "simulate"],
        **{learner.module: [learner.name] for learner in _AGENTS},
    }
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted([*_HOMES, *_MODULES])

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return importlib.import_module(f"rmax.{name}")
        if name in _HOMES:
            return globals().setdefault(name, getattr(importlib.import_module(_HOMES[name]), name))
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("rmax")
        raise AttributeError(f"module 'rmax' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
