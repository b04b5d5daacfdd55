"""Timed games, and oracles for them that share no code with the package."""

import itertools
import random

import numpy as np

from rmax import Game, RMax


def one_state(rewards, durations):
    rewards = np.array([rewards], float)
    return Game(rewards, np.ones((*rewards.shape, 1)), durations=[durations])


def game_of(problem):
    """A `tasks.TimedProblem` with mean durations, which are all that a rate depends on."""

    def step(state, action):
        running, events = problem.events(state, action)
        total = sum(rate for rate, _, _ in events)
        return [(rate / total, after, -(running / total + cost), False, 1 / total) for rate, after, cost in events]

    return Game.from_function(problem.states[0], lambda state: sorted(problem.legal(state)), step)


def learn(problem, steps, seed, unit=1.0, agent=None):
    """An agent without options after so many steps of the simulator, and its actions."""
    agent = agent or RMax(None, problem.actions, seed=seed)
    rng, state, actions = random.Random(seed), problem.states[0], []
    for _ in range(steps):
        actions.append(agent.act(state, legal=problem.legal(state)))
        reward, hours, after = problem.step(state, actions[-1], rng)
        agent.observe(state, actions[-1], reward, after, duration=hours * unit)
        state = after
    return agent, actions


def cost_of(problem, policy):
    def choose(state):
        return policy.act(state, legal=problem.legal(state)) if state in policy.states else min(problem.legal(state))

    return problem.cost_per_hour(choose)


class RandomTimed:
    """Dense arrays (S, A, S) in which duration and reward depend on the next state. The last column may end play."""

    def __init__(self, seed, states=4, actions=3, instants=False, ends=False):
        rng = np.random.default_rng(seed)
        shape = states, actions, states + 1
        self.p = rng.random(shape) ** 3 + 0.01
        self.p[..., -1] *= ends
        self.p /= self.p.sum(axis=2, keepdims=True)
        self.d = np.exp(rng.normal(size=(states, actions, 1)) + rng.normal(size=shape) / 2)
        if instants:
            self.d[1:, 0] = 0
        self.r = rng.normal(size=shape) + rng.normal(1, 1, (states, actions, 1)) * self.d

        def step(s, a):
            return [(self.p[s, a, t], t, self.r[s, a, t], t == states, self.d[s, a, t]) for t in range(states + 1)]

        self.game = Game.from_function(0, actions, step)
        assert list(self.game.states) == list(range(states))
        self.policies = [np.eye(actions)[list(rows)] for rows in itertools.product(range(actions), repeat=states)]

    def values(self, policy, discount):
        later = np.einsum("sa,sat->st", policy, self.p * discount**self.d)[:, :-1]
        return np.linalg.solve(np.eye(len(later)) - later, np.einsum("sa,sat->s", policy, self.p * self.r))

    def rate(self, policy):
        chain = np.einsum("sa,sat->st", policy, self.p)
        chain[:, 0] += chain[:, -1]
        visits = np.linalg.solve((np.eye(len(chain)) - chain[:, :-1] + 1).T, np.ones(len(chain)))
        reward, time = (np.einsum("s,sa,sat->", visits, policy, self.p * column) for column in (self.r, self.d))
        return reward / time
