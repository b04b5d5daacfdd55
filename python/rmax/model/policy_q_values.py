"""The Q-values of a solved policy. Only a mask needs them, so `solve` does not wait for them."""

import weakref
from collections.abc import Callable
from typing import Any

from rmax import _core


class LazyQValues:
    """A native policy with its Q-values, worked out when they are first asked for.

    `compute` keeps the game's table alive. If it is quick, pass the `game` too: `compute` then runs when the game is
    collected, so that a small policy does not hold on to a large table.
    """

    def __init__(self, compute: Callable[[], _core.Policy], game: object = None) -> None:
        self._policy: _core.Policy | Callable[[], _core.Policy] = compute
        own = weakref.WeakMethod(self.get)

        def release(_game: Any) -> None:
            if get := own():
                get()

        self._game = None if game is None else weakref.ref(game, release)

    def get(self) -> _core.Policy:
        if not isinstance(policy := self._policy, _core.Policy):
            self._policy = policy = policy()
        return policy
