import itertools

import numpy as np
import pytest
from scipy.sparse import eye_array

import exact
import reference
import rmax
import zoo
from rmax import games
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


def test_ends_everywhere_and_starts_everywhere_fit_in_memory():
    rewards = np.random.default_rng(0).random((30_000, 1))
    stay, ends = eye_array(30_000) * 0.9, np.full((30_000, 1), 0.1)
    game = rmax.Game(rewards, stay, termination=ends, start=np.full(30_000, 1 / 30_000))
    assert_encloses(long_run_value(game), rewards.mean(), 1e-4)


def test_only_a_game_has_a_long_run_value():
    with pytest.raises(TypeError, match="must be an rmax"):
        long_run_value([[1, 0]])


def assert_meets(bounds, value=None):
    assert 0 <= bounds.upper - bounds.lower <= 1e-6 * max(1, abs(bounds.lower))
    assert value is None or bounds.lower - 1e-12 <= value <= bounds.upper + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize("turns", [False, True], ids=["mdp", "turns"])
@pytest.mark.parametrize("ending", [0, 0.15])
def test_the_bounds_are_what_the_policies_guarantee_in_exact_fractions(turns, ending):
    for seed in range(40):
        rules = exact.random_rules(seed, range(-5, 6), turns=turns, ending=ending)
        bounds = long_run_value(exact.to_game(rules))
        assert_meets(bounds, exact.rate(rules))
        assert exact.rate(rules, rows=exact.pure(bounds.policy)) >= bounds.lower - 1e-12
        assert exact.rate(rules, columns=exact.pure(bounds.adversary_policy)) <= bounds.upper + 1e-12


@pytest.mark.parametrize("capacity", [10_000, 100_000])
def test_a_long_queue_has_the_rate_of_its_policys_stationary_distribution(capacity):
    bounds = long_run_value(zoo.queue(capacity).game())
    service = 0.15 * (np.asarray(bounds.policy).argmax(axis=1) + 1)
    weights = np.append(1, np.cumprod(0.35 / service[1:]))
    assert_meets(bounds, -weights @ (np.arange(capacity) + 60 * service**3) / weights.sum())
    assert bounds.lower == pytest.approx(-7.0696, abs=1e-4)


@pytest.mark.parametrize("leak", [1e-3, 1e-6, 1e-10, 0])
def test_islands_that_are_rarely_left_get_bounds_that_meet(leak):
    problem = zoo.islands(20, size=20 if leak == 1e-6 else 5, leak=leak)
    bounds = long_run_value(problem.game())
    played = np.arange(len(problem.start)) * 3 + np.asarray(bounds.policy).argmax(axis=1)
    assert_meets(bounds)
    earned = chain_gain(problem.rewards.ravel()[played], problem.transitions[played].toarray())[0]
    assert earned == pytest.approx(bounds.lower, abs=1e-5)


def test_a_ring_with_more_ways_out_than_a_state_can_have_actions_is_worth_staying_in():
    states = np.arange(70_001)[:, None, None]
    targets = np.where((np.arange(2)[:, None] == 0) & (states < 70_000), (states + 1) % 70_000, 70_000)
    ring = zoo.build((70_001, 2, 1), [(1, targets, 1.0 * (states < 70_000))])
    assert_meets(long_run_value(ring.game()), 1)
    ring.rewards[:] = 0
    ring.rewards[69_990, 1] = 7
    assert rmax.solve(ring.game(), discount=1).value == pytest.approx(7)


def test_bounds_that_stay_apart_are_not_called_the_optimum():
    comparison = rmax.compare(games.big_match(), {"rmax": rmax.Policy([[1, 0]] * 3)}, 100, seeds=2)
    assert comparison.optimum is None
    assert "regret" not in comparison.summary()
    with pytest.raises(ValueError, match=r"only known to be from .* to 0\.5"):
        comparison.regret  # noqa: B018


@pytest.mark.parametrize("adversary", ["minimax", "best-response"])
def test_an_adversary_that_is_given_no_objective_plays_for_the_long_run(adversary):
    # Column 0 holds the agent to 1 a step. Column 1 pays it 1,000 once, and then nothing.
    game = rmax.Game([[[1, 1000]], [[0, 0]]], np.eye(2)[[[[0, 1]], [[1, 1]]]])
    assert rmax.simulate(game, rmax.Policy([[1], [1]]), 5000, adversary=adversary, seed=0).total_reward == 1000
