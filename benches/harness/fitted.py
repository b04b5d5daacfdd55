"""Tasks that the exploration bonus was chosen on, besides those of `tasks.TASKS`.

`FITTED[name]` is (maker, steps, the best setting of the rivals for that task).
"""

import itertools
import math

import numpy as np

from tasks import mdp


def inventory(room=15, demand=3.0):
    """Order up to 5 items, at 3 an order and 1 each. Demand is Poisson; a sale pays 4, and an item left costs 0.2."""
    rows = []
    for stock, order in itertools.product(range(room + 1), range(6)):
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
    for y, x, (action, (dy, dx)) in itertools.product(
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
    for lock, place, digit in itertools.product(range(2), range(length), range(3)):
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
    for mood, item in itertools.product(range(moods), range(items)):
        buys, after = random.beta(1, 6), random.integers(moods)
        rows += [(mood, item, after, buys, prices[item]), (mood, item, mood, 0.8 * (1 - buys), 0)]
        rows += [(mood, item, (mood + 1) % moods, 0.2 * (1 - buys), 0)]
    return mdp(rows)


def courier(places=12, charge=10):
    """Carry parcels between the two ends of a road. Driving drains the battery, which only the middle recharges."""
    rows, depot = [], places // 2
    for place, level, loaded, action in itertools.product(range(places), range(charge + 1), range(2), range(3)):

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
    for mile, action in itertools.product(range(miles), range(3)):
        age, cost = ((mile, 0), (max(mile - 5, 0), 9), (0, 25))[action]
        fails = 0.001 + 0.04 * (age / miles) ** 2
        rows.append((mile, action, 0, fails, -(cost + 200)))
        for more, p in enumerate((0.35, 0.6, 0.05)):
            rows.append((mile, action, min(age + more, miles - 1), p * (1 - fails), -(cost + 1 + 0.1 * age)))
    return mdp(sorted(rows))


FITTED = {
    "inventory": (inventory, 50_000, "mbie_eb 0.1 0.95"),
    "forest": (forest, 50_000, "psrl 0.01 0.01 0.99"),
    "windy cliff": (windy_cliff, 50_000, "mbie_eb 0.03 0.95"),
    "two locks": (two_locks, 50_000, "mbie_eb 0.1 0.95"),
    "recommender": (recommender, 50_000, "oim 0.3 0.99"),
    "courier": (courier, 100_000, "mbie_eb 0.01 0.95"),
    "wildcat": (wildcat, 50_000, "psrl 0.01 0.01 0.99"),
    "bus engine": (bus_engine, 50_000, "mbie_eb 0.01 0.99"),
}
