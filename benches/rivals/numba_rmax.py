"""The baseline to beat: compiled, sparse, warm-started R-MAX, as an expert would write it in Numba.

Stage games go to QuantEcon's compiled simplex, the fastest matrix-game solver we measured. A `problem` has `rewards`
(S, A, B), at most 1; `transitions`, a SciPy CSR matrix (S*A*B, S) where what a row lacks of 1 ends the episode; and a
`start` distribution. `residual` plays the part of rmax's `tolerance`.
"""

import numpy as np
from numba import njit
from quantecon.optimize import minmax


@njit(cache=True)
def _sweep(values, policy, known, rewards, lengths, targets, weights, shape, discount, top):
    states, actions, columns = shape
    q, change = np.empty((actions, columns)), 0.0
    for s in range(states):
        for a in range(actions):
            for b in range(columns):
                e = (s * actions + a) * columns + b
                total = top
                if known[e]:
                    total = 0.0
                    for k in range(lengths[e]):
                        total += weights[e, k] * values[targets[e, k]]
                    total = rewards[e] + discount * total
                q[a, b] = total
        best, value = 0, -np.inf
        for a in range(actions):
            worst = q[a, 0]
            for b in range(1, columns):
                worst = min(worst, q[a, b])
            if worst > value:
                best, value = a, worst
        if columns == 1 or value == top:
            for a in range(actions):
                policy[s, a] = a == best
        else:
            value, x, _ = minmax(q)
            policy[s] = x
        change = max(change, abs(value - values[s]))
        values[s] = value
    return change


@njit(cache=True)
def _draw(weights):
    u = np.random.random()
    for i in range(len(weights)):
        u -= weights[i]
        if u < 0:
            return i
    return -1


@njit(cache=True)
def _learn(payoffs, offsets, indices, data, start, shape, discount, m, steps, residual, seed):
    np.random.seed(seed)
    states, actions, columns = shape
    entries, top = len(payoffs), 1 / (1 - discount)
    values, policy = np.full(states, top), np.zeros((states, actions))
    policy[:, 0] = 1
    visits, lengths = np.zeros(entries, np.int32), np.zeros(entries, np.int32)
    known, rewards = np.zeros(entries, np.bool_), np.zeros(entries)
    targets, weights = np.zeros((entries, m), np.int32), np.zeros((entries, m))
    s, earned = _draw(start), 0.0
    for _ in range(steps):
        a = max(_draw(policy[s]), 0)
        e = (s * actions + a) * columns + np.random.randint(columns)
        k = _draw(data[offsets[e] : offsets[e + 1]])
        t = indices[offsets[e] + k] if k >= 0 else -1
        earned += payoffs[e]
        if not known[e]:
            visits[e] += 1
            rewards[e] += payoffs[e] / m
            if t >= 0:
                k = 0
                while k < lengths[e] and targets[e, k] != t:
                    k += 1
                targets[e, k], lengths[e] = t, max(lengths[e], k + 1)
                weights[e, k] += 1 / m
            if visits[e] == m:
                known[e] = True
                while (
                    _sweep(values, policy, known, rewards, lengths, targets, weights, shape, discount, top) > residual
                ):
                    pass
        s = t if t >= 0 else _draw(start)
    return earned, known.sum()


def learn(problem, discount, known_after, steps, residual=1e-3, seed=0):
    """Discounted R-MAX (r_max 1) against a uniform adversary: total reward, entries known."""
    p = problem.transitions
    arrays = problem.rewards.ravel(), p.indptr, p.indices, p.data, problem.start
    return _learn(*arrays, problem.rewards.shape, discount, known_after, steps, residual, seed)
