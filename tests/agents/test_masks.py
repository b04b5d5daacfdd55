"""Legal actions that an agent hears of from its game, or only after it has played a state."""

import copy

import msgpack
import numpy as np
import pytest

import reference
import rmax
from rmax import E3, Game, MinimaxQ, RMax, games, simulate
from samples import random_arrays, to_arrays, to_game, train

EXACT = {"known_after": 2, "r_max": 1, "tolerance": 0}
LEARNERS = {
    "R-MAX": (RMax, {"discount": 0.8, **EXACT}),
    "R-MAX, horizon": (RMax, {"horizon": 4, **EXACT}),
    "R-MAX, no options": (RMax, {}),
    "E3": (E3, {"discount": 0.8, "known_after": 2}),
    "E3, horizon": (E3, {"horizon": 4, "known_after": 2}),
    "E3, no options": (E3, {}),
    "minimax-Q": (MinimaxQ, {"discount": 0.8}),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS)
COLUMNS = {name + "s": name for name in ("state", "action", "reward", "next_state", "adversary_action")}


def set_up(learner, seed):
    """A game with masks, a new agent that does not know them, and legal steps for it to learn from."""
    kind, options = LEARNERS[learner]
    shape = (5, 4, 1 if kind is E3 or seed % 3 == 0 else 3)
    arrays = random_arrays(seed, shape, ends=seed % 2, masks=True)
    log = train(arrays, MinimaxQ(*shape, exploration=1, seed=seed), [15, 60, 300, 1000][seed % 4], seed, truncation=0.1)
    return arrays, kind(*shape, seed=seed, **options), log


def learn_without_masks(agent, log):
    """It acts too, so that each state has been planned for with all its actions."""
    for step in log:
        agent.act(step["state"])
        agent.observe(**step)


def give_masks(agent, arrays):
    for state, masks in enumerate(zip(*arrays.masks(), strict=True)):
        assert masks[0][agent.act(state, *masks)]


def columns(log):
    ends = {name: [step[name] for step in log] for name in ("terminated", "truncated")}
    return {column: [step[name] for step in log] for column, name in COLUMNS.items()} | ends


def learned(agent):
    """All of its checkpoint but the record of which logs the steps came in."""
    return msgpack.unpackb(agent._save()[1:]) | {"lineage": None}


def saved(agent, path):
    agent.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("kind", [RMax, MinimaxQ])
def test_an_agent_for_the_big_match_knows_that_its_end_states_have_one_action(kind):
    game = games.big_match()
    agent = kind.for_env(game, seed=0)
    assert {agent.act(game.states[2]) for _ in range(50)} == {game.actions[0]}
    assert simulate(game, agent, 100).steps == 100


@every_learner
@pytest.mark.parametrize("seed", range(3))
def test_an_agent_for_a_game_plays_as_one_that_is_given_its_masks(learner, seed, tmp_path):
    (kind, options), (arrays, _, _) = LEARNERS[learner], set_up(learner, seed)
    game = to_game(arrays)
    kind.for_env(game, seed=0, **options).save(tmp_path / "agent")
    told, untold = kind.for_env(game, seed=0, **options), rmax.load(tmp_path / "agent")
    for step in train(arrays, told, 200, seed):
        assert untold.act(step["state"]) == step["action"]
        untold.observe(**step)
    np.testing.assert_equal(*(simulate(game, agent, 300, seed=0).curve for agent in (told, untold)))


def masked_early_and_late(learner, seed):
    """Two agents with the same samples, given the masks before them and after them."""
    arrays, late, log = set_up(learner, seed)
    # A cut would lower G0 until the next rebuild, which a late mask can bring forward. An end sets the clock back.
    log = [step | {"truncated": False} for step in log]
    log[-1] |= {"terminated": True}
    early = copy.deepcopy(late)
    give_masks(early, arrays)
    for agent in (early, late):
        learn_without_masks(agent, log)
    give_masks(late, arrays)
    return arrays, early, late


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["R-MAX", "R-MAX, horizon"])
@pytest.mark.parametrize("seed", range(24))
def test_late_masks_leave_r_max_with_the_model_and_the_plan_of_early_ones(learner, seed):
    arrays, early, late = masked_early_and_late(learner, seed)
    np.testing.assert_equal(late.model().to_table(), early.model().to_table())

    model = to_arrays(late.model())
    if late.horizon is None:
        later_values = 0.8 * reference.solve(model, discount=0.8)[0].values
    else:
        later_values = reference.solve(model, horizon=3)[0].values
    for state, (legal, adversary_legal) in enumerate(zip(*arrays.masks(), strict=True)):
        payoffs = (model.rewards[state] + model.transitions[state] @ later_values)[:, adversary_legal]
        assert (late.strategy(state) @ payoffs).min() >= reference.solve_matrix_game(payoffs[legal])[0] - 1e-6


@pytest.mark.slow
@every_learner
@pytest.mark.parametrize("seed", range(8))
def test_after_late_masks_an_agent_keeps_its_samples_and_resumes_exactly(learner, seed, tmp_path):
    arrays, agent, log = set_up(learner, seed)
    learn_without_masks(agent, log)
    known, resumed = agent.known, copy.deepcopy(agent)
    for state, (legal, adversary_legal) in enumerate(zip(*arrays.masks(), strict=True)):
        # One side at a time, with a save before each.
        for masks in [(legal, None), (None, adversary_legal)]:
            resumed.save(tmp_path / "agent")
            resumed = rmax.load(tmp_path / "agent")
            assert resumed.act(state, *masks) == agent.act(state, *masks)
            assert resumed.stats == agent.stats
            np.testing.assert_equal(*([each.strategy(other) for other in range(5)] for each in (agent, resumed)))
    assert (agent.known >= known).all()
    assert (agent.stats.steps, agent.stats.known) == (len(log), agent.known.sum())
    assert not np.asarray(agent.policy())[..., ~arrays.legal].any()
    resumed, game = copy.deepcopy(resumed), to_game(arrays)
    adversary = ["random", "blocker", "best-response"][seed % 3]
    np.testing.assert_equal(
        *(simulate(game, each, 500, adversary=adversary, seed=0).curve for each in (agent, resumed))
    )


@pytest.mark.parametrize("seed", [3, 7, 11, 15])
@pytest.mark.parametrize("learner", ["E3", "E3, horizon"])
def test_late_masks_let_e3_know_a_state_whose_legal_actions_are_all_sampled(learner, seed):
    _, early, late = masked_early_and_late(learner, seed)
    assert early.known.any()
    np.testing.assert_equal(late.known, early.known)


@pytest.mark.slow
@every_learner
@pytest.mark.parametrize("seed", range(4))
def test_a_simulation_or_a_log_can_bring_the_first_masks(learner, seed):
    arrays, one_by_one, log = set_up(learner, seed)
    learn_without_masks(one_by_one, log)
    at_once, simulated = copy.deepcopy(one_by_one), copy.deepcopy(one_by_one)
    legal, adversary_legal = (mask[columns(log)["states"]] for mask in arrays.masks())
    at_once.observe_many(**columns(log), legal=legal, adversary_legal=adversary_legal)
    for index, step in enumerate(log):
        one_by_one.observe_many(**columns([step]), legal=legal[[index]], adversary_legal=adversary_legal[[index]])
    assert learned(at_once) == learned(one_by_one)
    assert not any(at_once.strategy(step["state"])[~arrays.legal[step["state"]]].any() for step in log)
    simulate(to_game(arrays), simulated, 500, seed=0)
    assert not simulated.strategy(0)[~arrays.legal[0]].any()


@pytest.mark.parametrize("kind", [RMax, E3, MinimaxQ])
def test_an_action_that_turns_out_illegal_stops_luring_the_agent(kind):
    # State 1 pays nothing, so only its untried action could make the way there look good.
    game = Game([[0.5, 0], [0, 0]], np.eye(2)[[[0, 1], [0, 0]]], legal=[[1, 1], [1, 0]])
    agent = kind(2, 2, discount=0.9, seed=0, **({"exploration": 0} if kind is MinimaxQ else {"known_after": 1}))
    for state, action, reward, next_state in [(0, 0, 0.5, 0), (0, 1, 0, 1), (1, 0, 0, 0)]:
        agent.act(state)
        agent.observe(state, action, reward, next_state)
    assert agent.act(1, {0}) == 0
    assert simulate(game, agent, 1000, seed=0).mean_reward > 0.49


@pytest.mark.parametrize("kind", [RMax, MinimaxQ])
@pytest.mark.parametrize("side", ["legal", "adversary_legal"])
def test_a_mask_that_contradicts_the_past_is_refused_and_changes_nothing(kind, side, tmp_path):
    agent, step = kind(1, 3, 3), {"rewards": [0, 0], "states": [0, 0], "next_states": [0, 0]}
    agent.observe(0, 1, 0.0, 0, adversary_action=1)
    before = saved(agent, tmp_path / "agent")
    for call in (agent.act, agent.strategy):
        with pytest.raises(ValueError, match=rf"^{side}\[0\] rules out an action that was played"):
            call(0, **{side: {0, 2}})
    with pytest.raises(ValueError, match=rf"^step 1: {side}\[0\] differs"):
        agent.observe_many(**step, actions=[1, 1], adversary_actions=[1, 1], **{side: [{0, 1}, {1, 2}]})
    with pytest.raises(ValueError, match=r"^step 1: .*action 2 in state 0 is not legal"):
        agent.observe_many(**step, actions=[1, 2], adversary_actions=[1, 2], **{side: [{0, 1}, {0, 1}]})
    assert saved(agent, tmp_path / "agent") == before


@every_learner
@pytest.mark.parametrize("seed", range(4))
def test_strategy_foretells_act_and_never_changes_a_run(learner, seed, tmp_path):
    arrays, watched, log = set_up(learner, seed)
    alone, masks = copy.deepcopy(watched), list(zip(*arrays.masks(), strict=True))
    for index, step in enumerate(log[:80]):
        for state in range(5):
            assert not watched.strategy(state, *masks[state])[~masks[state][0]].any()
            watched.strategy(state)
        given = masks[step["state"]] if index > 10 else ()
        strategy = watched.strategy(step["state"], *given)
        actions = [agent.act(step["state"], *given) for agent in (watched, alone)]
        assert actions[0] == actions[1]
        assert strategy[actions[0]] > 0
        for agent in (watched, alone):
            agent.observe(**step)
    assert saved(watched, tmp_path / "agent") == saved(alone, tmp_path / "agent")


@pytest.mark.parametrize("kind", [RMax, E3, MinimaxQ])
def test_the_strategy_of_a_new_state_adds_no_label(kind, tmp_path):
    agent = kind(None, None)
    agent.observe("a", agent.act("a", ["x"]), 1.0, "a")
    before = saved(agent, tmp_path / "agent")
    strategy = agent.strategy("new", ["y", "z"])
    assert (len(strategy), strategy[0], strategy.sum()) == (3, 0, 1)
    assert saved(agent, tmp_path / "agent") == before
