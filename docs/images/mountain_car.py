"""Draws the policy in `docs/control.md`."""

from pathlib import Path

import gymnasium

import rmax

env = gymnasium.make("MountainCar-v0")
agent = rmax.RMax.for_env(env, seed=0)
rmax.simulate(env, agent, 10_000, seed=0)
rmax.plots.policy(agent.policy()).figure.savefig(Path(__file__).with_suffix(".png"))
