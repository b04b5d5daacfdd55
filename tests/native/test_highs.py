"""HiGHS leaves no threads behind, and shares a process with other users of it. Each case needs a fresh process."""

import subprocess
import sys

import pytest

PRELUDE = """
import os, highspy, numpy as np, rmax

def solve(size=30):
    # An antisymmetric game is worth 0.
    payoffs = np.random.default_rng(0).random((size, size))
    assert abs(rmax.solve_matrix_game(payoffs - payoffs.T).value) < 1e-9

def another_library(threads):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", threads)
    highs.addVar(0, 1)
    assert highs.run() == highspy.HighsStatus.kOk

pool_size = highspy.Highs.getThreadSchedulerNumThreads
"""


def run(script):
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_pool_is_left_so_another_library_may_choose_its_size():
    run("solve(); assert pool_size() == 0; another_library(3)")


@pytest.mark.parametrize("threads", [1, 3])
def test_another_librarys_pool_is_used_and_kept(threads):
    run(f"another_library({threads}); solve(); assert pool_size() == {threads}")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.parametrize("before", ["", "another_library(3)"])
def test_a_forked_child_solves_and_exits_cleanly(before):
    run(f"""
import warnings; warnings.simplefilter("ignore", DeprecationWarning)
{before}
solve()
child = os.fork()
if child == 0:
    solve()
else:
    assert os.waitpid(child, 0)[1] == 0
""")
