"""Large files, and experiments on two cores."""

import os
from functools import partial

import numpy as np
import pytest

import rmax
from harness.problems import case
from rmax import RMax, compare, games, solve

AGENTS = {"R-MAX": partial(RMax.for_env, discount=0.95, known_after=16)}
ROWS = [case("100_rows", 100), case("1e6_rows", 1_000_000, slow=True)]


@pytest.mark.parametrize("rows", ROWS)
def test_game_files(timed, report, tmp_path, rows):
    game, path = games.garnet(rows // 20, 4), tmp_path / "game.csv"
    written = timed(f"`write_csv`, a game of {rows:,} rows", partial(rmax.write_csv, path, game))
    read = timed(f"`read_game`, {rows:,} rows", partial(rmax.read_game, path))
    assert solve(read.result, horizon=5).values == pytest.approx(solve(game, horizon=5).values)
    report.call(written)
    report.call(read, under=1.5)
    assert (read.memory or 0) < 250e6


@pytest.mark.parametrize("rows", ROWS)
def test_read_a_log_with_text_labels(timed, report, tmp_path, rows):
    path, random = tmp_path / "log.csv", np.random.default_rng(0)
    states, rewards = [f"room {state}" for state in random.integers(1000, size=rows + 1)], random.random(rows)
    log = {"state": states[:-1], "action": ["left", "right"] * (rows // 2), "reward": rewards, "next_state": states[1:]}
    rmax.write_csv(path, log)
    read = timed(f"`read_log`, {rows:,} rows", partial(rmax.read_log, path, ends="none"))
    assert np.array_equal(read.result["rewards"], rewards)
    report.call(read)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("title", "make", "steps", "seeds", "limit"),
    [
        case("river_swim", "RiverSwim", games.river_swim, 5000, 1000, 1),
        case("soccer", "soccer", games.soccer, 300_000, 8, None),
    ],
)
def test_compare_on_one_and_two_cores(timed, report, title, make, steps, seeds, limit):
    run = partial(compare, make(), AGENTS, steps, seeds=seeds)
    work = f"`compare`, {seeds:,} seeds of {title} x {steps:,} steps"
    one, two = timed("rmax on 1 core", partial(run, threads=1)), timed("rmax", partial(run, threads=2))
    assert np.array_equal(one.result.total_reward["R-MAX"], two.result.total_reward["R-MAX"])
    report.call(one._replace(name=f"{work}, on 1 core"), under=limit)
    report.ratio(f"{work}, on 2 cores", two, one, faster=1.6)
