"""Reward lost while learning: rmax with no options, against explorers that were tuned for each task.

Run it with `make bench-regret`. Regret is measured as `rivals/explorers.py` does, from the true gaps of the actions
played, and each figure is a mean over seeds with its standard error.
"""

import sys

import numpy as np

import rmax
from harness.fitted import FITTED
from harness.held_out import HELD_OUT
from harness.report import number, table
from rivals import explorers
from tasks import TASKS

OPTIONS = {"mbie_eb": ("beta", "discount"), "oim": ("eden", "discount"), "psrl": ("spread", "mass", "discount")}
SINGLE_SETTINGS = ["mbie_eb 0.01 0.99", "mbie_eb 0.1 0.99", "oim 0.02 0.99", "psrl 0.01 0.01 0.99"]

# Tasks with few states are quick, and their regret varies most.
SEEDS, SEEDS_IF_SMALL = 20, 100

# Long runs show whether a learner stops exploring too soon, or never does.
LONGER = 20


def rival_regrets(setting, world, steps, seeds):
    name, *values = setting.split()
    return getattr(explorers, name)(world, steps, seeds, **dict(zip(OPTIONS[name], map(float, values), strict=True)))


def own_regret(game, world, steps, seed, r_max):
    agent = rmax.RMax(game.n_states, game.n_actions, r_max=r_max, seed=seed)
    rmax.simulate(game, agent, steps, seed=seed)
    visits, seen = agent.visits[..., 0], agent.empirical_game().to_table()
    times = visits[seen["state"], seen["action"]] * seen["probability"]
    # Over all steps, these differences add up to the bias of the last state less that of the first.
    return world.gap @ visits.ravel() + times @ (world.bias[seen["next_state"]] - world.bias[seen["state"]])


def measure(make, steps, best_setting, is_long):
    """By contestant, the mean regret and its standard error."""
    game, world = rmax.theory.restarting(make()), explorers.World.of(make())
    seeds = range(5000, 5000 + (SEEDS_IF_SMALL if game.n_states < 30 and not is_long else SEEDS))
    regrets = {
        "tuned": rival_regrets(best_setting, world, steps, seeds),
        "rmax": [own_regret(game, world, steps, seed, game.r_max) for seed in seeds],
        "rmax without `r_max`": [own_regret(game, world, steps, seed, None) for seed in seeds],
    }
    if not is_long:
        regrets |= {setting: rival_regrets(setting, world, steps, seeds[:10]) for setting in SINGLE_SETTINGS}
    return {name: (np.mean(all), np.std(all, ddof=1) / len(all) ** 0.5) for name, all in regrets.items()}


def ratio(results, name):
    """The geometric mean of a contestant's regret over the tuned rival's, with its standard error."""
    means, errors = np.array([[result[name], result["tuned"]] for result in results]).transpose(2, 0, 1)
    mean = np.exp(np.log(means[:, 0] / means[:, 1]).mean())
    return f"{mean:.2f} ± {mean * np.linalg.norm(errors / means) / len(results):.2f}"


def report(tasks, is_long=False):
    results = {name: measure(*task, is_long) for name, task in tasks.items()}
    own = ["rmax", "rmax without `r_max`"]
    rows = []
    for name, (_, steps, setting) in tasks.items():
        mean, error = results[name]["tuned"]
        ratios = (ratio([results[name]], contestant) for contestant in own)
        rows.append((name, f"{steps:,}", setting, f"{number(mean)} ± {number(error)}", *ratios))
    rows.append(("**geometric mean**", "", "", "", *(ratio(results.values(), contestant) for contestant in own)))
    text = table(("task", "steps", "best rival", "its regret", *own), rows) + "\n"
    if is_long:
        return text
    singles = ", ".join(f"{setting}: {ratio(results.values(), setting)}" for setting in SINGLE_SETTINGS)
    return f"{text}\nWith one setting for all: {singles}.\n"


GROUPS = {
    "fitted": {name: (make, steps, setting) for name, (make, steps, _, setting) in TASKS.items()} | FITTED,
    "held-out": {name: (make, steps, setting) for name, (make, steps, setting, _) in HELD_OUT.items()},
    "long": {name: (make, LONGER * steps, setting) for name, (make, steps, _, setting) in HELD_OUT.items()},
}

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        print(f"The {group} tasks:\n\n{report(GROUPS[group], group == 'long')}", flush=True)
