"""One agent's labels, found among another's."""

import numpy as np

from rmax._support.checks import Indices
from rmax.model.labels import Labels
from rmax.model.names import Names


def renumbered(own: Names, other: Names, met_states: Indices) -> list[Indices]:
    """The index in `own` of each state that `other` has met, and of each action of either side. Labels may be added."""
    return [
        _indices(own.states, other.states, met_states),
        _indices(own.actions, other.actions, np.arange(len(other.actions), dtype=np.uint32)),
        _indices(
            own.adversary_actions, other.adversary_actions, np.arange(len(other.adversary_actions), dtype=np.uint32)
        ),
    ]


def _indices(own: Labels, other: Labels, indices: Indices) -> Indices:
    if own.items is None and other.items is None and len(other) <= len(own):
        return indices
    try:
        return np.array([own.add_label(other[index]) for index in indices.tolist()], np.uint32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the other agent has a label that this one lacks: {error}") from None
