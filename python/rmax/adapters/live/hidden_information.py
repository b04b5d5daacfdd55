"""Noticing that one player sees something that matters, and the other does not."""

import weakref
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from rmax.model.labels import freeze

_MOST_VIEWS = 200_000
"""Observations that never recur must not fill the memory."""


class Detector:
    """A view is incomplete if it does not determine the other player's observation.

    That may be harmless, as with the last round's move in rock, paper, scissors. It counts as hidden information once
    one pair of moves has had two outcomes in that view.
    """

    def __init__(self) -> None:
        self._seen_by_other: dict[Hashable, Hashable] = {}
        self._outcomes: dict[Hashable, dict[Hashable, Hashable]] = {}
        """For each incomplete view, by the pair of moves."""

    def is_incomplete(self, view: Hashable, seen_by_other: Hashable) -> bool:
        if view in self._seen_by_other:
            if self._seen_by_other[view] != seen_by_other:
                self._outcomes.setdefault(view, {})
            return view in self._outcomes
        if len(self._seen_by_other) < _MOST_VIEWS:
            self._seen_by_other[view] = seen_by_other
        return False

    def is_uncertain(self, view: Hashable, moves: Any, outcome: Hashable) -> bool:
        """Whether the same `moves` had another outcome before, in this incomplete view."""
        return self._outcomes[view].setdefault(digest(moves), outcome) != outcome


_DETECTORS: dict[int, Detector] = {}


def detector_of(learner: object) -> Detector:
    """It lasts as long as the learner, since a run may be a single step."""
    if id(learner) not in _DETECTORS:
        _DETECTORS[id(learner)] = Detector()
        weakref.finalize(learner, _DETECTORS.pop, id(learner))
    return _DETECTORS[id(learner)]


def digest(observation: Any) -> Hashable:
    """Small, and equal for equal observations."""
    if isinstance(observation, np.ndarray) and observation.size > 16 and observation.dtype != object:
        return hash(observation.astype(float).tobytes() if observation.dtype.kind in "biuf" else observation.tobytes())
    if isinstance(observation, Mapping):
        return tuple(digest(observation[name]) for name in sorted(observation, key=str))
    if isinstance(observation, tuple | list):
        return tuple(map(digest, observation))
    label = freeze(observation)
    return label if isinstance(label, int | tuple) else repr(label)
