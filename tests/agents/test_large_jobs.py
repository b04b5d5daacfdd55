"""What keeps large jobs quick must change no answer. Work is counted in stage games and LPs, never in time."""

import pickle

import numpy as np
import pytest

from rmax import E3, LSG, RMax, SelfPlay, games, simulate, solve_matrix_game
from rmax._native import highs
from samples import play, random_arrays, train


def test_a_bandit_with_many_arms_plays_the_best_arm_of_its_model_with_few_backups():
    random, agent = np.random.default_rng(0), RMax(1, 3000, r_max=1, seed=0)
    chances = random.random(3000)
    for step in range(30_000):
        arm = agent.act(0)
        if step > 3000 and step % 97 == 0:
            table = agent.model().to_table()
            mine = table["state"] == 0
            pays = np.bincount(table["action"][mine], (table["probability"] * table["reward"])[mine])
            assert pays[arm] == pytest.approx(pays.max())
        agent.observe(0, arm, float(random.random() < chances[arm]), 0)
    assert agent.stats.stage_games < 10_000


def test_a_wide_game_needs_few_lps_against_an_adversary_that_exploits_nothing():
    game = games.garnet(1, 40, 40)
    agent = RMax.for_env(game, seed=0)
    simulate(game, agent, 5000, seed=0)
    assert agent.stats.lp_solves < 500


def test_a_wide_game_still_secures_its_value_against_a_best_response():
    random = np.random.default_rng(0)
    payoffs, agent, earned = random.random((25, 25)), RMax(1, 25, 25, r_max=1, seed=0), []
    for _ in range(12_000):
        against = agent.strategy(0) @ payoffs
        action, reply = agent.act(0), against.argmin()
        agent.observe(0, action, payoffs[action, reply], 0, adversary_action=reply)
        earned.append(against[reply])
    assert np.mean(earned[-2000:]) > solve_matrix_game(payoffs).value - 0.1


@pytest.mark.parametrize("shape", [(60, 40, 1), (2, 24, 24)])
def test_a_copy_goes_on_alike_between_two_repairs(shape):
    arrays, agent = random_arrays(0, shape), RMax(*shape, seed=0)
    train(arrays, agent, 4000, seed=0, noise=0.5)
    for seed in range(1, 6):
        copy = pickle.loads(pickle.dumps(agent))
        assert train(arrays, copy, 300, seed, noise=0.5) == train(arrays, agent, 300, seed, noise=0.5)


LEARNERS = {
    "by degree": (RMax, (150, 3, 1), {}),
    "many actions": (RMax, (20, 40, 1), {}),
    "game": (RMax, (30, 3, 3), {}),
    "horizon": (RMax, (60, 3, 1), {"horizon": 5}),
    "threshold": (RMax, (150, 3, 1), {"known_after": 2, "discount": 0.9}),
    "e3": (E3, (60, 3, 1), {}),
    "lsg": (LSG, (30, 3, 3), {"controller": "agent"}),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("share", [1, 0.5])
@pytest.mark.parametrize(("kind", "shape", "options"), LEARNERS.values(), ids=LEARNERS)
def test_a_look_foretells_what_a_first_look_would_however_many_came_before(kind, shape, options, share):
    arrays, random = random_arrays(1, shape, ends=True, masks=True), np.random.default_rng(0)
    watched, plain = (kind(*shape[: 2 if kind is E3 else 3], seed=0, **options) for _ in range(2))
    legal, adversary_legal = arrays.masks()
    runs = (play(arrays, agent, 2500, 0, noise=0.3, truncation=0.02) for agent in (watched, plain))
    for number, (step, same_step) in enumerate(zip(*runs, strict=True)):
        assert step == same_step
        watched.observe(**step), plain.observe(**step)
        if (state := step["next_state"]) is not None and random.random() < share:
            for other in range(shape[0] if number % 40 == 0 else 0):
                watched.strategy(other)
            seen = watched.strategy(state, legal[state], adversary_legal[state])
            if number % 20 == 0:
                first = pickle.loads(pickle.dumps(plain)).strategy(state, legal[state], adversary_legal[state])
                assert seen.tolist() == first.tolist()
    assert watched.stats == plain.stats


def test_late_masks_of_the_adversary_cost_a_few_backups_each():
    random, states, steps = np.random.default_rng(0), 300, 6000
    agent, path = (
        RMax(states, 2, 3, known_after=1, discount=0.9, r_max=1, seed=0),
        random.integers(states, size=steps + 1),
    )
    actions, replies = random.integers(2, size=(2, steps))
    agent.observe_many(path[:-1], actions, random.random(steps), path[1:], adversary_actions=replies)
    agent.act(0)
    before = agent.stats.stage_games
    for state in range(states):
        agent.act(state, adversary_legal=[True, True, False])
    assert agent.stats.stage_games - before < 10 * states


def test_an_entry_with_many_successors_counts_each_of_them():
    reached, agent = np.random.default_rng(0).integers(1, 5000, size=8000), RMax(5000, 1, seed=0)
    for next_state in reached.tolist():
        agent.observe(0, 0, 0.0, next_state, truncated=True)
    table = pickle.loads(pickle.dumps(agent)).empirical_game().to_table()
    mine = table["state"] == 0
    times = np.bincount(table["next_state"][mine], 8000 * table["probability"][mine], 5000)
    assert times == pytest.approx(np.bincount(reached, minlength=5000))


def test_self_play_shows_the_strategy_that_it_plays_after_looks_at_other_states():
    arrays, agent = random_arrays(0, (8, 3, 3)), SelfPlay(8, 3, 3, discount=0.9, seed=0)
    random, state = np.random.default_rng(0), 0
    for _ in range(300):
        seen = [agent.strategy(other) for other in range(8)][state]
        action, reply = agent.act(state)
        assert agent.strategy(state).tolist() == seen.tolist()
        reached = int(random.choice(8, p=arrays.transitions[state, action, reply]))
        agent.observe(state, action, arrays.rewards[state, action, reply], reached, adversary_action=reply)
        state = reached


def test_a_copy_made_after_an_interrupted_lp_goes_on_alike(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    arrays, (plain, stopped) = random_arrays(0, (2, 24, 24)), (RMax(2, 24, 24, seed=0) for _ in range(2))
    interruptions = 0
    for step in play(arrays, plain, 600, 0, noise=0.5):
        with monkeypatch.context() as patch:
            patch.setattr(highs, "solve", interrupt)
            try:
                action = stopped.act(step["state"])
            except KeyboardInterrupt:
                action, stopped, interruptions = None, pickle.loads(pickle.dumps(stopped)), interruptions + 1
        assert (stopped.act(step["state"]) if action is None else action) == step["action"]
        plain.observe(**step), stopped.observe(**step)
    assert interruptions > 10
    assert stopped.stats.stage_games == plain.stats.stage_games


def test_a_copy_made_after_new_states_appeared_finds_the_same_values_at_the_next_rebuild():
    random, agent = np.random.default_rng(0), RMax(400, 2, known_after=1, r_max=1, seed=0)

    def log(steps):
        states, actions, reached = random.integers([[40], [2], [40]], size=(3, steps))
        return states, actions, random.random(steps), reached

    agent.observe_many(*log(1000))
    agent.act(0)
    for state in range(100, 400):
        agent.act(state)
    copy, later = pickle.loads(pickle.dumps(agent)), log(300)
    for each in (agent, copy):
        each.observe_many(*later)
        each.act(0)
    assert copy._save() == agent._save()
