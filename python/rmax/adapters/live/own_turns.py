"""A turn-based game as a user's own player sees it: a step lasts from one of its turns to the next."""

import copy
from collections.abc import Hashable
from typing import Any

from rmax.adapters.live.seats import Seat


class OwnTurns:
    """Stands between `seat` and the loop, to which each side's move is a step."""

    def __init__(self, seat: Seat, env: Any, player: Hashable) -> None:
        self._seat = seat
        self._env = env
        self._player = player
        self._unreported: tuple[Any, Any] | None = None
        """The state and the action of the player's last move."""
        self._earned = 0.0
        """Since that move."""

    def act(self, state: Any, legal: Any, adversary_legal: Any) -> Any:
        action = self._seat.act(state, legal, adversary_legal)
        self._unreported, self._earned = (state, action), 0.0
        return action

    def observe(self, _state: Any, _action: Any, reward: float, _next_state: Any, **details: Any) -> None:
        self._earned += reward
        terminated, truncated = details["terminated"], details["truncated"]
        if self._unreported and (terminated or truncated or self._env.agent_selection == self._player):
            (state, action), self._unreported = self._unreported, None
            reached = state if terminated else copy.deepcopy(self._env.observe(self._player))
            self._seat.observe(state, action, self._earned, reached, terminated=terminated, truncated=truncated)
