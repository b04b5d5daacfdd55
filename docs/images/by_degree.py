"""Draws by_degree.png: what each arm of a bandit pays in the agent's model as the steps go by."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import rmax

MEANS = [0.7, 0.55, 0.2]
STYLES = ["-", "--", ":"]
STEPS = 3000
PANELS = {"known_after=5: an unlucky sample is final": 5, "by degree: optimism fades, and returns": None}


def payments(known_after, seed):
    world = np.random.default_rng(seed)
    agent = rmax.RMax(1, len(MEANS), r_max=1, discount=0.9, known_after=known_after, seed=seed)
    paid = []
    for _ in range(STEPS):
        paid.append(agent.model().to_table()["reward"][: len(MEANS)])
        arm = agent.act(0)
        agent.observe(0, arm, float(world.random() < MEANS[arm]), 0)
    return np.array(paid), agent.visits.ravel()


# The first seed with which the threshold settles on the wrong arm.
seed = next(seed for seed in range(100) if payments(5, seed)[1].argmax() != 0)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
for ax, (title, known_after) in zip(axes, PANELS.items(), strict=True):
    paid, visits = payments(known_after, seed)
    for arm, (mean, style) in enumerate(zip(MEANS, STYLES, strict=True)):
        ax.plot(np.arange(1, STEPS + 1), paid[:, arm], style, label=f"true mean {mean}, {visits[arm]:,} visits")
    ax.set(title=title, xlabel="step", xscale="log")
    ax.legend(frameon=False, loc="best")
axes[0].set_ylabel("reward in the model")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
