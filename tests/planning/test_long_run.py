import itertools

import numpy as np
import pytest
from scipy.sparse import coo_array, eye_array
from scipy.sparse.csgraph import connected_components

import reference
import rmax
from rmax import games
from rmax.planning.graphs import end_components
from rmax.planning.long_run import long_run_value
from samples import mdp, random_arrays, to_arrays, to_game


def chain_gain(rewards, transitions):
    """Each state's long-run reward per step. A lazy chain has the same, and its powers converge."""
    limit = (np.eye(len(rewards)) + transitions) / 2
    for _ in range(50):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    return limit @ rewards


def pure_gains(game):
    """The gain from the start for each pair of pure stationary policies."""
    arrays, states = to_arrays(game), np.arange(game.n_states)
    transitions = arrays.transitions + (1 - arrays.transitions.sum(axis=-1, keepdims=True)) * game.start
    own, other = (list(itertools.product(*map(np.flatnonzero, legal))) for legal in (game.legal, game.adversary_legal))
    gain = lambda a, b: game.start @ chain_gain(arrays.rewards[states, a, b], transitions[states, a, b])  # noqa: E731
    return np.array([[gain(a, b) for b in other] for a in own])


def with_traps(seed, shape, **options):
    """A random game whose last states cannot be left."""
    arrays, traps = random_arrays(seed, shape, rewards=(-1, 1), **options), seed % 3 + 1
    arrays.transitions[-traps:] = np.eye(shape[0])[-traps:, None, None]
    return arrays


def assert_encloses(bounds, value, width):
    assert bounds.lower - 1e-12 <= value <= bounds.upper + 1e-12
    assert bounds.upper - bounds.lower <= width


@pytest.mark.parametrize(("make", "published"), [(games.river_swim, 668.8), (games.chain, 3.677)])
def test_classic_tasks_have_their_known_rates(make, published):
    exact = pure_gains(make()).max()
    assert exact == pytest.approx(published, rel=1e-4)
    assert_encloses(long_run_value(make()), exact, 1e-5 * exact)


def test_six_arms_is_worth_its_best_room():
    assert_encloses(long_run_value(games.six_arms()), 6000, 0.01)


def test_taxi_earns_its_episodes_reward_over_their_length():
    game = rmax.from_gymnasium("Taxi-v4")
    # The last step pays 20 and each other one -1.
    episode = rmax.solve(game, horizon=50).value
    assert episode == pytest.approx(7.93, abs=0.01)
    assert_encloses(long_run_value(game), episode / (21 - episode), 1e-4)


def test_soccer_is_fair():
    assert_encloses(long_run_value(games.soccer()), 0, 1e-5)


def test_a_periodic_chain_is_worth_its_mean():
    ring = mdp(*((state, 0, float(state == 0), (state + 1) % 3000) for state in range(3000)))
    assert_encloses(long_run_value(ring), 1 / 3000, 1e-7)


def test_a_repeated_game_is_worth_its_matrix():
    assert_encloses(long_run_value(rmax.Game.from_matrix([[3, -1], [-2, 1]])), 1 / 7, 1e-9)


def test_an_end_restarts_without_losing_a_step():
    assert_encloses(long_run_value(mdp((0, 0, 1, 1), (1, 0, 5, None))), 3, 1e-6)


def test_a_state_without_actions_is_not_a_state_that_pays_nothing():
    assert_encloses(long_run_value(mdp((0, 0, -1, 1), (0, 1, -2, 0))), -1, 1e-6)


def test_states_out_of_reach_do_not_count():
    assert_encloses(long_run_value(mdp((0, 0, 1, 0), (1, 0, 9, 1), (2, 0, -9, 2))), 1, 1e-5)


def test_a_fair_walk_between_two_traps_is_worth_its_chance_of_the_good_one():
    transitions = (np.eye(21, k=1) + np.eye(21, k=-1)) / 2
    transitions[[0, 20]] = np.eye(21)[[0, 20]]
    game = rmax.Game(np.eye(21)[20][:, None], transitions[:, None], start=5)
    assert_encloses(long_run_value(game), 5 / 20, 1e-5)


def test_a_prize_further_off_than_the_discount_sees_stays_within_the_bounds():
    game = rmax.Game([[0.5, 0], [1, 1]], [[[1, 0], [1 - 1e-12, 1e-12]], [[0, 1], [0, 1]]])
    assert_encloses(long_run_value(game), 1, 0.51)


def test_in_the_big_match_no_stationary_policy_is_sure_of_the_value():
    bounds = long_run_value(games.big_match())
    assert_encloses(bounds, 0.5, 0.51)
    assert (bounds.lower, bounds.upper) == pytest.approx((0, 0.5), abs=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_an_mdp_with_traps_is_worth_its_best_pure_policy(seed):
    arrays = with_traps(seed, (6, 2, 1), ends=seed % 2, masks=True)
    game = to_game(arrays, start=[0.2, 0.5, 0.3, 0, 0, 0])
    assert_encloses(long_run_value(game), pure_gains(game).max(), 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_a_game_of_turns_with_traps_is_worth_its_pure_saddle_point(seed):
    legal = np.array([[True, state % 2 == 0] for state in range(6)])
    arrays = with_traps(seed, (6, 2, 2), ends=seed % 2)._replace(legal=legal, adversary_legal=legal[::-1])
    game = to_game(arrays)
    assert_encloses(long_run_value(game), pure_gains(game).min(axis=1).max(), 1e-4)


def test_a_game_that_mixes_is_worth_what_one_more_step_adds():
    game = games.garnet(6, 3, 3, successors=6)
    longer, shorter, *_ = reference.solve(to_arrays(game), horizon=40)
    assert_encloses(long_run_value(game), longer.values[0] - shorter.values[0], 1e-5)


def test_a_large_garnet_gets_tight_bounds():
    game = games.garnet(20_000)
    added = rmax.solve(game, horizon=201).value - rmax.solve(game, horizon=200).value
    assert_encloses(long_run_value(game), added, 1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_end_components_are_those_of_plain_refinement(seed):
    random = np.random.default_rng(seed)
    entry = np.repeat(np.arange(60), random.integers(1, 3, 60))
    state = entry // 2
    next_state = np.clip(state + random.integers(-2, 3, len(state)), 0, 29)
    expected = np.ones(len(entry), bool)
    for _ in range(60):
        graph = coo_array((np.ones(expected.sum()), (state[expected], next_state[expected])), shape=(30, 30))
        _, parts = connected_components(graph, connection="strong")
        expected &= ~np.isin(entry, entry[parts[state] != parts[next_state]])
    labels, inside = end_components(30, state, entry, next_state)
    assert (inside == expected).all()
    assert ((labels[:, None] == labels) == (parts[:, None] == parts)).all()


def test_ends_everywhere_and_starts_everywhere_fit_in_memory():
    rewards = np.random.default_rng(0).random((30_000, 1))
    stay, ends = eye_array(30_000) * 0.9, np.full((30_000, 1), 0.1)
    game = rmax.Game(rewards, stay, termination=ends, start=np.full(30_000, 1 / 30_000))
    assert_encloses(long_run_value(game), rewards.mean(), 1e-4)


def test_only_a_game_has_a_long_run_value():
    with pytest.raises(TypeError, match="must be an rmax"):
        long_run_value([[1, 0]])
