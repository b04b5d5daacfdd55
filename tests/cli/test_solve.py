"""`rmax solve` without a discount."""

import json
import subprocess
import sys

import pytest


def solve(*arguments):
    return subprocess.run([sys.executable, "-m", "rmax", "solve", *arguments], capture_output=True, text=True)


def test_a_discount_of_one_gives_the_total():
    assert json.loads(solve("FrozenLake-v1", "--discount", "1", "--json").stdout)["value"] == pytest.approx(14 / 17)


def test_the_average_comes_with_bounds_and_a_policy(tmp_path):
    report = json.loads(solve("chain", "--average", "--json", "--policy", str(tmp_path / "policy.csv")).stdout)
    assert report["lower"] <= report["value"] <= report["upper"]
    assert report["value"] == pytest.approx(3.677, abs=1e-3)  # Strens (2000).
    assert len((tmp_path / "policy.csv").read_text().splitlines()) == 1 + report["states"]


def test_bounds_that_stay_apart_are_not_shown_as_a_value():
    assert "between the bounds" in solve("big_match", "--average").stdout


def test_the_average_does_not_go_with_a_discount():
    result = solve("chain", "--average", "--discount", "0.9")
    assert result.returncode != 0
    assert "--average cannot go with --discount" in result.stderr
