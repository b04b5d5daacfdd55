"""The race with the Numba R-MAX over ten families, and the default agent's time beside it.

Rewards are divided by their largest size, `r_max` is 1, `known_after` is 5, and the adversary is random. The rival
plans to a residual of a thousandth of the rewards' range, and rmax has its default tolerance.
"""

import time
from functools import partial

import numpy as np
import pytest
from scipy.stats import median_abs_deviation

import zoo
from harness.problems import Problem, builder, case
from harness.report import duration, number
from rmax import RMax, evaluate, games, simulate, solve

SEEDS = range(3)
FAMILIES = [
    case("pursuit", "`pursuit(11)`", partial(zoo.pursuit, 11), 0.9, 1_000_000),
    case("line_duel", "`line_duel(101)`", partial(zoo.line_duel, 101), 0.99, 1_000_000),
    case("cyclic", "`cyclic(100)`", partial(zoo.cyclic, 100), 0.95, 300_000),
    case("patrol", "`patrol(16)`", partial(zoo.patrol, 16), 0.95, 300_000),
    case("dense", "`dense(300)`", partial(zoo.dense, 300), 0.95, 1_000_000),
    case("tandem", "`tandem(50)`", partial(zoo.tandem, 50), 0.99, 1_000_000),
    case("maze", "`maze(22)`", partial(zoo.maze, 22), 0.999, 1_000_000),
    case("four_rooms", "`four_rooms(61)`", partial(zoo.four_rooms, 61), 0.99, 1_000_000),
    case("soccer", "soccer", lambda: Problem.of(games.soccer()), 0.9, 1_000_000, slow=True),
    case("garnet", "Garnet 3,000x5", partial(zoo.garnet, 3000, 5), 0.95, 300_000),
]


def scaled(problem):
    return zoo.Problem(problem.rewards / np.abs(problem.rewards).max(), problem.transitions, problem.start)


def learn(game, steps, seed=0, **options):
    agent = RMax.for_env(game, seed=seed, **options)
    return simulate(game, agent, steps, seed=seed).total_reward, agent


def assert_planned(agent):
    """Its strategies are optimal in its own model, but for the default tolerance. Rewards alone cannot show that in
    `cyclic`, where any play earns about the same against a random adversary."""
    model, discount = agent.model(), agent.discount
    strategies = [agent.strategy(state) for state in range(model.n_states - 1)]
    guaranteed = evaluate(model, np.array([*strategies, strategies[0]]), discount=discount)
    assert guaranteed == pytest.approx(solve(model, discount=discount).values, abs=1e-3 / (1 - discount))


def over_seeds(timed, name, run):
    """The mean time, since the seed decides how much there is to plan, with each seed's answer."""
    timings = [timed(f"{name}, seed {seed}", partial(run, seed=seed)) for seed in SEEDS]
    seconds = np.mean([timing.seconds for timing in timings])
    return timings[0]._replace(name=name, seconds=seconds, result=[timing.result for timing in timings])


@pytest.mark.parametrize(("title", "make", "discount", "steps"), FAMILIES)
def test_race(timed, report, title, make, discount, steps):
    numba_rmax, problem = pytest.importorskip("rivals.numba_rmax"), scaled(make())
    built = timed("the build", builder(problem))
    game, residual = built.result, 1e-3 * np.ptp(problem.rewards)
    numba_rmax.learn(problem, discount, 5, 1)  # Compiles.
    rival = over_seeds(timed, "our Numba R-MAX", partial(numba_rmax.learn, problem, discount, 5, steps, residual))
    paper = partial(learn, game, steps, r_max=1, discount=discount, known_after=5)
    ours = over_seeds(timed, "rmax", paper)
    default = over_seeds(timed, "rmax with no options", partial(learn, game, steps))

    # Both are the same algorithm, so their rewards and known entries agree. Either can be walled in by one bad seed,
    # which would make a standard deviation wide enough to let random play pass.
    runs = [*ours.result, *(paper(seed=seed) for seed in range(len(SEEDS), 10))]
    own = np.array([(total_reward, agent.stats.known) for total_reward, agent in runs])
    allowed = 3 * median_abs_deviation(own, scale="normal") + 0.03 * np.abs(np.median(own, axis=0))
    assert (np.abs(np.median(rival.result, axis=0) - np.median(own, axis=0)) <= allowed).all(), (rival.result, own)
    assert_planned(runs[0][1])

    work = f"learn {title}, discount {discount}, `known_after=5`, {steps:,} steps"
    report.ratio(
        work, ours, rival, faster=2 if "dense" in title else 3, group="the race with our Numba R-MAX", build=built
    )
    paper_timing = ours._replace(name="rmax, `known_after=5`")
    report.ratio(f"learn {title}, no options", default, paper_timing, within=8, group="no options against a threshold")


@pytest.mark.parametrize(
    ("title", "make", "steps", "options"),
    [
        case("50x50", "a repeated 50x50 game", partial(zoo.garnet, 1, 50, 50), 100_000, {"discount": 0.9}),
        case(
            "5_states_50x50", "5 states of 50x50", partial(zoo.garnet, 5, 50, 50), 100_000, {"discount": 0.9}, slow=True
        ),
        case("dense_game", "a dense game 100x3x3", partial(zoo.dense, 100, 3, 3), 300_000, {"discount": 0.95}),
        case("horizon", "Garnet 300x5, `horizon=1000`", partial(zoo.garnet, 300, 5), 100_000, {"horizon": 1000}),
    ],
)
@pytest.mark.parametrize("known_after", [5, None])
def test_awkward_shapes(timed, report, title, make, steps, options, known_after):
    run = partial(learn, make().game(), steps, known_after=known_after, **options)
    report.call(timed(f"learn {title}, `known_after={known_after}`, {steps:,} steps", run))


@pytest.mark.parametrize(
    ("title", "make"),
    [
        case("soccer", "soccer", games.soccer),
        case("garnet", "Garnet 20,000x5", partial(games.garnet, 20_000, 5)),
        case("grid", "a 150x150 grid", partial(games.grid_world, 150, 150)),
    ],
)
def test_pause_at_a_rebuild(report, title, make):
    """A rebuild is at step 466,607 or 699,911, so the run is timed ten steps at a time around those."""
    game = make()
    agent = RMax.for_env(game, seed=0)
    pauses, has_risen = [], False
    for rebuild in (466_607, 699_911):
        simulate(game, agent, rebuild - 50 - agent.stats.steps, seed=0)
        discount = agent.discount
        for _ in range(10):
            began = time.perf_counter()
            simulate(game, agent, 10, seed=0)
            pauses.append(time.perf_counter() - began)
        has_risen |= agent.discount > discount
    assert has_risen or game.n_adversary_actions > 1
    note = f"{number(agent.stats.known)} entries known"
    report.figure(f"the pause at a rebuild, {title}, no options", max(pauses), duration, note=note)
