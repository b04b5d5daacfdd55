"""Random games in which one side alone decides the next state, and the LP that solves such a game exactly."""

import numpy as np
from scipy.optimize import linprog

import rmax


def arrays(seed, shape=(10, 5, 5), controller="adversary", successors=3):
    """Rewards (S, A, B) in [0, 1), and transitions (S, A, B, S). One successor is the next state round a ring."""
    generator = np.random.default_rng(seed)
    states, rows, cols = shape
    moves = np.zeros((states, cols if controller == "adversary" else rows, states))
    for state, action in np.ndindex(moves.shape[:2]):
        reached = [(state + 1) % states, *generator.choice(states, successors - 1)]
        np.add.at(moves[state, action], reached, generator.dirichlet(np.ones(successors)))
    spread = moves[:, None] if controller == "adversary" else moves[:, :, None]
    return generator.random(shape), np.broadcast_to(spread, (*shape, states)).copy()


def game(seed, shape=(10, 5, 5), controller="adversary"):
    return rmax.Game(*arrays(seed, shape, controller))


def lp_values(rewards, transitions, discount, controller):
    """Maximises the sum of `v`, with `v(s) <= x(s)' r(s, ., b) + discount P(s, b) v` for strategies `x` and all `b`."""
    if controller == "agent":
        return -lp_values(-rewards.swapaxes(1, 2), transitions.swapaxes(1, 2), discount, "adversary")
    states, rows, cols = rewards.shape
    same = np.eye(states)
    on_values = (same[:, None] - discount * transitions[:, 0]).reshape(states * cols, states)
    on_strategies = -np.einsum("sab,st->sbta", rewards, same).reshape(states * cols, states * rows)
    solved = linprog(
        np.r_[-np.ones(states), np.zeros(states * rows)],
        A_ub=np.c_[on_values, on_strategies],
        b_ub=np.zeros(states * cols),
        A_eq=np.c_[np.zeros((states, states)), np.repeat(same, rows, axis=1)],
        b_eq=np.ones(states),
        bounds=[(None, None)] * states + [(0, None)] * (states * rows),
    )
    assert solved.success
    return solved.x[:states]
