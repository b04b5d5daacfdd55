"""A step function with noise, written out for the states that can be reached."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax import _core
from rmax._core import MAX_ENTRIES, NOWHERE
from rmax._support import checks
from rmax._support.checks import Floats, Indices
from rmax._support.progress import Report
from rmax.model import label_arrays
from rmax.model.equality import refuse_nan
from rmax.model.functions import Actions, ActionSets, too_many_states

_FORM = "(next_state, reward) or (next_state, reward, terminated)"

_CALLS_PER_BATCH, _ITEMS_PER_ARRAY = 1 << 17, 1 << 19
"""About so many outcomes are worked out at a time."""

_Entry = tuple[Hashable, ...]
"""The arguments of `step` before the noise."""

_Legal = list[tuple[int, Hashable]]


class Tabulation:
    """Visits the states breadth first, and numbers those that have actions in that order."""

    def __init__(
        self,
        actions: Actions,
        adversary_actions: Actions | None,
        step: Callable[..., Any],
        noise: Sequence[Hashable],
        context: Callable[..., Hashable] | None,
        max_states: int,
    ) -> None:
        self.legal = ActionSets(actions, adversary_actions)
        self.states: list[Hashable] = []
        self.contexts: dict[Hashable, int] = {}
        self._step, self._noise, self._context, self._max_states = step, noise, context, max_states
        self._numbers: dict[Hashable, int] = {}
        self._waiting: deque[tuple[Hashable, _Legal, _Legal]] = deque()
        self._next_probe = 1024

    def run(self, start: Iterable[Hashable], *, vectorized: bool, report: Report | None) -> _core.Dynamics:
        table = self._write_out(start, vectorized, report)
        if self.legal.put_in_order():
            self._waiting.extend((state, *self.legal.of(state)) for state in self.states)
            table = self._write_out(start, vectorized, None)
        return table

    def _write_out(self, start: Iterable[Hashable], vectorized: bool, report: Report | None) -> _core.Dynamics:
        builder, entry_count = _core.DynamicsBuilder(len(self._noise)), 0
        for state in start:
            if self._number(state) == NOWHERE:
                raise ValueError(f"the start {state!r} has no actions")
        while self._waiting:
            legal, entries = self._next_batch(_ITEMS_PER_ARRAY if vectorized else _CALLS_PER_BATCH)
            entry_count += len(entries)
            checks.within_limit("entries", entry_count, MAX_ENTRIES)
            next_states, rewards = self._by_arrays(entries) if vectorized else self._one_by_one(entries)
            if not (is_finite := np.isfinite(rewards)).all():
                entry, value = divmod(int(is_finite.argmin()), len(self._noise))
                raise ValueError(f"step{(*entries[entry], self._noise[value])!r} gave a reward that is not finite")
            builder.add(legal, self._context_numbers(entries), next_states, rewards)
            if report is not None:
                report(len(self.states) - len(self._waiting))
        return builder.finish()

    def _next_batch(self, outcomes: int) -> tuple[list[list[list[int]]], list[_Entry]]:
        legal: list[list[list[int]]] = []
        entries: list[_Entry] = []
        while self._waiting and len(entries) * len(self._noise) < outcomes:
            state, *sides = self._waiting.popleft()
            (rows, own), (columns, other) = (
                zip(*sorted(side, key=lambda pair: pair[0]), strict=True) for side in sides
            )
            legal.append([list(rows), list(columns)])
            entries += product([state], own, other) if self.legal.has_adversary else product([state], own)
        return legal, entries

    def _number(self, state: Hashable) -> int:
        """`NOWHERE` for a state without actions."""
        if (number := self._numbers.get(state)) is None:
            refuse_nan("state", state)
            own, other = self.legal.of(state)
            number = self._numbers[state] = len(self.states) if own else NOWHERE
            if own:
                if number >= self._max_states:
                    raise too_many_states(self._max_states, state)
                self.states.append(state)
                self._waiting.append((state, own, other))
        return number

    def _context_numbers(self, entries: list[_Entry]) -> list[int]:
        contexts = [None] * len(entries) if self._context is None else list(starmap(self._context, entries))
        try:
            new = [context for context in dict.fromkeys(contexts) if context not in self.contexts]
        except TypeError as error:
            raise TypeError(f"what context gives must be hashable, such as a tuple: {error}") from None
        for context in new:
            refuse_nan("context", context)
            self.contexts[context] = len(self.contexts)
        return list(map(self.contexts.__getitem__, contexts))

    def _one_by_one(self, entries: list[_Entry]) -> tuple[Indices, Floats]:
        step, noise, find = self._step, self._noise, self._numbers.get
        results: list[Any] = []
        for entry in entries:
            if len(entry) == 2:  # This is a tenth quicker than unpacking at each call.
                state, action = entry
                results += [step(state, action, value) for value in noise]
            else:
                results += [step(*entry, value) for value in noise]
        try:
            if not {tuple, list}.issuperset(map(type, results)) or not {2, 3}.issuperset(
                lengths := set(map(len, results))
            ):
                raise TypeError
            rewards = np.array([result[1] for result in results])
            if rewards.dtype.kind not in "biuf" or rewards.ndim > 1:
                raise TypeError
            if lengths == {2}:
                numbers = [find(result[0]) for result in results]
            else:
                numbers = [NOWHERE if _ends(result) else find(result[0]) for result in results]
        except (TypeError, ValueError):
            arguments = ((*entry, value) for entry in entries for value in noise)
            results = list(map(_checked, arguments, results))
            rewards = np.array([reward for _, reward, _ in results])
            numbers = [NOWHERE if ends else find(state) for state, _, ends in results]
        count = len(self.states)
        for at in [at for at, number in enumerate(numbers) if number is None]:
            numbers[at] = self._number(results[at][0])
            if len(self.states) > max(count, self._next_probe):
                self._probe(results[at][0], entries[at // len(noise)][1:], noise[at % len(noise)])
            count = len(self.states)
        return np.array(numbers, np.uint32), rewards.astype(float)

    def _probe(self, state: Hashable, actions: _Entry, value: Hashable) -> None:
        """Repeats the step that found the new `state`, so that an endless chain reaches `max_states` in few calls."""
        self._next_probe += self._next_probe // 2
        found: set[Hashable] = set()
        while self.legal.allows(state, actions):
            arguments = state, *actions, value
            state, _, ends = _checked(arguments, self._step(*arguments))
            if ends or state in self._numbers or state in found:
                return
            if len(self.states) + len(found) > self._max_states:
                raise too_many_states(self._max_states, state)
            found.add(state)

    def _by_arrays(self, entries: list[_Entry]) -> tuple[Indices, Floats]:
        values = len(self._noise)
        arguments = [
            label_arrays.as_arrays(column, lambda a: a.repeat(values)) for column in zip(*entries, strict=True)
        ]
        result = self._step(*arguments, label_arrays.as_arrays(self._noise, lambda a: np.tile(a, len(entries))))
        _require_form(result)
        count = len(entries) * values
        goes_on: Any = slice(None)
        if len(result) == 3:
            goes_on = ~checks.flags("step's terminated", label_arrays.column("terminated", result[2], count), (count,))
        labels, positions = label_arrays.distinct(result[0], entries[0][0], count, goes_on)
        numbers: NDArray[np.uint32] = np.full(count, NOWHERE, np.uint32)
        found = zip(labels, map(self._numbers.get, labels), strict=True)
        by_label = [self._number(label) if number is None else number for label, number in found]
        numbers[goes_on] = np.array(by_label, np.uint32)[positions]
        return numbers, checks.floats("step's reward", label_arrays.column("reward", result[1], count) + 0)


def _ends(result: Sequence[Any]) -> bool:
    if len(result) > 2 and result[2] not in (False, True):
        raise TypeError(f"terminated must be true or false, not {result[2]!r}")
    return len(result) > 2 and bool(result[2])


def _checked(arguments: _Entry, result: Any) -> tuple[Hashable, float, bool]:
    _require_form(result, arguments)
    try:
        reward = checks.reward("the reward", result[1])
        if not (ends := _ends(result)):
            hash(result[0])
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"step{arguments!r} gave {result!r}: {error}") from None
    return result[0], reward, ends


def _require_form(result: object, arguments: _Entry | None = None) -> None:
    """`arguments` are those of the call, unless they were arrays."""
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        raise TypeError(f"step{arguments or ''} must return {_FORM}, not {result!r}")
