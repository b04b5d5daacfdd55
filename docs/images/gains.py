"""Draws the README's picture: Zipkin's inventory, and MountainCar beside DQN and PPO.

rmax is run here. `rivals.csv` records what `benches/rivals/deep.py` scored on MountainCar, which takes it many minutes.
"""

import csv
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import rmax

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent.parent / "tests"))

from bookkeeping import LostSalesByArrays, dynamics_of  # noqa: E402
from control import GYMNASIUM, mean_return  # noqa: E402

SEEDS = range(3)
COLOURS = {"rmax": "#1f5fbf", "DQN": "#d9730d", "PPO": "#8c8c8c"}


def curve(env, agent, stops, score, seed):
    """The score of the agent's policy after each number of steps in `stops`."""
    scores = []
    for steps in stops:
        rmax.simulate(env, agent, steps - agent.stats.steps, seed=seed)
        scores.append(score(agent.policy()))
    return scores


def inventory(ax):
    problem = LostSalesByArrays(4)
    shop = dynamics_of(problem)
    game = shop.game(problem.probabilities)

    def cost(rule):
        return 45 - rmax.long_run_value(game, rule).lower

    def capped_base_stock(level, cap):
        return lambda state: max(0, min(level - sum(state), cap))

    learners = [
        (lambda seed: rmax.RMax(shop, seed=seed), [30, 100, 300, 1000, 3000, 10_000], COLOURS["rmax"]),
        (lambda seed: rmax.RMax.for_env(game, seed=seed), [10**power for power in range(3, 7)], COLOURS["DQN"]),
    ]
    for (make, days, colour), name in zip(learners, ["rmax with Dynamics", "plain R-MAX"], strict=True):
        costs = np.array([curve(game, make(seed), days, cost, seed) for seed in SEEDS])
        ax.plot(days, costs.mean(axis=0), "o-", color=colour, markersize=4, label=name)
        ax.fill_between(days, costs.min(axis=0), costs.max(axis=0), color=colour, alpha=0.15, linewidth=0)
        print(name, dict(zip(days, costs.mean(axis=0).round(3).tolist(), strict=True)))
    textbook, best = min(cost(capped_base_stock(*pair)) for pair in product(range(28, 31), (5, 6))), cost(None)
    ax.axhline(textbook, color="black", linestyle="--", linewidth=1, label="textbook rule, told the demand")
    ax.axhline(best, color="black", linestyle=":", linewidth=1, label="optimum")
    ax.set_yscale("function", functions=(lambda y: np.log(np.maximum(y - 6.7, 1e-3)), lambda y: np.exp(y) + 6.7))
    ax.set(xscale="log", xlabel="days of experience", ylabel="cost a day (lower is better)", ylim=(6.82, 30))
    ax.set(yticks=[6.85, 6.9, 7, 7.5, 8, 10, 15], title="An inventory with lost sales")
    ax.legend(frameon=False, loc="upper left", fontsize=9)


def control(ax):
    task, stops = GYMNASIUM["MountainCar-v0"], [round(500 * 2 ** (half / 2)) for half in range(11)]

    def score(policy):
        return mean_return(task.make, policy.act_many, task.episodes)

    runs = defaultdict(list)
    for seed in SEEDS:
        env = task.make()
        scores = curve(env, rmax.RMax.for_env(env, seed=seed), stops, score, seed)
        runs["rmax", str(seed)] = list(zip(stops, scores, strict=True))
    with (HERE / "rivals.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            runs[row["learner"], row["seed"]].append((int(row["steps"]), float(row["return"])))
    for (name, seed), points in runs.items():
        style = {"linewidth": 1.8, "zorder": 3} if name == "rmax" else {"linewidth": 0.9, "alpha": 0.8}
        ax.plot(*zip(*points, strict=True), color=COLOURS[name], label=name if seed == "0" else None, **style)
    ax.axhline(task.target, color="black", linestyle=":", linewidth=1, label="solved")
    ax.set(xscale="log", xlabel="steps of experience", ylabel="return (higher is better)", title="MountainCar")
    ax.legend(frameon=False, loc="lower right", fontsize=9)


figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
inventory(axes[0])
control(axes[1])
for ax in axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.xaxis.set_major_formatter("{x:,.0f}")
figure.savefig(HERE / "gains.png", dpi=130)
