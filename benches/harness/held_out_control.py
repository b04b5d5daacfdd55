"""Tasks with real-valued states that took no part in tuning, and their best policies on a fine grid."""

from itertools import product

import numpy as np
from scipy import sparse

from control import Noisy


class Battery(Noisy):
    """(charge, log of the price). Sell a unit, wait, or buy one. A tenth of what is sold is lost."""

    actions, low, high, start = 3, (0, -2), (6, 2), ((0, -0.5), (6, 0.5))

    def move(self, state, action, noise):
        charge = np.clip(state[0] + action - 1, 0, 6)
        bought = charge - state[0]
        price = np.clip(0.8 * state[1] + 0.3 * noise[0], -2, 2)
        return (charge, price), -np.exp(state[1]) * np.maximum(bought, 0.9 * bought), False


class Landing(Noisy):
    """(height, speed upwards), in gusts. A step costs 1, a burn 1 more, and touching down faster than 1 costs 100."""

    actions, low, high, start = 2, (0, -4), (20, 4), ((12, -1), (16, 0))

    def move(self, state, action, noise):
        speed = np.clip(state[1] - 0.2 + 0.45 * action + 0.05 * noise[0], -4, 4)
        height = np.clip(state[0] + 0.5 * speed, 0, 20)
        return (height, speed), -1 - action - 100 * ((height == 0) & (speed < -1)), height == 0


class Heating(Noisy):
    """(room, radiator, outside), in degrees. Each of 0 to 2 units of heat costs 1, as does a squared degree off 20."""

    actions, low, high, start = 3, (10, 10, -10), (30, 70, 20), ((16, 20, 0), (22, 40, 10))

    def move(self, state, action, noise):
        room, radiator, outside = state
        moved = (
            room + 0.04 * (radiator - room) + 0.05 * (outside - room),
            radiator + 4 * action - 0.2 * (radiator - room),
            5 + 0.95 * (outside - 5) + noise[0],
        )
        return tuple(map(np.clip, moved, self.low, self.high)), -action - (room - 20) ** 2, False


HELD_OUT = Battery, Landing, Heating


def grid_policy(kind, discount=0.99):
    """`act_many` of the best policy of the true model, by value iteration on about 50,000 points."""
    task = kind()
    low, high, dimensions = np.array(task.low, float), np.array(task.high, float), len(task.low)
    shape = (round(50_000 ** (1 / dimensions)),) * dimensions
    noises, weights = np.polynomial.hermite_e.hermegauss(9)

    def interpolation(states):
        places = (np.transpose(states) - low) / (high - low) * (shape[0] - 1)
        cells = np.minimum(places.astype(int), shape[0] - 2)
        for corner in product((0, 1), repeat=dimensions):
            shares = np.where(corner, places - cells, 1 - places + cells).prod(axis=1)
            yield np.ravel_multi_index((cells + corner).T, shape), shares

    def model(states, action):
        rewards, transitions, rows = 0, 0, np.arange(states.shape[1])
        for noise, weight in zip(noises, weights / weights.sum(), strict=True):
            reached, reward, ended = task.move(states, action, [noise])
            rewards += weight * reward
            for points, shares in interpolation(reached):
                probabilities = weight * shares * np.logical_not(ended)
                transitions += sparse.csr_array((probabilities, (rows, points)), (len(rows), np.prod(shape)))
        return rewards, transitions

    def q_values(models):
        return np.array([rewards + discount * (transitions @ values) for rewards, transitions in models])

    grid = np.reshape(np.meshgrid(*map(np.linspace, low, high, shape), indexing="ij"), (dimensions, -1))
    models, values = [model(grid, action) for action in range(task.actions)], np.zeros(grid.shape[1])
    for _ in range(600):
        values = q_values(models).max(axis=0)
    return lambda states: q_values([model(states.T, action) for action in range(task.actions)]).argmax(axis=0)
