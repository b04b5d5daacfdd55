import numpy as np
import pytest

import rmax
import tasks
import zoo
from rmax import games


def guarantee(game, policy):
    return rmax.evaluate(game, policy) @ game.start


def trained(game, steps, seed=0, adversary=None, **options):
    agent = rmax.RMax.for_env(game, seed=seed, **options)
    rmax.simulate(game, agent, steps, adversary=adversary, seed=seed)
    return agent


def corridor(length, slip, noise):
    """Standing still pays nothing on average, and the far end pays 1."""
    rows = [(0, "stay", 0, 0.5, noise), (0, "stay", 0, 0.5, -noise)]
    rows += [(cell, "stay", cell, 1, 0) for cell in range(1, length)]
    for cell in range(length):
        rows += [(cell, "go", cell + 1, 1 - slip, float(cell + 1 == length)), (cell, "go", max(cell - 1, 0), slip, 0)]
    return tasks.mdp(rows, start=0)


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 5}, {}])
@pytest.mark.parametrize(("lucky_tries", "chosen"), [(1, "usual"), (2, "usual"), (30, "lucky")])
def test_a_lucky_action_is_trusted_only_once_it_has_been_seen_often(objective, lucky_tries, chosen):
    agent = rmax.RMax(1, ["lucky", "usual"], seed=0, **objective)
    for step in range(1000):
        agent.observe(0, "usual", 1 + 2 * (-1) ** step, 0)
    for _ in range(lucky_tries):
        agent.observe(0, "lucky", 2, 0)
    assert agent.policy().act(0) == chosen


def test_a_row_that_never_met_a_column_is_dropped_where_a_tested_one_does_as_well():
    agent = rmax.RMax(1, ["untested", "tested", "poor"], 2, discount=0.5, seed=0)
    steps = [("untested", 0, 1.01), ("tested", 0, 1), ("tested", 1, 1)]
    for action, adversary_action, reward in steps * 500:
        agent.observe(0, action, reward, 0, adversary_action=adversary_action)
    agent.observe(0, "poor", -1, 0, adversary_action=0)
    assert agent.policy().strategy(0).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("slip", "noise", "options"),
    [
        (0, 0, {"known_after": 1, "discount": 0.9}),
        (0, 0.01, {"known_after": 3, "discount": 0.999}),
        (0.2, 0, {"known_after": 10, "discount": 0.9}),
        (0.2, 0.01, {"known_after": 5, "discount": 0.999}),
        (0, 0, {}),
        (0.2, 0, {}),
    ],
)
def test_caution_does_not_stand_still_before_a_far_goal(slip, noise, options):
    policy = trained(corridor(100, slip, noise), 100_000, **options).policy()
    assert [policy.act(cell) for cell in range(100)] == ["go"] * 100


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [lambda: rmax.from_gymnasium("FrozenLake-v1"), lambda: games.garnet(100, 5), zoo.queue(30).game]
)
def test_caution_costs_little_on_a_well_sampled_task(make):
    game = make()
    cautious, plain = [], []
    for seed in range(20):
        agent = trained(game, 50_000, seed, discount=0.95)
        cautious.append(guarantee(game, agent.policy()))
        plain.append(guarantee(game, rmax.solve(agent.empirical_game(), discount=0.95).policy))
    assert np.mean(cautious) > np.mean(plain) - 0.02 * abs(np.mean(plain))


@pytest.mark.slow
def test_a_policy_from_a_log_costs_no_more_than_the_rule_that_wrote_it():
    problem = tasks.Routing((1, 1), room=10)
    agent = rmax.RMax(None, problem.actions, seed=0)
    agent.observe_many(**problem.log(20_000, overrides=0.01, seed=0))
    policy = agent.policy()
    cost = problem.cost_per_hour(lambda state: policy.act(state, problem.legal(state)))
    assert cost <= 1.02 * problem.cost_per_hour(problem.shortest)


@pytest.mark.slow
def test_training_against_a_best_response_leaves_soccer_far_safer_than_uniform_play():
    game = games.soccer()
    uniform = rmax.evaluate(game, np.full((760, 5), 0.2), discount=0.9) @ game.start
    agents = [trained(game, 1_000_000, seed, "best-response", discount=0.9, known_after=5) for seed in range(2)]
    assert np.mean([guarantee(game, agent.policy()) for agent in agents]) > uniform / 2


@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, rmax.MinimaxQ])
def test_a_policy_plays_legal_actions_in_states_that_it_never_met(kind):
    legal = np.array([[1, 1, 0], [0, 0, 1], [0, 1, 1]], bool)
    game = rmax.Game(np.zeros((3, 3)), np.tile([1.0, 0, 0], (3, 3, 1)), legal=legal)
    agent = kind.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 100, seed=0)
    for policy in (agent.policy(), agent.certificate().policy):
        assert np.asarray(policy)[1:].tolist() == [[0, 0, 1], [0, 0.5, 0.5]]
        assert [state in policy for state in (0, 1, 2, 3, "a", [])] == [True] + [False] * 5


@pytest.mark.parametrize("loss", [0.05, 0.2, 0.6])
@pytest.mark.parametrize("objective", [{"discount": 0.5}, {"horizon": 1}, {"horizon": 3}])
def test_exploiting_pennies_spends_its_budget_and_gains_the_closed_form(loss, objective):
    # Heads with probability 1/2 + d loses 2d a step in the worst case, and gains 1.2d against 80% heads.
    game = rmax.Game.from_matrix([[1, -1], [-1, 1]])
    weak = [[0.8, 0.2]]
    policy = trained(game, 5000, adversary=weak, **objective).policy(exploit=loss)
    assert -loss <= guarantee(game, policy) < -0.9 * loss
    assert rmax.evaluate(game, policy, adversary=weak)[0] == pytest.approx(0.6 * loss, rel=0.1)


def test_with_no_limit_exploiting_is_a_best_response():
    game = rmax.Game.from_matrix([[1, -1], [-1, 1]])
    agent = trained(game, 5000, adversary=[[0.8, 0.2]], discount=0.5)
    assert agent.policy(exploit=np.inf).strategy(0).tolist() == [1, 0]


@pytest.mark.parametrize(("exploit", "error"), [(-0.1, ValueError), (np.nan, ValueError), ("much", TypeError)])
def test_a_bad_exploit_is_refused(exploit, error):
    with pytest.raises(error, match="exploit"):
        rmax.RMax(1, 2, 2).policy(exploit=exploit)
