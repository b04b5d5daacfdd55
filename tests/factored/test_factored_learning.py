"""Factored R-MAX and E3, against a plain NumPy account of what they should know and do."""

import copy
import itertools
import pickle
from collections import Counter
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rmax
from factored_games import TAXI_PROBES, random_game, random_parts, taxi, taxi_return
from rmax import E3, FactoredGame, Factors, RMax

pytestmark = pytest.mark.filterwarnings("error:the samples contradict")


def share_of_optimum(game, policy):
    """From 0 for random play to 1 for optimal play, over all states and against the worst adversary."""
    uniform = np.full((game.n_states, game.n_actions), 1 / game.n_actions)
    objective = {"horizon": policy.horizon, "discount": policy.discount}
    worst, earned = (rmax.evaluate(game, each, **objective).mean() for each in (uniform, policy))
    return (earned - worst) / (rmax.solve(game, **objective).values.mean() - worst)


def play(game, agent, steps, seed=0):
    """Yields each step before the agent hears of it."""
    env = rmax.to_gymnasium(game)
    state = game.states[env.reset(seed=seed)[0]]
    for _ in range(steps):
        action = agent.act(state)
        following, reward, ends, *_ = env.step(game.actions.index(action))
        yield state, action, reward, game.states[following], ends
        agent.observe(state, action, reward, game.states[following], terminated=ends)
        state = game.states[env.reset()[0] if ends else following]


class Knowledge:
    """An entry is known once its rows and cells have enough visits, and its reward is determined."""

    def __init__(self, game, known_after):
        self.game, self.known_after, self.visits, self.tried = game, known_after, Counter(), []
        self.entries = list(itertools.product(game.states, game.actions))
        cells = sorted({cell for entry in self.entries for cell in self.cells(*entry)}, key=repr)
        self.features = {entry: np.array([cell in self.cells(*entry) for cell in cells]) for entry in self.entries}

    def on(self, scope, state, action):
        values = dict(zip(self.game.factors.variables, state, strict=True)) | {Factors.ACTION: action}
        return frozenset((name, values[name]) for name in scope)

    def cells(self, state, action):
        return {self.on(scope, state, action) for scope in [*self.game.factors.rewards, [Factors.ACTION]]}

    def parts(self, state, action):
        factors = self.game.factors
        owner = {name: action if name in factors.touches[action] else None for name in factors.variables}
        rows = {(name, owner[name], self.on(factors.parents[name], state, action)) for name in factors.variables}
        return rows | self.cells(state, action)

    def add(self, state, action):
        self.visits.update(self.parts(state, action))
        self.tried.append(self.features[state, action])

    def known(self):
        features = np.array(list(self.features.values()), float)
        tried = np.array(self.tried, float).reshape(-1, features.shape[1])
        is_determined = np.abs(features @ np.linalg.pinv(tried, 1e-9) @ tried - features).max(axis=1) < 1e-6
        fewest = np.array([min(self.visits[part] for part in self.parts(*entry)) for entry in self.entries])
        return (is_determined & (fewest >= self.known_after)).reshape(self.game.n_states, -1)


@pytest.mark.slow
@pytest.mark.parametrize("known_after", [1, 3])
def test_every_action_is_optimal_in_the_optimistic_model(known_after):
    parts = random_parts(5, [3, 2, 4], 4, most_parents=2)
    soft = parts["transition"]
    game = FactoredGame(**parts | {"transition": lambda *call: np.eye(len(soft(*call)))[soft(*call).argmax()]})
    table = game.flatten().to_table()
    following = np.array([game.states.index(state) for state in table["next_state"]]).reshape(24, 4)
    rewards, r_max = table["reward"].reshape(24, 4), abs(game.r_max)
    agent = RMax(game.factors, 4, r_max=r_max, discount=0.8, known_after=known_after, tolerance=0, seed=0)
    knowledge = Knowledge(game, known_after)
    starts = np.random.default_rng(0).integers(24, size=150)
    for step, start in enumerate(starts):
        if step % 5 == 0:
            state = start
        known, q = knowledge.known(), np.zeros((24, 4))
        for _ in range(150):
            q = np.where(known, rewards + 0.8 * q.max(axis=1)[following], r_max / 0.2)
        action = agent.act(game.states[state])
        assert q[state, action] >= q[state].max() - 1e-8
        assert np.array_equal(agent.known[..., 0], known)
        agent.observe(game.states[state], action, rewards[state, action], game.states[following[state, action]])
        knowledge.add(game.states[state], action)
        state = following[state, action]
    assert (known & (agent.visits[..., 0] < known_after)).any()


@pytest.mark.slow
def test_twelve_machines_are_learned_in_2500_steps():
    game = rmax.games.sysadmin(12)
    agent = RMax(game.factors, game.actions, discount=0.95, seed=1)
    rmax.simulate(game, agent, 2500, seed=1)
    assert rmax.evaluate(game, agent.policy()).mean() >= 0.99 * rmax.solve(game, discount=0.95).values.mean()
    assert agent.stats.known == game.n_entries


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RMax, {}),
        (RMax, {"discount": 0.9, "r_max": None}),
        (RMax, {"horizon": 6, "known_after": 20}),
        (E3, {"discount": 0.9}),
        (E3, {"horizon": 6, "known_after": 20}),
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", [{}, {"by_action": True}, {"ends": True}], ids=str)
def test_irregular_games_with_many_values_are_learned(kind, options, shape):
    game = FactoredGame(**random_parts(7, [3, 2, 4, 3], 4, most_parents=2, **shape), start=np.full(72, 1 / 72))
    agent = kind.for_env(game, seed=0, **options)
    for _ in range(50):
        rmax.simulate(game, agent, 200, seed=0)
    assert share_of_optimum(game, agent.policy()) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("adversary", ["random", "minimax", "best-response", "blocker"])
def test_the_value_is_earned_against_any_adversary(adversary):
    game = rmax.games.network_defence(6, 3)
    agent = RMax.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 3000, adversary=adversary, seed=0)
    value = rmax.long_run_value(game.flatten()).lower
    assert rmax.simulate(game, agent, 10_000, adversary=adversary, seed=0).mean_reward > 0.93 * value
    if adversary == "random":
        assert rmax.evaluate(game, agent.policy()) @ game.start > 0.99 * rmax.solve(game, discount=0.9).value


@pytest.mark.parametrize("offset", [-1000, 0, 1000])
def test_what_all_rewards_share_does_not_prolong_exploration(offset):
    plain = rmax.games.garnet(30, 4, seed=5)
    table = plain.to_table()
    table |= {name: [(state,) for state in table[name].tolist()] for name in ("state", "next_state")}
    game = rmax.Game.from_table(table | {"reward": table["reward"] + offset}, states=[(at,) for at in range(30)])
    agent = RMax(Factors({"x": 30}, {"x": ["x"]}, rewards=[["x", Factors.ACTION]]), 4, seed=0)
    rmax.simulate(game, agent, 30_000, seed=0)
    assert rmax.simulate(game, agent, 30_000, seed=1).mean_reward - offset > 0.98 * rmax.long_run_value(plain).lower


@pytest.mark.parametrize(("learner", "options"), [(RMax, {}), (RMax, {"known_after": 1}), (E3, {"known_after": 1})])
def test_an_action_that_is_legal_only_in_an_unattractive_state_is_found(learner, options):
    """Each of four lamps costs 0.05 while it is on. With all four on, cashing in is legal and pays 1."""
    lamps = list("abcd")
    factors = Factors(
        dict.fromkeys(lamps, 2), {lamp: [lamp] for lamp in lamps}, rewards=[*map(list, lamps), [Factors.ACTION]]
    )
    for seed in range(10):
        agent, state = learner(factors, [*lamps, "wait", "cash"], discount=0.95, seed=seed, **options), (0, 0, 0, 0)
        for _ in range(1500):
            action = agent.act(state, {*lamps, "wait", *["cash"] * all(state)})
            next_state = tuple(is_on ^ (lamp == action) for lamp, is_on in zip(lamps, state, strict=True))
            agent.observe(state, action, (action == "cash") - 0.05 * sum(state), next_state)
            state = next_state
        assert action == "cash"


def test_taxi_is_learned_from_a_log_of_its_own_play():
    game = taxi()
    agent = RMax.for_env(game, discount=0.95, known_after=1, seed=0)
    *columns, ends = zip(*play(game, agent, 3000), strict=True)
    reader = RMax(game.factors, game.actions, discount=0.95)
    reader.observe_many(*columns, terminated=ends)
    for learner in (agent, reader):
        policy = learner.policy()
        assert {start: taxi_return(policy.act, start) for start in TAXI_PROBES} == TAXI_PROBES


def test_noisy_rewards_are_averaged_and_raise_no_alarm():
    game, generator = rmax.games.sysadmin(6), np.random.default_rng(0)
    log = list(play(game, rmax.Policy(np.full((64, 7), 1 / 7), states=game.states, seed=0), 20_000))
    states, actions, rewards, following, _ = zip(*log, strict=True)
    is_up = np.array(states)[:, 0]
    for noise in (
        generator.normal(size=20_000) * (0.1 + 2 * is_up),
        is_up * (30.0 * (generator.random(20_000) < 0.01) - 0.3),
    ):
        agent = RMax(game.factors, 7, discount=0.9)
        agent.observe_many(states, actions, rewards + noise, following)
        assert share_of_optimum(game, agent.policy()) > 0.95


def test_the_graph_of_eight_machines_is_learned():
    game = rmax.games.sysadmin(8)
    agent = RMax.for_env(game, factors=replace(game.factors, parents=None), discount=0.95, seed=0)
    rmax.simulate(game, agent, 6000, seed=0)
    assert agent.factors == game.factors


def test_an_irregular_graph_with_many_values_is_learned():
    game = random_game(11, [3, 4, 2, 3, 3], 3)
    agent = RMax.for_env(game, factors=replace(game.factors, parents=None), discount=0.9, seed=0)
    rmax.simulate(game, agent, 30_000, seed=0)
    assert {name: set(scope) for name, scope in agent.factors.parents.items()} == {
        name: set(scope) for name, scope in game.factors.parents.items()
    }


def coins(rule, parents, **more):
    """Three fair coins, and a fourth variable `d` that follows `rule`."""
    factors = Factors(
        dict.fromkeys("abcd", 2), {"a": [], "b": [], "c": [], "d": parents}, rewards=[["d"], ["a", "b"]], **more
    )
    return FactoredGame(
        factors,
        2,
        transition=lambda name, values, action: {rule(values, action): 1} if name == "d" else [0.5, 0.5],
        reward=lambda values: float(all(values.values())),
        termination=(lambda values: 0.3 * values["c"]) if more else None,
    )


def learned(game, steps=2000, **changes):
    agent = RMax(replace(game.factors, **changes), game.actions, game.adversary_actions, discount=0.9, seed=0)
    rmax.simulate(game, agent, steps, seed=0)
    return agent


def test_the_two_parents_of_an_xor_are_found():
    agent = learned(coins(lambda values, _: values["a"] ^ values["c"], ["a", "c"]), parents=None)
    assert agent.factors.parents == {"a": (), "b": (), "c": (), "d": ("a", "c")}


def test_the_scope_of_ending_is_learned_if_it_is_left_out():
    agent = learned(coins(lambda *_: 0, [], ends=["c"]), ends=None)
    assert agent.factors.ends == ("c", Factors.ACTION, Factors.ADVERSARY_ACTION)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"parents": {"a": [], "b": [], "c": [], "d": ["a"]}},
            "the variable 'd' also depends on 'b': add to its parents",
        ),
        ({"touches": {0: [], 1: []}}, "the variable 'd' also depends on the action 0 or 1: list it in touches"),
        ({"rewards": [["d"], ["a"], ["b"]]}, "add to rewards a scope with 'a' and 'b'( and Factors.ACTION)?$"),
        ({"rewards": [["a", "b"]]}, "add to rewards a scope with 'd'$"),
        ({"ends": ["a"]}, "the end of an episode also depends on 'c'"),
    ],
)
def test_a_wrong_declaration_is_named_by_a_run_and_by_the_policy(changes, message):
    game = coins(lambda values, action: values["a"] ^ values["b"] ^ action, ["a", "b"], ends=["c"])
    with pytest.warns(RuntimeWarning, match=message):
        agent = learned(game, **changes)
    with pytest.warns(RuntimeWarning, match=message) as caught:
        agent.policy()
    # The test for change may report the same fault, as a state that hides something.
    of_the_declaration = [found for found in agent.contradictions if "state hides" not in str(found)]
    assert len(caught) == len(of_the_declaration) == 1
    assert caught[0].filename == __file__


def test_the_policy_is_legal_in_a_state_of_its_game_that_it_never_met():
    def step(state, action):
        return [(1 - 1e-9, state, action), (1e-9, (1,), action)]

    game = rmax.Game.from_function((0,), lambda state: [0] if state == (1,) else [0, 1], step)
    agent = RMax.for_env(game, factors=Factors({"a": 2}, {"a": []}, rewards=[]), discount=0.5, seed=0)
    rmax.simulate(game, agent, 50, seed=0)
    assert np.asarray(agent.policy()).tolist() == [[0, 1], [1, 0]]


def test_act_warns_of_a_missing_neighbour():
    game = rmax.games.sysadmin(5)
    agent = RMax(replace(game.factors, parents=game.factors.parents | {3: [2, 3]}), 6, discount=0.95, seed=0)
    with pytest.warns(RuntimeWarning, match="the variable 3 also depends on 4"):
        list(play(game, agent, 3000))


@pytest.mark.parametrize("shift", [0, 1])
def test_an_action_that_was_soon_given_up_is_tested_too(shift):
    """`x` mostly stays, unless action 2 shifts it. That is played once in each of 12 rows, and else never."""
    factors = Factors({"x": 4, "y": 12}, {"x": ["x", "y"], "y": []}, touches={0: [], 1: [], 2: []}, rewards=[])
    generator, steps = np.random.default_rng(0), 20_000
    states = generator.integers([4, 12], size=(steps, 2))
    actions = generator.integers(2, size=steps)
    states[:12, 1], actions[:12] = range(12), 2
    moves = generator.choice(4, steps, p=[0.94, 0.02, 0.02, 0.02]) + shift * (actions == 2)
    reached = np.column_stack([(states[:, 0] + moves) % 4, generator.integers(12, size=steps)])
    agent = RMax(factors, 3)
    agent.observe_many(states, actions, np.zeros(steps), reached)
    assert agent.contradictions == ["the variable 'x' also depends on the action 2: list it in touches"] * shift


def test_variables_that_move_together_are_named():
    agent = RMax(Factors({"a": 2, "b": 2}, {"a": [], "b": []}), 1)
    states = [(coin, coin) for coin in np.random.default_rng(0).integers(2, size=301).tolist()]
    agent.observe_many(states[:-1], [0] * 300, [0] * 300, states[1:])
    assert "'a' also depends on the next value of 'b'" in agent.contradictions[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_true_declaration_is_never_contradicted(seed):
    game = random_game(seed, [3, 2, 4, 2, 3], 3, 1 + seed % 2, ends=seed > 2, by_action=seed % 3 == 0)
    assert learned(game, 10_000).contradictions == []


@pytest.mark.parametrize(
    ("make", "kind", "options"),
    [
        (taxi, RMax, {"known_after": 1, "discount": 0.9}),
        (partial(rmax.games.sysadmin, 5), E3, {"horizon": 4}),
        (partial(rmax.games.sysadmin, 5), RMax, {"factors": Factors(rewards=[[at] for at in range(5)])}),
        (partial(rmax.games.network_defence, 4, 2), RMax, {"discount": 0.9}),
    ],
)
def test_saving_and_looking_change_nothing(make, kind, options, tmp_path):
    game = make()
    agent = kind.for_env(game, seed=0, **options)
    for steps in (3, 40, 400):
        rmax.simulate(game, agent, steps, seed=1)
        agent.save(tmp_path / "agent.rmax")
        twins = [rmax.load(tmp_path / "agent.rmax"), pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)]
        for state in game.states:
            twins[2].strategy(state)
        assert twins[2].policy().states == game.states
        assert [twin.factors for twin in twins] == [agent.factors] * 3
        assert twins[0].options == agent.options
        first, *others = [rmax.simulate(game, each, 300, seed=2).curve["total_reward"] for each in (agent, *twins)]
        assert all(np.array_equal(first, other) for other in others)


def test_a_state_never_played_has_the_plans_strategy():
    game = rmax.games.sysadmin(10)
    agent = learned(game, 1000)
    unplayed = [game.states[at] for at in np.flatnonzero(agent.visits.sum(axis=(1, 2)) == 0)[:20]]
    assert [agent.strategy(state).argmax() for state in unplayed] == [agent.act(state) for state in unplayed]


def test_an_illegal_action_is_never_planned_on():
    # Action 1 would pay most in state 1, where it is not legal. So the best is to stay in state 0.
    agent = RMax(Factors({"at": 2}, {"at": []}, rewards=[["at"]]), 3, discount=0.9, r_max=10, seed=0)
    state = 0
    for _ in range(300):
        action = agent.act((state,), legal={0, 2} if state else {0, 1, 2})
        following = int(action == 2)
        agent.observe((state,), action, state + [0, 3, 0][action], (following,))
        state = following
    assert np.asarray(agent.policy()).tolist() == [[0, 1, 0], [1, 0, 0]]


def test_what_a_time_limit_hides_does_not_lure_for_ever():
    # Staying at the start pays 1. The other action walks down a corridor that is longer than an episode.
    agent, earned = RMax(Factors({"at": 30}, {"at": ["at"]}), 2, discount=0.95, r_max=5, seed=0), []
    for step in range(20_000):
        if step % 10 == 0:
            at = 0
        action = agent.act((at,))
        earned.append(float(at == action == 0))
        agent.observe((at,), action, earned[-1], (at + action,), truncated=step % 10 == 9)
        at += action
    assert np.mean(earned[10_000:]) > 0.95


def test_the_samples_by_entry_give_a_game_a_certificate_and_a_saved_policy(tmp_path):
    game = rmax.games.sysadmin(3)
    agent = RMax.for_env(game, discount=0.8, seed=0)
    rmax.simulate(game, agent, 5000, seed=0)
    certificate = agent.certificate()
    assert certificate.lower <= rmax.solve(game, discount=0.8).value <= certificate.upper
    assert agent.visits.sum() == 5000
    assert agent.empirical_game().states == game.states
    agent.policy().save(tmp_path / "policy")
    assert np.array_equal(rmax.load(tmp_path / "policy"), agent.policy())


def test_compare_runs_factored_and_flat_agents():
    game = rmax.games.sysadmin(6)
    agents = {"factored": partial(RMax.for_env, discount=0.9), "flat": partial(rmax.MinimaxQ.for_env, discount=0.9)}
    regret = rmax.compare(game, agents, 3000, seeds=3).regret
    assert regret["factored"].max() < regret["flat"].min()
    assert rmax.compare(rmax.games.sysadmin(12), agents, 10, seeds=1).optimum is None


class Lamps(gymnasium.Env):
    """An action turns one of three lamps on. Each that is on pays 1, and goes out with probability 0.2."""

    action_space = spaces.Discrete(3)

    def __init__(self, space, show):
        self.observation_space, self.show = space, show

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamps = np.zeros(3, np.int8)
        return self.show(self.lamps), {}

    def step(self, action):
        reward = float(self.lamps.sum())
        self.lamps &= self.np_random.random(3) > 0.2
        self.lamps[action] = 1
        return self.show(self.lamps), reward, False, False, {}


@pytest.mark.parametrize(
    ("space", "show", "names"),
    [
        (spaces.MultiBinary(3), lambda lamps: lamps, [0, 1, 2]),
        (spaces.MultiDiscrete([2, 2, 2], start=[5, 5, 5]), lambda lamps: lamps + 5, [0, 1, 2]),
        (spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]), lambda on: (on[0], on[1:]), [0, (1, 0), (1, 1)]),
        (
            spaces.Dict(hall=spaces.Discrete(2), rooms=spaces.MultiBinary(2)),
            lambda on: {"rooms": on[1:], "hall": on[0]},
            ["hall", ("rooms", 0), ("rooms", 1)],
        ),
    ],
)
def test_for_env_takes_the_variables_from_the_observations(space, show, names, tmp_path):
    env = Lamps(space, show)
    RMax.for_env(env, factors=Factors(rewards=[[name] for name in names]), discount=0.9, seed=0).save(tmp_path / "a")
    agent = rmax.load(tmp_path / "a")
    rmax.simulate(env, agent, 3000, seed=0)
    assert agent.factors.parents == {name: (name,) for name in names}
    assert [agent.policy().act(show(1 - np.eye(3, dtype=np.int8)[off])) for off in range(3)] == [0, 1, 2]


@pytest.mark.parametrize("state", [None, lambda seen: (seen["z"], seen["a"], seen["m"])])
def test_variables_keep_their_declared_order_in_a_dict(state):
    env = Lamps(spaces.Dict(dict.fromkeys("zam", spaces.Discrete(2))), lambda on: dict(zip("zam", on, strict=True)))
    factors = Factors(dict.fromkeys("zam", 2), {name: [name] for name in "zam"})
    agent = RMax.for_env(env, factors=factors, state=state, discount=0.9, seed=0)
    rmax.simulate(env, agent, 1000, seed=0)
    best = np.asarray(agent.policy()).argmax(axis=1)
    assert [best[agent.states.index(lamps)] for lamps in [(0, 1, 1), (1, 0, 1), (1, 1, 0)]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda factors: rmax.MinimaxQ(factors, 4), TypeError, "MinimaxQ does not take Factors"),
        (lambda factors: E3(factors, 4, 2), ValueError, "MDPs only"),
        (lambda factors: RMax(factors, None), ValueError, "must be given in advance"),
        (lambda factors: RMax(factors, 4).model(), ValueError, "no flat model"),
        (lambda factors: RMax(factors, 4).act((0, 1)), ValueError, "each of the 3 variables"),
        (lambda _: learned(rmax.games.network_defence(2, 2), 20).policy(exploit=1), ValueError, "agent with factors"),
        (lambda _: RMax(Factors(), 2), ValueError, "no variables"),
        (lambda _: RMax(Factors(dict.fromkeys(range(25), 2)), 20), MemoryError, "would need"),
        (lambda _: RMax.for_env(gymnasium.make("CartPole-v1"), factors=Factors()), ValueError, "not made of variables"),
    ],
)
def test_what_cannot_work_is_refused_by_name(call, error, message):
    with pytest.raises(error, match=message):
        call(rmax.games.sysadmin(3).factors)


def test_the_graph_is_drawn_with_an_arrow_for_each_parent():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = rmax.plots.graph(taxi().factors, figure.subplots())
    figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == ["x", "y", "passenger", "destination", *[""] * 4]
