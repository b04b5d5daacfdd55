"""A job that cannot fit is refused with a `MemoryError`, and the process lives on."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on the address space")

SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import numpy as np, scipy.sparse, rmax
from rmax import games
try:
    exec(sys.argv[1])
except MemoryError as error:
    print("refused:", error)
print("alive:", rmax.solve_matrix_game([[3, 0], [0, 1]]).value)
"""


def under_a_cap(job):
    # BLAS reserves address space for each core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, job], capture_output=True, text=True, env=environment, timeout=120
    )
    assert done.stdout.endswith("alive: 0.75\n"), done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "job",
    [
        "rmax.RMax(10**12, 2)",
        "rmax.RMax(2, 10**6)",
        "rmax.RMax(2, 2, horizon=10**9)",
        "rmax.RMax(2, 60_000, 60_000).act(0)",
        "rmax.solve(games.chain(), horizon=10**12)",
        "rmax.solve(games.garnet(10_000), horizon=10**6)",
        "games.soccer(100, 100)",
        "games.garnet(10**8, 100)",
        "games.grid_world(10**5, 10**5)",
        "games.security(40)",
        "games.sysadmin(40)",
        "games.sysadmin(20).flatten()",
        "rmax.RMax(2, 2).act_many(np.zeros(2 * 10**6, int))",
        "rmax.Game.from_function(0, 60_000, print, adversary_actions=60_000)",
        "rmax.Game.from_function(0, lambda state: range(10**12), print)",
        "rmax.Game.from_mdptoolbox([np.eye(2)] * 70_000, [0, 0])",
    ],
)
def test_a_job_past_a_limit_is_refused_by_that_limit(job):
    assert "limit" in under_a_cap(job)


@pytest.mark.parametrize(
    "job",
    [
        "rmax.RMax(2, 30_000, 30_000).act(0)",
        "rmax.MinimaxQ(2, 30_000, 30_000).act(0)",
        "rmax.RMax(10**8, 50, 50).known",
        "rmax.RMax(10**8, 4).model()",
        "np.asarray(rmax.RMax(10**8, 50).policy())",
        "rmax.simulate(games.garnet(1500, 1), rmax.RMax(1500, 1, r_max=1, horizon=10**6, known_after=1), 10**5)",
        "rmax.simulate(games.garnet(1, 2, 2000), rmax.RMax(1, 2, 2000, r_max=1, horizon=10**5, known_after=1), 10**5)",
        "a = rmax.RMax(10**8, 4); a.observe(0, 0, 1, 1); a.empirical_game()",
        "games.garnet(10**7, 10, successors=10)",
        "games.soccer(30, 30)",
        "rmax.Game(np.broadcast_to(0.0, (10**5, 2)), np.broadcast_to(1e-5, (10**5, 2, 10**5)))",
        "rmax.solve_matrix_game(np.broadcast_to(0.0, (30_000, 30_000)))",
        "rmax.solve_matrix_game(np.zeros((12_000, 12_000)))",
    ],
)
def test_a_job_past_the_memory_is_refused(job):
    assert "refused" in under_a_cap(job)


def test_a_large_sparse_game_fits_in_memory_that_follows_its_entries():
    job = "rmax.solve(rmax.Game(np.ones((10**6, 1)), scipy.sparse.eye_array(10**6)), discount=0.9, threads=1)"
    assert "refused" not in under_a_cap(job)
