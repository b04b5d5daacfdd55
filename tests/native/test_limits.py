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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_large_sparse_game_fits_in_memory_that_follows_its_entries():
    job = "rmax.solve(rmax.Game(np.ones((10**6, 1)), scipy.sparse.eye_array(10**6)), discount=0.9, threads=1)"
    assert "refused" not in under_a_cap(job)


SQUEEZED = """
import os, pickle, resource, sys, tempfile
import numpy as np, rmax

draw, path = np.random.default_rng(0).integers, os.path.join(tempfile.mkdtemp(dir=sys.argv[3]), "agent")
log, more = ([draw(top, size=60_000) for top in (6000, 4, 10, 6000)] for _ in range(2))
agent, other = (eval(sys.argv[1]) for _ in range(2))
agent.observe_many(*log), other.observe_many(*more), agent.save(path)
game, policy, before = agent.empirical_game(), agent.policy(), agent.stats

def used():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[0]) * resource.getpagesize()

for megabytes in (0.5, 2, 4, 7, 11, 16, 24, 36, 300):
    if (child := os.fork()) == 0:
        start, free_heap = used(), []
        while used() <= start:
            free_heap.append(np.empty(60_000, np.uint8))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (used() + int(megabytes * 2**20), -1))
        try:
            exec(sys.argv[2])
            os._exit(0)
        except MemoryError:
            os._exit(1 if agent.stats == before else 2)
        finally:
            os._exit(3)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print({0: "done", 1: "refused", 2: "changed", 3: "failed"}.get(code, "aborted"))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "call"),
    [
        *[
            ("rmax.RMax(6000, 4, discount=0.5)", call)
            for call in (
                "agent.save(path)",
                "rmax.load(path)",
                "pickle.dumps(agent)",
                "agent.merge(other)",
                "agent.observe_many(*more)",
                "agent.act_many(more[0])",
                "agent.policy()",
                "agent.certificate(start=0, v_min=0, v_max=20)",
                "rmax.long_run_value(game)",
            )
        ],
        ("rmax.RMax(None, 4, horizon=20, known_after=1)", "agent.act_many(more[0])"),
        ("rmax.RMax(None, 4, horizon=20, known_after=1)", "pickle.dumps(policy)"),
        ("rmax.MinimaxQ(6000, 4, discount=0.5)", "agent.observe_many(*more)"),
    ],
)
def test_however_little_memory_is_left_a_call_is_done_or_leaves_the_agent_as_it_was(agent, call, tmp_path):
    done = subprocess.run([sys.executable, "-c", SQUEEZED, agent, call, tmp_path], capture_output=True, text=True)
    results = done.stdout.split()
    assert (set(results), results[-1:]) == ({"refused", "done"}, ["done"]), done.stderr
