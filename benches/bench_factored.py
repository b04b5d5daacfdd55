"""Factored games: planning against the flat solver and NumPy, and learning against flat R-MAX and published figures."""

import time
from dataclasses import replace
from functools import partial
from statistics import mean, median

import numpy as np
import pytest

from factored_games import TAXI_PROBES, random_game, taxi, taxi_return, taxi_step
from harness import memory
from harness.problems import case
from harness.report import duration, number, size
from harness.timing import Timing
from rivals.factored import EinsumSysAdmin, efficient_rl_taxi
from rmax import RMax, evaluate, games, simulate, solve

DISCOUNT = 0.95
SEEDS = range(10)


@pytest.mark.parametrize(
    ("title", "make", "faster"),
    [
        case("sysadmin", "SysAdmin, 12 machines", lambda: games.sysadmin(12), 40),
        case("defence", "network defence, 10 servers", lambda: games.network_defence(10), None),
        case(
            "irregular",
            "a random graph, 7 variables of 2 to 5 values",
            lambda: random_game(0, [3, 2, 5, 3, 4, 2, 3], 6),
            None,
        ),
    ],
)
def test_solve(timed, report, title, make, faster):
    options = {"discount": DISCOUNT, "tolerance": 1e-6, "threads": 1}
    flat = make().flatten()
    # A fresh game each time, since a game keeps the order of its sums.
    ours = timed("rmax", lambda game: solve(game, **options), setup=make)
    theirs = timed("rmax on the flat game", lambda: solve(flat, **options))
    assert ours.result.values == pytest.approx(theirs.result.values, abs=2e-6)
    report.ratio(f"solve to 1e-6: {title}", ours, theirs, faster=faster)


def test_sweep(timed, report):
    game, sweeps = games.sysadmin(16), 10
    # The first sweep, from values of 0, is not counted as one.
    ours = timed("rmax", lambda: solve(game, horizon=sweeps, discount=DISCOUNT, threads=1)).per(sweeps - 1)
    before = solve(game, horizon=sweeps - 1, discount=DISCOUNT).values.reshape((2,) * 16)
    rivals = [
        timed(f"our `einsum` loop, optimize={optimize}", partial(EinsumSysAdmin(16, optimize).sweep, before, DISCOUNT))
        for optimize in (False, True)
    ]
    for rival in rivals:
        assert rival.result.ravel() == pytest.approx(ours.result.values)
    report.ratio("a sweep: SysAdmin, 16 machines", ours, *rivals, faster=15)


def solve_twenty_machines():
    began = time.perf_counter()
    value = solve(games.sysadmin(20), discount=DISCOUNT, tolerance=1e-6, threads=1).value
    return value, time.perf_counter() - began, memory.resident("VmHWM")


@pytest.mark.slow
@pytest.mark.skipif(not memory.MEASURABLE, reason="memory is measured on Linux only")
def test_a_million_states(report):
    value, seconds, peak = memory.in_fresh_process(solve_twenty_machines)
    assert value == pytest.approx(176.912720, abs=2e-6)
    title = "the whole process's memory: solve SysAdmin to 1e-6, 20 machines"
    report.figure(title, peak, size, under=400e6, note=f"in {duration(seconds)}")


def steps_to_99_percent(game, agent, weights, checks, seed):
    """The first of `checks` at which the policy is worth 99% of the optimum, or else the last; and its share then."""
    optimum = solve(game, discount=DISCOUNT).values @ weights
    for steps in checks:
        simulate(game, agent, steps - agent.stats.steps, seed=seed)
        if (share := evaluate(game, agent.policy()) @ weights / optimum) >= 0.99:
            break
    return steps, share


LEARNED = {
    "sysadmin": ("SysAdmin, 12 machines, over all states", lambda: games.sysadmin(12), 2500),
    "defence": ("network defence, 10 servers, from the start", lambda: games.network_defence(10), None),
}


def weights_of(game):
    return game.start if game.n_adversary_actions > 1 else np.full(game.n_states, 1 / game.n_states)


def growing(first, last):
    return np.geomspace(first, last, round(np.log(last / first) / np.log(1.25))).round().astype(int).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNED)
def test_steps_to_a_good_policy(report, name):
    title, make, target = LEARNED[name]
    game, checks = make(), [*range(250, 2501, 250), *growing(3000, 100_000)]
    agents = {
        seed: RMax(game.factors, game.actions, game.adversary_actions, discount=DISCOUNT, seed=seed) for seed in SEEDS
    }
    steps = [steps_to_99_percent(game, agent, weights_of(game), checks, seed)[0] for seed, agent in agents.items()]
    note = f"median of {len(steps)} seeds, from {min(steps):,} to {max(steps):,}"
    report.figure(f"steps to 99% of the optimum: {title}", median(steps), under=target and target + 1, note=note)


@pytest.mark.long
@pytest.mark.parametrize("name", ["sysadmin", "defence"])
def test_steps_of_flat_r_max(report, name):
    title, make, _ = LEARNED[name]
    game = make()
    sizes = game.n_states, game.n_actions, game.n_adversary_actions
    agent = RMax(*sizes, r_max=game.r_max, discount=DISCOUNT, seed=0)
    steps, share = steps_to_99_percent(
        game, agent, weights_of(game), [*growing(100_000, 25_000_000)[::2], 25_000_000], 0
    )
    note = f"{share:.1%} of it then" + ("" if share >= 0.99 else "; stopped short")
    report.figure(f"flat R-MAX's steps: {title}", steps, note=note)


def test_the_graph(report):
    game, steps = games.sysadmin(8), []
    for seed in SEEDS:
        agent = RMax(replace(game.factors, parents=None), game.actions, discount=DISCOUNT, seed=seed)
        is_exact = []
        for _ in range(24):
            simulate(game, agent, 250, seed=seed)
            is_exact.append(agent.factors == game.factors)
        steps += [250 * (1 + is_exact.index(True))] if is_exact[-1] else []
    note = f"first at steps {min(steps):,} to {max(steps):,}"
    report.figure("seeds of 10 without the exact graph at step 6,000: 8 machines", 10 - len(steps), under=2, note=note)


def learn_taxi(game, seed):
    """The steps until the six probes are played optimally, and their seconds without the probes'."""
    agent = RMax.for_env(game, discount=DISCOUNT, known_after=1, seed=seed)
    generator, seconds = np.random.default_rng(seed), 0.0

    def probed(state):
        return game.actions[agent.strategy(state).argmax()]

    while any(taxi_return(probed, start) != best for start, best in TAXI_PROBES.items()):
        state = game.states[generator.choice(game.n_states, p=game.start)]
        began = time.perf_counter()
        for step in range(100):
            action = agent.act(state)
            following, reward, arrives = taxi_step(state, action)
            agent.observe(state, action, reward, following, terminated=arrives, truncated=step == 99)
            state = following
            if arrives:
                break
        seconds += time.perf_counter() - began
    return agent.stats.steps, seconds


@pytest.mark.slow
def test_taxi(report):
    game = taxi()
    steps = [learn_taxi(game, seed)[0] for seed in range(100)]
    note = f"mean of 100 seeds, +- {number(2 * np.std(steps) / 10)}; published: 1,676"
    report.figure("steps until Taxi's six probes are optimal", mean(steps), under=1.1 * 1676, note=note)


@pytest.mark.slow
def test_taxi_against_efficient_rl(report):
    game = taxi()
    steps, seconds = np.mean([learn_taxi(game, seed) for seed in SEEDS], axis=0)
    step_times = efficient_rl_taxi(0)()
    # Each stops once it plays the six probes optimally, which one algorithm does after about as many steps.
    assert 0.5 < len(step_times) / steps < 2
    ours = Timing("rmax", seconds / steps, None, None)
    theirs = Timing("`efficient_rl`", mean(step_times), None, None)
    note = f"{duration(seconds)} for {steps:,.0f} steps against {duration(sum(step_times))} for {len(step_times):,}"
    report.ratio("a step of learning Taxi, from Python", ours, theirs, faster=100, note=note)


@pytest.mark.parametrize("shares_tables", [True, False])
def test_stocks(report, shares_tables):
    game = games.stocks()
    factors = game.factors if shares_tables else replace(game.factors, touches=None)
    agents = {
        seed: RMax.for_env(game, factors=factors, discount=DISCOUNT, known_after=10, seed=seed) for seed in range(100)
    }
    totals = [simulate(game, agent, 3800, seed=seed).total_reward for seed, agent in agents.items()]
    title = f"Stocks' total at step 3,800, {'with `touches`' if shares_tables else 'a table for each action'}"
    note = f"mean of 100 seeds, +- {number(2 * np.std(totals) / 10)}; published: 5,567, and the aim is 95% of that"
    report.figure(title, mean(totals), note=note)
