"""What the argument `final_values` stands for."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmax._support import checks
from rmax._support.checks import Floats
from rmax.model import frames
from rmax.model.game import Game, names_of, native_game

FinalValues = ArrayLike | Mapping[Any, float] | Callable[[Any], float] | None


def final_array(game: Game, given: Any) -> Floats | None:
    """Shape (S,). A state without actions has ended the episode, and is worth 0."""
    if given is None:
        return None
    native_game(game)
    is_playable = game.legal.any(axis=1)
    if callable(given):
        given = {game.states[at]: given(game.states[at]) for at in np.flatnonzero(is_playable).tolist()}
    if not isinstance(given := frames.as_mapping("final_values", given), Mapping):
        return np.where(is_playable, checks.floats("final_values", given, (game.n_states,)), 0.0)
    values = np.zeros(game.n_states)
    for state, index in zip(given, names_of(game).states.add_all("final_values", list(given)), strict=True):
        values[index] = checks.number(f"the final value of state {state!r}", given[state])
    return np.where(is_playable, values, 0.0)
