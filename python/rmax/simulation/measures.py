"""What is measured of an agent at each point of its curve."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rmax._native.protocols import Measurer
from rmax._support import checks
from rmax._support.checks import Floats
from rmax.agents.base import Agent
from rmax.model.game import Game, value_at_start
from rmax.model.policy import Policy
from rmax.planning.solving import evaluate
from rmax.simulation.players import Player

Measure = str | Mapping[str, str | Callable[[Any], float]] | None
"""What a user may pass: `"guarantee"`, or by name, that or a function of the agent."""

_TAKEN_NAMES = ("agent", "seed", "step", "time", "total_reward", "episodes", "known", "regret")


def resolve_measure(measure: Measure, env: Any) -> dict[str, Callable[[Any], float]]:
    named = {measure: measure} if isinstance(measure, str) else {} if measure is None else measure
    if not isinstance(named, Mapping):
        raise TypeError(f"measure must be 'guarantee', or map names to functions of the agent, not {measure!r}")
    functions: dict[str, Callable[[Any], float]] = {}
    for name, function in named.items():
        if not isinstance(name, str) or name in _TAKEN_NAMES:
            raise ValueError(f"a measure's name must be text other than {', '.join(_TAKEN_NAMES)}, not {name!r}")
        if callable(function):
            functions[name] = function
        elif function != "guarantee":
            raise ValueError(f"a measure must be 'guarantee' or a function of the agent, not {function!r}")
        elif isinstance(env, Game):
            functions[name] = partial(_guarantee, env)
        else:
            raise ValueError("the measure 'guarantee' needs a Game: a live environment does not show its table")
    return functions


def _guarantee(game: Game, player: Player) -> float:
    """What the player's policy earns from the start against its worst adversary, by its own objective."""
    if not isinstance(player, Agent | Policy):
        raise TypeError(f"the measure 'guarantee' needs an rmax agent or a Policy, not {type(player).__name__}")
    policy = player.policy() if isinstance(player, Agent) else player
    return value_at_start(game, evaluate(game, policy))


class Measurements:
    """Those of one run."""

    def __init__(self, functions: Mapping[str, Callable[[Any], float]]) -> None:
        self._functions = functions
        self._taken: dict[str, list[float]] = {name: [] for name in functions}

    def take(self, player: Player) -> None:
        for name, function in self._functions.items():
            self._taken[name].append(checks.number(f"the measure {name!r}", function(player)))

    def for_native_loop(self, player: Player, *, is_in_use: bool) -> Measurer | None:
        """An agent that the Rust loop has in use cannot be called, so the loop keeps a copy of it up to date."""
        if not self._functions:
            return None
        stand_in = copy.copy(player) if is_in_use else None
        return Measurer(partial(self.take, stand_in or player), stand_in)

    def columns(self) -> dict[str, Floats]:
        return {name: np.array(values, float) for name, values in self._taken.items()}
