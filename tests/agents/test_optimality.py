"""At every step, R-MAX plays optimally in the model that the reference builds from the same samples."""

import copy

import numpy as np
import pytest

import reference
import rmax
from rmax import games
from samples import play, random_arrays, to_arrays, uniform

OBJECTIVES = {
    "horizon": {"horizon": 5},
    "discount": {"discount": 0.6},
    "both": {"horizon": 4, "discount": 0.9},
}


def pair(arrays, seed, tolerance, **options):
    """An agent, and its oracle."""
    shape, masks = arrays.rewards.shape, {"legal": arrays.legal, "adversary_legal": arrays.adversary_legal}
    return rmax.RMax(*shape, tolerance=tolerance, seed=seed, **options), reference.RMax(*shape, **masks, **options)


def strategies(agent, arrays):
    return np.array([agent.strategy(state, *masks) for state, masks in enumerate(zip(*arrays.masks(), strict=True))])


def check_every_step(seed, shape, objective, steps):
    random = np.random.default_rng([seed, 3])
    ends, masks, coarse, noisy, capped = random.random(5) < 0.5
    # Rewards just below `r_max` make every drop in value tiny, so a plan that skips small drops shows.
    lowest, highest = [(0.0, 1.0), (-1.0, 1.0), (-3.0, -1.0), (0.9999, 1.0)][seed % 4]
    arrays = random_arrays(seed, shape, ends=ends, masks=masks, rewards=(lowest, highest), coarse=coarse)
    cap = {"v_max": random.uniform(0.5, 2) * highest} if capped else {}
    agent, oracle = pair(arrays, seed, 0, r_max=highest, known_after=random.integers(1, 4), **objective, **cap)
    for step in play(arrays, agent, steps, seed, noise=noisy * (highest - lowest) / 2):
        stage, policy = oracle.stage(), strategies(agent, arrays)
        by_reply = np.einsum("sa,sab->sb", policy, stage.entry_values[:-1])
        assert (by_reply >= stage.values[:-1, None] - 1e-8)[arrays.adversary_legal].all()
        assert policy.min() >= 0
        assert np.abs((policy * arrays.legal).sum(axis=1) - 1).max() < 1e-12
        assert np.array_equal(agent.strategy(step["state"]), policy[step["state"]])
        assert policy[step["state"], step["action"]] > 0
        agent.observe(**step)
        oracle.observe(**step)
        assert (agent.known == oracle.known).all()
    assert agent.stats.known == oracle.known.sum() > 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_strategy_in_an_mdp_is_optimal(objective, seed):
    check_every_step(seed, (8, 3, 1), OBJECTIVES[objective], 120)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_strategy_in_a_game_is_maximin(objective, seed):
    check_every_step(seed, (3, 3, 3), OBJECTIVES[objective], 200)


@pytest.mark.parametrize("seed", range(4))
def test_every_strategy_in_a_wide_repeated_game_is_maximin(seed):
    check_every_step(seed, (1, 9, 8), {"horizon": 1}, 400)


def check_tolerance(seed, shape, objective, tolerance, steps):
    """The largest share of its allowance that a policy gave up."""
    arrays = random_arrays(seed, shape, ends=seed % 2, masks=seed % 3 == 0)
    agent, oracle = pair(arrays, seed, tolerance, r_max=1, known_after=1, **objective)
    discount, shares = objective.get("discount", 1), [0.0]
    for step in play(arrays, agent, steps, seed):
        agent.observe(**step)
        oracle.observe(**step)
        if oracle.plan is not None:
            continue
        # Repeating a step that is known moves the clock and nothing else, which shows the plan's later stages.
        twin, stages = copy.deepcopy(agent), []
        for _ in range(oracle.horizon or 1):
            stages.append(np.vstack([strategies(twin, arrays), uniform(oracle.model.legal)[-1]]))
            twin.observe(**step | {"next_state": 0, "terminated": False})
        earned = reference.evaluate(oracle.model, np.array(stages), **objective)
        allowance = tolerance * (discount ** np.arange(oracle.horizon or 1000)).sum()
        shares.append((oracle.stage().values - earned).max() / allowance)
    return max(shares)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(10, 3, 1), (4, 2, 3)], ids=["mdp", "game"])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("tolerance", [0.003, 0.1])
def test_a_plan_gives_up_no_more_than_its_tolerance_per_step(shape, objective, tolerance):
    assert max(check_tolerance(seed, shape, OBJECTIVES[objective], tolerance, 150) for seed in range(3)) <= 1


@pytest.mark.parametrize("shape", [(8, 3, 1), (4, 3, 3)], ids=["mdp", "game"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_default_tolerance_shrinks_where_values_are_flat(shape, objective):
    # The rewards differ by far less than a thousandth of the best.
    arrays = random_arrays(0, shape, rewards=(1 - 1e-5, 1.0))
    agent, oracle = pair(arrays, 0, None, r_max=1, known_after=1, **OBJECTIVES[objective])
    for step in play(arrays, agent, 3000, 0):
        agent.observe(**step)
        oracle.observe(**step)
    stage = oracle.stage()
    guarantees = np.einsum("sa,sab->sb", strategies(agent, arrays), stage.entry_values[:-1]).min(axis=1)
    assert guarantees == pytest.approx(stage.values[:-1], abs=1e-5, rel=0)


def corridor(length=40):
    """Only a long run of right choices is paid. A wrong one leads back to the start."""
    rewards, transitions = np.zeros((length, 2)), np.zeros((length, 2, length))
    rewards[-1, 1] = 1
    transitions[:, 0, 0] = transitions[np.arange(length), 1, (np.arange(length) + 1) % length] = 1
    return rmax.Game(rewards, transitions)


def with_penalty(game):
    """`game` with one entry that costs a million."""
    arrays = to_arrays(game)
    arrays.rewards[1, 0] = -1e6
    return rmax.Game(arrays.rewards, arrays.transitions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "yardstick", "objective"),
    [
        pytest.param(games.garnet(50, 4), None, {"discount": 0.95}, id="mdp"),
        pytest.param(games.garnet(50, 4), None, {"horizon": 20}, id="mdp with a horizon"),
        pytest.param(games.garnet(12, 3, 3), None, {"discount": 0.9}, id="game"),
        pytest.param(games.river_swim(), None, {"discount": 0.95, "known_after": 40}, id="river swim"),
        pytest.param(corridor(), None, {"discount": 0.9}, id="far sparse reward"),
        pytest.param(corridor(100), None, {"discount": 0.8}, id="reward discounted to 1e-10"),
        pytest.param(games.grid_world(12, 12), None, {"discount": 0.9}, id="far goal"),
        pytest.param(with_penalty(games.garnet(50, 4)), games.garnet(50, 4), {"discount": 0.95}, id="penalty"),
    ],
)
def test_the_default_tolerance_earns_what_exact_planning_does(game, yardstick, objective):
    def earned(make, game=game):
        return np.mean([rmax.simulate(game, make(seed), 100_000, seed=seed).mean_reward for seed in range(12)])

    def learner(tolerance):
        return lambda seed: rmax.RMax.for_env(game, **{"known_after": 10} | objective, tolerance=tolerance, seed=seed)

    plain = yardstick or game
    best = rmax.solve(plain, discount=0.99).policy
    gap = earned(lambda _: best, plain) - earned(lambda _: uniform(plain.legal), plain)
    assert earned(learner(None)) >= earned(learner(0)) - 0.02 * gap
