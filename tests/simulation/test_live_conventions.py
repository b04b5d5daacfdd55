"""Environments that do what their library allows, though its own examples do not."""

from itertools import product

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper, OrderEnforcingWrapper

from rmax import RMax, compare, games, simulate


class Bandit(gymnasium.Env):
    """Always shows `shown`, and pays what `pay` makes of the action and of `reset`'s options."""

    def __init__(self, pay, actions=None, observations=None, shown=0):
        self.action_space = actions or spaces.Discrete(3)
        self.observation_space = spaces.Discrete(1) if observations is None else observations
        self.pay, self.shown = pay, shown

    def reset(self, *, seed=None, options=None):
        self.goal = (options or {}).pop("goal", None)
        return self.shown, {}

    def step(self, action):
        return self.shown, self.pay(action, self.goal), True, False, {}


def learned(env, **keywords):
    agent = RMax.for_env(env, horizon=1, known_after=1, r_max=100, seed=0)
    simulate(env, agent, 40, seed=0, **keywords)
    return agent


def int8(*flags):
    return np.array(flags, np.int8)


MASKS = [
    (spaces.Discrete(3), np.array([1, 1, 0], np.float32), 2, 1),
    (spaces.Discrete(2), [1, 0], 1, 0),
    (spaces.MultiDiscrete([2, 3]), (int8(1, 0), int8(1, 1, 0)), 2, 1),
    (spaces.MultiDiscrete([2, 3], start=[1, 5]), int8(1, 0, 1, 1, 0), 2, 7),
    (spaces.MultiDiscrete([2, 2]), (int8(1, 0), int8(1, 0)), 1, 0),
    (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), (int8(1, 1), int8(1, 0, 0)), 2, 1),
    (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3)), {"b": int8(0, 1, 0), "a": int8(1, 0)}, 1, 1),
]


def total(action, _goal=None):
    return float(np.sum(list(action.values()) if isinstance(action, dict) else action))


def masked(actions, mask):
    return Bandit(total, actions, spaces.Dict(action_mask=spaces.Box(0, 1, (3,))), {"action_mask": mask})


@pytest.mark.parametrize(("actions", "mask", "n_legal", "best"), MASKS)
def test_a_mask_in_the_observation_is_read(actions, mask, n_legal, best):
    env = masked(actions, mask)
    agent = learned(env)
    assert (agent.known.sum(), total(agent.policy().act(env.shown))) == (n_legal, best)


@pytest.mark.parametrize(("actions", "mask", "n_legal", "best"), MASKS[2:])
def test_a_mask_by_parts_serves_wherever_a_mask_does(actions, mask, n_legal, best):
    agent = learned(Bandit(total, actions), legal=lambda observation, info: mask)
    assert (agent.known.sum(), total(agent.policy().act(0, mask))) == (n_legal, best)


def test_a_mask_with_two_readings_or_none_is_refused():
    square = spaces.MultiDiscrete([2, 2])
    with pytest.raises(ValueError, match="two readings"):
        learned(masked(square, int8(1, 0, 1, 1)))
    with pytest.raises(ValueError, match="two readings"):
        learned(Bandit(total, square), legal=lambda observation, info: (np.array([1, 0]), np.array([1, 1])))
    with pytest.raises(ValueError, match=r"of sizes \[2, 2\]"):
        learned(masked(square, (int8(1, 0), int8(1, 1, 1))))


def test_every_reset_is_given_the_options():
    env = Bandit(lambda action, goal: float(action == goal))
    assert [learned(env, reset_options={"goal": goal}).policy().act(0) for goal in (2, 1)] == [2, 1]
    with pytest.raises(ValueError, match="for live environments"):
        simulate(games.chain(), RMax.for_env(games.chain()), 1, reset_options={})


def test_a_comparison_passes_the_options_on():
    def make():
        return Bandit(lambda action, goal: goal)

    runs = compare(make, {"rmax": RMax.for_env}, 10, seeds=2, reset_options={"goal": 2})
    assert runs.total_reward["rmax"].tolist() == [20, 20]


class Mission(gymnasium.Space):
    def sample(self, mask=None):
        return "go left"


@pytest.mark.parametrize("dtype", [str, None])
def test_text_in_a_space_of_the_environments_own_is_part_of_the_state(dtype):
    space = spaces.Dict(direction=spaces.Discrete(4), mission=Mission(dtype=dtype))
    agent = learned(Bandit(total, observations=space, shown={"direction": 3, "mission": "go left"}))
    assert agent.states == ((3, "go left"),)


class OldStep(Bandit):
    def step(self, action):
        return 0, 0.0, True, {}


class OldReset(Bandit):
    def reset(self, *, seed=None, options=None):
        return 0, 0


class Unseeded(Bandit):
    def reset(self):
        return 0


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Bandit(lambda *_: np.array([1.0, 2.0])), "reward must be one number, not array"),
        (Bandit(lambda *_: None), "reward must be one number, not None"),
        (OldStep(total), "step returns one flag.* old Gym API"),
        (gymnasium.wrappers.TimeLimit(OldStep(total), 5), "step returns one flag.* old Gym API"),
        (OldReset(total), "reset must return.* old Gym API"),
        (Unseeded(total), "reset takes no seed.* old Gym API"),
    ],
)
def test_another_api_is_refused_by_name(env, message):
    with pytest.raises(TypeError, match=message):
        learned(env)


class Ring(pettingzoo.AECEnv):
    """Each move goes one place round a ring, and the place says whose turn it is. Each episode is cut a step later."""

    def __init__(self, turns, cut, r_max=None):
        self.turns, self.cut, self.possible_agents, self.limit = turns, cut, ["a", "b"], 4
        self.metadata = {"r_max": r_max}

    def observation_space(self, agent):
        return spaces.Discrete(10)

    def action_space(self, agent):
        return spaces.Discrete(1)

    def observe(self, agent):
        return self.steps % len(self.turns) if agent == self.agent_selection else 9

    def reset(self, seed=None, options=None):
        self.agents, self.steps, self.agent_selection = ["a", "b"], 0, self.turns[0]
        self.limit += 1
        self.rewards, self._cumulative_rewards = dict.fromkeys("ab", 0), dict.fromkeys("ab", 0)
        self.terminations, self.truncations = dict.fromkeys("ab", False), dict.fromkeys("ab", False)
        self.infos = {"a": {}, "b": {}}

    def step(self, action):
        self.steps += 1
        self.truncations = dict.fromkeys("ab", self.steps == self.limit)
        if not (self.steps == self.limit and self.cut == "keeps the turn"):
            self.agent_selection = self.turns[self.steps % len(self.turns)]
        if self.cut == "deads first":
            self._deads_step_first()


@pytest.mark.parametrize("player", "ab")
@pytest.mark.parametrize(
    ("turns", "cut"), list(product(["ab", "abb", "aabab"], ["deads first", "plain", "keeps the turn"]))
)
def test_a_time_limit_does_not_change_whose_turn_is_next(turns, cut, player):
    env = OrderEnforcingWrapper(Ring(turns, cut))
    agent = RMax.for_env(env, player=player, discount=0.9, known_after=1000)
    assert simulate(env, agent, 100).episodes == 10
    assert agent.states == tuple(place if turn == player else ("waiting", place) for place, turn in enumerate(turns))


def test_a_step_that_is_always_cut_is_learned_though_the_next_mover_is_unknown():
    class Counted(Ring):
        def reset(self, seed=None, options=None):
            super().reset()
            self.limit = 5

    env = Counted("aabaabab", "keeps the turn")
    simulate(env, agent := RMax.for_env(env), 50)
    assert agent.visits.sum(axis=(1, 2))[:5].tolist() == [10, 10, 10, 10, 9]


@pytest.mark.parametrize("declared", [7, {"a": 7, "b": 2}])
def test_pettingzoos_r_max_is_read_unless_a_wrapper_may_change_the_rewards(declared):
    env = Ring("ab", "plain", declared)
    found = [RMax.for_env(each).options["r_max"] for each in (env, OrderEnforcingWrapper(env), BaseWrapper(env))]
    assert found == [7, 7, None]
