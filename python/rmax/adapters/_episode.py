"""An episode of a `Game`, a step at a time, for the environments to share."""

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._core import NOWHERE
from rmax.model.game import Game, any_native_game, names_of
from rmax.model.labels import Labels
from rmax.model.matching import note_shown_by_position


class Side(enum.Enum):
    """Its value is what errors call one of its actions."""

    AGENT = "action"
    ADVERSARY = "adversary_action"


class Episode:
    """States and actions go by their positions in the game's labels."""

    def __init__(self, game: Game, generator: np.random.Generator) -> None:
        self.game = game
        self.generator = generator
        self.steps = 0
        self.duration = 1.0
        """That of the last step."""
        self.state = any_native_game(game).draw_start(self._seed())
        for labels in names_of(game):
            note_shown_by_position(labels)

    def mask(self, side: Side) -> NDArray[np.int8]:
        legal = self.game.legal if side is Side.AGENT else self.game.adversary_legal
        return np.array(legal[self.state], np.int8)

    def random_action(self, side: Side) -> int:
        legal = self.mask(side).nonzero()[0]
        return int(legal[self.generator.integers(len(legal))])

    def checked(self, side: Side, action: Any) -> int:
        """`action` as a number within the action space."""
        n_actions = self.game.n_actions if side is Side.AGENT else self.game.n_adversary_actions
        return Labels(side.value, n_actions).add(action)

    def step(self, action: int, adversary_action: int) -> tuple[float, bool]:
        """The reward, and whether the episode has terminated."""
        outcome = any_native_game(self.game).step(self.state, action, adversary_action, self._seed())
        if outcome is None:
            illegal = f"adversary_action {adversary_action}" if self.mask(Side.AGENT)[action] else f"action {action}"
            raise ValueError(f"{illegal} is not legal in state {self.state}")
        next_state, reward, terminated, self.duration = outcome
        if next_state != NOWHERE:
            self.state = next_state
        self.steps += 1
        return reward, terminated

    def _seed(self) -> int:
        return int(self.generator.bit_generator.random_raw())
