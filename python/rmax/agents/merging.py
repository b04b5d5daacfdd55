"""One agent's labels, found among another's."""

import numpy as np

from rmax._support.checks import Indices
from rmax.model.labels import Labels
from rmax.model.names import Names


def require_compatible(own: Names, other: Names) -> None:
    if own.is_continuous != other.is_continuous:
        raise ValueError("only one of the two agents has Continuous states")
    if own.goes_by_position_against(other) or other.goes_by_position_against(own):
        raise ValueError("one agent has a game's labels, and the other their positions, as to_gymnasium shows them")


def inherit_positions(own: Names, other: Names) -> None:
    """An agent whose samples all come from `other` must read its numbers as `other` does: as positions or as labels."""
    if other.actions.are_positions:
        own.go_by_position()
    for labels, theirs in zip(own, other, strict=True):
        if labels.items is None and theirs.are_positions is None:
            labels.are_positions = None


def renumbered(own: Names, other: Names, met_states: Indices) -> list[Indices]:
    """The index in `own` of each state that `other` has met, and of each action of either side. Labels may be added."""
    all_actions = (np.arange(count, dtype=np.uint32) for count in other.sizes[1:])
    return list(map(_indices, own, other, [met_states, *all_actions]))


def _indices(own: Labels, other: Labels, indices: Indices) -> Indices:
    if own.items is None and other.items is None and len(other) <= len(own):
        return indices
    try:
        return np.array([own.add_label(other[index]) for index in indices.tolist()], np.uint32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the other agent has a label that this one lacks: {error}") from None
