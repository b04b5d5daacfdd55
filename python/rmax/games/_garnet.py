"""Random games."""

import numpy as np

from rmax._support import checks
from rmax.games._grids import sized
from rmax.model.game import Game
from rmax.model.outcomes import Entries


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
    width = min(checks.count("successors", successors), states)
    names, random = sized(*sizes, width), np.random.default_rng(checks.seed(seed))
    entries = int(np.prod(sizes))
    # Adding 0, 1, 2, ... to sorted draws makes them distinct.
    targets = np.sort(random.integers(states - width + 1, size=(entries, width), dtype=np.uint32), axis=1)
    targets += np.arange(width, dtype=np.uint32)
    probabilities = random.standard_exponential((entries, width))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    keys = np.moveaxis(np.indices(sizes, np.uint32), 0, -1).ravel()
    offsets = np.arange(entries + 1, dtype=np.int64) * width
    game = Game.__new__(Game)
    game._build(Entries(keys, offsets, targets.ravel(), probabilities.ravel(), random.random(entries)), names, 0)
    return game
