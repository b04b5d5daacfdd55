"""What the argument `start` stands for."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.checks import Floats, Indices
from rmax.model import frames
from rmax.model.computed_labels import ComputedLabels
from rmax.model.labels import Labels, freeze


def start_states(states: Labels, start: Any) -> tuple[Indices, Floats]:
    """States and their probabilities, whose sum is not checked. A state that has no index yet is `NOWHERE`."""
    start = frames.as_mapping("start", start)
    if _is_by_position(states, start):
        return np.arange(len(states), dtype=np.uint32), checks.floats("start", start, (len(states),))
    # An environment's observation can be a mapping too, from the names of its parts.
    if not isinstance(start, Mapping) or (states.key is not None and all(isinstance(key, str) for key in start)):
        pairs = [(start[()] if isinstance(start, np.ndarray) else start, 1.0)]
    else:
        pairs = list(start.items())
    try:
        indices = [NOWHERE if (index := states.find(state)) is None else index for state, _ in pairs]
        probabilities = [checks.number("its probability", probability) for _, probability in pairs]
    except (TypeError, ValueError) as error:
        raise type(error)(f"start: {error}") from None
    return np.array(indices, np.uint32), np.array(probabilities)


def start_distribution(states: Labels, start: Any) -> Floats:
    """A probability for each of a game's states. Here an array is never an observation."""
    if getattr(start := frames.as_mapping("start", start), "ndim", 0) > 0:
        return checks.floats("start", start, (len(states),))
    indices, probabilities = start_states(states, start)
    distribution = np.zeros(len(states))
    distribution[indices] = probabilities
    return distribution


def as_starts(start: Hashable | Mapping[Any, float]) -> Mapping[Hashable, float]:
    """For states that are yet to be found, and so have no positions."""
    if not isinstance(start, Mapping | Hashable):
        raise TypeError(f"start must be a hashable state, such as a tuple, or a mapping, not {start!r}")
    if isinstance(start, Mapping) and not start:
        raise ValueError("start must have at least one state")
    return start if isinstance(start, Mapping) else {start: 1.0}


def _is_by_position(states: Labels, start: Any) -> bool:
    if not isinstance(start, list | tuple) and getattr(start, "ndim", 0) == 0:
        return False
    if isinstance(start, tuple) and (states.grows or start in (states.items or ())):
        return False
    # A factored state may be a sequence too, but a shorter one.
    return states.key is None or (
        isinstance(states, ComputedLabels) and states.key is freeze and len(start) == len(states)
    )
