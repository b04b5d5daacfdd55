"""One learner with many environments, and with many workers."""

import copy
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import rmax
from harness.report import number
from rmax import RMax, games, simulate


def trained(states, seed=0):
    game = games.garnet(states, 4, successors=1)
    agent = RMax.for_env(game, discount=0.9, known_after=1, seed=seed)
    simulate(game, agent, 40 * states, seed=seed)
    return game, agent


@pytest.mark.parametrize(("states", "copies"), [(500, 16), (500, 1000), (50_000, 1000)])
def test_a_round_vs_single_calls(timed, report, states, copies):
    ring = np.repeat(np.arange(states), 4)
    agent = RMax(states, 4, r_max=1, discount=0.9, known_after=1, seed=0)
    agent.observe_many(ring, np.arange(4 * states) % 4, ring % 2, (ring + 1) % states)
    now = np.random.default_rng(0).integers(states, size=copies)
    rewards, reached, ends = now % 2.0, (now + 1) % states, np.zeros(copies, bool)
    steps = list(zip(now.tolist(), rewards.tolist(), reached.tolist(), strict=True))

    def one_by_one(act=agent.act, observe=agent.observe):
        for state, reward, next_state in steps:
            observe(state, act(state), reward, next_state, terminated=False, truncated=False)

    def together():
        agent.observe_many(now, agent.act_many(now), rewards, reached, terminated=ends, truncated=ends)

    for call in (together, one_by_one):  # The first round plans.
        before = agent.visits.sum(axis=(1, 2))
        call()
        assert np.array_equal(agent.visits.sum(axis=(1, 2)) - before, np.bincount(now, minlength=states))
    rival, ours = timed("rmax's `act` and `observe` for each", one_by_one), timed("rmax", together)
    work = f"`act_many` + `observe_many`, {copies:,} environments, {states:,} states"
    report.ratio(work, ours, rival, faster=3 if copies == 1000 else None)


@pytest.mark.parametrize("copies", [8, 256])
def test_simulate_on_a_vector_environment_vs_a_bare_loop(timed, report, copies):
    envs, rounds = pytest.importorskip("gymnasium").make_vec("FrozenLake-v1", copies), 8192 // copies
    drawn = np.random.default_rng(0).integers(4, size=(rounds, copies))

    def bare_loop():
        envs.reset(seed=0)
        for actions in drawn:
            envs.step(actions)

    ours = timed("rmax", lambda agent: simulate(envs, agent, 8192, seed=0), setup=partial(RMax.for_env, envs, seed=0))
    rival = timed("a bare loop on actions drawn beforehand", bare_loop)
    assert ours.result.steps == drawn.size
    report.ratio(f"a step of `simulate` on {copies} copies of FrozenLake", ours.per(8192), rival.per(8192))


@pytest.mark.parametrize("states", [100, 50_000])
def test_merge(timed, report, states):
    (_, agent), (_, other) = trained(states), trained(states, seed=1)
    name = f"`merge`, {other.stats.known:,} entries"
    report.call(timed(name, lambda twin: twin.merge(other), setup=partial(copy.deepcopy, agent)))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "share"), [("Taxi-v4", 0.95), ("FrozenLake-v1", 0.95)])
def test_eight_workers_vs_one(timed, report, name, share):
    """Each is timed for the steps that it needs, in the median over five seeds, for a `share` of the best value."""
    gymnasium = pytest.importorskip("gymnasium")
    make_env = partial(gymnasium.make, name)
    game = rmax.from_gymnasium(make_env())
    goal = share * rmax.solve(game, discount=0.99).value

    class Slow(gymnasium.Wrapper):
        def step(self, action):
            time.sleep(0.001)
            return super().step(action)

    def learn(workers, steps, make, seed=0, progress=None):
        agent = RMax.for_env(make_env(), discount=0.99, seed=seed)
        options = {"seed": seed, "progress": partial(progress, agent) if progress else False}
        if workers == 1:  # Without rounds, it learns from each step at once.
            return simulate(make(), agent, steps, **options)
        with ThreadPoolExecutor(workers) as executor:
            return simulate(make, agent, steps, executor=executor, workers=workers, **options)

    class ReachedError(Exception):
        pass

    def stop_at_goal(agent, steps):
        if rmax.evaluate(game, agent.policy()) @ game.start >= goal:
            raise ReachedError(steps)

    def steps_needed(workers, seed):
        with pytest.raises(ReachedError) as reached:
            learn(workers, 250_000, make_env, seed, stop_at_goal)
        return reached.value.args[0]

    needed = {workers: sorted(steps_needed(workers, seed) for seed in range(5))[2] for workers in (1, 8)}
    rival, ours = (
        timed.once(f"rmax on {workers} simulator(s)", learn, workers, steps, lambda: Slow(make_env()))
        for workers, steps in needed.items()
    )
    note = f"{number(needed[8])} steps against {number(needed[1])}"
    report.ratio(f"8 workers to {share:.0%} of the best value on {name}, 1 ms a step", ours, rival, faster=4, note=note)
