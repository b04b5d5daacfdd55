"""R-MAX with nothing to tune. The optimal rates are published, or have a closed form."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rmax
from rmax import games

TAXI_RATE = 7.93 / 13.07  # An optimal episode earns 7.93: 20 for its last step, and -1 for each of the others.


def lock(last=30):
    back = [(state, 0, 0, 1, state == 0) for state in range(last + 1)]
    onwards = [(state, 1, min(state + 1, last), 1, 10 * (state == last)) for state in range(last + 1)]
    names = ["state", "action", "next_state", "probability", "reward"]
    return rmax.Game.from_table(dict(zip(names, zip(*back, *onwards, strict=True), strict=True)))


def fresh(game, seed, **options):
    return rmax.RMax(game.n_states, game.n_actions, game.n_adversary_actions, seed=seed, **options)


def late_rate(game, steps, seed, adversary="random", **options):
    curve = rmax.simulate(game, fresh(game, seed, **options), steps, adversary=adversary, seed=seed).curve
    halfway = np.interp(steps / 2, curve["step"], curve["total_reward"])
    return (curve["total_reward"][-1] - halfway) / (steps / 2)


def over_20_seeds(measure):
    with ThreadPoolExecutor() as pool:
        return np.array(list(pool.map(measure, range(20))))


def deployed_value(game, discount, seed):
    agent = fresh(game, seed, discount=discount)
    rmax.simulate(game, agent, 100_000, seed=seed)
    return rmax.evaluate(game, agent.policy()) @ game.start


@pytest.mark.parametrize(
    ("make", "optimum", "share"),
    [(games.river_swim, 668.8, 0.95), (games.chain, 3.677, 0.95), (games.six_arms, 6000, 0.85), (lock, 10, 0.85)],
)
def test_with_only_a_seed_the_late_reward_is_near_the_optimum(make, optimum, share):
    game = make()
    assert (over_20_seeds(lambda seed: late_rate(game, 4_000_000, seed)) >= share * optimum).sum() >= 19


def test_with_a_discount_alone_frozen_lake_is_learned():
    game = rmax.from_gymnasium("FrozenLake-v1")
    assert (over_20_seeds(lambda seed: deployed_value(game, 0.99, seed)) >= 0.95 * 0.542026).sum() >= 19


def test_with_a_discount_alone_taxi_is_learned_exactly():
    game = rmax.from_gymnasium("Taxi-v4")
    assert over_20_seeds(lambda seed: deployed_value(game, 0.95, seed)) == pytest.approx(1.729930, abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"discount": 0.95}])
def test_a_deterministic_task_is_not_explored_over_and_over(options):
    game = rmax.from_gymnasium("Taxi-v4")
    assert over_20_seeds(lambda seed: late_rate(game, 300_000, seed, **options)).min() >= TAXI_RATE / 2


@pytest.mark.parametrize("options", [{}, {"discount": 0.9}])
@pytest.mark.parametrize("adversary", ["best-response", "blocker"])
def test_an_adversary_cannot_keep_the_agent_exploring_at_a_loss(adversary, options):
    game = games.rock_paper_scissors()
    assert over_20_seeds(lambda seed: late_rate(game, 100_000, seed, adversary, **options)).min() >= -0.05


def test_what_is_given_stays_and_what_is_left_out_grows():
    game = games.river_swim()
    given, left_out = fresh(game, 0, r_max=1e4, horizon=20, known_after=7), fresh(game, 0)
    seen = []
    for leg in range(3):
        for agent in (given, left_out):
            rmax.simulate(game, agent, 10 ** (4 + leg), seed=leg)
        seen.append((left_out.r_max, left_out.horizon, left_out.known_after))
        assert (given.r_max, given.horizon, given.known_after) == (1e4, 20, 7)
    assert (np.diff(seen, axis=0) > 0).all()


def test_a_reward_above_the_guess_raises_it_at_once():
    agent = rmax.RMax(1, 2, discount=0.9, seed=0)
    for _ in range(1000):
        agent.observe(0, 0, 1.0, 0)
    agent.observe(0, 0, 1e6, 0)
    assert agent.r_max > 1e6
    assert agent.act(0) == 1


def test_a_raised_threshold_uses_all_samples():
    agent = rmax.RMax(1, 1, discount=0.9, seed=0)
    rewards = np.random.default_rng(0).random(10_000)
    for steps, reward in enumerate(rewards, 1):
        threshold = agent.known_after
        agent.observe(0, 0, reward, 0)
        if agent.known_after > threshold:
            assert agent.model().to_table()["reward"][0] == pytest.approx(rewards[:steps].mean())
    assert agent.known_after > 100


def test_the_horizon_soon_reaches_as_far_as_the_goal():
    game = games.grid_world(40, 40, slip=0)
    assert late_rate(game, 1_500_000, 0) >= 0.8 / 78


def test_a_horizon_that_has_grown_does_not_make_the_agent_dawdle():
    game = games.grid_world(4, 4, slip=0)
    agent = fresh(game, 0)
    assert rmax.simulate(game, agent, 1_000_000, seed=0).mean_reward >= 0.9 / 6
    assert agent.horizon > 100
    assert rmax.simulate(game, agent.policy(), 600, seed=0).total_reward == 100


def test_a_long_lock_is_opened_before_its_first_states_are_explored_again():
    assert late_rate(lock(200), 2_000_000, 0) >= 7.5


def test_one_state_that_can_end_is_not_taken_for_a_repeated_game():
    game = rmax.Game([[-1, -5]], [[[1], [0]]], termination=[[0, 1]])
    agent = fresh(game, 0)
    rmax.simulate(game, agent, 10_000, seed=0)
    assert agent.policy().act(0) == 1
