"""Random games."""

import numpy as np

from rmax._native.protocols import Entries
from rmax._support import checks
from rmax.games._grids import checked_names
from rmax.model.game import Game, game_from_entries


def garnet(
    n_states: int = 100,
    n_actions: int = 5,
    n_adversary_actions: int = 1,
    *,
    successors: int = 5,
    seed: int = 0,
) -> Game:
    """A Garnet (Archibald, McKinnon and Thomas, 1995): a random MDP, or a random game if the adversary has actions.

    Each entry pays a fixed reward drawn from [0, 1), and has `successors` distinct successors (or all states, if
    there are fewer) whose probabilities split [0, 1] at random. `seed` decides the layout.
    """
    states = checks.count("n_states", n_states)
    sizes = (
        states,
        checks.count("n_actions", n_actions),
        checks.count("n_adversary_actions", n_adversary_actions),
    )
    n_successors = min(checks.count("successors", successors), states)
    names = checked_names(*sizes, outcomes=n_successors)
    random = np.random.default_rng(checks.seed(seed))
    entries = int(np.prod(sizes))
    # Adding 0, 1, 2, ... to sorted draws makes them distinct.
    next_states = np.sort(
        random.integers(states - n_successors + 1, size=(entries, n_successors), dtype=np.uint32), axis=1
    )
    next_states += np.arange(n_successors, dtype=np.uint32)
    probabilities = random.standard_exponential((entries, n_successors))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    keys = np.moveaxis(np.indices(sizes, np.uint32), 0, -1).ravel()
    offsets = np.arange(entries + 1, dtype=np.int64) * n_successors
    rewards = random.random(entries)
    return game_from_entries(
        Entries(keys, offsets, next_states.ravel(), probabilities.ravel(), rewards), names, start=0
    )
