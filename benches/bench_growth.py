"""How a learner's work and memory grow. Where memory is measured, each run has a fresh process."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

import zoo
from harness import families, memory
from harness.problems import case, garnet, load_code
from harness.report import duration, number, size
from rmax import RMax, SelfPlay, Stats, games, simulate

pytestmark = pytest.mark.skipif(not memory.MEASURABLE, reason="memory is measured on Linux only")


class Cost(NamedTuple):
    stats: Stats
    seconds: float
    memory: int


def learn(make, steps, **objective):
    load_code()
    game = make()
    with memory.Peak() as peak:
        began = time.perf_counter()
        agent = RMax.for_env(game, known_after=5, seed=0, **objective)
        simulate(game, agent, steps, seed=0)
        seconds = time.perf_counter() - began
    assert agent.stats.known > game.n_entries / 2
    return Cost(agent.stats, seconds, peak.bytes)


def in_bytes(count):
    return f"{number(count)} bytes"


@pytest.mark.parametrize("sizes", [case("to_1e4", (1000, 10_000)), case("to_1e5", (10_000, 100_000), slow=True)])
def test_growth_with_the_states(report, sizes):
    runs = [memory.in_fresh_process(learn, garnet(states, 5), 100 * states, discount=0.95) for states in sizes]
    work = [run.stats.stage_games / run.stats.known for run in runs]
    seconds = [run.seconds / run.stats.known for run in runs]
    title = f"Garnet, discount 0.95, 100 steps a state, from {sizes[0]:,} to {sizes[1]:,} states"
    note = f"from {number(work[0])} to {number(work[1])}; in time, from {' to '.join(map(duration, seconds))}"
    report.figure(f"stage games per known entry: {title}", work[1] / work[0], "{:.3g}x".format, under=2, note=note)
    # Every known entry was visited, so this is an upper bound.
    large = runs[1]
    note = f"{size(large.memory)} at the peak, {large.stats.known:,} entries known in {duration(large.seconds)}"
    title = f"memory per visited entry: Garnet, discount 0.95, {sizes[1]:,} states"
    report.figure(title, large.memory / large.stats.known, in_bytes, under=200, note=note)


@pytest.mark.parametrize(
    ("title", "make", "steps"),
    [case("mdp", "Garnet 3,000x5", garnet(3000, 5), 300_000), case("soccer", "soccer", games.soccer, 1_000_000)],
)
def test_growth_with_the_horizon(report, title, make, steps):
    short, long = (memory.in_fresh_process(learn, make, steps, horizon=horizon) for horizon in (5, 25))
    costs = [f"{size(run.memory)} and {duration(run.seconds)}" for run in (short, long)]
    note = f"{costs[0]} at horizon 5, {costs[1]} at 25"
    added = (long.memory - short.memory) / (20 * make().n_states)
    report.figure(f"memory per state and step of the horizon: {title}", added, in_bytes, note=note)


def explore_grid(side, limit):
    """The share of entries known once it is 99% or `limit` seconds are up, and the cost, with the game's memory."""
    game = games.grid_world(side, side)
    agent, began = RMax.for_env(game, discount=0.99, known_after=3, seed=0), time.perf_counter()

    def stop_when_late(_):
        if time.perf_counter() - began > limit:
            raise TimeoutError

    with suppress(TimeoutError):
        while agent.stats.known < 0.99 * game.n_entries:
            simulate(game, agent, game.n_entries, seed=agent.stats.steps, progress=stop_when_late)
    cost = Cost(agent.stats, time.perf_counter() - began, memory.resident("VmHWM"))
    return agent.stats.known / game.n_entries, cost


@pytest.mark.parametrize("side", [100, pytest.param(1000, marks=pytest.mark.long)], ids="{0}x{0}".format)
def test_explore_a_grid(report, side):
    share, cost = memory.in_fresh_process(explore_grid, side, 600)
    assert share >= 0.99 or cost.seconds > 600
    title, is_target = f"a {side:,}x{side:,} grid, discount 0.99, `known_after=3`", side == 1000
    note = f"{share:.1%} known after {cost.stats.steps:,} steps"
    report.figure(f"time to know 99%: {title}", cost.seconds, duration, under=600 if is_target else None, note=note)
    report.figure(f"the whole process's memory: {title}", cost.memory, size, under=2e9 if is_target else None)


def run(game, steps, learner=RMax, **options):
    return simulate(game, learner.for_env(game, seed=0, **options), steps, seed=0)


@pytest.mark.parametrize(
    ("title", "make", "discount"),
    [
        case("near_ties", "200 near-equal actions, 30 states", partial(families.near_ties, 30, 200), 0.95),
        case("many_actions", "Garnet 100x200", garnet(100, 200), 0.95),
        case("year", "a period of 365, 5 states in each", lambda: families.seasons(365, 5).game(), 0.99),
        case("day", "a period of 24, 30 states in each", lambda: families.seasons(24, 30).game(), 0.99),
        case("inventory", "`inventory(100)`", lambda: families.inventory(100).game(), 0.99),
        case("repairs", "`repairs(10)`", lambda: families.repairs(10).game(), 0.99),
        case("railway", "`railway(100)`", lambda: families.railway(100).game(), 0.99),
        case("sailing", "`sailing(15)`", lambda: families.sailing(15).game(), 0.99),
        case("queue", "`queue(200)`", lambda: zoo.queue(200).game(), 0.99),
        case("deep_sea", "`deep_sea(50)`", lambda: zoo.deep_sea(50).game(), 0.99),
        case("pig", "`pig(15)`", lambda: zoo.pig(15).game(), 0.99),
        case("random_game", "a random game 200x5x5", garnet(200, 5, 5), 0.9),
    ],
)
def test_no_options_beside_a_threshold(timed, report, title, make, discount):
    game = make()
    learn = partial(run, game, 1_000_000)
    paper = timed("rmax, `known_after=5`", partial(learn, known_after=5, discount=discount, r_max=game.r_max))
    group = "no options against a threshold, on more families"
    report.ratio(f"learn {title}, no options, 1,000,000 steps", timed("rmax", learn), paper, within=8, group=group)


def late_masks(states):
    """An agent that has read a log of a game is told, as it plays each state, that one column is illegal."""
    random, steps = np.random.default_rng(0), 20 * states
    agent, path = RMax(states, 3, 3, seed=0), random.integers(states, size=steps + 1)
    actions, replies = random.integers(3, size=steps), random.integers(2, size=steps)
    agent.observe_many(path[:-1], actions, random.random(steps), path[1:], adversary_actions=replies)
    for state in range(states):
        action = agent.act(state, adversary_legal=[True, True, False])
        agent.observe(state, action, 0.5, (state + 1) % states, adversary_action=0)


def own_loop(states, *, looks=True):
    random, agent, state = np.random.default_rng(0), RMax(states, 4, seed=0), 0
    successors, rewards = random.integers(states, size=(states, 4, 3)).tolist(), random.random((states, 4)).tolist()
    for draw in random.integers(3, size=15 * states).tolist():
        if looks:
            agent.strategy(state)
        action = agent.act(state)
        state, former = successors[state][action][draw], state
        agent.observe(former, action, rewards[former][action], state)


def one_wide_entry(successors):
    agent = RMax(successors, 1, seed=0)
    for next_state in np.random.default_rng(0).permutation(successors).tolist():
        agent.observe(0, 0, 0.0, next_state, truncated=True)


def on_workers(workers, states=2000):
    game = games.garnet(states, 5)
    with ThreadPoolExecutor(1) as executor:
        simulate(lambda: game, RMax.for_env(game, seed=0), 50 * states, seed=0, executor=executor, workers=workers)


def matrix_game(side, learner=RMax):
    run(games.garnet(1, side, side), 2 * side * side, learner)


def with_horizon(horizon, **options):
    run(games.garnet(300, 5), 100_000, horizon=horizon, **options)


@pytest.mark.parametrize(
    ("title", "job", "sizes"),
    [
        case("masks", "the adversary's masks after a log, by states", late_masks, (200, 2000)),
        case("looks", "`strategy()` before each `act`, by states", own_loop, (1000, 10_000)),
        case("successors", "one entry, by successors", one_wide_entry, (20_000, 200_000)),
        case("matrix", "a matrix game, 2 steps an entry, by side", matrix_game, (32, 100)),
        case("workers", "100,000 steps on 10,000 entries, by workers", on_workers, (3, 32), slow=True),
        case("shared", "32 workers, 10 steps an entry, by states", partial(on_workers, 32), (200, 2000), slow=True),
        case("horizon", "Garnet 300x5 by degree, by horizon", with_horizon, (100, 1000)),
    ],
)
def test_ten_times_the_size(timed, report, title, job, sizes):
    small, large = (timed(f"rmax, {count:,}", partial(job, count)) for count in sizes)
    report.ratio(f"{title}: {sizes[1]:,}", large, small, within=20)


def test_ten_times_the_arms(timed, report):
    few, many = (timed(f"rmax, {arms:,} arms", partial(run, families.bandit(arms), 200_000)) for arms in (1000, 10_000))
    report.ratio("a bandit with 10,000 arms, no options, 200,000 steps", many, few, within=4)


@pytest.mark.parametrize(
    ("title", "job", "name", "change", "within"),
    [
        case(
            "looks", "`strategy()` before each `act`", partial(own_loop, 10_000), "the plain loop", {"looks": False}, 5
        ),
        case("matrix", "a 100x100 matrix game", partial(matrix_game, 100), "`SelfPlay`", {"learner": SelfPlay}, None),
        case("horizon", "`horizon=1000`", partial(with_horizon, 1000), "`known_after=5`", {"known_after": 5}, 8),
    ],
)
def test_beside_a_simpler_job(timed, report, title, job, name, change, within):
    report.ratio(title, timed("rmax", job), timed(name, partial(job, **change)), within=within)
