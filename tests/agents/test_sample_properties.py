"""What an agent makes of its samples: counts, merges, many environments, policies and certificates."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import controlled
import reference
import rmax
from factored_games import random_game
from samples import seeds, to_arrays, to_game, train, varied_arrays

learners = st.sampled_from(
    [rmax.RMax, partial(rmax.RMax, horizon=3, known_after=2), partial(rmax.RMax, discount=0.9, known_after=1)]
)


def as_log(history):
    flags = "terminated", "truncated"
    return {name if name in flags else f"{name}s": [step[name] for step in history] for name in history[0]}


def assert_holds(agent, history, shape):
    """Its counts and its empirical game are those of `history`."""
    visits, rewards, moves = np.zeros(shape), np.zeros(shape), np.zeros((*shape, shape[0]))
    for step in history:
        entry = step["state"], step["action"], step["adversary_action"]
        visits[entry] += 1
        rewards[entry] += step["reward"]
        if not step["terminated"]:
            moves[*entry, step["next_state"]] += 1
    assert_array_equal(agent.visits, visits)
    found = to_arrays(agent.empirical_game())
    assert_allclose(found.rewards * visits, rewards, atol=1e-9)
    assert_allclose(found.transitions * visits[..., None], moves, atol=1e-9)


@given(seeds, learners, learners, st.integers(1, 60), st.integers(1, 60))
def test_a_merged_agent_holds_the_samples_of_both(seed, first, second, steps, other_steps):
    arrays = varied_arrays(seed)
    shape = arrays.rewards.shape
    agent, other = first(*shape, seed=1), second(*shape, seed=2)
    history = train(arrays, agent, steps, seed, noise=0.1, truncation=0.1)
    other_history = train(arrays, other, other_steps, seed + 1, noise=0.1)
    agent.merge(other)
    assert_holds(other, other_history, shape)
    assert_holds(agent, history + other_history, shape)


@given(seeds, learners, st.integers(1, 6))
def test_many_environments_get_legal_actions_and_pool_their_samples(seed, make, copies):
    arrays, random = varied_arrays(seed), np.random.default_rng(seed)
    shape, history = arrays.rewards.shape, []
    agent = make(*shape, seed=seed)
    for _ in range(12):
        states, environments = random.integers(shape[0], size=copies), random.permutation(9)[:copies]
        actions = agent.act_many(
            states, arrays.legal[states], arrays.adversary_legal[states], environments=environments
        )
        assert arrays.legal[states, actions].all()
        for state, action in zip(states, actions, strict=True):
            reply = random.choice(np.flatnonzero(arrays.adversary_legal[state]))
            step = {"state": state, "action": action, "adversary_action": reply, "reward": random.random()}
            history.append(step | {"next_state": random.integers(shape[0]), "terminated": random.random() < 0.2})
        order = random.permutation(copies)
        agent.observe_many(**as_log([history[at - copies] for at in order]), environments=environments[order])
    assert_holds(agent, history, shape)


@given(seeds, st.sampled_from([None, 0.9]))
def test_an_agent_and_its_run_keep_the_time_of_their_steps(seed, discount):
    arrays = varied_arrays(seed)
    durations = np.random.default_rng(seed).uniform(0.1, 5, arrays.rewards.shape)
    game = to_game(arrays, durations=durations)
    agent = rmax.RMax.for_env(game, discount=discount, seed=seed)
    run = rmax.simulate(game, agent, 100, seed=seed)
    assert run.time == pytest.approx((agent.visits * durations).sum())
    assert run.reward_rate == pytest.approx((agent.visits * arrays.rewards).sum() / run.time)
    rows = agent.empirical_game().to_table()
    entries = rows["state"], rows["action"], rows["adversary_action"]
    is_tried = agent.visits[entries] > 0
    assert_allclose(rows["duration"][is_tried], durations[entries][is_tried])


def assert_sound(certificate, arrays, objective):
    swapped = reference.Game(
        -arrays.rewards.swapaxes(1, 2), arrays.transitions.swapaxes(1, 2), arrays.adversary_legal, arrays.legal
    )
    game = to_game(arrays)
    policy, adversary = certificate.policy.for_game(game), certificate.adversary_policy.for_game(game.swapped())
    assert certificate.lower <= reference.evaluate(arrays, np.asarray(policy), **objective)[0] + 1e-9
    assert certificate.upper >= -reference.evaluate(swapped, np.asarray(adversary), **objective)[0] - 1e-9


objectives = st.sampled_from([{"discount": 0.5}, {"horizon": 3}, {"horizon": 2, "discount": 0.5}])


@given(seeds, st.sampled_from([rmax.RMax, rmax.Certifier]), objectives, st.sampled_from([0, 1, 30, 3000]))
def test_a_certificate_holds_after_any_number_of_steps(seed, kind, objective, steps):
    arrays = varied_arrays(seed)
    game = to_game(arrays)
    agent = kind.for_env(game, seed=seed, **objective)
    if steps:
        rmax.simulate(game, agent, steps, seed=seed)
    assert_sound(agent.certificate(1 - 1e-6), arrays, objective)


@settings(max_examples=60)
@given(seeds, objectives)
def test_certify_comes_within_epsilon_and_holds(seed, objective):
    arrays = varied_arrays(seed)
    certificate = rmax.certify(to_game(arrays), epsilon=0.5, confidence=1 - 1e-6, seed=seed, **objective)
    assert certificate.converged
    assert certificate.gap <= 0.5
    assert_sound(certificate, arrays, objective)


@given(seeds, st.sampled_from([0.01, 0.2]))
def test_exploiting_a_known_matrix_game_stays_within_its_budget_and_earns_no_less(seed, budget):
    random = np.random.default_rng(seed)
    payoffs, times = random.random((3, 4)), random.integers(2, 20, size=4)
    rows, columns = np.indices(payoffs.shape).repeat(times, axis=2).reshape(2, -1)
    agent = rmax.RMax(1, 3, 4, horizon=1)
    agent.observe_many(0 * rows, rows, payoffs[rows, columns], 0 * rows, adversary_actions=columns)
    safe, bold = (agent.policy(exploit=exploit).strategy(0) @ payoffs for exploit in (0, budget))
    value, _ = reference.solve_matrix_game(payoffs)
    assert safe.min() == pytest.approx(value)
    assert bold.min() >= value - budget - 1e-9
    assert bold @ times >= safe @ times - 1e-9


@settings(max_examples=75)
@given(seeds, st.tuples(st.integers(1, 3), st.integers(1, 3)))
@example(2, (2, 2))  # A row with an untried entry ties with the safe one.
def test_self_play_finds_both_sides_of_a_matrix_games_equilibrium(seed, shape):
    payoffs = np.random.default_rng(seed).integers(-2, 3, shape).astype(float)
    game = rmax.Game.from_matrix(payoffs)
    agent = rmax.SelfPlay.for_env(game, seed=seed)
    rmax.simulate(game, agent, 500, seed=seed)
    value, _ = reference.solve_matrix_game(payoffs)
    assert (agent.policy().strategy(0) @ payoffs).min() == pytest.approx(value, abs=1e-6)
    assert (payoffs @ agent.adversary_policy().strategy(0)).max() == pytest.approx(value, abs=1e-6)


def self_play(seed):
    return to_game(varied_arrays(seed)), rmax.SelfPlay.for_env


def certifier(seed):
    return to_game(varied_arrays(seed)), partial(rmax.Certifier.for_env, discount=0.8)


def lsg(seed):
    controller = ["agent", "adversary"][seed % 2]
    return controlled.game(seed, (4, 2, 3), controller), partial(rmax.LSG.for_env, controller=controller)


def factored(seed):
    return random_game(seed, [2, 3], 2, 1 + seed % 2, ends=seed % 3 == 0), rmax.RMax.for_env


def timed(seed):
    arrays = varied_arrays(seed)
    durations = np.random.default_rng(seed).uniform(0.1, 5, arrays.rewards.shape)
    return to_game(arrays, durations=durations), rmax.RMax.for_env


@pytest.mark.slow
@pytest.mark.parametrize("setting", [self_play, certifier, lsg, factored, timed])
@settings(max_examples=60)
@given(seeds, st.integers(1, 300))
def test_neither_a_look_nor_a_file_changes_how_an_agent_goes_on(tmp_path_factory, setting, seed, pause):
    (game, make), path = setting(seed), tmp_path_factory.getbasetemp() / "agent"
    agent, watched = make(game, seed=seed), make(game, seed=seed)
    for learner in (agent, watched):
        rmax.simulate(game, learner, pause, seed=seed)
    watched.policy(), watched.factors, watched.stats
    assert watched.contradictions == []
    watched.save(path)
    runs = [rmax.simulate(game, learner, 200, seed=seed + 1) for learner in (agent, watched, rmax.load(path))]
    assert runs[0].total_reward == runs[1].total_reward == runs[2].total_reward


@settings(max_examples=30)
@given(seeds, st.integers(1, 4), st.integers(1, 300))
def test_workers_take_just_the_steps_asked_for_on_any_number_of_threads(seed, workers, steps):
    arrays = varied_arrays(seed)
    game = to_game(arrays)
    agents = [rmax.RMax.for_env(game, seed=seed) for _ in range(2)]
    for agent, threads in zip(agents, (1, 3), strict=True):
        with ThreadPoolExecutor(threads) as executor:
            run = rmax.simulate(partial(copy.copy, game), agent, steps, executor=executor, workers=workers, seed=seed)
        assert agent.visits.sum() == steps
        assert run.total_reward == pytest.approx((agent.visits * arrays.rewards).sum())
    assert_array_equal(agents[0].visits, agents[1].visits)


@settings(max_examples=30)
@given(seeds, st.integers(1, 50))
def test_a_measure_sees_the_agent_at_each_point_and_changes_no_run(seed, steps):
    compare = partial(rmax.compare, to_game(varied_arrays(seed)), {"agent": rmax.RMax.for_env}, steps, seeds=[seed])
    measured = compare(measure={"seen": lambda agent: agent.visits.sum()})
    assert_array_equal(measured.curves("agent", "seen")[0], measured.steps)
    assert_array_equal(measured.curves("agent"), compare().curves("agent"))
