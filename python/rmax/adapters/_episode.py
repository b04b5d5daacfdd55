"""An episode of a `Game`, a step at a time, for the environments to share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._core import NOWHERE
from rmax.model.game import Game
from rmax.model.labels import Labels


class Episode:
    """States and actions go by their positions in the game's labels."""

    def __init__(self, game: Game, generator: np.random.Generator) -> None:
        self.game, self.generator, self.steps = game, generator, 0
        self.state = game._native.draw_start(self._seed())

    def mask(self, side: int) -> NDArray[np.int8]:
        return np.array((self.game.adversary_legal if side else self.game.legal)[self.state], np.int8)

    def random_action(self, side: int) -> int:
        legal = self.mask(side).nonzero()[0]
        return int(legal[self.generator.integers(len(legal))])

    def checked(self, side: int, action: Any) -> int:
        """`action` as a number within the action space."""
        kind = "adversary_action" if side else "action"
        return Labels(kind, self.game._names.sizes[1 + side]).add(action)

    def step(self, action: int, adversary_action: int) -> tuple[float, bool]:
        """The reward, and whether the episode has terminated."""
        outcome = self.game._native.step(self.state, action, adversary_action, self._seed())
        if outcome is None:
            illegal = f"adversary_action {adversary_action}" if self.mask(0)[action] else f"action {action}"
            raise ValueError(f"{illegal} is not legal in state {self.state}")
        reached, reward, terminated = outcome
        self.state, self.steps = self.state if reached == NOWHERE else reached, self.steps + 1
        return reward, terminated

    def _seed(self) -> int:
        return int(self.generator.bit_generator.random_raw())
