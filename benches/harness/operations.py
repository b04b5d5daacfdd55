"""Three problems in the form of `bookkeeping.py` that played no part in choosing any constant, and textbook rules."""

from itertools import product

import numpy as np

from bookkeeping import poisson


class Platelets:
    """Units keep for three days, and the oldest go first. A state is (weekday, two days old, one day old)."""

    start = (0, 0, 0)
    noise = range(16)  # the day's demand, unseen beyond the stock
    probabilities = {"weekday": poisson(6, 16), "weekend": poisson(2.5, 16)}

    def actions(self, state):
        return range(13)

    def context(self, state, order):
        return "weekend" if state[0] > 4 else "weekday"

    def step(self, state, order, demand):
        day, *stock = (*state, order)
        used = 0
        for age, units in enumerate(stock):
            taken = min(units, demand - used)
            stock[age], used = units - taken, used + taken
        return ((day + 1) % 7, stock[1], stock[2]), 10 * used - 4 * order - 3 * stock[0]


class Bidding:
    """Win what you can of 10 second-price auctions with a budget of 40. A lost auction shows no price."""

    start = (10, 40)
    noise = range(1, 21)  # the highest other bid
    probabilities = {None: 0.6 * poisson(4, 20) + 0.4 * poisson(13, 20)}

    def actions(self, state):
        return range(min(state[1], 20) + 1)

    def context(self, state, bid):
        return None

    def step(self, state, bid, price):
        auctions, budget = state
        wins = bid >= price
        return (auctions - 1, budget - price * wins) if auctions > 1 else self.start, int(wins)


class Dam:
    """Sell water at a falling price. A spill is not measured, and costs 6. A state is (level, season)."""

    start = (20, 0)
    noise = tuple(product(range(12), (False, True)))  # the inflow, and whether the season turns
    probabilities = {season: np.outer(poisson(mean, 12), [0.95, 0.05]).ravel() for season, mean in enumerate((1.5, 5))}

    def actions(self, state):
        return range(min(state[0], 7) + 1)

    def context(self, state, release):
        return state[1]

    def step(self, state, release, noise):
        (level, season), (inflow, turns) = state, noise
        level += inflow - release
        return (min(level, 40), season ^ turns), 4 * release**0.5 - 6 * (level > 40)


HELD_OUT = {"platelets": Platelets(), "bidding": Bidding(), "dam": Dam()}


def capped_base_stock(problem, level, cap):
    return lambda state: max(0, min(level - sum(state), cap, max(problem.actions(state))))


def service_at(wear, stock):
    return lambda state: (
        "idle" if state[0] < 0 else "service" if state[0] >= wear else "run" if state[1] < stock else "idle"
    )


def chase(problem):
    """Each move that comes nearest to the evader is as likely."""

    def rule(state):
        apart = {move: np.abs(np.add(state[0], move) - state[1]).sum() for move in problem.moves}
        nearest = [move for move in apart if apart[move] == min(apart.values())]
        return dict.fromkeys(nearest, 1 / len(nearest))

    return rule


TEXTBOOK = {
    "lost4": ("capped base stock", lambda p: [capped_base_stock(p, *pair) for pair in product(range(28, 31), (5, 6))]),
    "lumpy": ("order the mean demand", lambda p: [lambda _: round(p.probabilities[None] @ p.noise)]),
    "pricing": ("one price", lambda p: [lambda _, price=price: price for price in p.probabilities]),
    "routing": ("shortest queue", lambda _: [lambda state: min((2, 3, 1, 0), key=state.__getitem__)]),
    "maintenance": (
        "service at one wear",
        lambda _: [service_at(*pair) for pair in product(range(2, 8), range(2, 10))],
    ),
    "pursuit": ("chase", lambda p: [chase(p)]),
    "platelets": ("base stock", lambda _: [lambda s, n=n: min(max(n - s[1] - s[2], 0), 12) for n in range(5, 14)]),
    "bidding": (
        "spread the budget",
        lambda _: [lambda s, k=k: min(k * s[1] // (2 * s[0]), s[1], 20) for k in range(2, 7)],
    ),
    "dam": ("one release", lambda _: [lambda state, n=n: min(n, state[0]) for n in range(1, 8)]),
}
"""By problem: a rule's name, and what makes its variants. The best of them in the true game counts."""
