"""An agent in service: learning from a baseline, and finding a change. Nothing here is timed."""

import numpy as np
import pytest

import rmax
import tasks
import zoo
from harness.fitted import battery, epidemic, fishery, haulage, reservoir, sensors
from rmax import RMax, games
from services import CarPark, Servers

SEEDS = range(10)
STEPS = 200_000


def test_queues(report):
    servers, during, after = Servers(), [], []
    for seed in SEEDS:
        agent, rule = (
            RMax(None, 4, baseline=servers.quickest, seed=seed),
            servers.run(servers.quickest, STEPS, seed=seed),
        )
        during.append(servers.run(agent.act, STEPS, agent.observe, seed=seed) / rule)
        after.append(
            servers.run(agent.policy().act, STEPS, seed=seed + 100)
            / servers.run(servers.quickest, STEPS, seed=seed + 100)
        )
    for when, shares, most in [("while learning", during, 1), ("afterwards", after, 0.92)]:
        report.figure(f"jobs over the rule's, {when}", np.mean(shares), under=most, note=f"at worst {max(shares):.3f}")


@pytest.mark.parametrize("make", [reservoir, epidemic, battery, fishery, sensors, haulage])
def test_from_an_optimal_rule(report, make):
    game = make()
    best = rmax.long_run_value(game)
    solution = rmax.solve(game, discount=1 - 1e-6)
    losses = solution.values[:, None] - np.array([solution.stage_game(state)[:, 0] for state in game.states])
    shares = []
    for seed in SEEDS:
        rmax.simulate(game, agent := RMax.for_env(game, baseline=best.policy, seed=seed), STEPS, seed=seed)
        shares.append((losses * agent.visits[..., 0]).sum() / STEPS / abs(best.lower))
    report.figure(f"share lost from an optimal rule, {make.__name__}", np.mean(shares), under=0.02)


@pytest.mark.parametrize(("before", "after"), [(5, 11), (11, 5)])
def test_car_park(report, before, after):
    best = rmax.long_run_value(rmax.Game.from_function(0, CarPark.prices, CarPark(after).outcomes)).lower
    delays, shares = [], []
    for seed in range(200):
        agent = RMax(21, CarPark.prices, on_change="restart", seed=seed)
        _, cars = CarPark(before).run(agent, 40_000, seed=seed)
        shares.append(CarPark(after).run(agent, 40_000, cars, seed=seed + 100)[0] / best)
        delays.append(next((change["step"] - 40_000 for change in agent._changes()[2]), np.inf))
    note = f"{np.mean(np.array(delays) <= 1000):.0%} within 1,000, at worst {max(delays):,}"
    report.figure(f"median steps to report {before} to {after}", np.median(delays), under=1000, note=note)
    report.figure(
        f"share of the optimum lost, {before} to {after}",
        1 - np.mean(shares),
        under=0.1,
        note=f"at worst {1 - min(shares):.2f}",
    )


def test_false_alarms(report):
    families = [reservoir, epidemic, battery, fishery, tasks.bandit, games.river_swim, games.soccer, zoo.queue(30).game]
    alarms = 0
    for game in [*(make() for make in families), games.garnet(30, 3), games.sysadmin(6)]:
        for seed in range(50):
            rmax.simulate(game, agent := RMax.for_env(game, seed=seed), 50_000, seed=seed)
            alarms += bool(agent._changes()[2])
    report.figure("alarms in 500 runs without a change", alarms, under=1)
