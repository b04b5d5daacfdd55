"""Noticing that one player sees something that matters, and the other does not."""

import weakref
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from rmax.model.labels import freeze

_MOST_VIEWS = 200_000
"""Observations that never recur must not fill the memory."""


class Watch:
    """A player misses something where its observation does not decide the other's. That may be harmless, as the last
    round's move is in rock, paper, scissors. It is taken to matter once one pair of moves has had two outcomes there.
    """

    def __init__(self) -> None:
        self._seen_by_other: dict[Hashable, Hashable] = {}
        self._outcomes: dict[Hashable, dict[Hashable, Hashable]] = {}
        """Only for the views that miss something: by the pair of moves."""

    def misses_something(self, view: Hashable, seen_by_other: Hashable) -> bool:
        if view in self._seen_by_other:
            if self._seen_by_other[view] != seen_by_other:
                self._outcomes.setdefault(view, {})
            return view in self._outcomes
        if len(self._seen_by_other) < _MOST_VIEWS:
            self._seen_by_other[view] = seen_by_other
        return False

    def is_uncertain(self, view: Hashable, moves: Any, outcome: Hashable) -> bool:
        """Whether the same `moves` had another outcome before, in a view that misses something."""
        return self._outcomes[view].setdefault(digest(moves), outcome) != outcome


_WATCHES: dict[int, Watch] = {}


def watch_of(learner: object) -> Watch:
    """It lasts as long as the learner, since a run may be a single step."""
    if id(learner) not in _WATCHES:
        _WATCHES[id(learner)] = Watch()
        weakref.finalize(learner, _WATCHES.pop, id(learner))
    return _WATCHES[id(learner)]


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
