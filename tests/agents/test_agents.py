"""What the learners learn, what they show of it, and what they refuse."""

import itertools
import pickle

import numpy as np
import pytest

import reference
import rmax
from rmax import games
from samples import mdp, play, random_arrays, to_arrays, to_game, train, uniform, varied_arrays

SEEDS = range(8)


def trained(game, steps, seed, **options):
    agent = rmax.RMax.for_env(game, known_after=1, seed=seed, **options)
    rmax.simulate(game, agent, steps, seed=seed)
    return agent


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unknown_entry_is_worth_r_max_for_ever(seed):
    game = mdp((0, "a", 0.5, 0), (0, "b", 0, 1), (1, "a", 1, 1), (1, "b", 1, 1))
    agent = trained(game, 10, seed, discount=0.9)
    assert rmax.evaluate(game, agent.policy())[0] == pytest.approx(9)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_negative_r_max_is_still_optimistic(seed):
    agent = trained(mdp((0, "a", -3, None), (0, "b", -1, None)), 2, seed, discount=0.9, r_max=-1)
    assert agent.known.all()
    assert agent.act(0) == "b"


@pytest.mark.parametrize("seed", SEEDS)
def test_an_illegal_action_is_never_played_and_lends_no_optimism(seed):
    agent, actions = rmax.RMax(1, 3, r_max=5, discount=0.9, known_after=1, seed=seed), []
    for _ in range(6):
        actions.append(agent.act(0, [0, 1, 1]))
        agent.observe(0, actions[-1], -actions[-1], None, terminated=True)
    assert (sorted(actions[:2]), actions[2:]) == ([1, 2], [1] * 4)
    assert rmax.solve(agent.model(), discount=0.9).value == pytest.approx(-1)


def value_of_one_step(**flags):
    agent = rmax.RMax(1, 1, r_max=1, discount=0.5, known_after=1)
    agent.observe(0, 0, 1, 0, **flags)
    return rmax.solve(agent.model(), discount=0.5).value


def test_a_time_limit_is_not_learned_as_termination():
    assert value_of_one_step(truncated=True) == pytest.approx(2)


def test_a_step_with_both_flags_is_a_termination():
    assert value_of_one_step(terminated=True, truncated=True) == pytest.approx(1)


def test_the_plan_uses_the_first_visits_and_the_policy_uses_all():
    agent = rmax.RMax(1, 2, r_max=9, horizon=1, known_after=2)
    for action, reward in [(0, 1), (0, 5), (1, 4), (1, 0), (1, 9)]:
        agent.observe(0, action, reward, 0)
    assert to_arrays(agent.model()).rewards[0].ravel().tolist() == [3, 2]
    assert (agent.act(0), agent.policy().act(0)) == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_model_is_the_one_that_the_reference_builds(seed):
    arrays = varied_arrays(seed)
    options = {"r_max": arrays.rewards.max(), "discount": 0.8, "known_after": 3}
    agent, oracle = (
        rmax.RMax(*arrays.rewards.shape, **options, seed=seed),
        reference.RMax(*arrays.rewards.shape, **options),
    )
    history = train(arrays, agent, 60, seed, noise=0.3)
    for step in history:
        oracle.observe(**step)
    model, visited = to_arrays(agent.model()), sorted({step["state"] for step in history})
    is_legal = model.legal[:, :, None] & model.adversary_legal[:, None, :]
    assert np.array_equal(model.legal[visited], arrays.legal[visited])
    assert np.array_equal(model.adversary_legal[visited], arrays.adversary_legal[visited])
    assert model.rewards[is_legal] == pytest.approx(oracle.model.rewards[is_legal])
    assert model.transitions[is_legal] == pytest.approx(oracle.model.transitions[is_legal])
    assert (agent.stats.steps, agent.stats.known) == (60, oracle.known.sum())


def empirical_game(counts, history):
    """The game that `policy()` solves. Its last state pays the lowest reward for ever."""
    tried, lowest = counts.visits > 0, min(0, *(step["reward"] for step in history))
    rewards = np.where(tried, counts.reward_sums / np.maximum(counts.visits, 1), lowest)
    transitions = counts.successors / np.maximum(counts.visits, 1)[..., None]
    transitions[~tried, -1] = 1
    without_samples = ~tried.any(axis=(1, 2))[:, None]
    return reference.Game(
        rewards, transitions, tried.any(axis=2) | without_samples, tried.any(axis=1) | without_samples
    )


@pytest.mark.slow
@pytest.mark.parametrize("objective", [{"discount": 0.7}, {"horizon": 4}], ids=str)
@pytest.mark.parametrize("steps", [5, 30, 1500])
def test_the_policy_to_deploy_is_legal_and_with_many_samples_solves_their_game(objective, steps):
    compared = 0
    for seed in range(8):
        arrays = varied_arrays(seed)
        options = {"r_max": 1, "known_after": 2, **objective}
        agent, counts = (
            rmax.RMax(*arrays.rewards.shape, **options, seed=seed),
            reference.RMax(*arrays.rewards.shape, **options),
        )
        history = train(arrays, agent, steps, seed, noise=0.3)
        for step in history:
            counts.observe(**step)
        game, policy = empirical_game(counts, history), np.asarray(agent.policy())
        policy = np.concatenate([policy, policy[..., :1, :]], axis=-2)
        best = reference.solve(game, **objective)[0].values
        sampled = agent.empirical_game()
        is_legal = sampled.legal[:, :, None] & sampled.adversary_legal[:, None, :]
        if agent.visits[is_legal].min() >= 10:
            compared += 1
            assert reference.evaluate(game, policy, **objective) == pytest.approx(best, abs=1e-2)
        assert not (policy * ~game.legal).any()
    assert compared or steps < 1500


def test_the_policy_is_uniform_in_a_state_without_samples():
    agent = rmax.RMax(3, 3, r_max=1, discount=0.9, known_after=1)
    agent.observe(0, 2, -1, 1)
    agent.act(1, [True, False, True])
    assert np.asarray(agent.policy()) == pytest.approx(np.array([[0, 0, 1], [0.5, 0, 0.5], [1 / 3] * 3]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 6}, {"discount": 0.9, "v_max": 3}], ids=str)
def test_a_tie_goes_to_an_unknown_entry(seed, objective):
    # Every entry pays `r_max`, so knowing one makes it no worse.
    game = rmax.Game(np.ones((1, 5)), np.ones((1, 5, 1)))
    assert trained(game, 5, seed, **objective).known.all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tie_goes_to_a_row_that_is_partly_unknown(seed):
    agent = rmax.RMax(1, 4, 2, r_max=1, horizon=1, known_after=1, seed=seed)
    for action, reply in set(np.ndindex(4, 2)) - {(2, 1)}:
        agent.observe(0, action, 1, 0, adversary_action=reply)
    assert agent.act(0) == 2


def test_other_ties_depend_on_the_seed_alone():
    def choice(seed, order):
        agent = rmax.RMax(1, 3, r_max=1, discount=0.9, known_after=1, seed=seed)
        for action in order:
            agent.observe(0, action, 0.5, None, terminated=True)
            agent.act(0)
        return agent.act(0)

    choices = [{choice(seed, order) for order in itertools.permutations(range(3))} for seed in range(30)]
    assert all(len(found) == 1 for found in choices)
    assert set.union(*choices) == {0, 1, 2}


@pytest.mark.parametrize(("v_max", "action"), [(None, 1), (1, 0)])
def test_the_cap_on_values_cuts_exploration(v_max, action):
    agent = rmax.RMax(3, 2, r_max=1, discount=0.9, known_after=1, v_max=v_max)
    agent.observe(0, 0, 1, None, terminated=True)
    agent.observe(0, 1, 0, 1)
    assert agent.act(0) == action


def test_actions_are_drawn_by_the_strategy():
    agent = trained(rmax.Game.from_matrix([[3, 0], [0, 1]]), 200, 0, horizon=1)
    assert agent.strategy(0) == pytest.approx([0.25, 0.75])
    assert np.mean([agent.act(0) for _ in range(10_000)]) == pytest.approx(0.75, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_in_a_repeated_game_the_shortfall_is_at_most_entries_times_the_range(seed):
    payoffs = np.random.default_rng(seed).uniform(-1, 1, (4, 5))
    value, agent = (
        reference.solve_matrix_game(payoffs)[0],
        rmax.RMax(1, 4, 5, r_max=1, horizon=1, known_after=1, seed=seed),
    )
    shortfall = 0
    for _ in range(1000):
        earned = agent.strategy(0) @ payoffs
        action, reply = agent.act(0), earned.argmin()
        shortfall += value - earned[reply]
        agent.observe(0, action, payoffs[action, reply], 0, adversary_action=reply)
    assert shortfall <= payoffs.size * 2
    assert earned[reply] == pytest.approx(value, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, rmax.MinimaxQ])
def test_states_by_label_are_learned_as_states_by_number_are(kind):
    arrays = random_arrays(0, (5, 3, 1), ends=True)
    numbered, labelled = kind(5, 3, discount=0.8, seed=0), kind(None, ["a", "b", "c"], discount=0.8, seed=0)
    for step in train(arrays, numbered, 2000, 0):
        names = {
            "state": ("s", step["state"]),
            "next_state": ("s", step["next_state"]),
            "action": "abc"[step["action"]],
        }
        labelled.observe(**step | names)
    for state in range(5):
        assert labelled.policy().strategy(("s", state)).tolist() == numbered.policy().strategy(state).tolist()


def test_memory_follows_the_entries_visited():
    agent = rmax.RMax(10**8, 50, 50, r_max=1, discount=0.9, known_after=1)
    agent.observe(10**8 - 1, agent.act(10**8 - 1), 0.5, 7, adversary_action=49)
    assert agent.stats.known == 1
    assert len(pickle.dumps(agent)) < 100_000


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 3, 1), (3, 3, 3)], ids=["mdp", "game"])
@pytest.mark.parametrize("rates", [{}, {"learning_rate": 0.9, "decay": 0.99}], ids=str)
def test_minimax_q_follows_littmans_update(shape, rates):
    arrays = random_arrays(1, shape, ends=True, masks=True, rewards=(-1, 1))
    agent = rmax.MinimaxQ(*shape, discount=0.8, exploration=0.3, initial_value=2, seed=0, **rates)
    q, visits = np.full(shape, 2.0), np.zeros(shape)

    def matrix(state):
        return q[state][arrays.legal[state]][:, arrays.adversary_legal[state]]

    for count, step in enumerate(play(arrays, agent, 400, 0, noise=0.2, truncation=0.1)):
        state, entry = step["state"], (step["state"], step["action"], step["adversary_action"])
        greedy = (agent.strategy(state) - 0.3 * uniform(arrays.legal)[state])[arrays.legal[state]] / 0.7
        assert greedy.min() >= -1e-12
        assert (greedy @ matrix(state)).min() == pytest.approx(reference.solve_matrix_game(matrix(state))[0], abs=1e-8)
        agent.observe(**step)
        visits[entry] += 1
        future = 0 if step["terminated"] else reference.solve_matrix_game(matrix(step["next_state"]))[0]
        q[entry] += (0.9 * 0.99**count if rates else visits[entry] ** -0.6) * (step["reward"] + 0.8 * future - q[entry])


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("objective", [{"discount": 0.7}, {"horizon": 1}], ids=str)
def test_e3_wanders_then_escapes_then_exploits(seed, objective):
    # Without chance, the first samples of an entry are as good as all.
    random, shape = np.random.default_rng(seed), (8, 3, 1)
    arrays = reference.Game(random.random(shape), np.eye(8)[random.integers(8, size=shape)])
    agent, visits = rmax.E3(*shape, known_after=2, threshold=0.05, seed=seed, **objective), np.zeros(shape[:2])
    for step in play(arrays, agent, 300, seed, truncation=0.1):
        state, action, known = step["state"], step["action"], visits.min(axis=1) >= 2
        inside = arrays.transitions * known[:, None, None, None]
        outside = np.ones(shape) * ~known[:, None, None]
        escape = reference.solve(reference.Game(outside, inside), **objective)[0]
        exploit = reference.solve(reference.Game(arrays.rewards * (1 - outside), inside), **objective)[0]
        if known[state]:
            stage = escape if escape.values[state] > 0.05 else exploit
            assert stage.entry_values[state, action, 0] == pytest.approx(stage.values[state], abs=1e-3)
        else:
            assert visits[state, action] == visits[state].min()
        agent.observe(**step)
        visits[state, action] += 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, rmax.MinimaxQ])
def test_every_learner_comes_near_the_best_policy_of_an_mdp(kind):
    game = games.garnet(20, 4)
    agent = kind.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 200_000, seed=0)
    assert rmax.evaluate(game, agent.policy())[0] >= 0.99 * reference.solve(to_arrays(game), discount=0.9)[0].values[0]


def test_r_max_can_plan_at_a_discount_near_one():
    for seed in range(130, 150):
        game = to_game(varied_arrays(seed))
        agent = rmax.RMax.for_env(game, discount=0.999999, known_after=2, seed=seed)
        rmax.simulate(game, agent, 2000, seed=seed)
        model, solution = agent.model(), rmax.solve(agent.model(), discount=0.999999)
        worth = to_arrays(model).entry_values(solution.values, 0.999999)[0][:, model.adversary_legal[0]]
        assert (agent.strategy(0) @ worth).min() >= solution.values[0] - 0.01


def test_e3_refuses_a_game():
    with pytest.raises(ValueError, match="MDP"):
        rmax.E3(2, 2, 2, discount=0.9)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"reward": np.nan}, ValueError, r"reward\[1, 0, 1\] is NaN"),
        ({"reward": -np.inf}, ValueError, r"reward\[1, 0, 1\] is -inf"),
        ({"reward": 1.01}, ValueError, r"reward\[1, 0, 1\] is 1.01, above r_max=1"),
        ({"reward": -1e308}, ValueError, "overflows"),
        ({"reward": "1"}, TypeError, "reward|real number"),
        ({"reward": None}, TypeError, "reward|real number"),
        ({"state": 3}, ValueError, "state.*3"),
        ({"state": -1}, ValueError, "state.*-1"),
        ({"state": 2**70}, ValueError, "state"),
        ({"state": 1.0}, TypeError, "state"),
        ({"state": True}, TypeError, "state"),
        ({"state": np.True_}, TypeError, "state"),
        ({"next_state": 3}, ValueError, "state.*3"),
        ({"next_state": None}, (TypeError, ValueError), "state"),
        ({"action": 2}, ValueError, "action.*2"),
        ({"state": 0, "action": 1}, ValueError, "action 1 in state 0 is not legal"),
        ({"adversary_action": 2}, ValueError, "adversary.action.*2"),
        ({"adversary_action": None}, (TypeError, ValueError), "adversary_action"),
        ({"terminated": "no"}, TypeError, "terminated|bool"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_bad_step_is_refused_and_changes_nothing(change, error, message):
    agent = rmax.RMax(3, 2, 2, r_max=1, horizon=3, known_after=1, seed=0)
    agent.act(0, [True, False])
    before, step = pickle.dumps(agent), {"state": 1, "action": 0, "reward": 1, "next_state": 2, "adversary_action": 1}
    with pytest.raises(error, match=message):
        agent.observe(**step | change)
    assert pickle.dumps(agent) == before
    agent.observe(**step)
    assert pickle.dumps(agent) != before


@pytest.mark.parametrize(
    ("state", "legal", "message"),
    [(0, [True, True], "differs"), (1, [False, False], "no action"), (1, [True], "legal"), (1, [0, 2], "legal")],
)
def test_a_bad_mask_is_refused_and_changes_nothing(state, legal, message):
    agent = rmax.RMax(2, 2, seed=0)
    agent.act(0, [True, False])
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=message):
        agent.act(state, legal)
    assert pickle.dumps(agent) == before


def test_numpy_scalars_are_steps_too():
    agent = rmax.RMax(np.int64(2), np.int8(2), r_max=0.1, discount=np.float32(0.5), known_after=np.int16(1))
    agent.observe(np.uint8(1), np.array(1), np.float32(0.1), np.int64(0), terminated=np.False_, truncated=np.True_)
    assert np.argwhere(agent.known).tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (rmax.RMax, {"r_max": np.nan}),
        (rmax.RMax, {"r_max": np.inf}),
        (rmax.RMax, {"r_min": 2, "r_max": 1}),
        (rmax.RMax, {"discount": 1}),
        (rmax.RMax, {"discount": -0.5}),
        (rmax.RMax, {"horizon": 0}),
        (rmax.RMax, {"known_after": 0}),
        (rmax.RMax, {"known_after": 1.5}),
        (rmax.RMax, {"v_max": np.nan}),
        (rmax.RMax, {"tolerance": -1}),
        (rmax.RMax, {"seed": -1}),
        (rmax.E3, {"threshold": 2}),
        (rmax.MinimaxQ, {"discount": 1}),
        (rmax.MinimaxQ, {"exploration": np.nan}),
        (rmax.MinimaxQ, {"decay": 0.5}),
        (rmax.MinimaxQ, {"initial_value": np.inf}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else value.__name__,
)
def test_a_bad_option_is_refused_by_name(kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kind(2, 2, **options)


@pytest.mark.parametrize(("next_state", "error"), [(7, ValueError), (None, TypeError)])
def test_a_bad_next_state_is_named_as_such(next_state, error):
    with pytest.raises(error, match=r"^next_state: "):
        rmax.RMax(2, 2).observe(0, 0, 1.0, next_state)
