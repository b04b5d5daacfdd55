"""A rule that a user wrote: a function or a mapping from a state to an action, or to the actions' probabilities."""

import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from rmax import _core
from rmax._support import checks
from rmax.model.labels import Labels

Support = list[tuple[int, float]]
"""A strategy, as the index and the probability of each action that it plays."""

_RECHECKED_STATES = 32
"""A function is called twice in about this many states, to catch one that draws its action at random."""


def is_function(rule: object) -> bool:
    return callable(rule) and not isinstance(rule, type) and not hasattr(rule, "act")


def support_of(answer: Any, actions: Labels, state: Hashable) -> Support:
    """The strategy that a rule's `answer` in `state` stands for."""
    try:
        # An environment's action can be a mapping too, from the names of its parts.
        if not isinstance(answer, Mapping) or (actions.forms is not None and isinstance(actions.forms[0], Mapping)):
            return [(actions.add(answer), 1.0)]
        support = [(actions.add(action), checks.number("a probability", share)) for action, share in answer.items()]
        total = sum(share for _, share in support)
        if not (all(share >= 0 for _, share in support) and abs(total - 1) <= checks.SUM_TOLERANCE):
            raise ValueError(f"its probabilities must be at least 0 and sum to 1, not {dict(answer)}")
        return [(action, share / total) for action, share in support if share > 0]
    except (TypeError, ValueError) as error:
        raise type(error)(f"the rule in state {state!r}: {error}") from None


def tabulated(rule: Callable[[Any], Any], states: Labels, actions: Labels, indices: Iterable[int]) -> _core.Policy:
    """What a function plays in the states at these rising `indices`."""
    given = [(index, [support_of(rule(state := states[index]), actions, state)]) for index in indices]
    for index, (support,) in given[:: 1 + len(given) // _RECHECKED_STATES]:
        if support_of(rule(state := states[index]), actions, state) != support:
            raise ValueError(
                f"the rule gave two answers in state {state!r}. To play at random, return each action's probability, "
                "as in {'run': 0.9, 'repair': 0.1}"
            )
    return _core.Policy.empty(None).with_strategies(given)


def point_of(state: Hashable) -> Sequence[float]:
    """The coordinates of a state that is a tuple of finite numbers. Any other state has none."""
    try:
        is_point = isinstance(state, tuple) and all(
            isinstance(part, int | float | numbers.Real) and math.isfinite(part) for part in state
        )
    except OverflowError:
        return ()
    return state if is_point else ()  # type: ignore[return-value]


def neighbours_among(states: Labels, policy: _core.Policy) -> _core.Neighbours | None:
    """The states that `policy` knows, if all are points of one length."""
    if states.items is None:
        return None
    points = []
    for index in filter(policy.knows, range(len(states))):
        points.append((index, point := point_of(states[index])))
        if not point or len(point) != len(points[0][1]):
            return None
    return _core.Neighbours(points) if points else None
