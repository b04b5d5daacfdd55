import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest

import rmax
import tasks
import zoo
from rmax import games


def holds(game, certificate):
    """Both claims, checked by exact best responses."""
    own = rmax.evaluate(game, certificate.policy) @ game.start
    against = -(rmax.evaluate(game.swapped(), certificate.adversary_policy) @ game.start)
    return certificate.lower <= own + 1e-12 and against <= certificate.upper + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 4}, {"horizon": 6, "discount": 0.5}])
@pytest.mark.parametrize("game", [games.soccer(2, 2), zoo.garnet(5, 2, 3).game(), games.chain(), tasks.rare_trap()])
def test_certify_reaches_epsilon_and_is_right(game, objective):
    epsilon = 0.2 * (game.r_max - game.r_min)
    certificate = rmax.certify(game, epsilon=epsilon, seed=0, **objective)
    assert certificate.converged
    assert 0 < certificate.gap <= epsilon
    assert holds(game, certificate)


@pytest.mark.slow
def test_it_holds_beside_a_rare_trap_for_one_who_stops_at_the_first_error():
    game, wrong, naive_wrong = tasks.rare_trap(), 0, 0
    best = rmax.solve(game, discount=0.9).value
    for seed in range(60):
        agent = rmax.RMax.for_env(game, discount=0.9, seed=seed)
        certificates, naive = [], []
        for steps in (30, 70, 200, 700, 2000):
            rmax.simulate(game, agent, steps, seed=seed)
            certificates.append(agent.certificate(0.9))
            naive.append(rmax.solve(agent.empirical_game(), discount=0.9).value)
        wrong += not all(holds(game, certificate) for certificate in certificates)
        naive_wrong += max(naive) > best
    assert wrong <= 6 < naive_wrong


def test_a_sure_step_has_the_closed_form():
    # After n equal outcomes, the rest have at most the probability 1 - (risk * q)^(1 / (n - 1)).
    agent = rmax.RMax(1, 1, r_min=0, r_max=1, horizon=1)
    agent.observe_many([0] * 100, [0] * 100, [0.75] * 100, [0] * 100)
    sure = (0.8 * 0.05 * np.prod([seen / (seen + 0.3) for seen in range(1, 100)])) ** (1 / 99)
    certificate = agent.certificate(start=0)
    assert [certificate.lower, certificate.upper] == pytest.approx([0.75 * sure, 1 - 0.25 * sure], abs=1e-6)


@pytest.mark.parametrize(
    ("draw", "mean", "widest"),
    [
        (lambda random, n: random.uniform(0.4, 0.6, n), 0.5, 0.03),
        (lambda random, n: random.beta(0.05, 0.95, n), 0.05, 0.05),
        # Ten rewards, the last two rare: whether they get averaged depends on the draws.
        (lambda random, n: random.choice(10, n, p=[0.1249] * 8 + [0.0004] * 2) / 9, 0.3893333, 0.1),
    ],
)
def test_it_holds_with_real_valued_rewards(draw, mean, widest):
    for seed in range(20):
        agent = rmax.RMax(None, 1, r_min=0, r_max=1, discount=0.5)
        zeros = np.zeros(4000, int)
        agent.observe_many(zeros, zeros, draw(np.random.default_rng(seed), 4000), zeros, terminated=zeros == 0)
        certificate = agent.certificate(v_min=0, v_max=1)
        assert certificate.lower <= mean <= certificate.upper
        assert certificate.gap < widest


def test_states_may_appear_as_it_goes_and_the_start_may_be_sampled():
    game = rmax.Game([[1], [0]], np.zeros((2, 1, 2)), termination=np.ones((2, 1)), start=[0.3, 0.7])
    for seed in range(20):
        agent = rmax.RMax(None, 1, r_min=0, r_max=1, horizon=1, seed=seed)
        rmax.simulate(game, agent, 5000, seed=seed)
        certificate = agent.certificate()
        assert certificate.lower <= 0.3 <= certificate.upper
        assert 0.02 < certificate.gap < 0.1
    assert agent.certificate(start=0).lower > 0.98
    assert agent.certificate(start={0: 0.5, 1: 0.5}).lower == pytest.approx(0.5, abs=0.01)
    assert agent.certificate(start=[0, 1]).upper < 0.02
    assert agent.certificate(start="never met").gap == 1


def test_samples_that_do_not_hold_the_answer_prove_little():
    game = games.soccer()
    agent = rmax.RMax.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 100_000, adversary="minimax", seed=0)
    certificate = agent.certificate(v_min=-1, v_max=1)
    assert holds(game, certificate)
    assert certificate.gap > 0.5


def test_without_samples_it_is_the_range():
    certificate = rmax.RMax(2, 2, r_min=-1, r_max=2, discount=0.5).certificate()
    assert (certificate.lower, certificate.upper, certificate.steps) == (-2, 4, 0)


def test_an_episode_may_end_so_a_positive_r_min_is_not_summed():
    assert rmax.RMax(2, 2, r_min=1, r_max=2, discount=0.5).certificate().lower == 1


def test_a_high_discount_is_planned_as_well_as_a_low_one():
    game = games.garnet(5, 2)
    certificate = rmax.certify(game, epsilon=200 * (game.r_max - game.r_min), discount=0.999, seed=0)
    assert certificate.converged
    assert holds(game, certificate)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_reward_does_not_matter(scale):
    def bounds(scale):
        agent = rmax.RMax(1, 1, r_min=0, r_max=scale, discount=0.9)
        agent.observe_many([0] * 900, [0] * 900, np.arange(900) % 3 / 2 * scale, [0] * 900)
        certificate = agent.certificate(start=0)
        return [certificate.lower / scale, certificate.upper / scale]

    assert bounds(scale) == pytest.approx(bounds(1), rel=1e-4)


def test_what_for_env_knew_is_saved(tmp_path):
    game = games.chain()
    agent = rmax.MinimaxQ.for_env(game, seed=0)
    rmax.simulate(game, agent, 20_000, seed=0)
    agent.save(tmp_path / "agent")
    before, after = agent.certificate(), pickle.loads(pickle.dumps(rmax.load(tmp_path / "agent").certificate()))
    assert (before.lower, before.upper) == (after.lower, after.upper)
    assert holds(game, after)


def test_a_range_that_for_env_knew_is_dropped_once_a_reward_leaves_it():
    agent = rmax.RMax.for_env(games.chain(), discount=0.9)
    agent.observe(0, agent.actions[0], -5, 0)
    with pytest.raises(ValueError, match="give v_min"):
        agent.certificate()


def test_max_steps_is_reported_and_the_bounds_still_hold():
    game = games.soccer(2, 2)
    with pytest.warns(RuntimeWarning, match="max_steps=5000"):
        certificate = rmax.certify(game, epsilon=1e-3, discount=0.9, max_steps=5000, seed=0)
    assert certificate.steps == 5000
    assert certificate.converged is False
    assert holds(game, certificate)


@pytest.mark.slow
@pytest.mark.parametrize("objective", [{"discount": 0.8}, {"horizon": 3}])
def test_live_environments_are_certified(objective):
    game = rmax.Game.from_matrix([[1, 0], [0, 1]])
    assert holds(game, rmax.certify(rmax.to_pettingzoo(game), epsilon=0.7, seed=0, **objective))
    lake = gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=True)
    certificate = rmax.certify(lake, epsilon=0.3, v_max=1, seed=0, **objective)
    assert certificate.lower <= rmax.solve(rmax.from_gymnasium(lake), **objective).value <= certificate.upper


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"v_min": None}, "give v_min"),
        ({"v_max": None}, "give v_max"),
        ({"v_min": 30}, "above v_max"),
        ({"v_max": np.nan}, "v_max"),
        ({"v_max": 2}, "v_max is 2, but the samples show"),
        ({"v_min": 15}, "v_min is 15, but the samples show"),
        ({"confidence": 1}, "confidence"),
        ({"start": 5}, "start: state 5"),
        ({"start": {0: 0.5}}, "sum to 1"),
    ],
)
def test_premises_that_are_missing_or_false_are_refused(arguments, message):
    agent = rmax.RMax(1, 1, discount=0.9)
    agent.observe_many([0] * 1000, [0] * 1000, [1] * 1000, [0] * 1000)
    with pytest.raises(ValueError, match=message):
        agent.certificate(**{"v_min": 0, "v_max": 20} | arguments)


@pytest.mark.parametrize("arguments", [{"epsilon": 0}, {"discount": None}, {"discount": 1}, {"max_steps": 0}])
def test_certify_refuses_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        rmax.certify(games.chain(), **{"epsilon": 1, "discount": 0.9} | arguments)


def toll_road(random):
    """The steps of episodes that pay a toll of 1, and then earn 0.1 a step until they end."""
    steps = []
    for length in random.geometric(0.1, 500):
        steps += [(0, -1.0, False)] + [(1, 0.1, False)] * (length - 1) + [(1, 0.1, True)]
    return steps


def agent_after(steps):
    agent = rmax.RMax(2, 1, r_min=-1, r_max=0.1, discount=0.5)
    for state, reward, is_last in steps:
        agent.observe(state, 0, reward, 1, terminated=is_last)
    return agent


def test_a_series_gives_the_start_by_its_labels():
    agent = rmax.RMax(["poor", "rich"], 1, r_min=0, r_max=1, discount=0.5)
    agent.observe_many(["poor", "rich"] * 2000, [0] * 4000, [0, 1] * 2000, ["poor", "rich"] * 2000)
    certificate = agent.certificate(start=pd.Series({"rich": 1.0, "poor": 0.0}))
    assert 1.9 < certificate.lower <= 2 <= certificate.upper


def test_the_rows_of_a_shuffled_log_are_not_taken_for_starts():
    random, value = np.random.default_rng(0), -1 + 0.5 * 0.1 / (1 - 0.5 * 0.9)
    steps = toll_road(random)
    in_order = agent_after(steps).certificate()
    assert in_order.lower <= value <= in_order.upper < -0.8
    random.shuffle(steps)
    shuffled, merged = agent_after(steps), agent_after([])
    merged.merge(shuffled)
    for agent in shuffled, merged, pickle.loads(pickle.dumps(shuffled)):
        with pytest.raises(ValueError, match="give start"):
            agent.certificate()
        assert agent.certificate(start=0).lower == pytest.approx(in_order.lower, abs=0.05)


def test_a_timed_game_is_refused_before_a_duration_is_seen():
    def step(state, _action):
        return [(1, 1, -1, False, 1e-4)] if state else [(0.999, 0, 0, False, 1), (0.001, 1, 0, False, 1)]

    game = rmax.Game.from_function(0, [0], step)
    assert rmax.solve(game, discount=0.9).value < game.r_min / (1 - 0.9)
    with pytest.raises(ValueError, match="durations"):
        rmax.RMax.for_env(game, discount=0.9).certificate()


def test_a_range_must_hold_near_the_end_of_the_horizon_too():
    agent = rmax.RMax(1, 1, horizon=10)
    agent.observe_many([0] * 999, [0] * 999, [1] * 999, [0] * 999)
    with pytest.raises(ValueError, match=r"v_min is 5.* 1 of the horizon's steps left"):
        agent.certificate(v_min=5, v_max=20, start=0)


@pytest.mark.slow
def test_the_rounding_of_a_mean_far_from_zero_is_allowed_for():
    random, offset, zeros = np.random.default_rng(0), 3e9, np.zeros(2_000_000, int)
    agent = rmax.RMax(1, 1, r_min=offset, r_max=offset + 1, horizon=1, known_after=1)
    agent.observe_many(zeros, zeros, offset + (random.random(len(zeros)) < 0.1) * random.random(len(zeros)), zeros)
    certificate = agent.certificate(start=0)
    assert certificate.lower <= offset + 0.05 <= certificate.upper


@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, rmax.MinimaxQ, rmax.SelfPlay])
def test_it_names_the_discount_that_was_left_to_the_agent(kind):
    game = games.chain()
    agent = kind.for_env(game, seed=0)
    rmax.simulate(game, agent, 20_000, seed=0)
    certificate = agent.certificate()
    value = rmax.solve(game, discount=certificate.discount, horizon=certificate.horizon).value
    assert certificate.lower <= value <= certificate.upper
    assert f"discount={agent.discount}" in repr(certificate)


def in_another_order():
    """Its states are found from (1, 1), where it starts and has one action. `Factors` count them from (0, 0)."""

    def step(state, action):
        return [(0.9, state, sum(state)), (0.1, (action, state[0]), sum(state))]

    game = rmax.Game.from_function((1, 1), lambda state: [0] if state == (1, 1) else [0, 1], step)
    return game, rmax.Factors({"a": 2, "b": 2}, {"a": ["a", "b"], "b": ["a", "b"]})


@pytest.mark.filterwarnings("ignore:the samples contradict")
def test_an_agent_with_factors_finds_the_start_and_the_legal_actions_by_label():
    game, factors = in_another_order()
    agent = rmax.RMax.for_env(game, factors=factors, discount=0.5, seed=0)
    agent.observe((0, 0), 1, 0, (0, 0))
    with pytest.raises(ValueError, match="not legal"):
        agent.observe((1, 1), 1, 2, (1, 1))
    rmax.simulate(game, agent, 20_000, seed=0)
    certificate = agent.certificate()
    assert holds(game, certificate)
    assert certificate.lower == agent.certificate(start=(1, 1)).lower > 0


def test_a_factored_game_is_certified_from_its_own_start():
    game = games.network_defence(3, 2)
    certificate = rmax.certify(game, epsilon=0.5, discount=0.5, seed=0)
    assert certificate.converged
    assert holds(game.flatten(), certificate)
    agent = rmax.RMax.for_env(game, discount=0.5, seed=0)
    rmax.simulate(game, agent, 2000, seed=0)
    assert agent.certificate().lower == agent.certificate(start=game.start).lower > 0


def test_one_episode_without_a_start_is_refused_and_not_given_the_whole_range():
    agent = rmax.RMax(1, 1, r_min=0, r_max=1, discount=0.5)
    agent.observe_many([0] * 100, [0] * 100, [1] * 100, [0] * 100)
    with pytest.raises(ValueError, match=r"one episode.*give start"):
        agent.certificate()
    pennies = rmax.to_pettingzoo(rmax.Game.from_matrix([[1, 0], [0, 1]]))
    assert rmax.certify(pennies, epsilon=1e9, discount=0.999999, seed=0).converged


class NoisyBandit(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, action / 2 + self.np_random.uniform(0, 0.5), False, False, {}


def test_the_range_of_noisy_rewards_can_be_given_to_certify():
    certificate = rmax.certify(NoisyBandit(), epsilon=1, discount=0.9, r_min=0, r_max=1, max_steps=20_000, seed=0)
    assert certificate.converged
    assert certificate.lower <= 0.75 / (1 - 0.9) <= certificate.upper
    with pytest.raises(ValueError, match="above r_max"):
        rmax.certify(NoisyBandit(), epsilon=1, discount=0.9, r_min=0, r_max=0.6, seed=0)


@pytest.mark.parametrize("objective", [{"discount": 0.5}, {"horizon": 2}])
def test_a_certifier_in_ones_own_loop_keeps_its_premises_and_can_be_resumed(objective, tmp_path):
    def play(agent):
        for _ in range(5000):
            mine, theirs = agent.act("table")
            agent.observe("table", mine, payoffs[mine][theirs], "table", adversary_action=theirs)
        return agent.certificate(start="table")

    payoffs, value = [[3, 0], [1, 2]], 1.5 * 2
    agent = rmax.Certifier(None, 2, 2, confidence=0.99, v_min=0, v_max=6, seed=0, **objective)
    play(agent)
    agent.save(tmp_path / "agent")
    resumed, certificate = play(rmax.load(tmp_path / "agent")), play(agent)
    assert (resumed.lower, resumed.upper, resumed.confidence) == (certificate.lower, certificate.upper, 0.99)
    assert value - 0.1 < certificate.lower <= value <= certificate.upper < value + 0.1
