"""The games of the benchmarks, and their form as arrays for the rivals."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pytest

from rmax import Game, RMax, games, simulate


def garnet(*shape, successors=5):
    """A test's parameter: it makes the game when called, so that collecting the tests costs nothing."""
    return partial(games.garnet, *shape, successors=successors)


def case(name, *values, slow=False):
    """A row of parameters, which `-k name` selects."""
    return pytest.param(*values, id=name, marks=[pytest.mark.slow] if slow else [])


def builder(problem):
    """The call that makes the `Game` of a problem's arrays."""
    ends = (1 - np.asarray(problem.transitions.sum(axis=1))).reshape(problem.rewards.shape)
    termination = np.where(ends < 1e-12, 0, ends) if ends.max() >= 1e-12 else None
    return partial(Game, problem.rewards, problem.transitions, termination=termination, start=problem.start)


def load_code():
    """Use rmax and HiGHS once, so that importing them is charged to no row."""
    game = games.garnet(1, 30, 30)
    simulate(game, RMax.for_env(game, horizon=1, known_after=1, seed=0), 2000, seed=0)


def taxi():
    """Gymnasium's Taxi, cut down to the states that can be reached."""
    env = pytest.importorskip("gymnasium").make("Taxi-v4").unwrapped
    reached, rows = np.flatnonzero(env.initial_state_distrib).tolist(), []
    start = {state: env.initial_state_distrib[state] for state in reached}
    for state in reached:
        for action, outcomes in env.P[state].items():
            rows += [(state, action, *outcome) for outcome in outcomes]
            reached += {target for _, target, _, ends in outcomes if not ends} - set(reached)
    names = "state", "action", "probability", "next_state", "reward", "terminated"
    return Game.from_table(dict(zip(names, zip(*rows, strict=True), strict=True)), start=start)


class Problem(NamedTuple):
    """A game whose actions are all legal. What a row of `transitions` lacks of 1 ends the episode."""

    rewards: np.ndarray  # (S, A, B)
    transitions: Any  # CSR, (S * A * B, S), with 32-bit indices
    start: np.ndarray

    @classmethod
    def of(cls, game):
        sparse = pytest.importorskip("scipy.sparse")
        table, shape = game.to_table(), (game.n_states, game.n_actions, game.n_adversary_actions)
        state, next_state = (np.searchsorted(np.asarray(game.states), table[name]) for name in ("state", "next_state"))
        entry = np.ravel_multi_index((state, table["action"], table["adversary_action"]), shape)
        rewards = np.bincount(entry, table["probability"] * table["reward"], np.prod(shape)).reshape(shape)
        going = ~table["terminated"]
        places = entry[going].astype(np.int32), next_state[going].astype(np.int32)
        transitions = sparse.csr_array((table["probability"][going], places), shape=(rewards.size, shape[0]))
        return cls(rewards, transitions, np.array(game.start))

    def dense_transitions(self):
        return self.transitions.toarray().reshape(*self.rewards.shape, -1)
