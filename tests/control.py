"""Tasks with real-valued states, and how a policy is scored on them."""

from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np


class Noisy(gymnasium.Env):
    """`move(state, action, noise)` gives (next state, reward, ended) for standard normal noise."""

    steps, noises = 200, 1

    def __init__(self):
        self.action_space = gymnasium.spaces.Discrete(self.actions)
        self.observation_space = gymnasium.spaces.Box(
            np.array(self.low, float), np.array(self.high, float), dtype=np.float64
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.t = self.np_random.uniform(*self.start), 0
        return self.state, {}

    def step(self, action):
        state, reward, ended = self.move(self.state, action, self.np_random.standard_normal(self.noises))
        self.state, self.t = np.array(state), self.t + 1
        return self.state, float(reward), bool(ended), self.t >= self.steps, {}


class Stock(Noisy):
    """(on hand, on its way). Order 0, 3, 6 or 9; demand is lognormal with mean 4.8. A unit held costs 1, and a sale
    lost 9."""

    actions, low, high, start = 4, (0, 0), (40, 9), ((5, 0), (10, 0))

    def move(self, state, action, noise):
        left = state[0] - 4 * np.exp(0.6 * noise[0])
        on_hand = np.minimum(np.maximum(left, 0) + state[1], 40)
        return (on_hand, 0 * left + 3 * action), -np.maximum(left, -9 * left), False


class Reservoir(Noisy):
    """(level, log of the inflow). Release 0 to 4 units for their square root times the head; a unit that overflows
    costs 5."""

    actions, low, high, start = 5, (0, -2.5), (20, 2.5), ((5, -0.5), (15, 0.5))

    def move(self, state, action, noise):
        wet, release = np.clip(0.7 * state[1] + 0.45 * noise[0], -2.5, 2.5), np.minimum(action, state[0])
        level = state[0] - release + 1.5 * np.exp(wet)
        reward = np.sqrt(release) * (0.5 + state[0] / 20) - 5 * np.maximum(level - 20, 0)
        return (np.minimum(level, 20), wet), reward, False


class Puddle(Noisy):
    """Sutton's (1996), with steps of 0.05 and three times his noise. A step costs 1, and 400 times the depth in a
    puddle."""

    actions, low, high, start, noises, steps = 4, (0, 0), (1, 1), ((0.15, 0.5), (0.3, 0.6)), 2, 300

    def move(self, state, action, noise):
        heading = ((1, 0), (-1, 0), (0, 1), (0, -1))[action]
        x, y = (np.clip(state[i] + 0.05 * heading[i] + 0.03 * noise[i], 0, 1) for i in (0, 1))
        depth = np.maximum(0, 0.1 - np.hypot(x - np.clip(x, 0.1, 0.45), y - 0.75))
        depth += np.maximum(0, 0.1 - np.hypot(x - 0.45, y - np.clip(y, 0.4, 0.8)))
        return (x, y), -1 - 400 * depth, x + y >= 1.9


class Task(NamedTuple):
    make: Any
    steps: int
    """To learn from."""
    target: float
    """The return that counts as solving it."""
    episodes: int
    """To score a policy by. Their reset seeds count from 1000."""


GYMNASIUM = {
    name: Task(partial(gymnasium.make, name), steps, target, episodes=20)
    for name, steps, target in [
        ("MountainCar-v0", 10_000, -110),
        ("CartPole-v1", 5_000, 495),
        ("Acrobot-v1", 5_000, -100),
        ("Pendulum-v1", 5_000, -155),
    ]
}

BEST = {Stock: -1812, Reservoir: 287, Puddle: -37.2}
"""The mean return, on reset seeds 1000 to 1029, of the best policy on a fine grid."""

NOISE_IGNORED = {Stock: -2392, Reservoir: 159, Puddle: -49.8}
"""That of the optimal policy of the true model without its noise."""

NOISY = {kind.__name__: Task(kind, 10_000, best - 0.05 * abs(best), episodes=30) for kind, best in BEST.items()}


def mean_return(make, act_many, episodes):
    """The episodes run side by side, so that a network can act on all of them at once."""
    envs = [make() for _ in range(episodes)]
    playing = {env: env.reset(seed=seed)[0] for seed, env in enumerate(envs, 1000)}
    total = 0.0
    while playing:
        for env, action in zip(list(playing), act_many(np.array(list(playing.values()))), strict=True):
            playing[env], reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                del playing[env]
    return total / episodes
