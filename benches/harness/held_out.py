"""Twelve tasks that played no part in choosing the exploration bonus or its constants.

`HELD_OUT[name]` is (maker, steps, the best of 28 settings of the rivals for that task, the best for runs twenty times
as long). A change to the bonus that was tried on these needs new ones.
"""

import math
from itertools import product

import numpy as np

from tasks import mdp


def from_outcomes(states, actions, outcomes):
    """`outcomes(state, action)` yields (probability, next state, reward). The first state is the start."""
    index = {state: place for place, state in enumerate(states)}
    entries = product(index, range(actions))
    return mdp([(index[s], a, index[to], p, reward) for s, a in entries for p, to, reward in outcomes(s, a) if p > 0])


def binomial(trials, p):
    return [(math.comb(trials, hits) * p**hits * (1 - p) ** (trials - hits), hits) for hits in range(trials + 1)]


def reservoir(levels=20):
    """Release up to 4 units of water for power, at a falling price. Rain is seasonal, and a flood costs 8 a unit."""

    def outcomes(state, release):
        level, is_wet = state
        used = min(release, level)
        for (p, rain), (q, season) in product(binomial(5, 0.2 + 0.4 * is_wet), ((0.9, is_wet), (0.1, 1 - is_wet))):
            water = level - used + rain
            yield p * q, (min(water, levels - 1), season), 3 * used**0.5 - 8 * max(water - levels + 1, 0)

    return from_outcomes(product(range(levels), range(2)), 5, outcomes)


def epidemic(people=25):
    """Costs only. Each of four measures slows the spread more, and costs more; so does each person who is ill."""

    def outcomes(ill, measure):
        catches = (0.02 + 0.9 * ill / people) * (1 - ill / people) * (1, 0.6, 0.35, 0.1)[measure]
        recovers, cost = 0.45 * ill / people, 0.5 * ill + (0, 1, 2.5, 7)[measure]
        yield from ((catches, ill + 1, -cost), (recovers, ill - 1, -cost), (1 - catches - recovers, ill, -cost))

    return from_outcomes(range(people + 1), 4, outcomes)


def job_search(wages=12):
    """Take an offer or wait for a better one; a job may be quit, or lost. High offers are rare."""
    offers = 0.65 ** np.arange(wages)

    def outcomes(state, stays):
        wage, is_hired = state
        if stays:
            yield from ((0.97, (wage, 1), 1.3**wage), (0.03, (0, 0), 1.3**wage))
        else:
            yield from ((p, (offer, 0), 1 - 3 * is_hired) for offer, p in enumerate(offers / offers.sum()))

    return from_outcomes(product(range(wages), range(2)), 2, outcomes)


def battery(room=8):
    """Sell, hold or buy a unit of charge. The price wanders, and now and then spikes for a step."""
    prices = 2, 3, 4, 5, 6, 40

    def outcomes(state, action):
        charge, price = state
        after = min(max(charge + action - 1, 0), room)
        paid = prices[price] * (charge - after) * (0.9 if after < charge else 1)
        moves = [(0.3, max(price - 1, 0)), (0.38, price), (0.3, min(price + 1, 4)), (0.02, 5)]
        yield from ((p, (after, to), paid) for p, to in (moves if price < 5 else [(1, 3)]))

    return from_outcomes(product(range(room + 1), range(6)), 3, outcomes)


def key_and_door(side=7, slip=0.15):
    """Fetch a key from one corner of a slippery room, and carry it to another, which pays 1."""
    moves = (0, 1), (1, 0), (0, -1), (-1, 0)

    def outcomes(state, action):
        y, x, has_key = state
        for p, turn in ((1 - slip, 0), (slip / 2, 1), (slip / 2, 3)):
            to = tuple(
                min(max(at + by, 0), side - 1) for at, by in zip((y, x), moves[(action + turn) % 4], strict=True)
            )
            opens = has_key and to == (side - 1, 0)
            yield p, (0, 0, 0) if opens else (*to, int(has_key or to == (0, side - 1))), int(opens)

    return from_outcomes(product(range(side), range(side), range(2)), 4, outcomes)


def twenty_one():
    """Stick or draw cards of 1 to 10, against a dealer whose total is drawn from 17 to 22. A hand pays -1, 0 or 1."""

    def outcomes(total, draws):
        if draws:
            for card in range(1, 11):
                yield (4 if card == 10 else 1) / 13, total + card if total + card <= 21 else 0, -(total + card > 21)
        else:
            for p, dealer in ((0.15, 17), (0.14, 18), (0.14, 19), (0.18, 20), (0.11, 21), (0.28, -1)):
                yield p, 0, np.sign(total - dealer)

    return from_outcomes(range(22), 2, outcomes)


def uneven_arms(contexts=4, arms=8):
    """A contextual bandit whose arms' noise ranges from 0.03 to 3, around means from 10 to 11."""
    random = np.random.default_rng(1)
    means, noises = random.uniform(10, 11, (contexts, arms)), 3 * 10 ** random.uniform(-2, 0, (contexts, arms))

    def outcomes(context, arm):
        for (p, hits), after in product(binomial(4, 0.5), range(contexts)):
            yield p / contexts, after, means[context, arm] + noises[context, arm] * (hits - 2)

    return from_outcomes(range(contexts), arms, outcomes)


def tree(depth=4, slip=0.1):
    """Go down a ternary tree, now and then by the wrong branch. Each leaf pays 1 with a probability of its own."""
    inner = (3**depth - 1) // 2
    pays = np.random.default_rng(1).beta(2, 4, 3**depth)

    def outcomes(node, branch):
        for taken in range(3):
            p, child = 1 - slip if taken == branch else slip / 2, 3 * node + 1 + taken
            if child < inner:
                yield p, child, 0
            else:
                yield from ((p * pays[child - inner], 0, 1), (p * (1 - pays[child - inner]), 0, 0))

    return from_outcomes(range(inner), 3, outcomes)


def fishery(stocks=30):
    """Catch a share of a stock that grows logistically. A small stock may collapse, and is then slow to return."""

    def outcomes(stock, effort):
        left = stock - (catch := stock * effort // 8)
        collapses = 0.2 * (left < 6)
        yield collapses, 0, catch - 0.2 * effort
        for p, born in binomial(6, 0.02 + 2.8 * left / stocks * (1 - left / stocks)):
            yield p * (1 - collapses), min(left + born, stocks), catch - 0.2 * effort

    return from_outcomes(range(stocks, -1, -1), 5, outcomes)


def sensors(oldest=7):
    """Poll one of three sensors over links that fail. A step costs the weighted ages of their last readings."""

    def outcomes(ages, polled):
        older, cost = [min(age + 1, oldest - 1) for age in ages], np.dot(ages, (1, 2, 4))
        works = (0.9, 0.7, 0.5)[polled]
        yield 1 - works, tuple(older), -cost
        yield works, (*older[:polled], 0, *older[polled + 1 :]), -cost

    return from_outcomes(product(range(oldest), repeat=3), 3, outcomes)


def quiz(questions=9):
    """Cash in, or try one of two ways to answer. Each right answer doubles the prize, and a wrong one loses it."""
    rights = np.random.default_rng(1).uniform(0.45, 0.9, (questions, 2))

    def outcomes(asked, action):
        if action == 2 or asked == questions:
            yield 1, 0, 2**asked - 1
        else:
            yield from ((rights[asked, action], asked + 1, 0), (1 - rights[asked, action], 0, 0))

    return from_outcomes(range(questions + 1), 3, outcomes)


def haulage(legs=15):
    """Drive a round at one of three speeds, for a fare of 30. Speed risks a crash that costs 500, on some legs more."""
    hazards = np.random.default_rng(1).choice([0.0002, 0.002, 0.02], legs)

    def outcomes(leg, speed):
        crashes, moves = hazards[leg] * speed**2 / 2, (0.4, 0.7, 1)[speed]
        yield crashes, 0, -500
        yield (1 - crashes) * moves, (leg + 1) % legs, 30 * (leg == legs - 1) - 1
        yield (1 - crashes) * (1 - moves), leg, -1

    return from_outcomes(range(legs), 3, outcomes)


HELD_OUT = {
    "reservoir": (reservoir, 50_000, "mbie_eb 0.1 0.99", "mbie_eb 0.1 0.998"),
    "epidemic": (epidemic, 50_000, "mbie_eb 1 0.998", "mbie_eb 1 0.998"),
    "job search": (job_search, 50_000, "mbie_eb 0.3 0.99", "mbie_eb 0.3 0.99"),
    "battery": (battery, 50_000, "mbie_eb 0.03 0.99", "mbie_eb 0.1 0.998"),
    "key and door": (key_and_door, 50_000, "mbie_eb 0.1 0.998", "mbie_eb 0.1 0.998"),
    "twenty-one": (twenty_one, 50_000, "oim 0.02 0.95", "mbie_eb 1 0.998"),
    "uneven arms": (uneven_arms, 20_000, "mbie_eb 0.1 0.99", "mbie_eb 0.1 0.99"),
    "tree": (tree, 50_000, "mbie_eb 0.1 0.95", "oim 0.3 0.95"),
    "fishery": (fishery, 50_000, "mbie_eb 0.1 0.998", "psrl 0.01 0.01 0.99"),
    "sensors": (sensors, 50_000, "mbie_eb 0.01 0.99", "oim 0.02 0.95"),
    "quiz": (quiz, 50_000, "oim 0.1 0.95", "oim 0.3 0.95"),
    "haulage": (haulage, 50_000, "mbie_eb 0.01 0.99", "oim 0.3 0.99"),
}
