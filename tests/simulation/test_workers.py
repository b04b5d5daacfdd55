"""One learner with many simulators, on an executor."""

import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pytest

import rmax
from clusters import local_cluster
from libraries import CLIFF_WALKING
from rmax import RMax, games, simulate
from rmax._support import executors

make_lake = partial(gymnasium.make, "FrozenLake-v1")
make_cliff = partial(gymnasium.make, CLIFF_WALKING)


def learned(executor, make_env=make_lake, steps=1500, **options):
    agent = RMax.for_env(make_lake(), seed=0)
    return agent, simulate(make_env, agent, steps, executor=executor, **{"workers": 3, "seed": 0} | options)


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("dask"), workers=2) as client:
        yield client


def test_each_step_of_each_simulator_is_counted_once(threads):
    taken, lock = np.zeros((16, 4), int), threading.Lock()

    class Counted(gymnasium.Wrapper):
        def step(self, action):
            with lock:
                taken[self.unwrapped.s, action] += 1
            return super().step(action)

    agent, run = learned(threads, lambda: Counted(make_lake()), 2001)
    assert np.array_equal(agent.visits[..., 0], taken)
    assert (run.steps, taken.sum(), run.lost) == (2001, 2001, ())
    rounds = np.diff(run.curve["step"])
    assert rounds[-2] > 3 * rounds[0]


@pytest.mark.slow
def test_the_result_depends_on_the_seed_and_the_workers_alone(threads, client):
    def late():
        time.sleep(random.random() / 200)
        return make_lake()

    def result(*arguments, **options):
        agent, run = learned(*arguments, **options)
        return agent._save(), run.total_reward

    expected = result(threads)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        assert result(processes) == expected
    assert result(client.get_executor()) == expected
    assert result(threads, late) == expected
    assert expected not in (result(threads, seed=1), result(threads, workers=2))


def test_workers_learn_the_cliff_and_their_rounds_are_no_time_limit(threads):
    agent = RMax.for_env(make_cliff(), seed=0)
    simulate(make_cliff, agent, 256, executor=threads, seed=0)
    simulate(make_cliff, agent, 256, executor=threads, seed=0)
    # Under a time limit of 32 steps it would be 1 - 1 / 32.
    assert agent.discount >= 1 - 1 / 64
    simulate(make_cliff, agent, 3000, executor=threads, seed=0)
    assert simulate(make_cliff(), agent.policy(), 130, seed=0).episodes == 10


class Corridor(gymnasium.Env):
    """The episode ends at the far end, 199 steps from the start."""

    observation_space, action_space = gymnasium.spaces.Discrete(200), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell = max(self.cell + 2 * action - 1, 0)
        return self.cell, float(self.cell == 199), self.cell == 199, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_env", "workers"), [(Corridor, 16), (partial(gymnasium.vector.SyncVectorEnv, [Corridor] * 8), 2)]
)
def test_rounds_grow_to_reach_what_lies_far_from_the_start(threads, make_env, workers):
    agent = RMax.for_env(Corridor(), seed=0)
    simulate(make_env, agent, 16 * 900, executor=threads, workers=workers, seed=0)
    assert simulate(Corridor(), agent.policy(), 199).total_reward == 1


class Season(gymnasium.Env):
    """Episodes of 100 days, which pay the day's number."""

    observation_space, action_space = gymnasium.spaces.Discrete(101), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += 1
        return self.day, float(self.day), self.day == 100, False, {}


class RemadeSeason(Season, gymnasium.utils.EzPickle):
    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)


class LockedSeason(Season):
    def __init__(self):
        self.lock = threading.Lock()


def season_game():
    return rmax.Game.from_function(0, 2, lambda day, _: [(1, day + 1, day + 1, day == 99)])


def season_for_two():
    return rmax.to_pettingzoo(season_game())


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")) as pool:
        yield pool


@pytest.mark.slow
@pytest.mark.parametrize("pool", ["threads", "processes"])
@pytest.mark.parametrize("make_env", [Season, RemadeSeason, season_game, season_for_two])
def test_workers_keep_their_episodes(request, pool, make_env):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    agent = RMax.for_env(make_env(), seed=0)
    run = simulate(make_env, agent, 5 * 300, executor=request.getfixturevalue(pool), workers=5, seed=0)
    assert (run.episodes, run.total_reward) == (15, 15 * 5050)
    assert agent.visits.sum(axis=(1, 2))[:100].tolist() == [15] * 100
    assert agent.empirical_game().start[0] == 1
    assert agent.certificate(v_min=0, v_max=5050).lower >= 0


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_no_step_of_a_vector_environment_is_lost_between_rounds(threads, mode):
    if not hasattr(gymnasium.vector, "AutoresetMode"):
        pytest.skip("this Gymnasium has one mode")
    make_env = partial(gymnasium.vector.SyncVectorEnv, [Season] * 3, autoreset_mode=mode)
    agent = RMax.for_env(Season(), seed=0)
    run = simulate(make_env, agent, 2 * 3 * 700, executor=threads, workers=2, seed=0)
    assert run.episodes == 42
    assert agent.visits.sum(axis=(1, 2))[:100].tolist() == [42] * 100
    assert agent.empirical_game().start[0] == 1


def test_a_simulator_that_cannot_be_pickled_runs_in_processes_with_fresh_episodes(processes):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    agent = RMax.for_env(Season(), seed=0)
    run = simulate(LockedSeason, agent, 3000, executor=processes, workers=2, seed=0)
    table = agent.empirical_game().to_table()
    assert (run.steps, run.episodes > 0) == (3000, True)
    assert (table["reward"] == table["state"] + 1)[agent.visits[table["state"], table["action"], 0] > 0].all()


@pytest.mark.parametrize("fails", [False, True])
def test_each_simulator_is_made_once_and_closed_once(threads, fails):
    events = []

    class Logged(Season):
        def __init__(self):
            events.append("made")

        def step(self, action):
            return super().step(action) if self.day < 90 or not fails else 1 / 0

        def close(self):
            events.append("closed")

    with pytest.raises(RuntimeError, match="ZeroDivisionError") if fails else nullcontext():
        simulate(Logged, RMax(101, 2), 1002, executor=threads, workers=5)
    assert events == ["made"] * 5 + ["closed"] * 5


def test_one_environment_for_all_workers_is_refused():
    env, agent = Season(), RMax(101, 2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="the same environment"):
        simulate(lambda: env, agent, 1000, executor=pool, workers=2)
    assert agent.stats.steps == 0


def test_each_copy_of_a_vector_environment_gets_a_whole_share(threads):
    _, run = learned(threads, partial(gymnasium.make_vec, "FrozenLake-v1", 10), 3000)
    assert np.diff(run.curve["step"])[0] == 32 * 3 * 10


def test_rounds_stay_short_once_nothing_new_is_found(threads):
    game = games.garnet(4, 2, successors=2)
    run = simulate(lambda: game, RMax.for_env(game, seed=0), 20_000, executor=threads, workers=2, seed=0)
    assert run.curve["step"][-2] <= 1.25 * run.curve["step"][-3]


def test_a_game_is_learned_against_an_adversary_with_labels_that_grow(threads):
    agent = RMax(None, None, None, horizon=1, seed=0)
    simulate(games.rock_paper_scissors, agent, 1000, executor=threads, adversary="minimax", seed=0)
    assert np.asarray(agent.policy()).ravel() == pytest.approx([1 / 3] * 3)


def test_self_play_on_workers_gives_a_certificate_that_holds(threads):
    game = games.garnet(4, 2, 2, successors=2)
    agent = rmax.SelfPlay.for_env(game, discount=0.5, seed=0)
    run = simulate(lambda: game, agent, 50_000, executor=threads, seed=0, measure={"n": lambda it: it.stats.steps})
    certificate = agent.certificate()
    assert certificate.lower <= rmax.solve(game, discount=0.5).value <= certificate.upper
    simulate(game, alone := rmax.SelfPlay.for_env(game, discount=0.5, seed=0), 50_000, seed=0)
    assert certificate.gap < 1.5 * alone.certificate().gap
    assert np.array_equal(run.curve["n"], run.curve["step"])


def test_workers_send_back_their_durations(threads):
    class Timed(gymnasium.Wrapper):
        def step(self, action):
            return *super().step(action)[:4], {"duration": 2 + action}

    agent, run = learned(threads, lambda: Timed(make_lake()), 500)
    assert run.time == agent.visits.sum(axis=(0, 2)) @ [2, 3, 4, 5]
    table = agent.empirical_game().to_table()
    at_start = table["state"] == 0
    assert table["duration"][at_start] == pytest.approx(2 + table["action"][at_start])


def test_a_dask_worker_that_dies_costs_only_its_share(client, tmp_path):
    def make_env():
        try:
            (tmp_path / "has died").touch(exist_ok=False)
        except FileExistsError:
            return gymnasium.make("FrozenLake-v1")
        os._exit(1)

    with pytest.warns(RuntimeWarning, match="lost 32 steps to KilledWorker"):
        agent, run = learned(client.get_executor(), make_env, 300, workers=1)
    assert (agent.stats.steps, run.steps, len(run.lost)) == (268, 268, 1)


def test_the_other_shares_of_a_round_are_kept_and_a_broken_pool_is_reported():
    class Failing(ThreadPoolExecutor):
        submitted = 0

        def submit(self, task):
            self.submitted += 1
            if self.submitted == 2 or self.submitted > 6:
                future = Future()
                future.set_exception(ConnectionError("gone"))
                return future
            return super().submit(task)

    agent = RMax.for_env(make_lake())
    with Failing() as pool, pytest.warns(RuntimeWarning), pytest.raises(RuntimeError, match=r"no worker is left.*gone"):
        simulate(make_lake, agent, 10_000, executor=pool, workers=3)
    assert agent.stats.steps == 5 * 32


@pytest.mark.slow
def test_a_cluster_with_no_workers_is_not_waited_for_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "NO_WORKERS_TIMEOUT", 0.3)
    with local_cluster(tmp_path, workers=0) as client:
        with pytest.raises(TimeoutError, match="no workers"):
            learned(client.get_executor())
        with pytest.raises(rmax.ComparisonError, match="no workers"):
            rmax.compare(games.big_match(), {"rmax": RMax.for_env}, 10, seeds=3, executor=client.get_executor())


@pytest.mark.slow
def test_a_slow_worker_is_waited_for(client, monkeypatch):
    monkeypatch.setattr(executors, "NO_WORKERS_TIMEOUT", 0.2)
    _, run = learned(client.get_executor(), lambda: time.sleep(0.6) or gymnasium.make("FrozenLake-v1"), 5, workers=1)
    assert run.steps == 5


def test_an_error_in_a_simulator_is_raised(threads):
    with pytest.raises(ValueError, match=r"a worker failed with .* has 16 states, but the environment has 48"):
        learned(threads, make_cliff)


def test_ctrl_c_saves_the_rounds_that_were_merged(threads, tmp_path):
    def interrupt(steps):
        if steps > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learned(threads, progress=interrupt, save=tmp_path / "agent.rmax")
    assert rmax.load(tmp_path / "agent.rmax").stats.steps == 2 * 3 * 32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": rmax.MinimaxQ(16, 4, discount=0.9)}, "MinimaxQ cannot merge"),
        ({"agent": np.full((16, 4), 0.25)}, "needs an agent of rmax's"),
        ({"adversary": RMax(16, 1, 4)}, "only the agent learns"),
        ({"env": make_lake()}, "env must be a function"),
        ({"executor": None, "workers": 2}, "workers needs an executor"),
        ({"workers": 0}, "workers must be at least 1"),
    ],
)
def test_what_cannot_run_on_workers_is_refused_by_name(threads, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(**{"env": make_lake, "agent": RMax(16, 4), "steps": 10, "executor": threads} | arguments)


class SeasonOnDisk(Season):
    """Each day is written in a file of its own, which `close` removes."""

    def __init__(self, folder):
        self.path = Path(folder, uuid.uuid4().hex)
        self.path.touch()

    def step(self, action):
        with self.path.open("r+") as file:
            file.write(str(self.day))
        return super().step(action)

    def close(self):
        self.path.unlink(missing_ok=True)


class SeasonInScratch(SeasonOnDisk):
    def __init__(self, folder):
        self.scratch = tempfile.TemporaryDirectory(dir=folder)
        super().__init__(self.scratch.name)

    def close(self):
        self.scratch.cleanup()


class SeasonWithDestructor(SeasonOnDisk):
    def __del__(self):
        self.close()


@pytest.mark.parametrize("kind", [SeasonOnDisk, SeasonInScratch, SeasonWithDestructor])
@pytest.mark.parametrize("steps", [3 * 32 + 1, 500])
def test_in_processes_a_simulator_keeps_its_files_until_it_is_closed(processes, tmp_path, kind, steps):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    run = simulate(partial(kind, tmp_path), RMax(101, 2), steps, executor=processes, workers=3)
    assert (run.steps, list(tmp_path.iterdir())) == (steps, [])


def test_in_processes_an_error_closes_the_other_simulators(processes, tmp_path):
    def stop(_steps):
        raise KeyError

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with pytest.raises(KeyError):
        simulate(partial(SeasonOnDisk, tmp_path), RMax(101, 2), 500, executor=processes, workers=3, progress=stop)
    assert list(tmp_path.iterdir()) == []


def test_an_adversary_of_ones_own_hears_of_each_move_across_rounds(threads):
    from pettingzoo.classic.tictactoe import tictactoe

    class Patient:
        is_waiting = False

        def act(self, state):
            assert not self.is_waiting
            self.is_waiting = True
            return int(np.argmax(state["action_mask"]))

        def observe(self, *_step, **_ends):
            self.is_waiting = False

    agent = RMax.for_env(tictactoe.env(), seed=0)
    assert simulate(tictactoe.env, agent, 600, adversary=Patient(), executor=threads, workers=2, seed=0).steps == 600


@pytest.mark.slow
@pytest.mark.parametrize("base", [Season, RemadeSeason])
def test_a_simulator_that_refuses_to_travel_may_draw_from_its_module(processes, base):
    class Homebound(base):
        def reset(self, *, seed=None, options=None):
            if seed is not None:
                random.seed(seed)
            self.home = os.getpid()
            return super().reset()

        def step(self, action):
            assert self.home == os.getpid()
            day, _, *rest = super().step(action)
            return day, random.random(), *rest

        def __getstate__(self):
            raise TypeError("it draws from its module")

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    runs = [simulate(Homebound, RMax(101, 2, seed=0), 1500, executor=processes, workers=5, seed=0) for _ in range(3)]
    assert len({run.total_reward for run in runs}) == 1
