"""`RMax(dynamics)`: what it learns of the noise, how well it plays, and that it has every agent's features."""

import contextlib
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rmax
from bookkeeping import PROBLEMS, dynamics_of, game_of, unlucky_start
from rmax import Dynamics, RMax, plots
from rmax.agents.base import noise_estimate


@cache
def world(name):
    return dynamics_of(PROBLEMS[name]), game_of(PROBLEMS[name])


def trained(name, steps, seed=0, **options):
    dynamics, game = world(name)
    agent = RMax(dynamics, seed=seed, **options)
    rmax.simulate(game, agent, steps, seed=seed)
    return agent


def shortfall(name, rule):
    """As a share of the best reward per step."""
    return (PROBLEMS[name].optimum - rmax.long_run_value(world(name)[1], rule).lower) / abs(PROBLEMS[name].optimum)


def newsvendor_log(steps, seed=0):
    rng = np.random.default_rng(seed)
    orders, demands = rng.integers(1, 30, steps), rng.choice(30, steps, p=PROBLEMS["lumpy"].probabilities[None])
    zeros = np.zeros(steps, int)
    return zeros, orders, 2 * np.minimum(orders, demands) - orders, zeros


def test_steps_that_show_the_noise_give_its_frequencies_and_their_errors():
    agent = RMax(Dynamics(0, 1, lambda _, __, value: (0, value), range(4)))
    agent.observe_many([0] * 98, [0] * 98, [0] * 60 + [1] * 30 + [2] * 8, [0] * 98)
    _, probabilities, errors = noise_estimate(agent)
    expected = (np.array([60, 30, 8, 0]) + 0.25 / 4) / 98.25
    assert agent.noise[None] == pytest.approx(expected)
    assert (probabilities[0], errors[0]) == (
        pytest.approx(expected),
        pytest.approx((expected * (1 - expected) / 98.25) ** 0.5),
    )


def test_censored_steps_give_the_estimate_of_kaplan_and_meier():
    _, orders, rewards, _ = log = newsvendor_log(20_000)
    agent = RMax(world("lumpy")[0])
    agent.observe_many(*log)
    sales = (rewards + orders) // 2
    at_risk = np.array([((sales >= demand) & (orders > demand)).sum() for demand in range(29)])
    hazards = np.array([((sales == demand) & (orders > demand)).sum() for demand in range(29)]) / at_risk
    survival = np.cumprod(1 - hazards)
    assert 1 - agent.noise[None].cumsum()[:29] == pytest.approx(survival, abs=2e-3)


def test_the_errors_of_a_censored_estimate_are_its_spread_over_many_logs():
    estimates = []
    for seed in range(200):
        (agent := RMax(world("lumpy")[0])).observe_many(*newsvendor_log(2000, seed))
        estimates.append(noise_estimate(agent)[1:])
    probabilities, errors = np.array(estimates)[:, :, 0, 14:25].swapaxes(0, 1)
    assert errors.mean(axis=0) == pytest.approx(probabilities.std(axis=0), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lost2", "lumpy", "pricing", "routing", "maintenance", "pursuit"])
@pytest.mark.parametrize("options", [{}, {"known_after": 200}])
def test_it_comes_near_the_optimum(name, options):
    assert shortfall(name, trained(name, 30_000, **options).policy()) < 0.02


@pytest.mark.parametrize(
    "options", [{"discount": 0.8}, {"horizon": 1}, {"horizon": 6}, {"horizon": 6, "discount": 0.9}]
)
@pytest.mark.parametrize("name", ["lost2", "pursuit"])
def test_it_serves_the_objective_given(name, options):
    game, agent = world(name)[1], trained(name, 5000, **options)
    best = rmax.solve(game, **options).values
    assert (best - rmax.evaluate(game, agent.policy())).mean() <= 0.02 * np.abs(best).mean() + 1e-12


def test_it_finishes_costly_episodes_by_the_best_way():
    """A ferry is quick but may not sail. Walking takes five steps."""

    def step(left, way, sails):
        left -= 1 if way == "walk" else 5 * sails
        return left, -1, left <= 0

    dynamics = Dynamics(5, ["walk", "ferry"], step, [False, True])
    for chance, best in [(0.1, -5), (0.5, -2)]:
        game, agent = dynamics.game([1 - chance, chance]), RMax(dynamics, seed=0)
        assert rmax.simulate(game, agent, 5000, seed=0).episodes > 0.9 * 5000 / -best
        assert rmax.evaluate(game, agent.policy(), discount=1) @ game.start == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lumpy", "pricing"])
def test_an_unlucky_start_is_not_final(name):
    for seed in range(10):
        agent = RMax(world(name)[0], seed=seed)
        for step in unlucky_start(name):
            agent.observe(*step)
        rmax.simulate(world(name)[1], agent, 40_000, seed=seed)
        assert shortfall(name, agent.policy()) < 0.005


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_the_unit_of_reward_does_not_matter(scale):
    problem = PROBLEMS["maintenance"]

    def visits(unit):
        step = lambda *arguments: (problem.step(*arguments)[0], unit * problem.step(*arguments)[1])  # noqa: E731
        dynamics = Dynamics(problem.start, problem.actions, step, problem.noise, context=problem.context)
        rmax.simulate(dynamics.game(problem.probabilities), agent := RMax(dynamics, seed=0), 2000, seed=0)
        return agent.visits

    assert (visits(scale) == visits(1)).all()


def test_a_policy_avoids_a_context_that_the_log_never_shows():
    """By a uniform guess the gamble pays 4.5."""
    step = lambda _, action, luck: (0, [-1, 10][luck] if action == "gamble" else luck)  # noqa: E731
    agent = RMax(Dynamics(0, ["gamble", "safe"], step, [0, 1], context=lambda _, action: action))
    agent.observe_many([0] * 20, ["safe"] * 20, [0, 1] * 10, [0] * 20)
    assert (agent.policy().act(0), agent.act(0)) == ("safe", "gamble")


@pytest.mark.parametrize("overridden", [0, 0.03])
def test_a_policy_from_a_log_beats_the_rule_that_wrote_it(overridden):
    """Four of the six prices are tried never, or a few times."""
    problem, shortfalls = PROBLEMS["pricing"], []
    rule = lambda state: 8 if state[0] > 2 else 13  # noqa: E731
    for rng in map(np.random.default_rng, range(10)):
        agent, state = RMax(world("pricing")[0]), problem.start
        for _ in range(300):
            price = rng.choice(problem.actions(state)) if rng.random() < overridden else rule(state)
            next_state, reward = problem.step(state, price, rng.choice(12, p=problem.probabilities[price]))
            agent.observe(state, price, reward, state := next_state)
        shortfalls.append(shortfall("pricing", agent.policy()))
    assert np.mean(shortfalls) < shortfall("pricing", rule)


def test_a_policy_leaves_its_baseline_only_on_evidence():
    orders = []
    for steps in (3, 20_000):
        (agent := RMax(world("lumpy")[0])).observe_many(*newsvendor_log(steps))
        orders.append(agent.policy(baseline=lambda _: 9).act(0))
    assert orders == [9, rmax.long_run_value(world("lumpy")[1]).policy.act(0)]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            ((3, 2), 1, 17.5, (3, 1)),
            r"step\[\(3, 2\), 1\]: it gave next state \(3, 1\) with reward 17.5. "
            r"The nearest are next state \(3, 1\) with reward 17;",
        ),
        (
            ((3, 2), 1, 27, (99, 1)),
            r"next state \(99, 1\) with reward 27. The nearest are next state \(5, 1\) with reward -3;",
        ),
        (((3, 2), 1, np.nan, (3, 1)), "with reward nan"),
        (((99, 2), 1, 17, (3, 1)), r"state\[\(99, 2\)\] is not one that the Dynamics reach"),
        (((10, 10), 5, 90, (10, 5)), "not legal"),
    ],
)
@pytest.mark.parametrize("is_log", [False, True])
def test_a_step_that_no_noise_explains_is_refused_and_changes_nothing(step, message, is_log):
    agent = trained("lost2", 50)
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=message):
        agent.observe_many(*zip(((3, 2), 1, 17, (3, 1)), step, strict=True)) if is_log else agent.observe(*step)
    assert pickle.dumps(agent) == before


def test_a_game_that_the_dynamics_do_not_describe_is_refused_by_label():
    game = rmax.Game.from_function("b", 1, lambda state, _: [(1, "a", 0)])
    with pytest.raises(
        ValueError, match=r"step\['b', 0\]: it gave next state 'a' with reward 0. The nearest are next state 'b'"
    ):
        rmax.simulate(game, RMax(Dynamics("a", 1, lambda *_: ("b", 0), [0])), 10)


def test_rewards_that_float32_has_rounded_teach_the_same():
    dynamics = Dynamics(0, 1, lambda _, __, value: (0, 0.1 * value - 0.3), range(20))
    agents, rewards = [RMax(dynamics, seed=0) for _ in range(2)], 0.1 * (np.arange(90) % 17) - 0.3
    for agent, kind in zip(agents, (float, np.float32), strict=True):
        agent.observe_many([0] * 90, [0] * 90, rewards.astype(kind), [0] * 90)
    assert (copy.deepcopy(agents[1]).noise[None] == agents[0].noise[None]).all()


def test_merged_agents_know_what_one_with_both_logs_does():
    whole, *parts = (RMax(world("lumpy")[0], seed=seed) for seed in range(3))
    for seed, part in enumerate(parts):
        for agent in (whole, part):
            agent.observe_many(*newsvendor_log(3000, seed))
    parts[0].merge(parts[1])
    assert parts[0].noise[None] == pytest.approx(whole.noise[None], rel=1e-12)


def test_it_takes_a_flat_agents_samples_unless_they_no_longer_show_the_noise():
    flat, agent = RMax.for_env(world("routing")[1], seed=0), RMax(world("routing")[0], seed=1)
    rmax.simulate(world("routing")[1], flat, 5000, seed=0)
    agent.merge(flat)
    assert agent.noise[None] == pytest.approx(PROBLEMS["routing"].probabilities[None], abs=0.02)

    agent = RMax(world("lumpy")[0], seed=1)
    for log, message in [(newsvendor_log(3000), "averaged"), (([0], [1], [0.5], [0]), "no noise value explains")]:
        (flat := RMax(1, 30, seed=0)).observe_many(*log)
        with pytest.raises(ValueError, match=message):
            agent.merge(flat)
    assert agent.stats.steps == 0


@pytest.mark.parametrize("name", ["lumpy", "pricing"])
def test_it_learns_on_workers(name):
    dynamics, game = world(name)
    with ThreadPoolExecutor(2) as pool:
        rmax.simulate(lambda: game, agent := RMax(dynamics, seed=0), 10_000, executor=pool, workers=3, seed=0)
    assert shortfall(name, agent.policy()) < 0.01


class Shop(gymnasium.Env):
    observation_space, action_space = spaces.MultiDiscrete([21, 11]), spaces.Discrete(11)
    problem = PROBLEMS["lost2"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.problem.start
        return np.array(self.state), {}

    def step(self, order):
        demand = self.np_random.choice(30, p=self.problem.probabilities[None])
        self.state, reward = self.problem.step(self.state, int(order), int(demand))
        return np.array(self.state), reward, False, False, {}


def limited_shop():
    return gymnasium.wrappers.TimeLimit(Shop(), 100)


@pytest.mark.parametrize("make", [Shop, limited_shop, lambda: gymnasium.vector.SyncVectorEnv([limited_shop] * 4)])
def test_it_learns_in_gymnasium(make):
    rmax.simulate(make(), agent := RMax(world("lost2")[0], seed=0), 2000, seed=0)
    assert shortfall("lost2", agent.policy()) < 0.003


def test_masks_narrow_the_plan_and_the_policy():
    """The fastest queue is closed, which `actions` does not know."""
    problem, agent, rng = PROBLEMS["routing"], RMax(world("routing")[0], seed=0), np.random.default_rng(0)
    state, played = problem.start, set()
    for event in rng.choice(5, 3000, p=problem.probabilities[None]):
        played.add(state)
        queue = agent.act(state, {0, 1, 3})
        assert queue != 2
        next_state, reward = problem.step(state, queue, problem.noise[event])
        agent.observe(state, queue, reward, state := next_state)
    policy = agent.policy()
    assert all(policy.act(state) != 2 for state in played)
    assert (policy.act((0, 0, 4, 0), {0, 3}), policy.act((0, 0, 0, 0))) == (3, 3)


@pytest.mark.parametrize(("name", "options"), [("pricing", {}), ("pursuit", {}), ("maintenance", {"horizon": 5})])
def test_a_saved_agent_goes_on_exactly_and_looking_changes_nothing(name, options, tmp_path):
    game, agent = world(name)[1], trained(name, 333, **options)
    agent.save(tmp_path / "agent.rmax")
    twins = rmax.load(tmp_path / "agent.rmax"), pickle.loads(pickle.dumps(agent))
    for twin in twins:
        assert list(twin.noise) == list(agent.noise)
        twin.policy(), twin.known, twin.strategy(game.states[-1])
    for one in (agent, *twins):
        rmax.simulate(game, one, 1000, seed=1)
    assert all((twin.visits == agent.visits).all() for twin in twins)


def test_a_damaged_table_is_refused_or_read_without_a_crash():
    dynamics = Dynamics(
        0, 2, lambda at, move, value: ((at + move * value) % 3, value), range(3), context=lambda at, _: at
    )
    state, refused = dynamics.__getstate__(), 0
    for at, byte in np.ndindex(len(state["table"]), 4):
        table = state["table"][:at] + bytes([(0, 1, 5, 127)[byte]]) + state["table"][at + 1 :]
        try:
            (damaged := Dynamics.__new__(Dynamics)).__setstate__(state | {"table": table})
            RMax(damaged).policy()
        except (ValueError, MemoryError):
            refused += 1
    assert refused > len(state["table"])


def test_its_certificate_rests_on_the_raw_counts():
    (agent := RMax(world("lumpy")[0], horizon=1)).observe_many(*newsvendor_log(30_000))
    proof = agent.certificate(start=0, policy=lambda _: 15)
    assert proof.lower < rmax.evaluate(world("lumpy")[1], lambda _: 15, horizon=1)[0] < proof.upper < proof.lower + 10


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda dynamics: RMax(dynamics, 30), TypeError, "their own actions"),
        (lambda dynamics: rmax.E3(dynamics, 30), TypeError, "does not take Dynamics"),
        (lambda dynamics: RMax(dynamics, r_max=3), ValueError, "a reward of the Dynamics.*r_max"),
        (lambda dynamics: RMax(dynamics).observe(0, 0, 0, 0, duration=2), ValueError, "gives no durations"),
        (lambda dynamics: RMax(dynamics).model(), ValueError, "no flat model"),
        (lambda dynamics: RMax(dynamics).act(7), ValueError, r"state\[7\] is not one that the Dynamics reach"),
        (lambda _: RMax(3), TypeError, "needs n_actions"),
        (lambda _: plots.noise(RMax(3, 2)), TypeError, "made with Dynamics"),
    ],
)
def test_what_cannot_be_done_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(world("lumpy")[0])


def test_the_plot_has_a_bar_for_each_value_of_each_context():
    agent = trained("pricing", 500)
    bars = plots.noise(agent, contexts=[8, 10]).patches
    assert [bar.get_height() for bar in bars] == [*agent.noise[8], *agent.noise[10]]


@pytest.mark.slow
@pytest.mark.parametrize("values", [2, 30, 256])
def test_a_value_that_alone_means_success_is_not_lost_among_many(values):
    """A delivery pays if it has no delay. One supplier is on time in 60% of the cases, and the other in 95%."""
    dynamics = Dynamics(0, 2, lambda _, __, delay: (0, delay == 0), range(values), context=lambda _, supplier: supplier)
    game = dynamics.game({at: [p, *[(1 - p) / (values - 1)] * (values - 1)] for at, p in enumerate([0.6, 0.95])})
    for seed in range(5):
        (agent := RMax(dynamics, seed=seed)).observe(0, 1, 0, 0)
        assert rmax.simulate(game, agent, 2000, seed=seed).mean_reward > 0.9


def test_an_unsampled_action_counts_by_its_worst_outcome():
    def step(wear, action, luck):
        return (min(wear + luck, 3), 5) if action == "run" else (0, -1000 if action == "scrap" else -10 - luck)

    actions = lambda wear: ["run"] if wear < 3 else ["scrap", "repair"]  # noqa: E731
    agent = RMax(Dynamics(0, actions, step, [0, 1], context=lambda _, action: action))
    agent.observe_many([0] * 100, ["run"] * 100, [5] * 100, [0, 1] * 50)
    assert agent.policy().act(3) == "repair"


def test_a_policy_does_not_walk_into_a_context_without_samples():
    def step(place, action, luck):
        return {"stay": ("home", 1 + luck % 2), "go": ("casino", 0), "bet": ("home", 10 * luck - 20)}[action]

    actions = {"home": ["stay", "go"], "casino": ["bet"]}
    agent = RMax(Dynamics("home", actions.get, step, range(10), context=lambda place, _: place))
    agent.observe_many(["home"] * 100, ["stay"] * 100, [1, 2] * 50, ["home"] * 100)
    assert [agent.policy(baseline=rule).act("home") for rule in (None, {"home": "stay", "casino": "bet"})] == [
        "stay"
    ] * 2


def test_numbered_actions_meet_an_environment_in_whatever_order_they_were_found():
    env = gymnasium.make("FrozenLake-v1")
    table = env.unwrapped.P
    legal = lambda cell: [move for move in range(4) if cell or move]  # noqa: E731
    dynamics = Dynamics(0, legal, lambda cell, move, slip: table[cell][move][slip][1:], range(3))
    assert rmax.simulate(env, RMax(dynamics, seed=0), 3000, seed=0).total_reward > 10


@pytest.mark.parametrize(("reward", "is_taken"), [(0, True), (1 + 1e-7, True), (7.5, False)])
def test_rounding_is_judged_by_the_usual_reward_and_not_by_a_penalty(reward, is_taken):
    agent = RMax(Dynamics(0, 1, lambda _, __, luck: (0, [0.1 + 0.2 - 0.3, 1, -1e7][luck]), range(3)))
    with contextlib.suppress(ValueError):
        agent.observe(0, 0, reward, 0)
    assert agent.stats.steps == is_taken
