"""A repair crew learns how to look after ten machines, inside a SimPy simulation that owns the clock and the loop.

Machines wear, and then fail. A patch is quick but leaves a machine worn; a repair is slow and makes it good as new.
A step lasts from one decision of the crew to the next, so steps take from minutes to hours. Told those durations, the
agent lowers the cost per hour. Without them it lowers the cost per decision, which is another thing.

    python examples/simpy_fleet.py [--quick] [--figure fleet.png]
"""

import argparse
import random
from typing import NamedTuple

import simpy

import rmax
from rmax import plots

MACHINES = 10
HOURS_TO_WEAR, HOURS_TO_FAIL = 33, 10
WORN_COST, FAILED_COST = 1, 10
"""Of one machine, an hour."""


class Job(NamedTuple):
    hours: float
    price: float


JOBS = {"patch": Job(hours=0.25, price=12), "repair": Job(hours=2.5, price=20)}


class State(NamedTuple):
    worn: int
    failed: int


class Plant:
    def __init__(self, crew, seed):
        self.clock, self.random = simpy.Environment(), random.Random(seed)
        self.state = State(worn=0, failed=0)
        self.cost, self.billed_until = 0.0, 0.0
        self.change = self.clock.event()
        for _ in range(MACHINES):
            self.clock.process(self.run_machine(is_new=True))
        self.clock.process(self.dispatch(crew))

    def dispatch(self, crew):
        """All that rmax needs is in this loop."""
        while True:
            state, began, cost_before = self.state, self.clock.now, self.cost
            legal = {"wait"} if state.failed == 0 else {*JOBS} if state.failed == MACHINES else {"wait", *JOBS}
            action = crew.act(state, legal=sorted(legal))
            yield self.change if action == "wait" else self.clock.process(self.mend(action))
            crew.observe(state, action, cost_before - self.cost, self.state, duration=self.clock.now - began)

    def run_machine(self, is_new):
        if is_new:
            yield self.clock.timeout(self.random.expovariate(1 / HOURS_TO_WEAR))
            self.count(worn=+1)
        yield self.clock.timeout(self.random.expovariate(1 / HOURS_TO_FAIL))
        self.count(worn=-1, failed=+1)

    def mend(self, action):
        yield self.clock.timeout(JOBS[action].hours * self.random.triangular(0.5, 1.5))
        self.cost += JOBS[action].price
        self.count(worn=int(action == "patch"), failed=-1)
        self.clock.process(self.run_machine(is_new=action == "repair"))

    def count(self, worn=0, failed=0):
        """Bills the hours since the last change, makes this one, and wakes a crew that waits."""
        hourly = WORN_COST * self.state.worn + FAILED_COST * self.state.failed
        self.cost += hourly * (self.clock.now - self.billed_until)
        self.billed_until = self.clock.now
        self.state = State(self.state.worn + worn, self.state.failed + failed)
        self.change.succeed()
        self.change = self.clock.event()


class Always:
    """A crew that does not learn."""

    def __init__(self, job):
        self.job = job

    def act(self, state, legal):
        return self.job if state.failed else "wait"

    def observe(self, *step, duration):
        pass


class CountingSteps(rmax.RMax):
    """An agent that is not told the durations."""

    def observe(self, *step, duration):
        super().observe(*step)


def hourly_cost(crew, hours, seed):
    plant = Plant(crew, seed)
    plant.clock.run(until=hours)
    return plant.cost / hours


def draw(costs, policy, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    bars, decisions = figure.subplots(1, 2)
    bars.bar_label(bars.barh(list(costs), list(costs.values()), color=["0.7"] * 3 + ["C0"]), fmt="%.1f", padding=3)
    bars.set(xlabel="cost per hour", ylim=(3.6, -0.6))
    bars.spines[["top", "right"]].set_visible(False)
    plots.policy(policy, decisions, x="worn", y="failed").set_title("What R-MAX learned, by time")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="fewer hours")
    parser.add_argument("--figure", help="a file to draw the costs and the policy in")
    arguments = parser.parse_args()
    hours = 5_000 if arguments.quick else 100_000

    crews = {f"always {job}": Always(job) for job in JOBS}
    for name, kind in {"R-MAX, counting steps": CountingSteps, "R-MAX, by time": rmax.RMax}.items():
        agent = kind(None, ["patch", "repair", "wait"], seed=0)
        hourly_cost(agent, hours, seed=1)
        crews[name] = agent.policy()
    costs = {name: hourly_cost(crew, hours, seed=2) for name, crew in crews.items()}

    print(f"Cost per hour, after {hours:,} hours of learning:")
    for name, cost in costs.items():
        print(f"  {name:22} {cost:.2f}")
    if arguments.figure:
        draw(costs, crews["R-MAX, by time"], arguments.figure)


if __name__ == "__main__":
    main()
