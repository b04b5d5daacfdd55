"""The rule of `docs/algorithm.md` for entries that are known by degree, with planning unbounded."""

import numpy as np
import pytest

import reference
import rmax
from samples import play, random_arrays, to_arrays, train

OBJECTIVES = {"horizon": {"horizon": 1}, "discount": {"discount": 0.6}, "rising": {}}
RENEWALS = {*range(1, 8), *(step << shift for step in range(4, 8) for shift in range(20))}


def frequencies(steps, n_states):
    """Of the successors, with G0 last."""
    reached = [step["next_state"] for step in steps if not step["terminated"]]
    return np.bincount(reached, minlength=n_states + 1) / len(steps)


def by_entry(history):
    entries = {}
    for step in history:
        entries.setdefault((step["state"], step["action"], step["adversary_action"]), []).append(step)
    return entries


def shortfall(agent, state, legal, adversary_legal):
    """What the agent's strategy guarantees less than the best in its own model."""
    model = agent.model()
    arrays = to_arrays(model)
    objective = {"horizon": agent.horizon, "discount": agent.discount}
    values = np.zeros(model.n_states) if agent.horizon else rmax.solve(model, **objective).values
    # The reference would need thousands of sweeps at the rising discount. One is enough to check a fixed point.
    stage = reference.backup(arrays, values, agent.discount or 1.0)
    assert agent.horizon or stage.values == pytest.approx(values, abs=1e-9)
    earned = agent.strategy(state, legal, adversary_legal) @ stage.entry_values[state]
    return stage.values[state] - earned[adversary_legal].min()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(6, 3, 1), (3, 2, 3)], ids=["mdp", "game"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_strategy_is_optimal_in_an_optimistic_model_of_the_samples(objective, shape, seed):
    arrays = random_arrays(seed, shape, ends=seed % 2, masks=seed > 1, rewards=(-1, 1))
    agent = rmax.RMax(*shape, r_max=[1, None][seed // 2], tolerance=0, seed=seed, **OBJECTIVES[objective])
    history, (legal, adversary_legal) = [], arrays.masks()
    for step in play(arrays, agent, 120, seed, noise=0.3):
        assert shortfall(agent, step["state"], legal[step["state"]], adversary_legal[step["state"]]) < 1e-7
        agent.observe(**step)
        history.append(step)
        model = to_arrays(agent.model())
        assert (agent.known == (agent.visits > 0)).all()
        for entry, steps in by_entry(history).items():
            prefixes = (steps[:count] for count in range(len(steps), 0, -1))
            assert any(
                np.allclose(model.transitions[entry], frequencies(prefix, shape[0]))
                and np.mean([step["reward"] for step in prefix]) - 1e-12 <= model.rewards[entry]
                for prefix in prefixes
            )
            assert model.rewards[entry] <= model.rewards[-1].max()


def documented_rewards(history, r_max, values):
    """What a review gives each entry of an MDP with two actions. `values` are the last plan's, with G0 last."""
    entries, rewards = by_entry(history), np.array([step["reward"] for step in history])
    t, tried, spread = len(history), len(entries), np.ptp(rewards)
    means = {entry: np.mean([step["reward"] for step in steps]) for entry, steps in entries.items()}
    gain = sum(max(means[entry], 0) * len(steps) for entry, steps in entries.items()) / t
    costs = np.bincount([state for state, *_ in means], [max(-mean, 0) / 2 for mean in means.values()])
    typical = gain + min(costs[costs > 0], default=0)
    r_max = 2 * max(rewards.max(), 0) + 30 * typical if r_max is None else r_max
    log = np.log(1 + t / tried)
    unseen = (r_max - rewards.max()) / (abs(r_max) + abs(rewards.max()))
    variances, upsides, downsides, windfalls = [], [], [], np.zeros(len(values))
    for (state, *_), steps in entries.items():
        if len(steps) > 1:
            variances.append(np.var([step["reward"] for step in steps], ddof=1))
            reached = np.array([step["next_state"] for step in steps])
            upsides.append(values[reached].max() - values[reached].mean())
            downsides.append(values[reached].mean() - values[reached].min())
            if len(ranked := sorted(set(reached), key=values.__getitem__)) > 1:
                lead = min(values[ranked[-1]] - values[ranked[-2]], typical / np.mean(reached == ranked[-1]))
                windfalls[state] = max(windfalls[state], 6 * log * unseen * (lead - 2 * spread))
    doubt = 8 * (max(r_max, 0) - rewards.min()) * t**0.25 / (tried + 10) ** 1.5
    visits = [len(steps) for steps in entries.values() if len(steps) > 1]
    noise = 0.4 * (
        np.mean(variances) ** 0.5 + np.average(np.abs(np.multiply(upsides, downsides)) ** 0.5, weights=visits)
    )
    bad_start = 0.25 * log * np.average(downsides, weights=visits)
    bonuses = {
        entry: bad_start / n**2 + (doubt + windfalls[entry[0]]) / n + noise * (log / n) ** 0.5
        for entry, n in zip(entries, map(len, entries.values()), strict=True)
    }
    most = max(r_max, 0) + min(spread, 30 * typical)
    return {entry: min(means[entry] + bonuses[entry], most) for entry in entries}, windfalls.any()


def rare_door():
    """From state 0, one action in thirty opens the way to state 1, which pays for long."""
    rewards = np.array([[0.0, 0.0], [1.0, 0.0]])[..., None]
    transitions = np.array([[[29 / 30, 1 / 30], [1, 0]], [[0.02, 0.98], [1, 0]]])[:, :, None]
    return reference.Game(rewards, transitions)


@pytest.mark.parametrize("r_max", [2, None])
@pytest.mark.parametrize(("arrays", "has_windfall"), [(random_arrays(0, (4, 2, 1)), False), (rare_door(), True)])
def test_a_review_gives_each_entry_the_documented_bonus(arrays, has_windfall, r_max):
    agent, history = rmax.RMax(*arrays.rewards.shape, r_max=r_max, discount=0.99, tolerance=0, seed=0), []
    review = 1
    while review < 3000:
        review += 1 + review // 2
    for step in play(arrays, agent, review, 0, noise=0.05):
        history.append(step)
        if len(history) == review:
            values = reference.solve(to_arrays(agent.model()), discount=0.99)[0].values
        agent.observe(**step)
    expected, is_windfall_used = documented_rewards(history, r_max, values)
    assert is_windfall_used == has_windfall
    rewards = to_arrays(agent.model()).rewards
    assert [rewards[entry] for entry in expected] == pytest.approx(list(expected.values()), rel=1e-6)


def test_between_reviews_an_entry_is_renewed_only_at_the_listed_visits_and_never_rises():
    agent = rmax.RMax(1, 2, r_max=1, discount=0.5, tolerance=0, seed=0)
    for _ in range(4618):  # The next review is at step 5,393.
        agent.observe(0, 0, 0.5, 0)
    paid = []
    for visit in range(1, 200):
        agent.observe(0, 1, 0.4 if visit < 100 else 1.0, 0)
        agent.act(0)
        paid.append(to_arrays(agent.model()).rewards[0, 1, 0])
    changed = {visit for visit in range(2, 200) if paid[visit - 1] != paid[visit - 2]}
    assert {10, 12, 14, 16, 20, 96} <= changed <= {visit for visit in RENEWALS if visit < 100}
    assert (np.diff(paid) <= 0).all()


def test_what_is_given_stays_and_the_discount_that_is_left_out_rises():
    arrays = random_arrays(0, (3, 2, 1))
    given, left_out = rmax.RMax(3, 2, r_max=2, horizon=20, known_after=7), rmax.RMax(3, 2)
    discounts = []
    for steps in (100, 1000, 10_000):
        train(arrays, given, steps, 0)
        train(arrays, left_out, steps, 0)
        discounts.append(left_out.discount)
        assert (given.r_max, given.horizon, given.discount, given.known_after) == (2, 20, None, 7)
        assert (left_out.horizon, left_out.known_after, left_out.options["discount"]) == (None, 1, None)
    assert 0.98 < discounts[0] < discounts[1] < discounts[2] < 1
    policy = left_out.policy()
    assert (policy.horizon, policy.discount) == (None, discounts[2])


def test_a_reward_above_the_guess_raises_it_at_once():
    agent = rmax.RMax(1, 2, discount=0.9, seed=0)
    for _ in range(1000):
        agent.observe(0, 0, 1.0, 0)
    agent.observe(0, 0, 1e6, 0)
    assert agent.r_max > 1e6
    assert agent.act(0) == 1


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
@pytest.mark.parametrize("r_max", [1, None])
def test_the_unit_of_reward_does_not_matter(scale, r_max):
    arrays = random_arrays(1, (10, 3, 1), rewards=(0.1, 1))

    def visits(unit):
        agent = rmax.RMax(10, 3, r_max=r_max and r_max * unit, seed=0)
        train(arrays._replace(rewards=arrays.rewards * unit), agent, 2000, 0)
        return agent.visits

    assert (visits(scale) == visits(1)).all()
