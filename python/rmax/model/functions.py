"""A game that is given by a function, written out for the states that can be reached."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from rmax._core import MAX_ACTIONS, MAX_ENTRIES, NOWHERE
from rmax._support import checks
from rmax.model.equality import refuse_nan
from rmax.model.labels import Labels, Space
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes

Actions = int | Iterable[Hashable] | Callable[[Any], Iterable[Hashable]]
"""A count, the labels, or a function from a state to its legal ones."""

Step = Callable[..., Iterable[Sequence[Any]]]
"""From a state and the actions to `(probability, next_state, reward[, terminated[, duration]])` for each outcome."""

_FORM = "(probability, next_state, reward) or (probability, next_state, reward, terminated[, duration])"
_SEQUENCES = (tuple, list)
_PLAIN = (float, int, np.float64)


def outcomes_from_function(
    start: Mapping[Hashable, float], actions: Actions, step: Step, adversary_actions: Actions | None, max_states: int
) -> tuple[Outcomes, Names]:
    """Visits the states breadth first, and numbers them in that order."""
    if not callable(step):
        raise TypeError(f"step must be a function that yields {_FORM}, not {type(step).__name__}")
    max_states = checks.count("max_states", max_states)
    sides = ActionSets(actions, adversary_actions)
    states = list(start)
    numbers = {state: number for number, state in enumerate(states)}
    # Flat lists of numbers give the garbage collector nothing to trace.
    entries: list[int] = []  # The state, the two actions, and the outcomes so far.
    outcomes: list[float] = []  # The next state, the probability, the reward and the duration.
    for number, state in enumerate(states):
        legal, adversary_legal = sides.of(state)
        checks.within_limit("entries", len(entries) // 4 + len(legal) * len(adversary_legal), MAX_ENTRIES)
        for (row, action), (column, adversary_action) in product(legal, adversary_legal):
            arguments = (state, action) if adversary_actions is None else (state, action, adversary_action)
            for probability, next_state, reward, terminated, duration in _outcomes(step, arguments):
                target = NOWHERE if terminated else numbers.setdefault(next_state, len(states))
                if target == len(states):
                    if target >= max_states:
                        raise too_many_states(max_states, next_state)
                    refuse_nan("state", next_state)
                    states.append(next_state)
                outcomes += target, probability, reward, duration
            entries += number, row, column, len(outcomes) // 4
    if not entries:
        raise ValueError("the start has no actions")
    return _as_columns(entries, outcomes), Names.of(states, *sides.spaces())


def too_many_states(max_states: int, state: Hashable) -> MemoryError:
    return MemoryError(
        f"more than max_states={max_states} states can be reached; raise it, or bound them. The last was {state!r}"
    )


def _as_columns(entries: list[int], outcomes: list[float]) -> Outcomes:
    *keys, ends = np.array(entries).reshape(-1, 4).T
    state, action, adversary_action = np.repeat(keys, np.diff(ends, prepend=0), axis=1)
    next_state, probability, reward, duration = np.array(outcomes, float).reshape(-1, 4).T
    return Outcomes(state, action, adversary_action, next_state, probability, reward, next_state == NOWHERE, duration)


def _outcomes(step: Step, arguments: tuple[Any, ...]) -> Iterator[tuple[float, Hashable, float, bool, float]]:
    """Those that can happen, checked."""
    given = step(*arguments)
    if not hasattr(given, "__iter__"):
        raise TypeError(f"step{arguments!r} must yield {_FORM}, but returned {given!r}")
    is_possible = False
    for outcome in given:
        if not isinstance(outcome, _SEQUENCES) or not 3 <= len(outcome) <= 5:
            raise TypeError(f"step{arguments!r} must yield {_FORM}, but gave {outcome!r}")
        probability, next_state, reward = outcome[:3]
        terminated = outcome[3] if len(outcome) > 3 else False
        try:
            if type(probability) not in _PLAIN or type(reward) not in _PLAIN:
                probability = checks.number("the probability", probability)
                reward = checks.reward("the reward", reward)
            duration = checks.number("the duration", outcome[4]) if len(outcome) == 5 else 1.0
            if terminated not in (False, True):
                raise TypeError(f"terminated must be true or false, not {terminated!r}")
            if not terminated:
                hash(next_state)
            probability, reward = float(probability), float(reward)
        except TypeError as error:
            raise TypeError(f"step{arguments!r} gave {outcome!r}: {error}") from None
        except OverflowError as error:
            raise ValueError(f"step{arguments!r} gave a number that is too large: {error}") from None
        if probability != 0:
            is_possible = True
            yield probability, next_state, reward, terminated, duration
    if not is_possible:
        raise ValueError(f"step{arguments!r} gave no outcome; to forbid an action, give actions as a function")


class ActionSets:
    """Both sides' actions, which are numbered as they appear."""

    def __init__(self, actions: Actions, adversary_actions: Actions | None) -> None:
        self.has_adversary = adversary_actions is not None
        self._own = _Side("action", actions)
        self._other = _Side("adversary_action", 1 if adversary_actions is None else adversary_actions)

    def of(self, state: Hashable) -> tuple[list[tuple[int, Hashable]], list[tuple[int, Hashable]]]:
        """The index and the label of each, for the agent and for the adversary."""
        own = self._own.legal(state)
        other = self._other.legal(state) if own else []
        if own and not other:
            raise ValueError(f"the adversary has no action in state {state!r}; a side that waits needs one")
        return own, other

    def allows(self, state: Hashable, actions: Sequence[Hashable]) -> bool:
        """Whether the agent's action is legal, and the adversary's too if it is given. It adds no label."""
        return all(
            action in side.labels(state) for side, action in zip((self._own, self._other), actions, strict=False)
        )

    def put_in_order(self) -> bool:
        """Where a side's actions are the numbers from 0, each becomes its own index, as in an environment.

        Returns whether that has changed any index.
        """
        return self._own.put_in_order() | self._other.put_in_order()

    def spaces(self) -> tuple[Space, Space]:
        return self._own.known.sequence, self._other.known.sequence


class _Side:
    """One side's actions."""

    def __init__(self, kind: str, actions: Actions) -> None:
        self._function = actions if callable(actions) and not isinstance(actions, Iterable) else None
        self.known = Labels(kind, None if self._function else actions)  # type: ignore[arg-type]
        self._all = list(enumerate(self.known.sequence))

    def legal(self, state: Hashable) -> list[tuple[int, Hashable]]:
        """The index and the label of each."""
        if self._function is None:
            return self._all
        return list({self.known.add(action): action for action in self.labels(state)}.items())

    def labels(self, state: Hashable) -> Sequence[Hashable]:
        if self._function is None:
            return self.known.sequence
        given = self._function(state)
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TypeError(f"the {self.known.kind}s of state {state!r} must be a list of labels, not {given!r}")
        listed = list(islice(given, MAX_ACTIONS + 1))
        if len(listed) > MAX_ACTIONS:
            raise MemoryError(f"state {state!r} has more {self.known.kind}s than the limit of {MAX_ACTIONS}")
        return listed

    def put_in_order(self) -> bool:
        found = list(self.known.sequence)
        are_numbers = set(map(type, found)) == {int} and sorted(found) == list(range(len(found)))  # type: ignore[type-var]
        if is_changed := self._function is not None and are_numbers and found != list(range(len(found))):
            self.known = Labels(self.known.kind, len(found))
        return is_changed
