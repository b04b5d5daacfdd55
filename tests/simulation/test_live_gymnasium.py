import copy
import inspect

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from libraries import CLIFF_WALKING, TAXI
from rmax import E3, Game, MinimaxQ, RMax, from_gymnasium, games, load, simulate, solve
from rmax.adapters import to_gymnasium

SMALL_DTYPE = {"dtype": np.int8} if "dtype" in inspect.signature(spaces.Discrete).parameters else {}
SPACES = [
    spaces.Discrete(3),
    spaces.Discrete(3, start=-7),
    spaces.Discrete(3, start=125, **SMALL_DTYPE),
    spaces.MultiDiscrete([2, 3], start=[-1, 10]),
    spaces.MultiDiscrete([[2], [2]], dtype=np.uint8),
    spaces.MultiBinary([1, 2]),
    spaces.Box(1, 2, (2,), np.int8),
    spaces.Tuple([spaces.Discrete(2, start=1), spaces.MultiBinary(1)]),
    spaces.Dict([("b", spaces.Discrete(2)), ("a", spaces.Tuple([spaces.MultiDiscrete([2])]))]),
]


class Echo(gymnasium.Env):
    """Pays for repeating the observation."""

    def __init__(self, space):
        self.observation_space, self.action_space = copy.deepcopy(space), space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        is_same = np.array_equal(*(spaces.flatten(self.action_space, value) for value in (action, self.shown)))
        return self.reset()[0], float(is_same), False, False, {}


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_any_finite_space_serves_for_observations_and_actions(space, tmp_path):
    env = Echo(space)
    agent = RMax.for_env(env, horizon=1, known_after=1, seed=0)
    simulate(env, agent, 300, seed=0)
    agent.save(tmp_path / "agent")
    for player in (agent.policy(), load(tmp_path / "agent"), load(tmp_path / "agent").policy(), copy.deepcopy(agent)):
        observation, _ = env.reset()
        for _ in range(20):
            observation, reward, *_ = env.step(player.act(observation))
            assert reward == 1


def test_logged_raw_observations_and_actions_are_learned():
    env = Echo(spaces.MultiBinary(2))
    agent = RMax.for_env(env, horizon=1)
    shown, played = np.array([[0, 1], [0, 1], [1, 1]]), np.array([[0, 0], [0, 1], [1, 1]])
    agent.observe_many(shown, played, [0, 1, 1], shown[::-1])
    assert agent.states == ((0, 1), (1, 1))
    assert [agent.policy().act(observation).tolist() for observation in shown] == shown.tolist()


class Counter(gymnasium.Env):
    """Counts up in one array that it writes over. Each step pays 1, and the third ends the episode as told."""

    observation_space, action_space = spaces.MultiDiscrete([4]), spaces.Discrete(1)

    def __init__(self, terminated, truncated):
        self.count, self.flags = np.zeros(1, int), (terminated, truncated)

    def reset(self, *, seed=None, options=None):
        self.count[0] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, np.float32(1), *(flag & (self.count[0] == 3) for flag in self.flags), {}


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"), [(True, False, 3), (True, True, 3), (False, True, 3 + 7 * 2)]
)
def test_a_time_limit_is_not_learned_as_termination(terminated, truncated, value):
    env = Counter(terminated, truncated)
    agent = RMax.for_env(env, horizon=10, r_max=2, known_after=1)
    run = simulate(env, agent, 7)
    assert (run.steps, run.total_reward, run.episodes, run.curve["known"][-1]) == (7, 7, 2, 3)
    assert solve(agent.model(), horizon=10).values[0] == pytest.approx(value)


def test_a_function_for_the_states_sees_each_raw_observation_once():
    seen = []

    def shifted(observation):
        seen.append(int(observation[0]))
        return seen[-1] + 1

    env = Counter(True, False)
    agent = RMax.for_env(env, state=shifted, discount=0.9)
    simulate(env, agent, 4)
    assert (seen, agent.states) == ([0, 1, 2, 0, 1], (1, 2, 3))


@pytest.mark.parametrize("kind", [RMax, E3, MinimaxQ])
def test_a_seed_decides_a_live_run(kind):
    def curve(seed):
        env = gymnasium.make(TAXI)
        return simulate(env, kind.for_env(env, discount=0.9, seed=0), 2000, seed=seed).curve["total_reward"].tolist()

    assert curve(1) == curve(1) != curve(2)


def test_a_solved_policy_earns_its_value_live():
    run = simulate(gymnasium.make(CLIFF_WALKING), solve(from_gymnasium(CLIFF_WALKING), horizon=20).policy, 1300)
    assert (run.episodes, run.total_reward) == (100, -1300)


def test_taxis_action_mask_is_not_taken_for_legality():
    env = gymnasium.make(TAXI)
    agent = RMax.for_env(env, discount=0.9, seed=0)
    simulate(env, agent, 500, seed=0)
    assert agent.model().legal.all()


def test_a_function_can_say_what_is_legal():
    env = to_gymnasium(Game([[9, -1, -2]], np.ones((1, 3, 1)), legal=[[0, 1, 1]]))
    agent = RMax.for_env(env, discount=0.5, known_after=1)
    run = simulate(env, agent, 10, legal=lambda observation, info: info["action_mask"])
    assert (run.total_reward, agent.known.ravel().tolist()) == (-11, [False, True, True])


def test_r_max_is_read_from_a_table_only_where_the_table_is_the_truth():
    taxi = gymnasium.make(TAXI)
    doubled = gymnasium.wrappers.TransformReward(taxi, lambda reward: 2 * reward)
    found = [RMax.for_env(env).options["r_max"] for env in (taxi, doubled, gymnasium.make("Blackjack-v1"))]
    assert found == [20, None, None]
    assert RMax.for_env(taxi, r_max=50).r_max == 50


def test_progress_is_told_and_the_curve_is_bounded():
    env, told = gymnasium.make("FrozenLake-v1"), []
    agent = RMax.for_env(env, discount=0.9)
    assert simulate(env, agent, 0).steps == 0
    run = simulate(env, agent, 1234, progress=told.append)
    assert told == run.curve["step"].tolist()
    assert (len(told), told[-1], agent.stats.steps) == (500, 1234, 1234)


def test_a_vector_environment_has_no_table():
    with pytest.raises(TypeError, match="SyncVectorEnv is a vector environment"):
        from_gymnasium(gymnasium.make_vec("FrozenLake-v1", 2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: E3.for_env(gymnasium.make("CartPole-v1")), ValueError, "give for_env a function state"),
        (lambda: RMax.for_env(Echo(spaces.Box(0, 255, (84, 84), np.uint8)), state=id), MemoryError, "limit"),
        (lambda: RMax.for_env(Echo(spaces.MultiBinary(64))), MemoryError, "limit"),
        (
            lambda: RMax.for_env(Echo(spaces.Box(0, 1, (4,))), state=tuple),
            ValueError,
            "actions, Box.* cannot be listed",
        ),
        (lambda: RMax.for_env(gymnasium.make(TAXI), player=1), ValueError, "one seat"),
        (lambda: RMax.for_env(games.chain(), state=str), ValueError, "for live environments"),
        (lambda: RMax.for_env(TAXI), TypeError, "not str"),
        (lambda: simulate(Echo(SPACES[0]), RMax(9, 3), 1), ValueError, "9 states, but the environment has 3"),
        (lambda: simulate(Echo(SPACES[1]), RMax(None, 3), 1), ValueError, "other actions"),
        (lambda: simulate(Echo(SPACES[0]), RMax(3, 3), 1, adversary=abs), ValueError, "no seat for an adversary"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
