"""A turn-based game as a user's own player sees it: a step lasts from one of its turns to the next."""

import copy
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from rmax.adapters.live.seats import Seat


@dataclass
class _Move:
    state: Any
    action: Any
    reward: float = 0.0
    """All that the player has earned since."""


class OwnTurns:
    """Stands between `seat` and the loop, to which each side's move is a step."""

    def __init__(self, seat: Seat, env: Any, player: Hashable) -> None:
        self._seat = seat
        self._env = env
        self._player = player
        self._unreported: _Move | None = None

    def act(self, state: Any, legal: Any, adversary_legal: Any) -> Any:
        action = self._seat.act(state, legal, adversary_legal)
        self._unreported = _Move(state, action)
        return action

    def observe(self, _state: Any, _action: Any, reward: float, _next_state: Any, **details: Any) -> None:
        if (move := self._unreported) is None:
            return
        move.reward += reward
        terminated, truncated = details["terminated"], details["truncated"]
        if terminated or truncated or self._env.agent_selection == self._player:
            self._unreported = None
            reached = move.state if terminated else copy.deepcopy(self._env.observe(self._player))
            self._seat.observe(
                move.state, move.action, move.reward, reached, terminated=terminated, truncated=truncated
            )
