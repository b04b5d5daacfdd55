from pathlib import Path

import numpy as np
import pytest

import rmax
from rmax.files.checkpoint import container


def learned(**objective):
    agent = rmax.RMax(None, ["stay", ("go", 1)], 2, seed=3, **objective)
    for action, against in np.ndindex(2, 2):
        agent.observe((0, "a"), agent.actions[action], float(action == against), (0, "a"), adversary_action=against)
    agent.observe("end", "stay", 0, "unplayed", adversary_action=0)
    return agent.policy()


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 3}])
def test_a_saved_policy_comes_back_whole(tmp_path, objective):
    policy = learned(**objective)
    policy.save(tmp_path / "policy")
    loaded = rmax.load(tmp_path / "policy")
    for name in ("states", "actions", "discount", "horizon", "player"):
        assert getattr(loaded, name) == getattr(policy, name)
    assert (np.asarray(loaded) == np.asarray(policy)).all()
    assert [loaded.act((0, "a")) for _ in range(30)] == [policy.act((0, "a")) for _ in range(30)]
    assert [state in loaded for state in loaded.states] == [True, True, False]


def test_a_file_of_format_2_keeps_opening():
    policy = rmax.load(Path(__file__).parent.parent / "saved" / "format2" / "policy.rmax")
    assert (policy.states, policy.actions) == (((0, "a"), "end", "unplayed"), ("stay", ("go", 1)))
    assert policy.discount == 0.9
    assert policy.strategy((0, "a")) == pytest.approx([0.5, 0.5])


def test_the_function_for_the_states_is_given_again(tmp_path):
    env = rmax.to_gymnasium(rmax.games.chain())
    agent = rmax.RMax.for_env(env, state=lambda observation: observation > 0, seed=0)
    rmax.simulate(env, agent, 1000, seed=0)
    agent.policy().save(tmp_path / "policy")
    assert rmax.load(tmp_path / "policy", state=lambda observation: observation > 0).act(3) == agent.policy().act(3)
    with pytest.raises(ValueError, match="give it again"):
        _ = 3 in rmax.load(tmp_path / "policy")


def test_a_header_that_does_not_fit_is_refused(tmp_path):
    rmax.Policy(np.eye(3)).save(tmp_path / "policy")
    _, header, strategies = container.read(tmp_path / "policy")
    container.write(tmp_path / "policy", header.replace(b":3", b":2"), strategies)
    with pytest.raises(ValueError, match="damaged: its header does not fit"):
        rmax.load(tmp_path / "policy")
