import os
import signal
import subprocess
import sys

import gymnasium
import pytest

import rmax
from rmax import games
from rmax.simulation import autosave


class Crash(Exception):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [games.security, lambda: gymnasium.make("FrozenLake-v1")], ids=["a game", "a live environment"]
)
def test_a_run_that_crashes_leaves_the_agent_as_it_was_at_some_step(make, tmp_path):
    def crash_once_saved(steps):
        if (tmp_path / "saved").exists():
            raise Crash

    def agent():
        return rmax.RMax.for_env(make(), discount=0.9, seed=0)

    with pytest.raises(Crash):
        rmax.simulate(make(), agent(), 10**15, seed=0, progress=crash_once_saved, save=tmp_path / "saved")
    steps = rmax.load(tmp_path / "saved").stats.steps
    assert steps > 0
    rmax.simulate(make(), agent(), steps, seed=0, save=tmp_path / "whole")
    assert (tmp_path / "saved").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.slow
def test_saving_often_does_not_change_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(autosave, "PAUSE", 0)
    game = games.security()
    plain, saved = (
        rmax.simulate(game, rmax.RMax.for_env(game, horizon=5, seed=0), 2e6, adversary="blocker", seed=0, save=path)
        for path in (None, tmp_path / "agent")
    )
    assert plain.curve["total_reward"].tolist() == saved.curve["total_reward"].tolist()


def test_a_policy_has_nothing_to_save(tmp_path):
    with pytest.raises(TypeError, match="save needs an agent"):
        rmax.simulate(games.rock_paper_scissors(), [[1, 0, 0]], 1, save=tmp_path / "policy")


def test_an_exception_saves_every_step_before_it(tmp_path):
    game, steps_left = games.security(), iter(range(123))

    def adversary(state):
        if next(steps_left, None) is None:
            raise Crash
        return 0

    with pytest.raises(Crash):
        rmax.simulate(game, rmax.RMax.for_env(game), 1000, adversary=adversary, save=tmp_path / "agent")
    assert rmax.load(tmp_path / "agent").stats.steps == 123


def test_a_refused_run_does_not_replace_the_file(tmp_path):
    (tmp_path / "agent").write_text("a week's training")
    with pytest.raises(ValueError, match="has 3 states"):
        rmax.simulate(games.chain(), rmax.RMax(3, 2), 10, save=tmp_path / "agent")
    assert (tmp_path / "agent").read_text() == "a week's training"


def test_a_failed_last_save_does_not_hide_the_runs_own_error(tmp_path):
    def crash(steps):
        raise Crash

    with pytest.raises(Crash) as caught:
        rmax.simulate(games.chain(), rmax.RMax(5, 2), 10**15, progress=crash, save=tmp_path / "missing" / "agent")
    assert "could not be saved" in caught.value.__notes__[0]


SIGNALLED = """
import itertools, signal, sys, rmax
number, game, steps = getattr(signal, sys.argv[1]), rmax.games.security(), itertools.count()
signal.signal(number, getattr(signal, sys.argv[2]))
def adversary(state):
    if next(steps) == 123:
        signal.raise_signal(number)
    return 0
rmax.simulate(game, rmax.RMax.for_env(game), 1000, adversary=adversary, save=sys.argv[3])
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "handler"), [("SIGHUP", "SIG_DFL"), ("SIGTERM", "SIG_DFL"), ("SIGHUP", "SIG_IGN")])
def test_a_signal_saves_the_agent_and_then_does_what_it_would_have(name, handler, tmp_path):
    done = subprocess.run([sys.executable, "-c", SIGNALLED, name, handler, tmp_path / "agent"], capture_output=True)
    expected = (-getattr(signal, name), 123) if handler == "SIG_DFL" else (0, 1000)
    assert (done.returncode, rmax.load(tmp_path / "agent").stats.steps, done.stderr) == (*expected, b"")


def test_the_signal_handlers_are_put_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    rmax.simulate(games.chain(), rmax.RMax(5, 2), 10, save=tmp_path / "agent")
    assert signal.getsignal(signal.SIGTERM) == before
