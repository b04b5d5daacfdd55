"""R-MAX on real-valued states."""

import copy
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from matplotlib.figure import Figure

import rmax
from control import GYMNASIUM, NOISE_IGNORED, NOISY, Puddle, Stock, mean_return
from rmax import Continuous, RMax, games, simulate

PROBES = np.random.default_rng(0).uniform(size=(200, 2))


def learned(make, steps, seed=0, **options):
    agent = RMax.for_env(make(), seed=seed, **options)
    simulate(make(), agent, steps, seed=seed)
    return agent


@cache
def _young():
    return learned(Puddle, 100)


def young():
    return copy.deepcopy(_young())


def guesses(count, seed=0):
    """A log of single steps, in which action 1 pays above the diagonal of the unit square and action 0 below it."""
    random = np.random.default_rng(seed)
    states, actions = random.uniform(size=(count, 2)), random.integers(2, size=count)
    rewards = (2 * actions - 1) * (states[:, 1] - states[:, 0])
    ends = np.ones(count, bool)
    return {"states": states, "actions": actions, "rewards": rewards, "next_states": states, "terminated": ends}


def taught(log, seed=0):
    agent = RMax(Continuous(), 2, seed=seed)
    agent.observe_many(**log)
    return agent


def share_right(policy):
    return np.mean(policy.act_many(PROBES) == (PROBES[:, 1] > PROBES[:, 0]))


class Boxes(gymnasium.Env):
    """It pays the first number of the action, and overwrites its last observation."""

    def __init__(self, observations=None, actions=None):
        self.observation_space = observations or spaces.Box(0, 1, (2,))
        self.action_space = actions or spaces.Box(-1, 3, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = np.zeros(self.observation_space.shape, np.float32)
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.observation[...] = self.np_random.uniform(size=self.observation.shape)
        return self.observation, float(np.ravel(action)[0]), False, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "least"),
    [("MountainCar-v0", 10_000, -130), ("Pendulum-v1", 3000, -165), ("Acrobot-v1", 5000, -115)],
)
def test_it_controls_gymnasiums_tasks_with_no_options(name, steps, least):
    make = GYMNASIUM[name].make
    assert mean_return(make, learned(make, steps).policy().act_many, 20) > least


@pytest.mark.slow
def test_it_allows_for_noise():
    policy = learned(Stock, 3000).policy()
    assert mean_return(Stock, policy.act_many, 30) > (NOISY["Stock"].target + NOISE_IGNORED[Stock]) / 2


def test_it_averages_a_noisy_reward_where_nothing_else_is_noisy():
    log = guesses(5000)
    log["rewards"] = log["rewards"] + np.random.default_rng(1).normal(0, 2, 5000)
    assert share_right(taught(log).policy()) > 0.85


@pytest.mark.slow
def test_it_finds_a_prize_where_standing_still_is_free_and_moving_costs():
    def make():
        return gymnasium.make("MountainCarContinuous-v0")

    assert mean_return(make, learned(make, 5000).policy().act_many, 5) > make().spec.reward_threshold


def test_values_are_those_of_a_world_with_a_closed_form():
    """Each step halves the state and pays it, so the value of x is x / (1 - discount / 2)."""
    states = np.linspace(0, 1, 500)
    agent = RMax(Continuous(), 1, discount=0.8)
    agent.observe_many(states, np.zeros(500, int), states, states / 2)
    ax = rmax.plots.policy(agent.policy(), Figure().subplots())
    contours = [(label.get_position()[0], float(label.get_text())) for label in ax.texts]
    assert len(contours) > 3
    assert [value for _, value in contours] == pytest.approx([x / 0.6 for x, _ in contours], abs=0.02)


def test_the_unit_of_a_coordinate_or_a_reward_and_a_constant_coordinate_play_no_part():
    def altered(states):
        return np.c_[states * [1e100, 1e-200], np.full(len(states), 0.1)]

    log = guesses(400)
    other = log | {name: altered(log[name]) for name in ("states", "next_states")} | {"rewards": 1e300 * log["rewards"]}
    expected = taught(log).policy().act_many(PROBES)
    assert np.mean(taught(other).policy().act_many(altered(PROBES)) == expected) > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("offset", [-1e4, 1e4])
def test_where_nothing_ends_an_offset_of_the_rewards_does_not_hide_their_differences(offset):
    log = guesses(600)
    log |= {"rewards": log["rewards"] + offset, "next_states": guesses(600, 1)["states"], "terminated": None}
    assert share_right(taught(log).policy()) > 0.95


@pytest.mark.parametrize("ends", [False, True])
@pytest.mark.parametrize("growth", [0, 5])
def test_the_policy_never_plays_an_action_that_was_never_tried(ends, growth):
    states = guesses(300)["states"]
    costs = np.exp(growth * states[:, 0])
    log = {"states": states, "actions": [1] * 300, "rewards": -costs, "next_states": states, "terminated": [ends] * 300}
    assert set(taught(log).policy().act_many(np.r_[PROBES, PROBES + 9])) == {1}


def test_its_policy_is_a_baseline_for_an_agent_on_a_grid():
    agent = RMax(None, 2, baseline=taught(guesses(200)).policy())
    assert (agent.act((0.1, 0.9)), agent.act((0.9, 0.1))) == (1, 0)


def test_the_policy_keeps_to_where_there_are_samples():
    """Action 1 pays more, but was only tried far away."""
    near, far = np.linspace(0, 1, 300), np.linspace(9, 10, 300)
    states, actions = np.r_[near, far], np.repeat([0, 1], 300)
    policy = taught({"states": states, "actions": actions, "rewards": 1 + actions, "next_states": states}).policy()
    assert policy.act_many([0.5, 9.5]).tolist() == [0, 1]


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, pd.DataFrame, lambda rows: list(map(tuple, rows))])
def test_a_log_teaches_what_its_steps_do_one_by_one(form):
    log, stepwise = guesses(300), RMax(Continuous(), 2, seed=0)
    for state, action, reward in zip(log["states"], log["actions"], log["rewards"], strict=False):
        stepwise.observe(state, action, reward, None, terminated=True)
    policy = taught(log | {"states": form(log["states"]), "next_states": [None] * 300}).policy()
    assert policy.act_many(form(PROBES)).tolist() == list(map(stepwise.policy().act, PROBES))
    assert share_right(policy) > 0.95


def test_merged_agents_know_what_each_did():
    log = guesses(600)
    halves = [{name: column[log["actions"] == action] for name, column in log.items()} for action in (0, 1)]
    agent, other = taught(halves[0]), RMax(Continuous(), [1, 0], seed=0)
    other.observe_many(**halves[1])
    agent.merge(other)
    assert (agent.stats.steps, agent.stats.known) == (600, 600)
    assert share_right(agent.policy()) > 0.95
    with pytest.raises(ValueError, match="same samples"):
        agent.merge(other)


def test_moving_elsewhere_is_no_change_and_forgetting_drops_the_vectors():
    agent = RMax(Continuous(), 1, seed=0)
    for step in range(600):
        agent.observe([step], 0, step >= 300, [step + 1])
    agent.merge(RMax(Continuous(), 1))
    assert agent.contradictions == []
    agent.forget()
    assert (agent.stats.steps, agent.stats.known, agent.act([0])) == (600, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_it_learns_and_plays_in_a_vector_environment(mode):
    env = gymnasium.make_vec("CartPole-v1", 4, "sync", vector_kwargs={"autoreset_mode": mode})
    agent = RMax.for_env(env, seed=0)
    simulate(env, agent, 1500, seed=0)
    # At random, an episode lasts about 22 steps.
    assert simulate(env, agent.policy(), 2000, seed=0).episodes < 20


def test_workers_add_each_of_their_samples_once():
    agent = young()
    with ThreadPoolExecutor(1) as executor:
        simulate(Puddle, agent, 300, seed=0, executor=executor, workers=2)
    assert (agent.stats.steps, agent.stats.known) == (400, 400)


@pytest.mark.slow
def test_memory_is_bounded_and_a_rare_place_is_not_forgotten():
    rare = guesses(300)
    agent = taught(rare)
    for seed in range(1, 5):
        common = guesses(50_000, seed)
        agent.observe_many(**common | {"states": common["states"] - 1})
    assert (agent.stats.steps, agent.stats.known < 2**16) == (200_300, True)
    assert len(pickle.dumps(agent)) < 2**16 * 40
    assert share_right(agent.policy()) > 0.95


def through_a_file(thing, folder):
    thing.save(folder / "saved")
    return rmax.load(folder / "saved")


def through_a_pickle(thing, _folder):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("duplicate", [through_a_file, through_a_pickle])
def test_a_loaded_agent_goes_on_as_it_would_have_and_a_loaded_policy_acts_alike(duplicate, tmp_path):
    agent = young()
    twin = duplicate(agent, tmp_path)
    np.testing.assert_equal(*(simulate(Puddle(), each, 100, seed=1).curve for each in (agent, twin)))
    assert pickle.dumps(agent) == pickle.dumps(twin)
    policy = agent.policy()
    loaded = duplicate(policy, tmp_path)
    assert (isinstance(loaded, rmax.Policy), loaded.discount) == (True, 0.99)
    np.testing.assert_equal(loaded.act_many(PROBES), policy.act_many(PROBES))


def test_looking_at_an_agent_does_not_change_its_run():
    def look(agent):
        return agent.strategy([0.5, 0.5]).sum() + agent.r_max + agent.policy().act([0, 0])

    plain, watched = young(), young()
    simulate(Puddle(), plain, 40, seed=1)
    simulate(Puddle(), watched, 40, seed=1, measure={"look": look})
    assert pickle.dumps(plain) == pickle.dumps(watched)


def test_the_strategy_is_what_act_draws_from():
    agent = taught(guesses(200))
    strategy = agent.strategy([0.1, 0.9])
    assert strategy[1] > 0.8
    assert np.mean(agent.act_many(np.tile([0.1, 0.9], (4000, 1)))) == pytest.approx(strategy[1], abs=0.03)


def test_a_policy_acts_on_any_vector_and_under_a_mask():
    policy = taught(guesses(200)).policy()
    assert policy.act([-1e150, 1e150]) in (0, 1)
    assert (policy.act([0.1, 0.9]), policy.act([0.1, 0.9], {0})) == (1, 0)
    assert policy.act_many([[0.1, 0.9]] * 2, np.array([[1, 1], [1, 0]])).tolist() == [1, 0]
    assert ([0, 0] in policy, [0] in policy, len(policy.act_many([]))) == (True, False, 0)


def test_states_that_are_equal_or_a_rounding_apart_are_taken():
    states = np.r_[np.zeros(100), np.ones(100), np.full(100, np.nextafter(1, 2))]
    actions = np.arange(300) % 2
    policy = taught({"states": states, "actions": actions, "rewards": actions == (states > 0.5), "next_states": states})
    assert policy.policy().act_many([0, 1]).tolist() == [0, 1]


def test_real_valued_actions_are_the_ends_and_the_middle_unless_they_are_listed(tmp_path):
    assert RMax.for_env(Boxes()).actions == ((-1,), (1,), (3,))
    assert len(RMax.for_env(Boxes(actions=spaces.Box(0, 1, (3,)))).actions) == 27
    agent = through_a_file(learned(Boxes, 60, actions=[0.1, 2.5]), tmp_path)
    assert simulate(Boxes(), through_a_file(agent.policy(), tmp_path), 10).mean_reward == 2.5
    assert len(set(agent.policy().states)) > 50


def test_the_plot_shows_each_action_where_it_is_played():
    ax = rmax.plots.policy(taught(guesses(300)).policy(), Figure().subplots(), x=1, y=0)
    image, legend = ax.collections[0].get_array(), ax.get_legend()
    colours = {legend.texts[at].get_text(): patch.get_facecolor()[:3] for at, patch in enumerate(legend.get_patches())}
    assert (tuple(image[10, -10]), tuple(image[-10, 10])) == (colours["1"], colours["0"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("state[1]", "state[0]")


HERE = [0.5, 0.5]
REFUSALS = [
    (lambda agent: agent.act([0.5]), "state has length 1, but the states have length 2"),
    (lambda agent: agent.act([0.5, np.nan]), "state has NaN at coordinate 1"),
    (lambda agent: agent.act(np.zeros((84, 84))), "image"),
    (lambda agent: agent.act(HERE, {0, 1}), "no masks"),
    (lambda agent: agent.act_many([HERE, [np.inf, 0]]), "row 1: state has inf"),
    (lambda agent: agent.act_many(np.zeros(2, int)), "length 1"),
    (lambda agent: agent.act_many([HERE, [0]]), r"states\[1\] has length 1"),
    (lambda agent: agent.act_many([HERE], [{0}]), "no masks"),
    (lambda agent: agent.observe(HERE, 0, 0, [1e200, 0]), "next_state has 1e200"),
    (lambda agent: agent.observe(HERE, 0, np.nan, HERE), "reward is NaN"),
    (lambda agent: agent.observe(HERE, 0, 0, HERE, duration=2), "cannot go by time"),
    (lambda agent: agent.observe_many([HERE] * 2, [0, 0], [0, 0], [HERE, [np.nan, 0]]), "step 1: next_state has NaN"),
    (lambda agent: agent.observe_many([HERE] * 2, [0, 0], [0, 0], [HERE]), "next_states has 1 items"),
    (lambda agent: agent.merge(RMax(1, 4)), "only one of the two"),
    (lambda agent: agent.merge(learned(lambda: gymnasium.make("CartPole-v1"), 3, seed=1)), "have length 4"),
    (lambda agent: agent.certificate(), "a certificate needs states that can be listed"),
    (lambda agent: agent.policy(baseline="uniform"), "a baseline needs"),
    (lambda agent: agent.policy(exploit=0.1), "exploit needs"),
    (lambda agent: agent.explain(HERE), "explain, like stats.exploring, needs"),
    (lambda _: RMax(Continuous(), 2, baseline=lambda _: 0), "a baseline needs"),
    (lambda _: RMax(Continuous(), 2, on_change="restart"), "the test for change needs"),
    (lambda agent: agent.model(), "Continuous"),
    (lambda agent: agent.empirical_game(), "Continuous"),
    (lambda agent: agent.visits, "Continuous"),
    (lambda agent: agent.known, "Continuous"),
    (lambda agent: agent.states, "Continuous"),
    (lambda agent: simulate(games.garnet(1, 4), agent, 1), "a Game needs"),
    (lambda agent: rmax.evaluate(games.garnet(1, 4), agent.policy()), "a Game needs"),
    (lambda agent: np.asarray(agent.policy()), "no table"),
    (lambda agent: agent.policy().act([0, 0, 0]), "length 3"),
    (lambda agent: rmax.plots.policy(agent.policy(), y=0), "different coordinates"),
    (lambda _: RMax(Continuous(), 2).policy(), "no samples"),
    (lambda _: RMax(Continuous(), 2).act(np.zeros(9)), "9 dimensions; Continuous takes 1 to 8"),
    (lambda _: RMax(Continuous(), 2, 2), "no adversary"),
    (lambda _: RMax(Continuous(), None), "a count or a list of actions"),
    (lambda _: RMax(Continuous(), 2, horizon=5), "horizon is not for Continuous"),
    (lambda _: RMax(Continuous(), 2, known_after=5), "known_after is not for Continuous"),
    (lambda _: RMax(Continuous(), 2, discount=1), "discount"),
    (lambda _: RMax(Continuous(), 2, discount=0.99999), "at most 0.999, not 0.99999"),
    (lambda _: rmax.E3(Continuous(), 2), "E3 does not take Continuous"),
    (lambda _: RMax.for_env(Boxes()).act([0]), "the states have length 2"),
    (lambda _: RMax.for_env(Boxes(spaces.Box(0, 1, (9,)))), "9 dimensions"),
    (lambda _: RMax.for_env(Boxes(spaces.Box(0, 1, (84, 84)))), "images"),
    (lambda _: RMax.for_env(Boxes(actions=spaces.Box(0, 1, (4,)))), "give for_env actions"),
    (lambda _: RMax.for_env(Boxes(), actions=[4]), "the action 4 is not among"),
    (lambda _: RMax.for_env(Puddle(), actions=[0]), "real-valued actions"),
    (lambda _: simulate(Boxes(), RMax(Continuous(), 2), 1), "other actions"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS)
def test_what_cannot_be_had_is_refused_by_name_and_changes_nothing(call, message):
    agent = young()
    before = pickle.dumps(agent)
    with pytest.raises((ValueError, TypeError), match=message):
        call(agent)
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize("is_policy", [False, True])
def test_damaged_bytes_give_an_error_or_something_that_works(is_policy):
    agent = learned(Boxes, 4)
    data = pickle.dumps(agent.policy() if is_policy else agent)
    remake, arguments, state = pickle.loads(data).__reduce_ex__(2)[:3]
    key = "values" if is_policy else "learned"
    body, refused = state[key], 0
    for at in range(len(body)):
        for patch in (b"\x00", b"\x7f", struct.pack(">d", np.nan), bytes([body[at] ^ 1])):
            damaged = remake(*arguments)
            try:
                damaged.__setstate__(state | {key: body[:at] + patch + body[at + len(patch) :]})
                (damaged if is_policy else damaged.policy()).act(HERE)
                damaged.act(HERE)
            except (ValueError, MemoryError):
                refused += 1
    assert 0 < refused < 4 * len(body)
