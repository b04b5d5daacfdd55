"""LSG, against the single-controller LP and closed forms."""

import pickle
from functools import partial

import numpy as np
import pytest

import controlled
import rmax
from rmax import LSG, Game, RMax, simulate

either_controller = pytest.mark.parametrize("controller", ["agent", "adversary"])
either_rule = pytest.mark.parametrize("known_after", [None, 10])
OTHER = {"agent": "adversary", "adversary": "agent"}
SHAPE = 6, 3, 4


@either_controller
def test_solve_agrees_with_the_single_controller_lp(controller):
    arrays = controlled.arrays(0, SHAPE, controller)
    values = rmax.solve(Game(*arrays), discount=0.9).values
    assert values == pytest.approx(controlled.lp_values(*arrays, 0.9, controller), abs=1e-5)


@either_controller
@pytest.mark.parametrize("known_after", [None, 200])
@pytest.mark.parametrize("seed", range(3))
def test_its_policy_guarantees_nearly_the_lps_values(controller, known_after, seed):
    arrays = controlled.arrays(seed, SHAPE, controller)
    game = Game(*arrays)
    agent = LSG.for_env(game, controller=controller, discount=0.9, known_after=known_after, seed=seed)
    simulate(game, agent, 20_000, seed=seed)
    assert rmax.evaluate(game, agent.policy()) == pytest.approx(
        controlled.lp_values(*arrays, 0.9, controller), rel=0.01
    )


@either_controller
def test_its_policy_solves_the_lp_of_the_pooled_samples(controller):
    rewards, transitions = controlled.arrays(1, SHAPE, controller)
    generator, counts = np.random.default_rng(0), np.zeros(transitions.shape)
    agent = LSG(*SHAPE, controller=controller, discount=0.9)
    for state, row, col in 20 * list(np.ndindex(SHAPE)):
        reached = generator.choice(SHAPE[0], p=transitions[state, row, col])
        agent.observe(state, row, rewards[state, row, col], reached, adversary_action=col)
        counts[state, row, col, reached] += 1
    pooled = counts.sum(axis=1 if controller == "adversary" else 2, keepdims=True) + np.zeros(counts.shape)
    pooled /= pooled.sum(axis=-1, keepdims=True)
    guaranteed = rmax.evaluate(Game(rewards, pooled), agent.policy())
    assert guaranteed == pytest.approx(controlled.lp_values(rewards, pooled, 0.9, controller), abs=1e-4)


@either_controller
@either_rule
def test_it_loses_less_than_half_of_what_rmax_loses_to_a_best_response(controller, known_after):
    game = controlled.game(7, controller=controller)
    optimum = 10_000 * rmax.long_run_value(game).lower

    def shortfall(make):
        agent = make(game, known_after=known_after, seed=0)
        return optimum - simulate(game, agent, 10_000, adversary="best-response", seed=0).total_reward

    assert shortfall(partial(LSG.for_env, controller=controller)) < shortfall(RMax.for_env) / 2


def test_an_entry_needs_one_visit_and_its_pool_the_threshold_until_rewards_vary():
    agent = LSG(1, 3, 2, r_max=1, discount=0.9, known_after=3)

    def known_after_playing(row, reward):
        agent.observe(0, row, reward, 0, adversary_action=1)
        assert agent.stats.known == agent.known.sum()
        return np.argwhere(agent.known[0]).tolist()

    assert known_after_playing(0, 0.5) == known_after_playing(0, 0.5) == []
    assert known_after_playing(1, 0.2) == [[0, 1], [1, 1]]
    assert known_after_playing(2, 0.1) == [[0, 1], [1, 1], [2, 1]]
    assert known_after_playing(0, 0.6) == [[0, 1]]


@pytest.mark.parametrize("known_after", [None, 60])
@pytest.mark.parametrize("seed", range(5))
def test_an_unlucky_first_reward_is_not_taken_for_the_mean(known_after, seed):
    generator, agent = np.random.default_rng(seed), LSG(1, 2, 2, r_max=1, known_after=known_after, seed=seed)
    for _ in range(2000):
        row = agent.act(0)
        agent.observe(0, row, float(generator.random() < [0.2, 0.6][row]), 0, adversary_action=generator.integers(2))
    assert agent.strategy(0)[1] > 0.95  # It never quite stops exploring.
    assert agent.policy().strategy(0).tolist() == [0, 1]


@either_controller
def test_a_game_with_another_controller_is_refused_by_its_state(controller):
    rewards, transitions = controlled.arrays(0, SHAPE, controller)
    with pytest.raises(
        ValueError, match=rf"transitions\[0\] depend on the {controller}'s.*give controller='{controller}'"
    ):
        LSG.for_env(Game(rewards, transitions), controller=OTHER[controller])
    transitions[4, 2, 1] *= 0.999
    game = Game(rewards, transitions, termination=(1 - transitions.sum(-1)).clip(0), states=list("abcdef"))
    agent = LSG(None, 3, 4, controller=controller)
    with pytest.raises(ValueError, match=r"transitions\['e'\] depend on.*use RMax"):
        simulate(game, agent, 10)
    assert (agent.stats.steps, len(agent.states)) == (0, 0)


@either_controller
def test_in_the_second_seat_it_calls_itself_the_agent(controller):
    game = controlled.game(0, SHAPE, controller)
    second = LSG.for_env(game.swapped(), controller=OTHER[controller])
    simulate(game, RMax.for_env(game), 100, adversary=second)
    assert second.stats.steps == 100
    with pytest.raises(ValueError, match="against controller"):
        simulate(game, RMax.for_env(game), 100, adversary=LSG(6, 4, 3, controller=controller))


def take_or_invest(agent, steps):
    """At home, taking pays 0.1 and investing leads to the market, which pays 1. The adversary changes nothing."""
    state = "market"
    for step in range(steps):
        action = agent.act(state)
        reward, reached = (1, "home") if state == "market" else (0.1, "home") if action == "take" else (0, "market")
        agent.observe(state, action, reward, reached, adversary_action=step // 2 % 2)
        state = reached


@either_rule
def test_samples_that_contradict_the_controller_are_named_and_no_longer_pooled(known_after):
    agent = LSG(["market", "home"], ["take", "invest"], 2, r_max=1, discount=0.9, known_after=known_after, seed=0)
    take_or_invest(agent, 3000)
    for each in agent, pickle.loads(pickle.dumps(agent)):
        with pytest.warns(RuntimeWarning, match="contradict controller='adversary': in state 'home'") as caught:
            assert each.policy().act("home") == "invest"
        assert caught[0].filename == __file__
        assert each.act("home") == "invest"
        assert len(each.contradictions) == 1


def test_a_run_in_a_live_environment_warns_of_a_wrong_controller():
    pytest.importorskip("pettingzoo")
    env = rmax.to_pettingzoo(controlled.game(0, SHAPE, "agent"))
    with pytest.warns(RuntimeWarning, match="contradict controller='adversary': in state") as caught:
        simulate(env, LSG.for_env(env, seed=0), 3000, seed=0)
    assert caught[0].filename == __file__


@either_controller
def test_a_true_controller_raises_no_alarm(controller):
    for seed in range(10):
        game = Game(*controlled.arrays(seed, (12, 4, 3), controller, successors=1 + seed))
        agent = LSG.for_env(game, controller=controller, known_after=5, seed=seed)
        for power in range(10):
            simulate(game, agent, 3**power, seed=seed)
            assert agent.contradictions == []


@either_controller
@either_rule
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_saved_agent_goes_on_exactly(controller, known_after, noise, tmp_path):
    rewards, transitions = controlled.arrays(2, SHAPE, controller)
    game = Game(rewards, transitions)
    agent = LSG(*SHAPE, controller=controller, known_after=known_after, seed=0)
    for steps in 1, 30, 200, 1000:
        agent.observe(0, 0, rewards[0, 0, 0] + noise, 1, adversary_action=0)
        agent.save(tmp_path / "agent")
        loaded = rmax.load(tmp_path / "agent")
        assert (type(loaded), loaded.options) == (LSG, agent.options)
        assert len({simulate(game, each, steps, seed=0).total_reward for each in (agent, loaded)}) == 1
        assert loaded.stats == agent.stats


@either_controller
def test_a_late_mask_drops_entries_that_only_their_pool_had_tried(controller):
    agent = LSG(2, 3, 3, controller=controller, r_max=1, discount=0.9, known_after=1, seed=0)
    steps = [0, 0, 1, 1] * 2, [0, 1] * 4, [0.2, 0.7, 0, 0] * 2, [0] * 8
    agent.observe_many(*steps, adversary_actions=[0] * 4 + [1] * 4)
    assert agent.act(0, legal={0, 1}, adversary_legal={0, 1}) == 1
    for each in agent, pickle.loads(pickle.dumps(agent)):
        assert each.stats.known == each.known.sum() == 8
        assert each.strategy(0).tolist() == [0, 1, 0]


@either_controller
def test_masks_and_ends_are_learned(controller):
    rewards, transitions = controlled.arrays(3, SHAPE, controller)
    masks = {"legal": np.eye(6, 3) == 0, "adversary_legal": np.eye(6, 4, -1) == 0}
    game = Game(rewards, 0.8 * transitions, termination=np.full(SHAPE, 0.2), **masks)
    make = partial(LSG.for_env, controller=controller, discount=0.9, known_after=2000)
    agent = make(game, seed=0)
    run = simulate(game, agent, 200_000, seed=0)
    assert rmax.evaluate(game, agent.policy()) == pytest.approx(rmax.solve(game, discount=0.9).values, rel=0.02)
    assert rmax.compare(game, {"lsg": make}, 200_000, seeds=[0]).total_reward["lsg"] == [run.total_reward]


@pytest.mark.parametrize("controller", ["row", None, 0])
def test_a_controller_is_one_of_the_two_sides(controller):
    with pytest.raises(ValueError, match="controller must be 'agent' or 'adversary'"):
        LSG(2, 2, 2, controller=controller)


def test_durations_are_refused_by_name():
    with pytest.raises(ValueError, match="LSG"):
        LSG(2, 2, 2).observe(0, 0, 1, 0, adversary_action=0, duration=2)
