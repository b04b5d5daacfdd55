"""Factored games for the tests and the benchmarks: random ones, and Taxi."""

import zlib

import numpy as np

import rmax
from rmax import Factors


def drawn(*key):
    """A generator that depends on `key` alone, so that a table is a function of its arguments."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def random_parts(seed, sizes, actions=3, adversary_actions=1, *, most_parents=3, ends=False, by_action=False):
    """The arguments of a `FactoredGame` on an irregular graph, with zeros in its tables."""
    names = [f"x{at}" for at in range(len(sizes))]

    def some(most, *key):
        generator = drawn(seed, *key)
        return [str(name) for name in generator.permutation(names)[: generator.integers(1, most + 1)]]

    def transition(variable, values, *actions):
        generator = drawn(seed, variable, values, actions)
        size = sizes[names.index(variable)]
        weights = generator.random(size) ** 3 * (generator.random(size) < 0.8)
        weights[generator.integers(size)] += 0.3
        return weights / weights.sum()

    def parents(variable, action):
        return some(most_parents, "parents", variable, action)

    factors = Factors(
        variables=dict(zip(names, sizes, strict=True)),
        parents=parents if by_action else {name: parents(name, None) for name in names},
        touches={action: some(2, "touches", action) for action in range(actions)},
        adversary_touches={b: some(2, "attacks", b) if adversary_actions > 1 else [] for b in range(adversary_actions)},
        rewards=[*(some(2, "term", at) for at in range(len(sizes))), [names[0], Factors.ACTION]],
        ends=[names[-1], Factors.ACTION] if ends else None,
    )
    return {
        "factors": factors,
        "actions": actions,
        "adversary_actions": adversary_actions,
        "transition": transition,
        "reward": lambda values: drawn(seed, values).normal(),
        "action_reward": lambda *actions: drawn(seed, actions).normal(),
        "termination": (lambda values: drawn(seed, "end", values).choice([0, 0, 0.2, 1])) if ends else None,
    }


def random_game(*arguments, **options):
    return rmax.FactoredGame(**random_parts(*arguments, **options))


STANDS = {"R": (0, 4), "G": (4, 4), "Y": (0, 0), "B": (3, 0)}
WALLS_TO_THE_EAST = {(1, 4), (1, 3), (0, 1), (0, 0), (2, 1), (2, 0)}
TAXI_PROBES = {
    (2, 2, "Y", "R"): 11,
    (2, 2, "Y", "G"): 7,
    (2, 2, "Y", "B"): 8,
    (2, 2, "R", "B"): 8,
    (0, 4, "Y", "R"): 11,
    (0, 3, "B", "G"): 8,
}
"""Starts, with their optimal returns (Diuk, Cohen and Littman, 2008)."""


def taxi_step(state, action):
    """The next state, the reward, and whether the passenger has arrived. A wrong drop-off is refused."""
    x, y, passenger, destination = state
    if action == "pickup":
        is_there = STANDS.get(passenger) == (x, y)
        return (x, y, "taxi" if is_there else passenger, destination), -1 if is_there else -10, False
    if action == "dropoff":
        arrives = passenger == "taxi" and STANDS[destination] == (x, y)
        return state, 20 if arrives else -10, arrives
    y = min(4, max(0, y + (action == "north") - (action == "south")))
    x += action == "east" and x < 4 and (x, y) not in WALLS_TO_THE_EAST
    x -= action == "west" and x > 0 and (x - 1, y) not in WALLS_TO_THE_EAST
    return (x, y, passenger, destination), -1, False


def taxi():
    """Taxi with the paper's graphs: each action has tables of its own."""
    variables = {"x": 5, "y": 5, "passenger": [*STANDS, "taxi"], "destination": list(STANDS)}
    scopes = {"pickup": ["x", "y", "passenger"], "dropoff": list(variables)}

    def parents(variable, action):
        if variable == "x" and action in ("east", "west"):
            return ["x", "y"]
        return scopes.get(action, [variable]) if variable == "passenger" else [variable]

    def step(values, action):
        usual = {"x": 2, "y": 2, "passenger": "R", "destination": "R"}
        return taxi_step(tuple(values.get(name, value) for name, value in usual.items()), action)

    factors = Factors(
        variables,
        parents,
        rewards=lambda action: [scopes[action]] if action in scopes else [],
        ends=lambda action: scopes[action] if action == "dropoff" else [],
    )
    starts = [(x, y, passenger, goal) for x in range(5) for y in range(5) for passenger in STANDS for goal in STANDS]
    return rmax.FactoredGame(
        factors,
        ["south", "north", "east", "west", "pickup", "dropoff"],
        transition=lambda name, values, action: {step(values, action)[0][list(variables).index(name)]: 1},
        reward=lambda values: step(values, values[Factors.ACTION])[1],
        action_reward=lambda action: 0 if action in scopes else -1,
        termination=lambda values: float(step(values, values[Factors.ACTION])[2]),
        start=dict.fromkeys(starts, 1 / len(starts)),
    )


def taxi_return(act, state, steps=100):
    total = 0
    for _ in range(steps):
        state, reward, arrives = taxi_step(state, act(state))
        total += reward
        if arrives:
            break
    return total
