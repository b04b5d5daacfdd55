"""Backward searches in an MDP, which go by where its choices can lead and not by how likely that is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Flags

_WIDE = 48
"""NumPy is faster than a loop on a frontier of this many states. A long thin model never has one."""


class Graph:
    def __init__(self, states: int, owner: NDArray[Any], choice: NDArray[Any], target: NDArray[Any]) -> None:
        """`owner` is each choice's state. `choice` and `target` are by branch."""
        self.states, self.owner, self.choice, self.target = states, owner, choice, target
        self._entering = np.sort(target << 32 | choice) & 2**32 - 1
        """The branches' choices, in the order of their targets."""
        self._first = np.concatenate([[0], np.bincount(target, minlength=states).cumsum()])

    def choices_without(self, branches: Flags) -> Flags:
        """Those that have none of these branches."""
        choices = np.ones(len(self.owner), bool)
        choices[self.choice[branches]] = False
        return choices

    def can_reach(self, states: Flags, choices: Flags | bool = True) -> Flags:
        """The states from which some policy that keeps to `choices` has a chance of reaching `states`."""
        return self._grow(states, np.full(len(self.owner), choices), np.ones(self.states, int))

    def can_avoid(self, states: Flags, choices: Flags | bool = True) -> Flags:
        """The states from which some policy keeps to `choices` for ever, and is sure never to reach `states`."""
        usable = np.full(len(self.owner), choices)
        return ~self._grow(states, usable, np.bincount(self.owner[usable], minlength=self.states))

    def _grow(self, states: Flags, unseen: Flags, needed: NDArray[Any]) -> Flags:
        """A state joins `states` once `needed` of its `unseen` choices have a branch to one that has joined."""
        needed[states] = 0
        frontier = np.flatnonzero(needed == 0).tolist()
        # An item of a memoryview is read several times as fast as one of an array.
        first, entering, owner, is_unseen, left = (
            array.data for array in (self._first, self._entering, self.owner, unseen, needed)
        )
        while frontier:
            if len(frontier) >= _WIDE:
                frontier = self._widen(np.array(frontier), unseen, needed).tolist()
                continue
            state = frontier.pop()
            for choice in entering[first[state] : first[state + 1]]:
                if is_unseen[choice]:
                    is_unseen[choice] = False
                    source = owner[choice]
                    left[source] = count = left[source] - 1
                    if not count:
                        frontier.append(source)
        return needed <= 0

    def _widen(self, frontier: NDArray[Any], unseen: Flags, needed: NDArray[Any]) -> NDArray[Any]:
        """One step of `_grow` for a whole frontier. It returns the next one."""
        ends = self._first[frontier + 1]
        lengths = ends - self._first[frontier]
        choices = self._entering[np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())]
        choices = np.sort(choices[unseen[choices]])
        unseen[choices] = False
        sources, counts = np.unique(self.owner[choices[np.diff(choices, prepend=-1) > 0]], return_counts=True)
        before = needed[sources]
        needed[sources] = before - counts
        joining: NDArray[Any] = sources[(before > 0) & (before <= counts)]
        return joining
