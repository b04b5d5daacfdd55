"""Families of problems by their number of outcomes."""

import numpy as np

import zoo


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


HELD_OUT = {
    "inventory": lambda n: inventory(n // 100),
    "repairs": lambda n: repairs(root(n, 16, 3)),
    "railway": lambda n: railway(n // 50),
}
"""No method or constant of the planner was chosen by these."""
