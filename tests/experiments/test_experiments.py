import multiprocessing
import os
import pickle
import signal
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
from dask.base import tokenize
from scipy import stats

import rmax
from clusters import local_cluster
from rmax import games
from rmax.experiments.comparison import Band

GAME = games.garnet(6, 2, 2, successors=2)
AGENTS = {
    "rmax": partial(rmax.RMax.for_env, discount=0.9, known_after=3),
    "minimax-q": partial(rmax.MinimaxQ.for_env, discount=0.9),
}
SEEDS = [7, 3, 11, 0]


def totals(comparison):
    return {name: figures.tolist() for name, figures in comparison.total_reward.items()}


@pytest.fixture(scope="module")
def by_hand():
    return {
        name: [rmax.simulate(GAME, make(GAME, seed=seed), 600, seed=seed).total_reward for seed in SEEDS]
        for name, make in AGENTS.items()
    }


@pytest.mark.parametrize("threads", [1, 3, None])
def test_any_number_of_threads_gives_what_a_plain_loop_does(by_hand, threads):
    assert totals(rmax.compare(GAME, AGENTS, 600, seeds=SEEDS, threads=threads)) == by_hand


class Homesick:
    """A maker that unpickles only in the process that pickled it, as one from a module that workers lack does."""

    def __call__(self, env, seed):
        return AGENTS["rmax"](env, seed=seed)

    def __reduce__(self):
        def restore(home):
            if os.getpid() != home:
                raise ImportError("not on this worker")
            return len

        return restore, (os.getpid(),)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("dask"), workers=2) as client:
        yield client


@pytest.fixture
def cluster(client):
    return client.get_executor()


@pytest.mark.slow
def test_a_process_pool_gives_the_same(by_hand, processes):
    assert totals(rmax.compare(GAME, AGENTS, 600, seeds=SEEDS, executor=processes)) == by_hand


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same(by_hand, client):
    assert totals(rmax.compare(GAME, AGENTS, 600, seeds=SEEDS, executor=client.get_executor())) == by_hand
    with pytest.raises(TypeError, match="get_executor"):
        rmax.compare(GAME, AGENTS, 600, seeds=SEEDS, executor=client)


@pytest.mark.parametrize("workers", ["processes", "cluster"])
@pytest.mark.parametrize(
    ("maker", "message"),
    [(partial(len, threading.Lock()), "cannot pickle"), (Homesick(), "not on this worker")],
    ids=["pickled", "unpickled"],
)
def test_a_batch_that_cannot_be_sent_loses_no_other(by_hand, request, workers, maker, message):
    with pytest.raises(rmax.ComparisonError, match=f"'stuck' failed with seed 7: .*{message}") as caught:
        rmax.compare(GAME, {"stuck": maker, **AGENTS}, 600, seeds=SEEDS, executor=request.getfixturevalue(workers))
    assert totals(caught.value.finished) == by_hand


def test_dask_is_never_given_the_same_task_twice(client):
    keys = []

    class Spy(Executor):
        def submit(self, task):
            keys.append(tokenize(task))
            return client.get_executor().submit(task)

    for _ in range(3):
        rmax.compare(GAME, AGENTS, 10, seeds=1, executor=Spy())
    assert len(set(keys)) == 6


def test_a_dask_worker_that_dies_is_reported(cluster):
    with pytest.raises(rmax.ComparisonError, match="'fatal' failed with seed 0: KilledWorker"):
        rmax.compare(GAME, {"fatal": lambda env, seed: os._exit(1)}, 10, seeds=1, executor=cluster)


@pytest.mark.slow
def test_a_process_that_dies_is_reported_and_so_is_its_broken_pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for agents in ({"fatal": lambda env, seed: os._exit(1)}, AGENTS):
            with pytest.raises(rmax.ComparisonError, match="BrokenProcessPool"):
                rmax.compare(GAME, agents, 10, seeds=2, executor=pool)


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["threads", "cluster"])
def test_batches_that_the_executor_cancels_are_reported(request, workers):
    def slow(env, seed):
        time.sleep(0.1)
        return rmax.RMax.for_env(env, seed=seed)

    if workers == "threads":
        pool, how = ThreadPoolExecutor(1), {"cancel_futures": True}
    else:
        pool, how = request.getfixturevalue("cluster"), {}
    with pytest.raises(rmax.ComparisonError, match="CancelledError") as caught:
        rmax.compare(GAME, {"slow": slow}, 10, seeds=20, executor=pool, progress=lambda _: pool.shutdown(False, **how))
    assert len(caught.value.finished.runs["slow"]) + len(caught.value.failures) == 20


def test_batches_keep_the_seeds_in_order():
    game, seeds = games.chain(), range(300, 0, -1)
    result = rmax.compare(game, {"rmax": AGENTS["rmax"]}, 50, seeds=seeds)
    wanted = [rmax.simulate(game, AGENTS["rmax"](game, seed=seed), 50, seed=seed).total_reward for seed in seeds]
    assert totals(result) == {"rmax": wanted}


def test_each_run_has_an_adversary_of_its_own():
    adversary = rmax.RMax.for_env(GAME.swapped(), discount=0.9, known_after=2, seed=0)
    together = rmax.compare(GAME, AGENTS, 300, seeds=3, adversary=adversary)
    alone = rmax.compare(GAME, AGENTS, 300, seeds=[2], adversary=adversary)
    assert adversary.stats.steps == 0
    assert together.total_reward["minimax-q"][2] == alone.total_reward["minimax-q"][0]


def test_many_threads_can_copy_one_learning_adversary():
    game = games.garnet(2000, 2, 2)
    adversary = rmax.MinimaxQ.for_env(game.swapped(), seed=0)
    rmax.simulate(game.swapped(), adversary, 20_000, seed=0)
    assert len(rmax.compare(game, AGENTS, 1, seeds=20, adversary=adversary, threads=4).runs["rmax"]) == 20


def test_each_run_has_a_live_environment_of_its_own_which_is_closed():
    closed = []

    class Lake(gymnasium.Wrapper):
        def close(self):
            closed.append(self)

    make = lambda: Lake(gymnasium.make("CliffWalking-v1"))  # noqa: E731
    results = [rmax.compare(make, AGENTS, 200, seeds=2, threads=threads) for threads in (1, 2)]
    assert totals(results[0]) == totals(results[1])
    assert len(set(map(id, closed))) == 8
    assert "regret" not in results[0].to_table()
    with pytest.raises(ValueError, match="regret needs the optimum"):
        results[0].curves("rmax", "regret")


def test_a_failing_run_is_named_and_the_others_are_kept(by_hand):
    def fragile(env, seed):
        return AGENTS["rmax"](env, seed=seed) if seed != 3 else 1 / 0

    with pytest.raises(rmax.ComparisonError, match="agent 'rmax' failed with seed 3: ZeroDivisionError") as caught:
        rmax.compare(GAME, AGENTS | {"rmax": fragile}, 600, seeds=SEEDS)
    error = pickle.loads(pickle.dumps(caught.value))
    assert totals(error.finished) == by_hand | {"rmax": by_hand["rmax"][:1] + by_hand["rmax"][2:]}
    assert "in fragile" in error.failures[0].traceback


@pytest.mark.slow
def test_ctrl_c_stops_the_threads_and_keeps_the_finished_runs():
    def interrupt(done):
        signal.raise_signal(signal.SIGINT)

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt) as caught:
        rmax.compare(GAME, AGENTS, 100, seeds=100, threads=1, progress=interrupt)
    assert sum(map(len, caught.value.finished.runs.values())) == 1

    timer = threading.Timer(0.2, interrupt, [0])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        rmax.compare(GAME, AGENTS, 10**15, seeds=4, threads=2)
    timer.join()
    assert threading.active_count() <= threads


def test_regret_is_measured_from_the_best_reward_per_step():
    bandit = rmax.Game.from_matrix([[1], [3]])
    result = rmax.compare(bandit, {"worse": rmax.Policy([[1, 0]]), "best": rmax.Policy([[0, 1]])}, 1000, seeds=2)
    assert result.regret["worse"] == pytest.approx([2000, 2000])
    assert result.regret["best"] == pytest.approx([0, 0], abs=1e-3)
    assert result.summary()["mean_reward"] == [1, 3]
    assert "worse 1000" in repr(result)


@pytest.mark.parametrize("count", [2, 3, 10, 5000])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
def test_a_band_is_students_interval(count, confidence):
    samples = np.random.default_rng(count).normal(size=(count, 3))
    low, high = stats.t.interval(confidence, count - 1, samples.mean(axis=0), stats.sem(samples))
    band = Band.of(samples, confidence)
    assert band.high - band.low == pytest.approx(high - low, rel=1e-3)
    assert band.high + band.low == pytest.approx(high + low)


def test_one_seed_gives_no_interval():
    assert np.isnan(rmax.compare(GAME, AGENTS, 10, seeds=1).band("rmax").low).all()


def test_the_table_is_tidy(by_hand):
    frame = pd.DataFrame(rmax.compare(GAME, AGENTS, 600, seeds=SEEDS).to_table())
    last = frame[frame.step == 600].set_index(["agent", "seed"]).total_reward
    assert {name: last[name][SEEDS].tolist() for name in AGENTS} == by_hand
    assert not frame.duplicated(["agent", "seed", "step"]).any()


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"env": "soccer"}, TypeError, "env must be a Game"),
        ({"agents": {}}, ValueError, "agents is empty"),
        ({"agents": {"a": rmax.RMax(1, 1)}}, TypeError, "must make a new agent for each run"),
        ({"agents": {"a": rmax.RMax}}, TypeError, "RMax.for_env"),
        ({"adversary": "nice"}, ValueError, "^adversary must be one of"),
        ({"seeds": 0}, ValueError, "seeds must be at least 1"),
        ({"seeds": [1, 1]}, ValueError, "none twice"),
        ({"steps": 0}, ValueError, "steps must be at least 1"),
    ],
)
def test_bad_arguments_are_named(change, kind, message):
    with pytest.raises(kind, match=message):
        rmax.compare(**{"env": GAME, "agents": AGENTS, "steps": 10, "seeds": 2} | change)
