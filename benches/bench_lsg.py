"""What LSG gains over R-MAX where one side alone decides the next state."""

from functools import partial

import numpy as np
import pytest

import controlled
from rmax import LSG, RMax, compare, long_run_value

STEPS = 30_000
SEEDS = 10

# No rule of LSG was chosen on these seeds.
GAMES = {100: (10, 5, 5), 101: (10, 5, 5), 102: (10, 5, 5), 103: (20, 4, 6), 104: (6, 8, 3)}


def shortfalls(game, controller, adversary, known_after):
    """LSG's, and the lower of R-MAX's with a discount and without."""
    makers = {
        "lsg": partial(LSG.for_env, controller=controller, known_after=known_after),
        "rising": partial(RMax.for_env, known_after=known_after),
        "discounted": partial(RMax.for_env, known_after=known_after, discount=0.95),
    }
    totals = compare(game, makers, STEPS, seeds=SEEDS, adversary=adversary, threads=1).total_reward
    lost = {name: STEPS * long_run_value(game).lower - total.mean() for name, total in totals.items()}
    return lost.pop("lsg"), min(lost.values())


@pytest.mark.slow
@pytest.mark.parametrize("known_after", [5, 20, None])
@pytest.mark.parametrize("adversary", ["minimax", "best-response"])
@pytest.mark.parametrize("controller", ["adversary", "agent"])
def test_shortfall(report, controller, adversary, known_after):
    games = [controlled.game(seed, shape, controller) for seed, shape in GAMES.items()]
    ours, theirs = np.transpose([shortfalls(game, controller, adversary, known_after) for game in games])
    title = f"LSG's shortfall over R-MAX's: the {controller} controls, against {adversary}, `known_after={known_after}`"
    ratios = ours / theirs
    note = f"{ours.mean():,.0f} against {theirs.mean():,.0f}; by game, {ratios.min():.2f} to {ratios.max():.2f}"
    report.figure(title, ours.sum() / theirs.sum(), "{:.2f}".format, under=0.5, note=note)
