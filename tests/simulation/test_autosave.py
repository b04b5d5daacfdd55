import gymnasium
import pytest

import rmax
from rmax import games
from rmax.simulation import autosave


class Crash(Exception):
    pass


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
