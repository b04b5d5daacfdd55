"""rmax shares a process well: with signals, threads, forks and global state."""

import multiprocessing
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rmax
from rmax import games

GAME = games.garnet(4, 10, 10)
"""Its stage games need LPs."""


def learn(seed):
    agent = rmax.RMax.for_env(GAME, discount=0.8, known_after=2, seed=seed)
    total = rmax.simulate(GAME, agent, 5000, seed=seed).total_reward
    assert agent.stats.lp_solves > 0
    return total, rmax.solve(games.garnet(30_000, 4, seed=seed), discount=0.5, threads=2).value


def interrupt(call):
    """Press Ctrl-C from another thread, which can run only if `call` has released the GIL."""
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("adversary", ["random", "best-response", "blocker"])
def test_ctrl_c_stops_an_endless_run_and_leaves_the_agent_usable(adversary):
    agent = rmax.RMax.for_env(GAME, discount=0.9, seed=0)
    interrupt(lambda: rmax.simulate(GAME, agent, 10**15, adversary=adversary))
    steps = agent.stats.steps
    rmax.simulate(GAME, agent, 1000)
    assert agent.stats.steps == steps + 1000 > 1000


def test_ctrl_c_stops_a_long_evaluation():
    game = games.garnet(1000, 10, 10, successors=10)
    interrupt(lambda: rmax.evaluate(game, np.full((2, 1000, 10), 0.1), horizon=10**6))


def test_ctrl_c_stops_a_long_solve():
    # Values on a ring never settle into a constant step, so every stage has to be worked out.
    states = np.arange(2000)
    table = {
        "state": states.repeat(200),
        "action": np.tile(states[:200], 2000),
        "next_state": np.roll(states, 1).repeat(200),
    }
    game = rmax.Game.from_table(table | {"probability": np.ones(400_000), "reward": (states == 0).repeat(200)})
    interrupt(lambda: rmax.solve(game, horizon=10**6))


def test_agents_in_separate_threads_do_what_they_do_alone():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(learn, range(4))) == [learn(seed) for seed in range(4)]


def test_one_agent_in_two_threads_gets_an_error_and_no_deadlock():
    agent, is_inside, may_leave = rmax.RMax.for_env(GAME), threading.Event(), threading.Event()

    def adversary(state):
        is_inside.set()
        may_leave.wait()
        return 0

    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(rmax.simulate, GAME, agent, 10, adversary=adversary)
        is_inside.wait(60)
        try:
            with pytest.raises(RuntimeError, match="in use"):
                agent.act(0)
        finally:
            may_leave.set()
    assert run.result().steps == agent.stats.steps == 10


def test_an_agent_cannot_be_entered_from_its_own_callback_or_take_both_seats():
    agent = rmax.RMax(4, 10, 10)
    with pytest.raises(RuntimeError, match="in use"):
        rmax.simulate(GAME, agent, 10, adversary=agent.act)
    with pytest.raises(ValueError, match="cannot be its own adversary"):
        rmax.simulate(GAME, agent, 10, adversary=agent)
    assert rmax.simulate(GAME, agent, 10).steps == 10


def test_a_callback_may_use_rmax_itself():
    def adversary(state):
        return rmax.solve(GAME, horizon=1).adversary_policy.act(state)

    assert rmax.simulate(GAME, rmax.RMax.for_env(GAME), 5, adversary=adversary).steps == 5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_works_after_a_fork():
    expected, context = learn(0), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(learn(0)), daemon=True)
    child.start()
    assert results.get(timeout=60) == expected


def test_it_prints_nothing_and_touches_no_global_generator(capfd):
    before = random.getstate(), str(np.random.get_state())
    agent = rmax.RMax.for_env(GAME)
    rmax.simulate(GAME, agent, 5000, adversary="minimax")
    agent.policy().act(0)
    assert (random.getstate(), str(np.random.get_state())) == before
    assert capfd.readouterr() == ("", "")


def test_importing_it_loads_no_extra():
    script = "import sys, rmax; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "rmax" in loaded
    assert not {"gymnasium", "matplotlib", "pandas", "pettingzoo", "pyspiel", "scipy", "typer"} & set(loaded)


def test_python_exits_cleanly_while_a_daemon_thread_runs():
    script = """
import threading, rmax
game, is_running = rmax.games.garnet(50, 10, 10), threading.Event()
run = lambda: rmax.simulate(game, rmax.MinimaxQ.for_env(game), 10**15, progress=lambda _: is_running.set())
threading.Thread(target=run, daemon=True).start()
is_running.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
