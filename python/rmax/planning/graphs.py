"""Where play can stay for ever."""

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Flags

Numbers = NDArray[np.intp]


def end_components(n_states: int, state: Numbers, entry: Numbers, next_state: Numbers) -> tuple[Numbers, Flags]:
    """The maximal end components of an MDP that is given by its outcomes, in rising order of state.

    Returns a label for each state, shared only within a component, and a flag for each outcome: whether its
    entry is sure to stay in the component. With chance 1, all but finitely many steps play such entries.
    """
    stays = np.ones(entry.max() + 1, bool)
    while True:
        inside = stays[entry]
        labels = _strong_components(n_states, state[inside], next_state[inside])
        leaves = inside & (labels[state] != labels[next_state])
        if not leaves.any():
            return labels, inside
        # Peeling off the states that are left without an entry saves a search of the graph for each layer of them.
        while leaves.any():
            stays[entry[leaves]] = False
            inside = stays[entry]
            leaves = inside & (np.bincount(state[inside], minlength=n_states) == 0)[next_state]


def _strong_components(n_states: int, source: Numbers, target: Numbers) -> Numbers:
    """Tarjan's algorithm, without recursion. A component's label is one of its states."""
    offsets, targets = np.searchsorted(source, np.arange(n_states + 1)).tolist(), target.tolist()
    labels, low = [-1] * n_states, [-1] * n_states
    waiting: list[int] = []
    # The first frame stands for a root that points to every state.
    path = [(-1, -1, iter(range(n_states)))]
    while path:
        state, depth, successors = path[-1]
        for successor in successors:
            if low[successor] < 0:
                low[successor] = len(waiting)
                path.append((successor, len(waiting), iter(targets[offsets[successor] : offsets[successor + 1]])))
                waiting.append(successor)
                break
            if labels[successor] < 0 and low[successor] < low[state]:
                low[state] = low[successor]
        else:
            path.pop()
            if path and low[state] == depth:
                while len(waiting) > depth:
                    labels[waiting.pop()] = state
            elif path:
                low[path[-1][0]] = min(low[path[-1][0]], low[state])
    return np.array(labels, np.intp)
