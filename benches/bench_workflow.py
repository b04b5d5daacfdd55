"""From a file to a figure: tables, experiments, plots and the command line."""

import io
import os
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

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


def test_summarise_a_comparison(timed, report):
    result = compare(games.river_swim(), AGENTS, 5000, seeds=1000)
    for method in (result.summary, result.to_table):
        report.call(timed(f"`Comparison.{method.__name__}`, 1,000 seeds", method))


def curves():
    return (compare(games.river_swim(), AGENTS, 5000, seeds=1000),)


def solved(make, *size):
    solution = solve(game := make(*size), discount=0.95)
    return game, solution.values, solution.policy


@pytest.mark.parametrize(
    ("plot", "title", "prepare"),
    [
        *(case(plot, plot, "1,000 seeds", curves) for plot in ("reward", "regret", "known")),
        case("values", "values", "100,000 states", lambda: solved(games.garnet, 100_000)[:2]),
        case("small_grid", "grid", "10x10", partial(solved, games.grid_world)),
        case("large_grid", "grid", "300x300", partial(solved, games.grid_world, 300, 300)),
        case("pitch", "pitch", "soccer", partial(solved, games.soccer)),
    ],
)
def test_plot(timed, report, plot, title, prepare):
    figure, data = pytest.importorskip("matplotlib.figure").Figure, prepare()

    def draw():
        picture = io.BytesIO()
        getattr(rmax.plots, plot)(*data, ax=figure().subplots()).figure.savefig(picture, format="png")
        return picture.getvalue()

    drawn = timed(f"`plots.{plot}` saved as a PNG, {title}", draw)
    assert drawn.result.startswith(b"\x89PNG")
    report.call(drawn)


def time_command(timed, title, *command):
    """From start to exit. The memory that `timed` sees is not the child's, so it is dropped."""
    return timed(title, partial(subprocess.run, command, check=True, capture_output=True))._replace(memory=None)


@pytest.mark.parametrize("code", ["pass", "import numpy", "import rmax", "from rmax import RMax"])
def test_import(timed, report, code):
    report.call(time_command(timed, f'`python -c "{code}"`', sys.executable, "-c", code))


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        case("help", "--help", 0.3),
        case("learn_help", "learn --help", 0.3),
        case("games", "games", None),
        case("solve_small", "solve river_swim --discount 0.95", None),
        case("solve_soccer", "solve soccer --discount 0.9", None),
        case("solve_large", "solve garnet:n_states=100000 --discount 0.99", None),
        case("learn_small", "learn river_swim --seed 0", None),
        case("learn_soccer", "learn soccer --discount 0.9 --known-after 10 --steps 3e6 --seed 0", None),
        case("compare", "compare river_swim --steps 2e4 --seeds 100 --threads 1", None),
    ],
)
def test_cli(timed, report, arguments, limit):
    program = Path(sysconfig.get_path("scripts")) / "rmax"
    report.call(time_command(timed, f"`rmax {arguments}`", program, *arguments.split()), under=limit)
