"""rmax inside another program: the cost of a step from Python, of live environments, and of checkpoints."""

import copy
import pickle
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest

import rmax
from harness.problems import case, garnet
from rmax import RMax, games, simulate

STEPS = 20_000


def make_env(name):
    return pytest.importorskip("gymnasium").make(name)


def random_steps(env, choose):
    """The usual loop: `(state, action, reward, next state, terminated)` is yielded for each step."""
    state, _ = env.reset(seed=0)
    for _ in range(STEPS):
        action = choose()
        reached, reward, terminated, truncated, _ = env.step(action)
        yield state, action, reward, reached, terminated
        state = env.reset()[0] if terminated or truncated else reached


def bare_loop(env, choose, seed=0):
    env.reset(seed=seed)
    total = 0
    for _ in range(STEPS):
        _, reward, terminated, truncated, _ = env.step(choose())
        total += reward
        if terminated or truncated:
            env.reset()
    return total


def record(env, agent):
    """The actions that `simulate` takes, and the seed that it gives the environment."""
    with patch.object(env, "step", wraps=env.step) as steps:
        simulate(env, agent, STEPS, seed=0)
    return [call.args[0] for call in steps.call_args_list], env.np_random_seed


def drawn_beforehand(env):
    return iter(np.random.default_rng(0).integers(env.action_space.n, size=STEPS).tolist()).__next__


@pytest.mark.parametrize(
    ("title", "options"),
    [
        case("given", "`known_after=5`", {"known_after": 5}),
        case("by_degree", "no options", {}),
    ],
)
def test_act_and_observe_vs_a_gymnasium_step(timed, report, title, options):
    env = make_env("FrozenLake-v1")
    log, lake = list(random_steps(env, drawn_beforehand(env))), env.unwrapped

    def step():
        for state, action, _, _, _ in log:
            lake.s = state  # In place of a reset, which is no part of a step.
            env.step(action)

    def act_and_observe(agent):
        for state, action, reward, reached, terminated in log:
            agent.act(state)
            agent.observe(state, action, reward, reached, terminated=terminated)
        return agent

    rival = timed("a Gymnasium FrozenLake step", step)
    ours = timed("rmax", act_and_observe, setup=partial(RMax, 16, 4, r_max=1, discount=0.95, seed=0, **options))
    assert ours.result.stats.steps == STEPS
    work = f"`act` + `observe` from Python, {title}"
    report.ratio(work, ours.per(STEPS), rival.per(STEPS), within=0.04, note="a new agent, so learning is included")


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4", "Blackjack-v1"])
def test_simulate_live_vs_a_bare_loop(timed, report, name):
    env = make_env(name)
    make_agent = partial(RMax.for_env, env, discount=0.95, known_after=5, seed=0)
    ours = timed("rmax", lambda agent: simulate(env, agent, STEPS, seed=0), setup=make_agent)
    # What a step costs the environment depends on the actions, and drawing one with `sample()` is slow.
    actions, seed = record(env, make_agent())
    replay = timed("a bare replay of its actions", lambda: bare_loop(env, iter(actions).__next__, seed))
    assert ours.result.total_reward == replay.result
    sampling = timed("a loop on `action_space.sample()`", partial(bare_loop, env, env.action_space.sample))
    work = f"a step of `simulate` on live {name}"
    report.ratio(work, ours.per(STEPS), replay.per(STEPS), sampling.per(STEPS), within=1.15)


@pytest.mark.parametrize("name", ["classic/rps-v2", "classic/tictactoe-v3"], ids=["rps", "tictactoe"])
def test_simulate_on_pettingzoo(timed, report, name):
    env = pytest.importorskip("pettingzoo").make("aec", name)
    make_agent = partial(RMax.for_env, env, discount=0.95, seed=0)
    ours = timed(f"a step of `simulate` on {name}", lambda agent: simulate(env, agent, 2000, seed=0), setup=make_agent)
    assert ours.result.episodes > 0
    report.call(ours.per(2000))


def test_a_game_as_a_gymnasium_environment(timed, report):
    pytest.importorskip("gymnasium")
    env = rmax.to_gymnasium(games.soccer())
    ours = timed("a step of `to_gymnasium(soccer)`", partial(bare_loop, env), setup=partial(drawn_beforehand, env))
    report.call(ours.per(STEPS))


def test_a_game_as_a_pettingzoo_environment(timed, report):
    pytest.importorskip("pettingzoo")
    env = rmax.to_pettingzoo(games.soccer())
    moves = np.random.default_rng(0).integers(5, size=(STEPS, 2)).tolist()

    def play():
        env.reset(seed=0)
        for own, other in moves:
            env.step({"agent": own, "adversary": other})
            if not env.agents:
                env.reset()

    report.call(timed("a step of `to_pettingzoo(soccer)`", play).per(STEPS))


@pytest.mark.parametrize(
    ("package", "reader", "name", "states"),
    [
        case("taxi", "gymnasium", "from_gymnasium", "Taxi-v4", 500),
        case("tic_tac_toe", "pyspiel", "from_openspiel", "tic_tac_toe", 4520),
        case("markov_soccer", "pyspiel", "from_openspiel", "markov_soccer", 1444),
    ],
)
def test_read_another_package(timed, report, package, reader, name, states):
    pytest.importorskip(package)
    ours = timed(f'`{reader}("{name}")`', partial(getattr(rmax, reader), name))
    assert ours.result.n_states >= states
    report.call(ours)


@pytest.mark.parametrize("labelled", [case("numbered", False), case("labelled", True, slow=True)])
def test_save_and_load(timed, report, tmp_path, labelled):
    """An agent that has seen each of 100,000 x 5 entries five times."""
    game, path = garnet(100_000, 5)(), tmp_path / "agent.rmax"
    labels = [(state // 1000, f"cell {state % 1000}") for state in game.states] if labelled else game.n_states
    agent, table = RMax(labels, 5, r_max=1, discount=0.95, known_after=5, seed=0), game.to_table()
    states, reached = (table[name] for name in ("state", "next_state"))
    if labelled:
        states, reached = ([labels[state] for state in column.tolist()] for column in (states, reached))
    agent.observe_many(states, table["action"], table["reward"], reached)
    first = agent.states[0]
    title = f"an agent that knows 100,000 {'labelled ' if labelled else ''}states"
    planned = timed.once(f"the first plan after `observe_many`, {title}", partial(agent.strategy, first))
    saved = timed(f"`save`, {title}", partial(agent.save, path))
    loaded = timed(f"`load`, {title}", partial(rmax.load, path))
    pickled = timed(f"pickle and unpickle {title}", lambda: pickle.loads(pickle.dumps(agent)))
    copied = timed(f"`deepcopy`, {title}", partial(copy.deepcopy, agent))
    for twin in (loaded, pickled, copied):
        assert twin.result.stats.known == game.n_entries
        assert (twin.result.strategy(first) == planned.result).all()
    for timing, limit in [(planned, None), (saved, 1), (loaded, 1), (pickled, None), (copied, None)]:
        report.call(timing, under=limit)
