"""Whoever plays one side of a live environment."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rmax import _core
from rmax._support.extras import require
from rmax.model.labels import Labels
from rmax.model.policy import Policy


class Scripted:
    """A player that follows a user's function of the observation, or else picks uniformly among its legal actions."""

    def __init__(self, function: Callable[[Any], Any] | None, actions: Labels, seed: int) -> None:
        self._function, self._actions, self._random = function, actions, random.Random(seed)

    def act(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Any:
        if self._function is not None:
            return self._function(state)
        allowed = range(len(self._actions)) if legal is None else self._actions.allowed(legal, "action_mask")
        return self._actions.form(self._random.choice(allowed))

    def observe(self, *step: Any, **details: Any) -> None:
        pass


@dataclass(frozen=True)
class Seat:
    player: _core.Agent | Policy | Scripted
    states: Labels | None = None
    """`None` for a player that wants the raw observation."""
    learns: bool = False

    def check(self, space: Any) -> None:
        """Refuses numbered states that were meant for other observations than those in `space`."""
        states = self.states
        is_discrete = isinstance(space, require("gymnasium.spaces", "gymnasium").Discrete)
        if states is not None and states.items is None and is_discrete and len(states) != space.n:
            raise ValueError(f"{self.player!r} has {len(states)} states, but the environment has {space.n}")

    def reader(self) -> Callable[[Any], Any] | None:
        """What makes a state of an observation, if anything must.

        Each observation is read once and at once, since an environment may write the next one over it.
        """
        states = self.states
        if states is None or (key := states.key) is None:
            return None
        return lambda observation: states.quote(key(observation))
