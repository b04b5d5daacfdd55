"""`rmax solve` without a discount."""

import json
import subprocess
import sys

import pytest


def solve(*arguments):
    return subprocess.run([sys.executable, "-m", "rmax", "solve", *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_a_discount_of_one_gives_the_total():
    assert json.loads(solve("FrozenLake-v1", "--discount", "1", "--json").stdout)["value"] == pytest.approx(14 / 17)


@pytest.mark.slow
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


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Running a new machine pays 6 and a worn one 1. A repair costs 2."""
    monkeypatch.chdir(tmp_path)
    rows = "new,run,worn,1,6\nworn,run,worn,1,1\nworn,repair,new,1,-2\n"
    (tmp_path / "machine.csv").write_text("state,action,next_state,probability,reward\n" + rows)
    (tmp_path / "rule.csv").write_text("state,action\nnew,run\nworn,run\n")
    (tmp_path / "final.csv").write_text("state,value\nworn,10\n")
    return tmp_path


@pytest.mark.slow
def test_a_rule_is_judged_with_final_values_and_in_the_long_run(machine):
    def value(flags):
        return json.loads(solve("machine.csv", "--json", *flags.split()).stdout)["value"]

    assert value("--horizon 3 --final-values final.csv") == 6 - 2 + 6 + 10
    assert value("--horizon 3 --final-values final.csv --rule rule.csv") == 6 + 1 + 1 + 10
    assert value("--average --rule rule.csv --occupancy shares.csv") == pytest.approx(1, abs=1e-5)
    assert (machine / "shares.csv").read_text().split() == ["state,occupancy", "new,0.0", "worn,1.0"]


@pytest.mark.slow
def test_learn_follows_a_baseline_and_bounds_a_rule(machine):
    flags = "machine.csv --discount 0.5 --seed 0 --json --rule rule.csv --baseline rule.csv --policy out.csv --steps 1"
    result = subprocess.run([sys.executable, "-m", "rmax", "learn", *flags.split()], capture_output=True, text=True)
    bounds = json.loads(result.stdout)["rule"]
    assert bounds["lower"] <= 7 <= bounds["upper"]
    assert (machine / "out.csv").read_text().split()[1:] == ["new,run,1.0", "worn,run,1.0"]
