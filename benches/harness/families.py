"""Families of problems by their number of outcomes."""

import numpy as np

import zoo
from rmax import Game


def shuffled(problem):
    """Neighbours get unrelated numbers, as they may in a table from elsewhere."""
    order, entries = np.random.default_rng(0).permutation(len(problem.start)), problem.rewards[0].size
    transitions = problem.transitions[(order[:, None] * entries + np.arange(entries)).ravel()][:, order]
    transitions.sort_indices()
    return zoo.Problem(problem.rewards[order], transitions, problem.start[order])


def root(outcomes, per_cell, dimensions=2):
    return round((outcomes / per_cell) ** (1 / dimensions))


def sailing(side):
    """Cross a lake, at a cost that depends on the angle to a wind that veers among four directions."""
    state, heading, _ = zoo.axes(4 * side * side, 4)
    cell, wind = divmod(state, 4)
    y, x = (np.clip(at + zoo.MOVES[heading, axis], 0, side - 1) for axis, at in enumerate(divmod(cell, side)))
    cost, has_arrived = np.array([1.0, 2, 5, 2])[(heading - wind) % 4], y * side + x == side * side - 1
    targets = [np.where(has_arrived, zoo.END, 4 * (y * side + x) + (wind + turn) % 4) for turn in (0, 1, 3)]
    return zoo.build((4 * side * side, 4, 1), [(p, to, -cost) for p, to in zip((0.6, 0.2, 0.2), targets, strict=True)])


def inventory(capacity):
    """Order up to 9 items, at a fixed cost and a price, against a demand of 0 to 9."""
    stock, order, _ = zoo.axes(capacity, 10)
    held = np.minimum(stock + order, capacity - 1)
    cost = 4 * (order > 0) + order + 0.05 * held
    sales = [np.minimum(held, demand) for demand in range(10)]
    return zoo.build((capacity, 10, 1), [(0.1, held - sold, 3 * sold - cost) for sold in sales])


def repairs(grades):
    """Three machines wear out at random, and one of them may be replaced in each step."""
    state, action, _ = zoo.axes(grades**3, 4)
    places = [grades**machine for machine in range(3)]
    wear = [state // place % grades * (action != machine + 1) for machine, place in enumerate(places)]
    after = sum(worn * place for worn, place in zip(wear, places, strict=True))
    reward = -sum((worn / grades) ** 2 for worn in wear) - 3.0 * (action > 0)
    worse = [after + place * (worn < grades - 1) for worn, place in zip(wear, places, strict=True)]
    return zoo.build((grades**3, 4, 1), [(0.25, target, reward) for target in [after, *worse]])


def railway(length):
    """Drive a train to the end of a line, at 1 a step. The controls can fail, and speeding means a fine and a stop."""
    state, action, _ = zoo.axes(10 * length, 3)
    place, speed = divmod(state, 10)
    limits = np.random.default_rng(0).integers(3, 10, length // 20 + 1)

    def outcome(probability, speed):
        is_fined = speed > limits[place // 20]
        reached = np.where(is_fined, 10 * place, 10 * (place + speed) + speed)
        return probability, np.where(reached >= 10 * length, zoo.END, reached), -1 - 5.0 * is_fined

    return zoo.build((10 * length, 3, 1), [outcome(0.8, (speed + action - 1).clip(0, 9)), outcome(0.2, speed)])


def battery(levels):
    """Buy or sell power at a price that follows the hour, and wanders among five grades. The charge leaks."""
    state, action, _ = zoo.axes(24 * levels * 5, 3)
    hour, (level, grade) = state // (5 * levels), divmod(state % (5 * levels), 5)
    power = max(1, levels // 16)
    after = (level + (action - 1) * power).clip(0, levels - 1)
    price = (3 + 2 * np.sin(2 * np.pi * hour / 24) + grade / 2) * np.where(after > level, 1, 0.9)
    outcomes = [
        (p * q, ((hour + 1) % 24 * levels + kept) * 5 + (grade + move).clip(0, 4), (level - after) * price / power)
        for p, move in ((0.5, 0), (0.25, 1), (0.25, -1))
        for q, kept in ((0.9, after), (0.1, (after - 1).clip(0)))
    ]
    return zoo.build((24 * levels * 5, 3, 1), outcomes)


def wholesale(capacity):
    """A stock with 30 orders and 30 demands."""
    stock, order, _ = zoo.axes(capacity, 30)
    held = np.minimum(stock + order, capacity - 1)
    cost, weights = 10 * (order > 0) + order + 0.05 * held, np.exp(-(((np.arange(30) - 15) / 6) ** 2) / 2)
    sales = [(weight / weights.sum(), np.minimum(held, demand)) for demand, weight in enumerate(weights)]
    return zoo.build((capacity, 30, 1), [(p, held - sold, 3 * sold - cost) for p, sold in sales])


def savings(levels):
    """Spend up to 19 parts in 20 of one's wealth, for its square root. The rest earns a random return and a wage."""
    wealth, share, _ = zoo.axes(levels, 20)
    kept, wage = wealth * (1 - share / 20), levels / 50
    growths = {0.8: 0.1, 0.95: 0.2, 1.03: 0.4, 1.1: 0.2, 1.25: 0.1}
    later = [(p, (kept * growth + wage).round().astype(int).clip(0, levels - 1)) for growth, p in growths.items()]
    return zoo.build((levels, 20, 1), [(p, target, np.sqrt((wealth - kept) / levels)) for p, target in later])


MDPS = {
    "garnet": lambda n: zoo.garnet(n // 25, 5),
    "dense": lambda n: zoo.dense(root(n, 4)),
    "maze": lambda n: zoo.maze(root(n, 21)),
    "maze_with_costs": lambda n: zoo.maze(root(n, 21), step_reward=-1.0),
    "four_rooms": lambda n: zoo.four_rooms(root(n, 12) | 1),
    "four_rooms_with_costs": lambda n: zoo.four_rooms(root(n, 12) | 1, step_reward=-1.0),
    "deep_sea": lambda n: zoo.deep_sea(root(n, 1)),
    "queue": lambda n: zoo.queue(n // 12),
    "tandem": lambda n: zoo.tandem(root(n, 8)),
    "islands": lambda n: zoo.islands(n // 230),
    "sailing": lambda n: sailing(root(n, 48)),
    "inventory": lambda n: inventory(n // 100),
    "repairs": lambda n: repairs(root(n, 16, 3)),
    "railway": lambda n: railway(n // 50),
    "battery": lambda n: battery(n // 2160),
    "wholesale": lambda n: wholesale(max(60, n // 900)),
    "savings": lambda n: savings(n // 100),
}

GAMES = {
    "pursuit": lambda n: zoo.pursuit(root(n, 80) | 1),
    "line_duel": lambda n: zoo.line_duel(n // 18),
    "patrol": lambda n: zoo.patrol(root(n, 16)),
    "pig": lambda n: zoo.pig(root(n, 14, 3)),
    "cyclic": lambda n: zoo.cyclic(n // 25),
    "garnet_game": lambda n: zoo.garnet(n // 80, 4, 4),
    "dense_game": lambda n: zoo.dense(root(n, 16), 4, 4),
}


def cash(levels):
    """Keep a cash balance under random flows. A transfer to one of ten levels has a fee, and an empty till a fine."""
    balance, action, _ = zoo.axes(levels, 11)
    after, unit = np.where(action == 0, balance, action * levels // 11), max(1, levels // 200)
    flows = {-9: 0.05, -4: 0.15, -1: 0.2, 0: 0.2, 2: 0.25, 5: 0.1, 8: 0.05}
    ends = [(p, after + flow * unit + np.sign(flow)) for flow, p in flows.items()]
    cost = 0.5 * (action > 0) + 0.1 * after / levels
    return zoo.build((levels, 11, 1), [(p, end.clip(0, levels - 1), -cost - 5 * (end < 0)) for p, end in ends])


def transfer(chunks):
    """Send a file over a line whose quality wanders. Each of three codes is slower and safer than the last."""
    state, code, _ = zoo.axes(8 * chunks, 3)
    sent, quality = divmod(state, 8)
    success, outcomes = 1 - (1 - (quality + 1) / 9) ** (code + 1), []
    for p, move in ((0.6, 0), (0.2, 1), (0.2, -1)):
        later = (quality + move).clip(0, 7)
        onward = np.where(sent + 1 == chunks, zoo.END, 8 * (sent + 1) + later)
        outcomes += [(p * success, onward, -1 - 0.4 * code), (p * (1 - success), 8 * sent + later, -1 - 0.4 * code)]
    return zoo.build((8 * chunks, 3, 1), outcomes)


def staffing(lines):
    """Staff a call centre through the 42 shifts of a week. Calls that wait cost, and so does each of up to 5 clerks."""
    state, clerks, _ = zoo.axes(42 * lines, 6)
    shift, waiting = divmod(state, lines)
    busy, left = 1 + (shift % 6 >= 2) + (shift < 30), (waiting - 2 * clerks).clip(0)
    arrivals = [(p, np.minimum(left + calls * busy, lines - 1)) for calls, p in enumerate((0.2, 0.3, 0.3, 0.2))]
    return zoo.build((42 * lines, 6, 1), [(p, (shift + 1) % 42 * lines + n, -clerks - 0.3 * left) for p, n in arrivals])


def herds(side):
    """Cull prey or predators, whose numbers rise and fall with each other's."""
    state, action, _ = zoo.axes(side * side, 3)
    prey, predators = divmod(state, side)
    births, hunts = 0.9 - 0.8 * predators / side, 0.1 + 0.8 * prey / side
    culled = (prey - (action == 1)).clip(0), (predators - (action == 2)).clip(0)
    outcomes = [
        (
            p * q,
            (culled[0] + x).clip(0, side - 1) * side + (culled[1] + y).clip(0, side - 1),
            (action == 1) * prey / side,
        )
        for p, x in ((births, 1), (1 - births, -1))
        for q, y in ((hunts, 1), (1 - hunts, -1))
    ]
    return zoo.build((side * side, 3, 1), outcomes)


HELD_OUT = {
    "cash": lambda n: cash(n // 77),
    "transfer": lambda n: transfer(n // 144),
    "staffing": lambda n: staffing(n // 1008),
    "herds": lambda n: herds(root(n, 12)),
}
"""No method or constant of the planner was chosen by these."""


def near_ties(states, actions):
    """Each action pays 1 with a probability between 0.5 and 0.52, and leads to one of two states. It is a `Game`."""
    random, entries = np.random.default_rng(0), states * actions
    state, action = divmod(np.repeat(np.arange(entries), 4), actions)
    chance, pays = np.repeat(0.5 + 0.02 * random.random(entries), 4), np.tile([0.0, 1.0], 2 * entries)
    next_state = np.repeat(random.integers(states, size=2 * entries), 2)
    probability = np.where(pays, chance, 1 - chance) / 2
    table = {"state": state, "action": action, "next_state": next_state, "reward": pays, "probability": probability}
    return Game.from_table(table)


def seasons(period, width):
    """A random MDP in which each step leads from the `width` states of one season to those of the next."""
    random, shape = np.random.default_rng(0), (period * width, 4, 1)
    following, rewards = (zoo.axes(*shape)[0] // width + 1) % period * width, random.random(shape)
    return zoo.build(shape, [(1 / 3, following + random.integers(width, size=shape), rewards) for _ in range(3)])


def bandit(arms):
    """Each arm pays 1 with a probability of its own. It is a `Game`."""
    chance, state = np.random.default_rng(0).random(arms), np.zeros(2 * arms, int)
    table = {"state": state, "action": np.repeat(np.arange(arms), 2), "next_state": state}
    return Game.from_table(
        table | {"reward": np.tile([1.0, 0.0], arms), "probability": np.c_[chance, 1 - chance].ravel()}
    )
