"""From a shop's log of sales to a better ordering policy, and what that saves.

Orders take four days to come. A unit costs 1 for each night on the shelf, and a lost sale costs 9 (Zipkin, 2008).
The shop has logged three years of sales under a rule. It never saw the demand that it could not meet.

    python examples/lost_sales.py [--quick] [--figure demand.png]
"""

import argparse
import math
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import rmax
from rmax import plots

MEAN_DEMAND, MARGIN, LARGEST_ORDER = 5, 9, 10
DEMANDS = range(30)


def step(state, order, demand):
    """A state is the stock on the shelf, and then the orders that are under way. It takes numbers or arrays."""
    sales = np.minimum(state[0], demand)
    left, coming = state[0] - sales, (*state[1:], order)
    return (left + coming[0], *coming[1:]), MARGIN * sales - left


def capped_base_stock(level, cap):
    """The textbook's rule: order up to a level, but never more than a cap."""
    return lambda state: max(0, min(level - sum(state), cap))


def write_log(path, start, rule, chances):
    """Stands in for the shop's own records."""
    state, rows = start, []
    for demand in np.random.default_rng(0).choice(DEMANDS, 3 * 365, p=chances):
        next_state, profit = step(state, rule(state), demand)
        rows.append((state, rule(state), profit, state := tuple(map(int, next_state))))
    columns = zip(*rows, strict=True)
    rmax.write_csv(path, dict(zip(("state", "action", "reward", "next_state"), columns, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="let orders take two days")
    parser.add_argument("--figure", help="draw the learned demand to this file")
    options = parser.parse_args()
    days, most_stock = (2, 20) if options.quick else (4, 32)

    # The bookkeeping is all that the agent is told.
    start = (0,) * days
    orders = lambda state: range(min(LARGEST_ORDER, most_stock - sum(state)) + 1)  # noqa: E731
    shop = rmax.Dynamics(start, orders, step, DEMANDS, vectorized=True)

    chances = np.array([MEAN_DEMAND**demand / math.factorial(demand) for demand in DEMANDS])
    chances /= chances.sum()
    old_rule = capped_base_stock(MEAN_DEMAND * (days + 1), LARGEST_ORDER)
    agent = rmax.RMax(shop)
    with tempfile.TemporaryDirectory() as folder:
        write_log(log := Path(folder, "sales.csv"), start, old_rule, chances)
        agent.observe_many(**rmax.read_log(log, ends="none"))
    print(f"From {agent.stats.steps:,} days of sales, the mean demand is {agent.noise[None] @ DEMANDS:.2f}.")

    # Only the judge knows the true chances.
    game = shop.game(chances)

    def cost(rule):
        return MARGIN * MEAN_DEMAND - rmax.long_run_value(game, rule).lower

    textbook = [capped_base_stock(*pair) for pair in product(range(most_stock - 4, most_stock), (5, 6))]
    print("Exact cost a day:")
    print(f"{cost(old_rule):.3f}  the rule that wrote the log")
    print(f"{min(map(cost, textbook)):.3f}  capped base stock, tuned with the true chances")
    print(f"{cost(agent.policy()):.3f}  learned from the log")
    print(f"{cost(None):.3f}  the best policy")
    if options.figure:
        plots.noise(agent).figure.savefig(options.figure)


if __name__ == "__main__":
    main()
