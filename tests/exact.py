"""Total and average rewards of small games in exact fractions, by trying every pure stationary policy."""

import itertools
import math
from fractions import Fraction

import numpy as np

import rmax

NEAR_ONE = 1 - Fraction(1, 10**40)
COLUMNS = "state", "action", "adversary_action", "next_state", "probability", "reward", "terminated"


def random_rules(seed, rewards, states=5, turns=False, ending=0.2):
    """By state, a matrix of entries `(reward, {next state or None: probability})`."""
    random = np.random.default_rng(seed)

    def entry():
        shares = [[4], [4], [2, 2], [1, 3], [1, 1, 2]][random.integers(5)]
        outcomes = {}
        for share in shares:
            target = None if random.random() < ending else int(random.integers(states))
            outcomes[target] = outcomes.get(target, 0) + Fraction(share, 4)
        return Fraction(int(random.choice(rewards))), outcomes

    sizes = [(1, 2) if turns and random.random() < 0.5 else (int(random.integers(1, 3)), 1) for _ in range(states)]
    return [[[entry() for _ in range(columns)] for _ in range(rows)] for rows, columns in sizes]


def to_game(rules, start=0):
    rows = [
        (state, a, b, state if target is None else target, float(probability), float(reward), target is None)
        for state, matrix in enumerate(rules)
        for a, row in enumerate(matrix)
        for b, (reward, outcomes) in enumerate(row)
        for target, probability in outcomes.items()
    ]
    return rmax.Game.from_table(dict(zip(COLUMNS, zip(*rows, strict=True), strict=True)), start=start)


def chain_values(chain, discount, restart=None):
    """Solves `v = r + discount P v` by Gauss-Jordan elimination. An end leads to `restart`, if there is one."""
    size = len(chain)
    rows = [[Fraction(state == other) for other in range(size)] + [chain[state][0]] for state in range(size)]
    for row, (_, outcomes) in zip(rows, chain, strict=True):
        for target, probability in outcomes.items():
            if (target := restart if target is None else target) is not None:
                row[target] -= discount * probability
    for pivot in range(size):
        top = rows[pivot] = [cell / rows[pivot][pivot] for cell in rows[pivot]]
        rows = [row if row is top or not row[pivot] else [a - row[pivot] * b for a, b in zip(row, top)] for row in rows]  # noqa: B905
    return [row[-1] for row in rows]


def values(rules, discount, restart=None, rows=None, columns=None):
    """Each state's maximin value. `rows` and `columns` fix a side's pure policy."""
    own = [rows] if rows is not None else itertools.product(*(range(len(matrix)) for matrix in rules))
    other = [columns] if columns is not None else list(itertools.product(*(range(len(m[0])) for m in rules)))

    def pair(a, b):
        return chain_values([matrix[i][j] for matrix, i, j in zip(rules, a, b, strict=True)], discount, restart)

    return np.array([[pair(a, b) for b in other] for a in own], object).min(axis=1).max(axis=0)


def totals(rules, **fixed):
    """The limit of the discounted values, which is the total wherever that has a value."""
    return np.array(
        [float(v) if abs(v) < 1e20 else math.copysign(math.inf, v) for v in values(rules, NEAR_ONE, **fixed)]
    )


def rate(rules, **fixed):
    return float((1 - NEAR_ONE) * values(rules, NEAR_ONE, restart=0, **fixed)[0])


def pure(policy):
    return np.asarray(policy).argmax(axis=1).tolist()
