"""Python exits cleanly, whatever a daemon thread is doing inside rmax. Each case needs a fresh process."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys, threading, time, numpy as np, rmax

is_inside = threading.Event()

def dawdle(*_):
    is_inside.set()
    time.sleep(0.05)
    return 0

class Slow:
    act = observe = __hash__ = __float__ = dawdle

def solve(size):
    payoffs = np.random.default_rng(0).random((size, size))
    rmax.solve_matrix_game(payoffs - payoffs.T)
    is_inside.set()

def for_ever():
    while True:
        {call}

class SlowToDestroy:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # The daemon thread comes back for the GIL while Python is being torn down.

game = rmax.games.rock_paper_scissors()
sys.modules["slow"] = type(sys)("slow")
sys.modules["slow"].value = SlowToDestroy()
threading.Thread(target=for_ever, daemon=True).start()
is_inside.wait()
time.sleep(0.02)
"""

CALLS = {
    "adversary": "rmax.simulate(game, rmax.RMax.for_env(game), 10**9, adversary=lambda _: game.actions[dawdle()])",
    "stuck adversary": "rmax.simulate(game, [[1, 0, 0]], 1, adversary=lambda _: time.sleep(999 + dawdle()))",
    "player": "rmax.simulate(rmax.Game.from_matrix([[1]]), Slow(), 10**9)",
    "progress": "rmax.simulate(game, [[1, 0, 0]], 10**15, progress=dawdle)",
    "label's hash": "rmax.RMax(None, 2).act(Slow())",
    "reward's conversion": "rmax.RMax(1, 2).observe(0, 0, Slow(), 0)",
    "log": "rmax.RMax(None, 2).observe_many([Slow()], [0], [0], [0])",
    "small LP": "solve(60)",
    "large LP": "solve(400)",
}


@pytest.mark.slow
@pytest.mark.parametrize("place", CALLS)
def test_python_exits_cleanly_while_a_daemon_thread_is_inside(place):
    script = SCRIPT.format(call=CALLS[place])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
