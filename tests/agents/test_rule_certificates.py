"""`certificate(policy=rule)` bounds what that rule guarantees."""

import numpy as np
import pytest

import rmax
import tasks
from rmax import games


def sampled(game, steps, seed, **objective):
    agent = rmax.MinimaxQ.for_env(game, seed=seed, exploration=1, discount=0.5)
    rmax.simulate(game, agent, steps, seed=seed)
    judge = rmax.RMax.for_env(game, **objective)
    judge.merge(agent)
    return judge


@pytest.mark.parametrize("objective", [{"discount": 0.7}, {"horizon": 3}], ids=str)
@pytest.mark.parametrize("game", [games.garnet(3, 2, 2, seed=1), tasks.bandit(3), tasks.rare_trap()])
def test_it_covers_the_truth_even_for_a_rule_that_was_chosen_by_the_samples(game, objective):
    misses = 0
    for seed in range(60):
        agent = sampled(game, 30 * 4 ** (seed % 4), seed, **objective)
        weights = (
            np.random.default_rng(seed).random(game.legal.shape) * game.legal + 1e-12 * ~game.legal.any(1)[:, None]
        )
        for rule in (agent.policy(), weights / weights.sum(axis=1, keepdims=True)):
            proof = agent.certificate(0.9, policy=rule)
            misses += (
                not proof.lower - 1e-9 <= rmax.evaluate(game, rule, **objective) @ game.start <= proof.upper + 1e-9
            )
    assert misses <= 12


@pytest.mark.parametrize(
    ("objective", "rule"),
    [
        ({"discount": 0.5}, lambda state: state % 2),
        ({"discount": 0.5}, lambda _: {0: 0.3, 1: 0.7}),
        ({"horizon": 3}, {0: 0, 1: 0, 2: 1}),
        ({"horizon": 3}, np.eye(2)[[[0, 0, 1], [1, 1, 0]]]),
    ],
)
def test_both_bounds_close_in_on_the_rule_and_not_on_the_best(objective, rule):
    game = games.garnet(3, 2, 2, seed=1)
    proof = sampled(game, 400_000, 0, **objective).certificate(policy=rule)
    truth = rmax.evaluate(game, rule, **objective) @ game.start
    assert proof.lower <= truth <= proof.upper < rmax.solve(game, **objective).value
    assert proof.gap < 0.05
    assert rmax.evaluate(game, proof.policy) @ game.start == pytest.approx(truth)
    assert rmax.evaluate(game, proof.policy, adversary=proof.adversary_policy) @ game.start <= proof.upper


def test_an_action_never_tried_gets_the_whole_range_and_an_illegal_one_is_refused():
    agent = rmax.RMax(["shop"], ["sell", "wait", "steal"], discount=0.5, r_min=-1, r_max=2)
    agent.observe_many(*zip(*[("shop", "sell", 1, "shop")] * 99, strict=True), legal=[{"sell", "wait"}] * 99)
    proof = agent.certificate(policy=lambda _: "wait", start="shop")
    assert (proof.lower, proof.upper) == (-2, 4)
    with pytest.raises(ValueError, match=r"'shop'.*legal"):
        agent.certificate(policy={"shop": "steal"}, start="shop")


@pytest.mark.parametrize("baseline", [None, "uniform", lambda _: "bad", {"b": "bad"}])
def test_a_learned_policy_is_completed_as_evaluate_completes_it(baseline):
    """It has never played "b", nor heard of the action "bad"."""
    pay = {"good": 1, "bad": -1}
    game = rmax.Game.from_function(
        "a", list(pay), lambda at, action: [(1, "b", 0) if at == "a" else (1, "a", pay[action])]
    )
    learner = rmax.RMax(None, None, discount=0.5)
    learner.observe("a", learner.act("a", ["good"]), 0, "b")
    policy = learner.policy(baseline=baseline)
    proof = sampled(game, 10_000, 0, discount=0.5).certificate(policy=policy)
    assert proof.lower <= rmax.evaluate(game, policy)[0] <= proof.upper < proof.lower + 0.1
