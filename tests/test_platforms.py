"""What other systems and newer Pythons do differently, brought about on any of them."""

import concurrent.futures
import os
import sys
from pathlib import Path

import pytest

import rmax
from rmax._support import atomic
from rmax.cli._output import check_paths


@pytest.fixture
def refusals(monkeypatch):
    """So many tries at replacing a file fail, as they do on Windows while a reader has it open."""
    left, replace = [0], Path.replace

    def reluctant(draft, target):
        left[0] -= 1
        if left[0] >= 0:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", reluctant)
    monkeypatch.setattr(atomic, "_WAITS", (0, 0))
    return left


@pytest.mark.parametrize("tries", [2, 3, 5])
def test_a_run_goes_on_while_a_reader_has_its_autosave_open(tmp_path, refusals, tries):
    env, refusals[0] = rmax.to_gymnasium(rmax.games.river_swim()), tries
    rmax.simulate(env, rmax.RMax.for_env(env, seed=0), 5000, seed=0, save=tmp_path / "agent")
    assert rmax.load(tmp_path / "agent").stats.steps == 5000
    assert os.listdir(tmp_path) == ["agent"]


def test_a_file_that_stays_open_is_kept_and_named(tmp_path, refusals):
    (tmp_path / "agent").write_text("old")
    refusals[0] = 100
    with pytest.raises(PermissionError, match=r"another program may have it open: .*agent"):
        rmax.RMax(1, 1).save(tmp_path / "agent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_command_does_not_write_to_another_name_of_its_input(tmp_path):
    (tmp_path / "game.csv").write_text("")
    (tmp_path / "same.csv").hardlink_to(tmp_path / "game.csv")
    with pytest.raises(ValueError, match="already reads or writes"):
        check_paths([tmp_path / "same.csv"], None, [tmp_path / "game.csv"])


def test_two_new_outputs_that_differ_in_case_are_one_file_on_macos(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(ValueError, match="already reads or writes"):
        check_paths([tmp_path / "Out.csv", tmp_path / "out.csv"], None, [])


@pytest.mark.skipif(sys.version_info < (3, 14), reason="it is new in Python 3.14")
def test_a_pool_of_interpreters_is_refused_by_name():
    with (
        concurrent.futures.InterpreterPoolExecutor(1) as pool,
        pytest.raises(TypeError, match="InterpreterPoolExecutor"),
    ):
        rmax.compare(rmax.games.river_swim(), {"rmax": rmax.RMax.for_env}, 10, seeds=2, executor=pool)
