"""The rule of `docs/algorithm.md` for entries that are known by degree, with planning unbounded."""

import pickle
import statistics

import numpy as np
import pytest

import reference
import rmax
from samples import play, random_arrays, to_arrays, train

OBJECTIVES = {"horizon": {"horizon": 1}, "discount": {"discount": 0.6}, "rising": {}}
RENEWALS = {*range(1, 8), *(step << shift for step in range(4, 8) for shift in range(20))}


def frequencies(steps, n_states):
    reached = [step["next_state"] for step in steps if not step["terminated"]]
    return np.bincount(reached, minlength=n_states) / len(steps)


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


@pytest.mark.slow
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
            to_g0 = model.transitions[entry][-1]
            assert to_g0 == 0 or model.rewards[entry] == pytest.approx(model.rewards[-1].max())
            assert any(
                np.allclose(model.transitions[entry][:-1], (1 - to_g0) * frequencies(prefix, shape[0]))
                and np.mean([step["reward"] for step in prefix]) - 1e-12 <= model.rewards[entry]
                for prefix in prefixes
            )
            assert model.rewards[entry] <= model.rewards[-1].max() + 1e-12


def documented_model(history, r_max, discount):
    """The reward and the probability of G0 that a rebuild gives each entry of an MDP that never ends."""
    entries, rewards = by_entry(history), np.array([step["reward"] for step in history])
    states = max(entries)[0] + 1
    means, transitions = np.zeros((states, 2, 1)), np.zeros((states, 2, 1, states))
    visits, deviations, upsides = np.zeros((3, *means.shape))
    for entry, steps in entries.items():
        means[entry], visits[entry] = np.mean([step["reward"] for step in steps]), len(steps)
        transitions[entry] = frequencies(steps, states)
    values = reference.solve(reference.Game(means, transitions), discount=discount)[0].values
    for entry, steps in entries.items():
        worths = np.array([step["reward"] + discount * values[step["next_state"]] for step in steps])
        deviations[entry] = worths.std()
        upsides[entry] = np.sqrt(2 * np.mean(np.maximum(worths - values[entry[0]], 0) ** 2))

    best = rewards.max() if r_max is None else r_max
    # Rounding may leave the mean of a fixed reward a little off.
    median = statistics.median_high(means[means < best - 1e-9])
    scale = best - median + 30 * max(rewards.mean() - median, 0) * (r_max is None)
    spreads = np.maximum(upsides.max(axis=1, keepdims=True), 0.7 * deviations)
    m, d = visits.mean(), np.sqrt(np.average(upsides**2, weights=visits))
    weights = np.maximum(upsides.max(axis=1, keepdims=True) / d, 1) ** 2
    v = np.minimum(weights * visits.mean(axis=1, keepdims=True), m)
    radii = spreads * np.sqrt(np.log(1 + v / visits) / visits)
    wanted = means + radii + 2 * np.cbrt(m) * (d + 3 * scale / len(entries)) / visits**2

    costs = np.maximum(-means, 0).mean(axis=(1, 2))
    typical = np.maximum(rewards, 0).mean() + min(costs[costs > 0], default=0)
    most = 2 * rewards.max() + 30 * typical if r_max is None else r_max
    return np.minimum(wanted, most), np.clip((wanted - most) * (1 - discount) / (most - rewards.mean()), 0, 1)


def rare_door():
    """From state 0, one action in thirty opens the way to state 1, which pays for long."""
    rewards = np.array([[0.0, 0.0], [1.0, 0.0]])[..., None]
    transitions = np.array([[[29 / 30, 1 / 30], [1, 0]], [[0.02, 0.98], [1, 0]]])[:, :, None]
    return reference.Game(rewards, transitions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arrays", "r_max", "steps", "leads_to_g0"),
    [
        (random_arrays(0, (4, 2, 1)), 2, 3000, False),
        (random_arrays(0, (4, 2, 1)), None, 3000, False),
        (random_arrays(0, (4, 2, 1), rewards=(100, 101)), None, 3000, False),
        (random_arrays(0, (4, 2, 1), rewards=(-3, 1)), 1, 100_000, False),
        (rare_door(), 1, 3000, True),
        (rare_door(), None, 3000, False),
    ],
)
def test_a_rebuild_gives_each_entry_the_documented_bonus(arrays, r_max, steps, leads_to_g0):
    agent, history = rmax.RMax(*arrays.rewards.shape, r_max=r_max, discount=0.99, tolerance=0, seed=0), []
    rebuild = 1
    while rebuild < steps:
        rebuild += 1 + rebuild // 2
    for step in play(arrays, agent, rebuild, 0):
        history.append(step)
        agent.observe(**step)
    rewards, g0_probabilities = documented_model(history, r_max, 0.99)
    assert g0_probabilities.any() == leads_to_g0
    model = to_arrays(agent.model())
    # A rebuild finds its values only to a hundredth of a typical difference in reward.
    assert model.rewards[:-1] == pytest.approx(rewards, abs=1e-3)
    assert model.transitions[:-1, ..., -1] == pytest.approx(g0_probabilities, rel=1e-2)


def test_between_rebuilds_an_entry_is_updated_only_at_the_listed_visits_and_never_rises():
    agent = rmax.RMax(1, 2, r_max=1, discount=0.5, tolerance=0, seed=0)
    for _ in range(4618):  # The next rebuild is at step 5,393.
        agent.observe(0, 0, 0.5, 0)
    paid = []
    for visit in range(1, 200):
        agent.observe(0, 1, 0.4 if visit < 100 else 1.0, 0)
        agent.act(0)
        paid.append(to_arrays(agent.model()).rewards[0, 1, 0])
    changed = {visit for visit in range(2, 200) if paid[visit - 1] != paid[visit - 2]}
    assert {10, 12, 14, 16, 20, 96} <= changed <= {visit for visit in RENEWALS if visit < 100}
    assert (np.diff(paid) <= 0).all()


@pytest.mark.slow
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


@pytest.mark.parametrize("r_max", [2, None])
def test_what_all_rewards_share_does_not_change_the_bonus(r_max):
    arrays = random_arrays(1, (10, 3, 1))
    log = train(arrays, rmax.RMax(10, 3, known_after=20, seed=0), 3000, 0)

    def paid(offset):
        agent = rmax.RMax(10, 3, r_max=r_max and r_max + offset, discount=0.9)
        for step in log:
            agent.observe(**step | {"reward": step["reward"] + offset})
        return to_arrays(agent.model()).rewards[:-1][agent.known] - offset

    assert paid(1000) == pytest.approx(paid(0), abs=1e-4)
    assert paid(-1000) == pytest.approx(paid(0), abs=1e-4)


@pytest.mark.parametrize("seed", [8, 71, 109])
def test_estimates_that_were_replaced_leave_no_trace_that_a_copy_lacks(seed):
    # With values this large, the planner's allowance for rounding decides between actions.
    random = np.random.default_rng(seed)
    rewards, outcomes = random.uniform(-1000, -999, (25, 3, 1)), random.dirichlet(np.full(26, 0.15), (25, 3, 1))
    agent, copies = rmax.RMax(25, 3, discount=1 - 1e-12, seed=seed), []
    for count, step in enumerate(play(reference.Game(rewards, outcomes[..., :-1]), agent, 300, seed)):
        assert all(copy.act(step["state"]) == step["action"] for copy in copies)
        for learner in [agent, *copies]:
            learner.observe(**step)
        if count % 10 == 0:
            copies = [*copies[-5:], pickle.loads(pickle.dumps(agent))]
