"""A car park's pricing agent runs for twelve weeks, and is saved each night. In the seventh, drivers start to pay more.

One agent only reports the change, and goes on mixing old samples with new. The other starts again.

    python examples/car_park.py [--quick] [--figure takings.png]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import rmax

PRICES, BAYS, LEAVES = (2, 4, 6, 8, 10, 14), 20, 0.03
WEEKS, CHANGE_WEEK = 12, 6


def open_for_a_day(agent, cars, worth, drivers, world):
    """Each driver is offered a price, and would pay about `worth`. Returns the takings, and the cars left."""
    takings = 0
    for _ in range(drivers):
        price = agent.act(cars)
        parks = cars < BAYS and world.random() < 0.95 / (1 + np.exp((price - worth) / (0.2 * worth)))
        later = cars - int(world.binomial(cars, LEAVES)) + int(parks)
        agent.observe(cars, price, price * parks, later)
        cars, takings = later, takings + price * parks
    return takings, cars


def serve(on_change, drivers, folder):
    """The takings of each day, the day on which the agent first reported a change, and the agent."""
    path, world = Path(folder, "pricing.rmax"), np.random.default_rng(0)
    rmax.RMax(BAYS + 1, PRICES, r_max=max(PRICES), on_change=on_change, seed=0).save(path)
    cars, takings, reported = 0, [], None
    for day in range(7 * WEEKS):
        agent = rmax.load(path)
        earned, cars = open_for_a_day(agent, cars, 5 if day < 7 * CHANGE_WEEK else 11, drivers, world)
        takings.append(earned)
        if reported is None and agent.contradictions:
            reported = day
        agent.save(path)
    return np.array(takings), reported, agent


def draw(runs, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(layout="constrained")
    for on_change, (takings, _, _) in runs.items():
        ax.plot(np.arange(len(takings)) / 7, takings, label=f'on_change="{on_change}"')
    ax.axvline(CHANGE_WEEK, color="grey", linestyle="--", label="demand changes")
    takings, reported, _ = runs["restart"]
    ax.plot(reported / 7, takings[reported], "ko", label="the agent reports it")
    ax.set(xlabel="week", ylabel="takings a day", ylim=(0, None))
    ax.legend(loc="lower right")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="let 200 drivers come a day, in place of 1,000")
    parser.add_argument("--figure", help="draw the takings to this file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runs = {mode: serve(mode, 200 if options.quick else 1000, folder) for mode in ("report", "restart")}
    for on_change, (takings, _, agent) in runs.items():
        print(f"{on_change}: {takings[7 * CHANGE_WEEK :].mean():,.0f} a day after the change")
        print(*agent.contradictions, sep="\n")
    print(f"With 15 cars parked:\n{agent.explain(15)}")
    if options.figure:
        draw(runs, options.figure)


if __name__ == "__main__":
    main()
