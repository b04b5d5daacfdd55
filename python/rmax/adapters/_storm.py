"""A game from a model that Storm has built."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from rmax._support.extras import require
from rmax.model.game import Game
from rmax.umb.archive import Archive, other_kind
from rmax.umb.question import Question, States, game_for_question

_OTHER_KINDS = {"CTMC": "a CTMC", "MA": "a Markov automaton", "POMDP": "a POMDP", "SMG": "a game"}


def from_storm(
    model: Any, *, goal: States = None, avoid: States = None, reward: str | None = None, minimize: bool = False
) -> Game:
    """The game whose total reward, at `discount=1`, is Storm's answer to a question about a sparse MDP or DTMC.

    With `goal`, that is the probability of reaching it; a horizon bounds the steps. With `reward`, it is the sum of the
    rewards, and any objective will do. With both, it is the expected reward until the goal, for `discount=1` alone.

    That last is infinite unless the goal is reached for sure: by every policy for a greatest reward, and by some policy
    for a least cost. If the start's is infinite, the question is refused. Where play could circle at no cost, the
    circling actions that a cheapest policy does not need are illegal in the game. Finding those can take two solves.

    A state is the tuple of its variables' values, in the order of their names, and may be given as a mapping. Real
    variables, and those whose range is one value, are left out. If the model has no valuations that tell all states
    apart, a state is Storm's number. An action is the choice's label, or without one its number in its state. Choices
    of one state that share a label have both, as in `"go#1"`.

    Args:
        model: From `stormpy.build_model`, with one initial state.
        goal: A label of the model, or a flag for each state: an array, a list or stormpy's `BitVector`.
        avoid: The same, for states from which the goal counts as missed. A state that is in both is a goal.
        reward: The name of a reward model. Its rewards for states, choices and branches add up.
        minimize: Seek the least. The game's rewards are then negated, and so is its value.
    """
    stormpy = require("stormpy", "storm")
    if not getattr(model, "is_sparse_model", False):
        raise TypeError(f"model must be a sparse model from stormpy.build_model, not {type(model).__name__}")
    if model.model_type.name in _OTHER_KINDS:
        raise other_kind(_OTHER_KINDS[model.model_type.name])
    if model.supports_parameters or model.supports_uncertainty:
        raise other_kind("a parametric model" if model.supports_parameters else "an interval model")
    options = stormpy.io.UmbExportOptions()
    options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
    options.value_type = stormpy.io.UmbExportValueType.DOUBLE
    # stormpy has no other way to hand over whole arrays, and its iterators take microseconds an item.
    with tempfile.TemporaryDirectory() as folder:
        stormpy.io.export_to_umb(model, path := Path(folder, "model.umb"), options=options)
        with path.open("rb") as file:
            archive = Archive(file)
    return game_for_question(archive, Question(_flags(stormpy, goal), _flags(stormpy, avoid), reward, minimize))


def _flags(stormpy: Any, states: Any) -> Any:
    """NumPy would take a `BitVector` for the positions of its ones."""
    if not isinstance(states, stormpy.datastructures.BitVector):
        return states
    flags = np.zeros(states.size(), bool)
    flags[np.fromiter(states, int)] = True
    return flags
