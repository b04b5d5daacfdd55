"""What a learned policy does in a state that was never played."""

import pickle

import numpy as np
import pytest

import rmax
from services import Servers

ACTIONS = ["run", "repair", "sell"]
MACHINE = rmax.Game.from_function("new", ACTIONS, lambda _, action: [(1, "worn", ACTIONS.index(action))])


def once():
    agent = rmax.RMax(None, ACTIONS, discount=0.5, seed=0)
    agent.observe("new", "run", 0, "worn")
    return agent


def repair(_state):
    return "repair"


@pytest.mark.parametrize(("state", "legal"), [("worn", None), ("other", {"run", "sell"}), ("new", {"repair", "sell"})])
def test_act_names_baseline_rather_than_play_at_random(state, legal, tmp_path):
    once().policy().save(tmp_path / "policy")
    for policy in (once().policy(), rmax.load(tmp_path / "policy")):
        with pytest.raises(ValueError, match=f"{state!r}.*baseline="):
            policy.act(state, legal)
        assert policy.act(state, {"sell"}) == "sell"


def test_calls_that_judge_take_it_as_uniform_there():
    policy = once().policy()
    assert np.asarray(policy)[1] == pytest.approx([1 / 3] * 3)
    assert rmax.evaluate(MACHINE, policy) == pytest.approx([1, 2])
    for env in (MACHINE, rmax.to_gymnasium(rmax.games.chain())):
        assert rmax.simulate(env, rmax.RMax.for_env(env).policy(), 20, seed=0).steps == 20
    assert policy.for_game(MACHINE).strategy("worn") == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    "baseline",
    [lambda state: "run" if state == "new" else "sell", {"worn": "sell"}, np.eye(3)[[0, 2]]],
    ids=["function", "mapping", "array"],
)
def test_every_call_follows_the_baseline(baseline):
    policy = once().policy(baseline=baseline)
    assert policy.act_many(["new", "worn"]) == ["run", "sell"]
    assert "worn" not in policy
    assert np.asarray(policy).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert policy.to_table()["action"].tolist() == ["run", "sell"]
    assert rmax.evaluate(MACHINE, policy) == pytest.approx([2, 4])
    assert rmax.simulate(MACHINE, policy, 11).total_reward == 20


def test_a_baseline_s_untried_action_is_not_given_up():
    assert once().policy(baseline=repair).act("new") == "repair"


@pytest.mark.parametrize(("tries", "chosen"), [(4, "repair"), (400, "run")])
def test_the_baseline_is_left_only_on_evidence(tries, chosen):
    # The lead is 1, and two standard errors are 2 and 0.2.
    agent = rmax.RMax(1, ACTIONS, discount=0.5)
    for step in range(1000):
        agent.observe(0, "run", 1 + 2 * (-1) ** step, 0)
    for step in range(tries):
        agent.observe(0, "repair", 2 * (-1) ** step, 0)
    assert (agent.policy(baseline=repair).act(0), agent.policy().act(0)) == (chosen, "run")


def test_a_mapping_is_saved_and_a_function_is_given_again(tmp_path):
    once().policy(baseline={"worn": "sell"}).save(path := tmp_path / "policy")
    assert rmax.load(path).act("worn") == "sell"
    with pytest.raises(ValueError, match="leave baseline out"):
        rmax.load(path, baseline=repair)
    (policy := once().policy(baseline=repair)).save(path)
    assert rmax.load(path, baseline=repair).act("worn") == pickle.loads(pickle.dumps(policy)).act("worn") == "repair"
    with pytest.raises(ValueError, match=r"load\(path, baseline="):
        rmax.load(path).act("worn")


def test_uniform_draws_among_the_legal_actions():
    assert once().policy(baseline="uniform").strategy("worn", {"run", "sell"}).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    ("baseline", "error"),
    [("run", ValueError), (3, TypeError), ({"new": "fly"}, ValueError), (lambda _: "fly", ValueError)],
)
def test_a_bad_baseline_is_refused(baseline, error):
    with pytest.raises(error, match=r"baseline|rule"):
        once().policy(baseline=baseline)


@pytest.mark.parametrize("objective", [{}, {"horizon": 2}], ids=str)
def test_the_nine_nearest_played_states_vote(objective):
    draw, agent = np.random.default_rng(0), rmax.RMax(None, 2, **objective)
    points, actions = draw.normal(size=(300, 3)) * [1, 10, 1000], draw.integers(2, size=300)
    agent.observe_many(list(map(tuple, points)), actions, np.zeros(300), [None] * 300, terminated=[True] * 300)
    policy, queries = agent.policy(), list(map(tuple, (draw.normal(size=(50, 3)) * [1, 10, 1000]).tolist()))
    distances = np.linalg.norm((np.array(queries)[:, None] - points) / points.std(axis=0), axis=2)
    expected = (actions[distances.argsort(axis=1)[:, :9]].sum(axis=1) > 4).tolist()
    assert [policy.act(query) for query in queries] == expected
    game = rmax.Game.from_function(dict.fromkeys(queries, 0.02), 2, lambda state, action: [(1, state, action)])
    assert rmax.evaluate(game, policy, horizon=1).tolist() == expected


@pytest.mark.slow
def test_a_policy_from_a_log_of_unbounded_queues_keeps_them_short():
    servers, agent = Servers(), rmax.RMax(None, 4, seed=0)
    servers.run(servers.quickest, 30_000, agent.observe, seed=1)
    assert servers.run(agent.policy().act, 30_000, seed=2) <= 1.05 * servers.run(servers.quickest, 30_000, seed=2)
