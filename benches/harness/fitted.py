"""Tasks that the exploration bonus was chosen on, besides those of `tasks.TASKS`.

`FITTED[name]` is (maker, steps, the best setting of the rivals for that task).
"""

import math
from itertools import product

import numpy as np

from harness.outcomes import binomial, from_outcomes
from tasks import mdp


def inventory(room=15, demand=3.0):
    """Order up to 5 items, at 3 an order and 1 each. Demand is Poisson; a sale pays 4, and an item left costs 0.2."""
    rows = []
    for stock, order in product(range(room + 1), range(6)):
        shelf = min(stock + order, room)
        sales = [math.exp(-demand) * demand**sold / math.factorial(sold) for sold in range(shelf)]
        for sold, probability in enumerate([*sales, 1 - sum(sales)]):
            profit = 4 * sold - 3 * (order > 0) - order - 0.2 * (shelf - sold)
            rows.append((stock, order, shelf - sold, probability, profit))
    return mdp(rows)


def forest(ages=25, fire=0.04):
    """Wait, thin or fell a stand whose worth grows with the square of its age. Thinning halves the risk of fire."""
    rows = []
    for age in range(ages):
        older = min(age + 1, ages - 1)
        rows += [(age, 0, 0, fire, 0), (age, 0, older, 1 - fire, 0)]
        rows += [(age, 1, 0, fire / 2, -1), (age, 1, older, 1 - fire / 2, -1)]
        rows += [(age, 2, 0, 1, 0.25 * age**2 - 5)]
    return mdp(rows)


def windy_cliff(length=14, height=5, gust=0.1):
    """Walk along a cliff at -1 a step. A gust pushes one row down, and a fall costs 50."""
    rows = []
    for y, x, (action, (dy, dx)) in product(
        range(height), range(length), enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)])
    ):
        for push, probability in ((0, 1 - gust), (-1, gust)):
            to_y, to_x = min(y + dy + push, height - 1), min(max(x + dx, 0), length - 1)
            falls, arrives = to_y < 0 and to_x > 0, to_x == length - 1 and to_y <= 0
            next_state = 0 if falls or arrives else max(to_y, 0) * length + to_x
            rows.append((y * length + x, action, next_state, probability, 20 if arrives else -50 if falls else -1))
    return mdp(rows)


def two_locks(length=12, slip=0.03):
    """Two combination locks of three digits, which pay 1 and 0.2. A wrong digit pays 0.01, and starts over."""
    code, rows = np.random.default_rng(0).integers(3, size=(2, length)), []
    rows += [(0, action, 1 + length * min(action, 1), 1, 0) for action in range(3)]
    for lock, place, digit in product(range(2), range(length), range(3)):
        state, is_last = 1 + lock * length + place, place == length - 1
        if digit != code[lock, place]:
            rows.append((state, digit, 0, 1, 0.01))
        else:
            rows += [(state, digit, 0 if is_last else state + 1, 1 - slip, is_last * (1, 0.2)[lock])]
            rows += [(state, digit, 0, slip, 0)]
    return mdp(rows)


def recommender(moods=8, items=10):
    """Each item is bought with a probability that depends on the customer's mood, and may change that mood."""
    random, rows = np.random.default_rng(0), []
    prices = random.uniform(1, 10, items)
    for mood, item in product(range(moods), range(items)):
        buys, after = random.beta(1, 6), random.integers(moods)
        rows += [(mood, item, after, buys, prices[item]), (mood, item, mood, 0.8 * (1 - buys), 0)]
        rows += [(mood, item, (mood + 1) % moods, 0.2 * (1 - buys), 0)]
    return mdp(rows)


def courier(places=12, charge=10):
    """Carry parcels between the two ends of a road. Driving drains the battery, which only the middle recharges."""
    rows, depot = [], places // 2
    for place, level, loaded, action in product(range(places), range(charge + 1), range(2), range(3)):

        def state(place, level, loaded):
            return ((place - depot) % places * (charge + 1) + charge - level) * 2 + loaded

        here = state(place, level, loaded)
        if level == 0:
            rows.append((here, action, state(depot, charge, 0), 1, -10))
        elif action == 2:
            rows.append((here, action, state(place, charge if place == depot else level, loaded), 1, 0))
        else:
            to = min(max(place + 2 * action - 1, 0), places - 1)
            delivers = loaded and to == places - 1
            carries = int((loaded or to == 0) and not delivers)
            rows += [(here, action, state(to, level - drain, carries), 0.5, 20 * delivers) for drain in (0, 1)]
    return mdp(sorted(rows))


def pareto(shape, cuts=(0.5, 0.8, 0.95, 0.99, 0.998)):
    """(probability, size) for a Pareto variable with mean 1, each size being the mean between two quantiles."""
    tails = 1 - np.array([0, *cuts, 1])
    return list(zip(-np.diff(tails), np.diff(tails ** (1 - 1 / shape)) / np.diff(tails), strict=True))


def wildcat(fields=7, seed=1):
    """Heavy-tailed gains. Drill or move along a road of fields; the richest are mostly dry."""
    rng, rows = np.random.default_rng(seed), []
    means, strikes = np.array([1.6, 1.2, 2.0, 1.0, 3.0, 1.5, 2.3]), np.array([0.9, 0.5, 0.4, 0.6, 0.08, 0.3, 0.15])
    for field, shape in zip(range(fields), rng.uniform(1.5, 2.5, fields), strict=True):
        rows += [
            (field, 0, field, strikes[field] * p, size * means[field] / strikes[field] - 1) for p, size in pareto(shape)
        ]
        rows += [(field, 0, field, 1 - strikes[field], -1)]
        rows += [(field, 1, max(field - 1, 0), 1, -0.5), (field, 2, min(field + 1, fields - 1), 1, -0.5)]
    return mdp(sorted(rows))


def bus_engine(miles=30):
    """Costs only, rare events (after Rust, 1987). Run, service or replace an engine that seldom, but dearly, fails."""
    rows = []
    for mile, action in product(range(miles), range(3)):
        age, cost = ((mile, 0), (max(mile - 5, 0), 9), (0, 25))[action]
        fails = 0.001 + 0.04 * (age / miles) ** 2
        rows.append((mile, action, 0, fails, -(cost + 200)))
        for more, p in enumerate((0.35, 0.6, 0.05)):
            rows.append((mile, action, min(age + more, miles - 1), p * (1 - fails), -(cost + 1 + 0.1 * age)))
    return mdp(sorted(rows))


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


FITTED = {
    "inventory": (inventory, 50_000, "mbie_eb 0.1 0.95"),
    "forest": (forest, 50_000, "psrl 0.01 0.01 0.99"),
    "windy cliff": (windy_cliff, 50_000, "mbie_eb 0.03 0.95"),
    "two locks": (two_locks, 50_000, "mbie_eb 0.1 0.95"),
    "recommender": (recommender, 50_000, "oim 0.3 0.99"),
    "courier": (courier, 100_000, "mbie_eb 0.01 0.95"),
    "wildcat": (wildcat, 50_000, "psrl 0.01 0.01 0.99"),
    "bus engine": (bus_engine, 50_000, "mbie_eb 0.01 0.99"),
    "reservoir": (reservoir, 50_000, "mbie_eb 0.1 0.99"),
    "epidemic": (epidemic, 50_000, "mbie_eb 1 0.998"),
    "job search": (job_search, 50_000, "mbie_eb 0.3 0.99"),
    "battery": (battery, 50_000, "mbie_eb 0.03 0.99"),
    "key and door": (key_and_door, 50_000, "mbie_eb 0.1 0.998"),
    "twenty-one": (twenty_one, 50_000, "oim 0.02 0.95"),
    "uneven arms": (uneven_arms, 20_000, "mbie_eb 0.1 0.99"),
    "tree": (tree, 50_000, "mbie_eb 0.1 0.95"),
    "fishery": (fishery, 50_000, "mbie_eb 0.1 0.998"),
    "sensors": (sensors, 50_000, "mbie_eb 0.01 0.99"),
    "quiz": (quiz, 50_000, "oim 0.1 0.95"),
    "haulage": (haulage, 50_000, "mbie_eb 0.01 0.99"),
}
