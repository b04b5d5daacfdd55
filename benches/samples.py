"""The steps that `RMax` needs, for those rows of the table in `docs/choosing.md` that no other benchmark measures.

python benches/samples.py
"""

import random
from statistics import median

import gymnasium

import rmax

DISCOUNT, SHARE, SEEDS = 0.99, 0.95, range(10)


def steps_needed(game, seed):
    """Until `policy()` first has `SHARE` of the optimum. It is looked at whenever the steps have grown by 30%."""
    target = SHARE * rmax.solve(game, discount=DISCOUNT).value
    agent, steps = rmax.RMax(game.n_states, game.n_actions, discount=DISCOUNT, seed=seed), 100
    while True:
        rmax.simulate(game, agent, steps - agent.stats.steps, seed=seed)
        if rmax.evaluate(game, agent.policy()) @ game.start >= target:
            return steps
        steps = int(1.3 * steps)


def drivers_needed(baseline, seed):
    """Until `policy()` first charges the best price in the car park of `docs/service.md`."""
    world, chances = random.Random(seed), {4: 0.7, 6: 0.6, 8: 0.2}
    agent = rmax.RMax(None, list(chances), baseline=baseline, seed=seed)
    while True:
        for _ in range(max(100, agent.stats.steps // 10)):
            price = agent.act("open")
            agent.observe("open", price, price * (world.random() < chances[price]), "open")
        if agent.policy().act("open") == 6:
            return agent.stats.steps


def report(name, steps):
    print(f"{name}: {median(steps):,.0f} steps, from {min(steps):,} to {max(steps):,}")


if __name__ == "__main__":
    for name in ("Taxi-v4", "FrozenLake-v1"):
        game = rmax.from_gymnasium(gymnasium.make(name))
        report(name, [steps_needed(game, seed) for seed in SEEDS])
    for name, baseline in {"prices, from a rule": {"open": 4}, "prices, without one": None}.items():
        report(name, [drivers_needed(baseline, seed) for seed in SEEDS])
