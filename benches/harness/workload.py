"""The inputs of every public call, at one size. Each is made when it is first needed."""

import copy
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import rmax
from rmax import games

ACTIONS, ADVERSARY_ACTIONS, SUCCESSORS = 3, 2, 4


class Workload:
    """A game on a ring, whose moves the adversary alone decides. No method or constant was chosen by it."""

    def __init__(self, states, folder: Path):
        self.states, self.folder = states, folder
        self.steps = max(20 * states, 1000)
        self.side, self.variables = round(states**0.5), round(np.log2(states))
        random = np.random.default_rng(0)
        self.rewards = random.random((states, ACTIONS, ADVERSARY_ACTIONS))
        shape = states, 1, ADVERSARY_ACTIONS, SUCCESSORS
        targets = (np.arange(states)[:, None, None, None] + random.integers(-9, 10, shape)) % states
        cells = (
            part.repeat(ACTIONS, axis=1).ravel() for part in (random.dirichlet([1] * SUCCESSORS, shape[:3]), targets)
        )
        offsets = np.arange(self.rewards.size + 1) * SUCCESSORS
        self.transitions = sp.csr_array((*cells, offsets), shape=(self.rewards.size, states))
        self.payoffs = random.random((self.side, self.side))
        self.uniform = np.full((states, ACTIONS), 1 / ACTIONS)
        self.is_known = random.random(self.rewards.shape) < 0.9
        self.many_states = random.integers(states, size=min(states, 1000))
        self.vectors = random.random((self.steps, 4))

    def step(self, state, action):
        return [(0.5, (state + action) % self.states, 1.0), (0.5, (state + 1) % self.states, 0.0)]

    def learner(self, kind=rmax.RMax, seed=0):
        return kind.for_env(self.mdp if kind is rmax.E3 else self.game, discount=0.9, seed=seed)

    def learn(self, kind, seed=0):
        agent = self.learner(kind, seed)
        rmax.simulate(self.mdp if kind is rmax.E3 else self.game, agent, self.steps, seed=seed)
        return agent

    def learn_vectors(self):
        agent, actions = rmax.RMax(rmax.Continuous(), ACTIONS, seed=0), np.arange(self.steps) % ACTIONS
        agent.observe_many(self.vectors, actions, self.vectors[:, 0], (self.vectors + actions[:, None]) / ACTIONS)
        return agent

    def written(self, name, write):
        write(path := self.folder / name)
        return path

    @cached_property
    def game(self):
        return rmax.Game(self.rewards, self.transitions, start=np.full(self.states, 1 / self.states))

    @cached_property
    def toolbox(self):
        """The adversary's own MDP."""
        per_state = ACTIONS * ADVERSARY_ACTIONS
        return [self.transitions[action::per_state] for action in range(ADVERSARY_ACTIONS)], self.rewards[:, 0]

    @cached_property
    def mdp(self):
        return rmax.Game.from_mdptoolbox(*self.toolbox)

    @cached_property
    def table(self):
        return self.game.to_table()

    @cached_property
    def log(self):
        names = "state", "action", "reward", "next_state", "adversary_action"
        return {f"{name}s": self.table[name] for name in names}

    @cached_property
    def solution(self):
        return rmax.solve(self.game, discount=0.9)

    @cached_property
    def policy(self):
        return copy.copy(self.solution.policy)

    @cached_property
    def agent(self):
        """It has seen each outcome once."""
        agent = self.learner(seed=1)
        agent.observe_many(**self.log)
        return agent

    @cached_property
    def player(self):
        """An agent for the calls that change it."""
        return self.learn(rmax.RMax)

    @cached_property
    def self_play(self):
        return self.learn(rmax.SelfPlay)

    @cached_property
    def factored(self):
        return games.sysadmin(self.variables)

    @cached_property
    def factored_agent(self):
        agent = rmax.RMax.for_env(self.factored, discount=0.9, seed=0)
        rmax.simulate(self.factored, agent, 100, seed=0)
        return agent

    def compare(self):
        measure = {"tried": lambda agent: agent.stats.known}
        return rmax.compare(games.chain(), {"R-MAX": rmax.RMax.for_env}, 1000, seeds=self.side, measure=measure)

    @cached_property
    def comparison(self):
        return self.compare()
