"""`Continuous`: states that are vectors of real numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rmax._core import MAX_DIMENSIONS
from rmax._native.protocols import Rows, Shortcuts
from rmax._support import checks
from rmax._support.pickling import State, public
from rmax.model import frames
from rmax.model.labels import Labels, freeze


@public("rmax")
@dataclass(frozen=True)
class Continuous:
    """In place of `n_states`: each state is a vector of up to 8 real numbers, and is estimated from nearby samples.

    This is Fitted R-MAX (Jong and Stone, 2007), for MDPs. Nothing needs scaling. Without a `discount`, it is 0.99.
    The highest is 0.999.

    Examples:
        >>> agent, level = rmax.RMax(rmax.Continuous(), [-0.1, 0.1], seed=0), 0.0
        >>> for _ in range(300):
        ...     change = agent.act([level])
        ...     agent.observe([level], change, -abs(level - 0.5), [level + change])
        ...     level += change
        >>> agent.policy().act_many([[0.234], [0.789]])
        [0.1, -0.1]
    """


class Vectors(Labels):
    """Stands in for the labels of real-valued states. Wherever states are counted, all of these are the one state 0."""

    def __init__(self, dimensions: int | None = None) -> None:
        super().__init__("state", 1, freeze)
        self.dimensions = dimensions
        """Their length, if that is known before the first step."""

    def describe(self) -> State:
        return {"dimensions": self.dimensions}

    @property
    def sequence(self) -> Sequence[Hashable]:
        raise ValueError("Continuous states cannot be listed")

    def find(self, value: Any) -> None:
        """No vector has an index."""

    def shortcuts(self) -> Shortcuts:
        return Shortcuts(plain_count=0, positions=None, forms=None)


def require_listed(states: Labels, user: str) -> None:
    """`user` names something that needs a row for each state."""
    if isinstance(states, Vectors):
        raise ValueError(f"{user} needs states that can be listed, but these are Continuous")


def vector(name: str, state: Any) -> list[float]:
    """The numbers of one state. The core checks their values and their count."""
    array = checks.floats(name, frames.plain(state))
    require_no_image(name, array.shape)
    numbers: list[float] = array.ravel().tolist()
    return numbers


def require_no_image(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) > 1 and np.prod(shape) > MAX_DIMENSIONS:
        raise ValueError(
            f"{name} has the shape {shape} of an image; Continuous takes vectors of at most {MAX_DIMENSIONS} numbers"
        )


def rows(name: str, states: Any) -> Rows:
    """Many states: an array or a data frame with a row for each, or any sequence of them."""
    states = frames.per_step(name, states if frames.columns_of(states) is None else np.asarray(states))
    if isinstance(states, np.ndarray) and states.dtype != object:
        array = checks.floats(name, states)
        require_no_image(f"each of {name}", array.shape[1:])
    else:
        vectors = [vector(f"{name}[{at}]", state) for at, state in enumerate(states)]
        for at, numbers in enumerate(vectors):
            if len(numbers) != len(vectors[0]):
                raise ValueError(f"{name}[{at}] has length {len(numbers)}, but {name}[0] has length {len(vectors[0])}")
        array = np.array(vectors, np.float64)
    if len(array) and not array.size:
        raise ValueError(f"each of {name} has 0 dimensions; Continuous takes 1 to {MAX_DIMENSIONS}")
    return Rows(array.ravel(), array.size // max(len(array), 1))
