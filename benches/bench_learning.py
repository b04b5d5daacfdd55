"""Learning against a random adversary: rmax and other R-MAX learners on the same game, for the same steps."""

from functools import partial

import numpy as np
import pytest

from harness.problems import Problem, case, garnet, taxi
from rivals import learners
from rmax import RMax, games, simulate

SOCCER = "soccer", games.soccer, 0.9, 1e6
GARNET = "Garnet 3,000x5", garnet(3000, 5), 0.95, 3e5
RANDOM_GAME = "a random game 200x5x5", garnet(200, 5, 5), 0.9, 1e6
TAXI = "Taxi's table", taxi, 0.95, 1e5


def learn(game, steps, *, seed=0, **options):
    """The total reward, and the entries known. The rivals take `r_max` to be at least 1, so rmax does too."""
    agent = RMax.for_env(game, r_max=max(game.r_max, 1), seed=seed, **options)
    return simulate(game, agent, steps, seed=seed).total_reward, agent.stats.known


def assert_alike(rival, game, steps, **options):
    """The rival's answers lie among those that rmax gives with different seeds."""
    own = np.array([learn(game, steps, seed=seed, **options) for seed in range(5)])
    # Five seeds can understate the noise, and the learners differ in ties: in soccer, Numba's knows 2-3% less.
    floor = np.array([0.0005 * steps * (game.r_max - game.r_min), 0.025 * game.n_entries])
    is_alike = np.abs(np.array(rival.result) - own.mean(axis=0)) <= 5 * own.std(axis=0, ddof=1) + floor
    assert is_alike.all(), f"(total reward, known): {rival.name} has {rival.result}, and rmax {own.tolist()}"


def answers(ours, rival, steps):
    (earned, known), (its_earned, its_known) = ours.result, rival.result
    return f"known {known:,} / {its_known:,}, reward a step {earned / steps:.3g} / {its_earned / steps:.3g}"


def race(timed, report, name, learner, work, known_after, faster):
    title, make, discount, steps = work
    game, steps, options = make(), int(steps), {"discount": discount, "known_after": known_after}
    rival = timed(name, learner(Problem.of(game), steps, **options))
    ours = timed("rmax", partial(learn, game, steps, **options))
    assert_alike(rival, game, steps, **options)
    title = f"learn {title}, discount {discount}, `known_after={known_after}`, {steps:,} steps"
    report.ratio(title, ours, rival, faster=faster, note=answers(ours, rival, steps))


@pytest.mark.parametrize("work", [case("soccer", SOCCER), case("garnet", GARNET), case("random_game", RANDOM_GAME)])
def test_learn_with_a_horizon(timed, report, work):
    title, make, discount, steps = work
    run = partial(learn, make(), int(steps), known_after=5)
    ours = timed("rmax", partial(run, horizon=20))
    rival = timed(f"rmax, discount {discount}", partial(run, discount=discount))
    # The objectives differ, so the answers need not agree; but the horizon must not save time by learning little.
    assert ours.result[1] >= 0.8 * rival.result[1]
    title = f"learn {title}, `horizon=20`, `known_after=5`, {steps:,.0f} steps"
    report.ratio(title, ours, rival, within=4, note=answers(ours, rival, steps))


@pytest.mark.parametrize(
    ("work", "faster"),
    [
        case("game", ("a random game 30x3x3", garnet(30, 3, 3), 0.9, 2e4), 2000),
        case("mdp", ("Garnet 200x5", garnet(200, 5), 0.95, 2e4), 200),
    ],
)
def test_learn_vs_pure_python(timed, report, work, faster):
    race(timed, report, "our plain NumPy R-MAX", learners.pure_python, work, 5, faster)


def test_learn_taxi_vs_msdm(timed, report):
    race(timed, report, "msdm", learners.msdm, TAXI, 5, 1000)


@pytest.mark.parametrize(
    ("title", "make"),
    [case("mdp", "Garnet 300x5", garnet(300, 5)), case("game", "a random game 30x5x5", garnet(30, 5, 5))],
)
def test_steps_once_learning_is_over(timed, report, title, make):
    game, early, steps, options = make(), 1_000_000, 10_000_000, {"discount": 0.9, "known_after": 5}
    # The rival cannot resume, so its later steps are the difference between two runs from one seed.
    before, after = (
        timed(f"our Numba R-MAX, {count:,} steps", learners.numba(Problem.of(game), count, **options))
        for count in (early, early + steps)
    )
    rival = after._replace(name="our Numba R-MAX", seconds=after.seconds - before.seconds)
    agent = RMax.for_env(game, r_max=1, seed=0, **options)
    simulate(game, agent, early, seed=0)
    known = agent.stats.known
    ours = timed("rmax", lambda: simulate(game, agent, steps, seed=1))
    assert (agent.stats.known, after.result[1]) == pytest.approx((known, before.result[1]), rel=0.01)
    assert ours.result.total_reward == pytest.approx(after.result[0] - before.result[0], rel=0.03)
    report.ratio(f"a step once learning is over, {title}", ours.per(steps), rival.per(steps), faster=2)
