"""Shapley's value iteration for a known game, compiled by Numba, with QuantEcon's simplex for the stage games."""

import numpy as np
from numba import njit
from quantecon.optimize import minmax


@njit(cache=True)
def _sweep(before, payoffs, offsets, indices, data, shape, discount):
    states, actions, columns = shape
    values, q = np.empty(states), np.empty((actions, columns))
    for s in range(states):
        for a in range(actions):
            for b in range(columns):
                e, total = (s * actions + a) * columns + b, 0.0
                for k in range(offsets[e], offsets[e + 1]):
                    total += data[k] * before[indices[k]]
                q[a, b] = payoffs[e] + discount * total
        values[s] = minmax(q)[0]
    return values


def sweeper(problem, discount):
    """The function from values to their backup."""
    p = problem.transitions
    arrays = problem.rewards.ravel(), p.indptr, p.indices, p.data, problem.rewards.shape, float(discount)
    _sweep(np.zeros(0), *arrays[:4], (0, 1, 1), 0.0)  # Compiles.
    return lambda values: _sweep(values, *arrays)
