"""Environments that would be misread: masks by a method, reused arrays, popped options and pending resets."""

from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, vector

import rmax
from rmax import RMax, simulate

MODES = [{"autoreset_mode": mode} for mode in getattr(vector, "AutoresetMode", ())] or [{}]
modes = pytest.mark.parametrize("mode", MODES, ids=lambda mode: str(mode.get("autoreset_mode")))
has_modes = pytest.mark.skipif(len(MODES) == 1, reason="needs Gymnasium 1.1")

UNSHARED = partial(vector.AsyncVectorEnv, shared_memory=False)
KINDS = {"sync": vector.SyncVectorEnv, "async": vector.AsyncVectorEnv, "unshared": UNSHARED}
kinds = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


class Shelf(gymnasium.Env):
    """Buying (0) costs 1 and selling (1) pays 3. Only a full shelf can be sold, so two steps pay 2."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.stock = 0
        return 0, {}

    def step(self, sell):
        assert sell == self.stock
        self.stock = 1 - int(sell)
        return self.stock, 3.0 if sell else -1.0, False, False, {}


class MaskedShelf(Shelf):
    def action_masks(self):
        return [self.stock == 0, self.stock == 1]


class Masker(gymnasium.Wrapper):
    def action_masks(self):
        return np.arange(2) == self.unwrapped.stock


SHELVES = [lambda: gymnasium.wrappers.TimeLimit(MaskedShelf(), 4), lambda: gymnasium.Wrapper(Masker(Shelf()))]


@pytest.mark.parametrize("make", SHELVES)
def test_action_masks_is_read_from_any_layer(make):
    assert simulate(make(), RMax.for_env(make(), seed=0), 1000).total_reward == 1000
    assert simulate(make(), np.full((2, 2), 0.5), 1000).total_reward == 1000


@pytest.mark.slow
@modes
@kinds
@pytest.mark.parametrize("make", SHELVES)
def test_action_masks_is_read_for_each_copy(make, kind, mode):
    with closing(gymnasium.wrappers.vector.DictInfoToList(kind([make] * 2, **mode))) as env:
        assert simulate(env, RMax.for_env(env, seed=0), 40).total_reward == 40


def test_a_copy_that_has_ended_is_not_asked_for_its_masks():
    class OneSale(MaskedShelf):
        def step(self, sell):
            self.stock = None
            return 0, 1.0, True, False, {}

        def action_masks(self):
            return np.eye(2)[int(self.stock)]

    env = vector.SyncVectorEnv([OneSale] * 2)
    assert simulate(env, RMax.for_env(env), 10).total_reward == 10


@pytest.mark.parametrize("space", [spaces.MultiDiscrete([2, 2]), spaces.MultiBinary(2)])
def test_action_masks_has_the_parts_end_to_end(space):
    class Switches(Shelf):
        action_space = space

        def action_masks(self):
            return np.array([False, True, True, False])

        def step(self, action):
            return 0, float(action.tolist() == [1, 0]), False, False, {}

    assert simulate(Switches(), RMax.for_env(Switches()), 20).total_reward == 20


def test_masks_that_are_about_other_actions_are_refused():
    env = gymnasium.wrappers.TransformAction(MaskedShelf(), lambda action: 1 - action, spaces.Discrete(2))
    agent = RMax.for_env(env)
    with pytest.raises(ValueError, match=r"action_masks\(\) knows nothing of the wrapper TransformAction"):
        simulate(env, agent, 10)
    assert simulate(env, agent, 10, legal=lambda stock, _: {1 - stock}).total_reward == 10


def test_a_table_that_leaves_out_action_masks_is_refused():
    with pytest.raises(ValueError, match="action_masks"):
        rmax.from_gymnasium(type("Tabled", (MaskedShelf,), {"P": {}})())


class Corridor(gymnasium.Env):
    """The sixth cell pays 1 a step, so the start is worth 0.9**4 / 0.1. It has one array for all observations."""

    observation_space, action_space = spaces.MultiDiscrete([6]), spaces.Discrete(2)

    def __init__(self):
        self.cell = np.zeros(1, np.int64)

    def reset(self, *, seed=None, options=None):
        self.cell[0] = self.steps = 0
        return self.cell, {}

    def step(self, action):
        self.cell[0], self.steps = np.clip(self.cell[0] + 2 * action - 1, 0, 5), self.steps + 1
        return self.cell, float(self.cell[0] == 5), False, self.steps == 8, {}


class RenewedCorridor(Corridor):
    def reset(self, **keywords):
        self.cell = self.cell.copy()
        return super().reset(**keywords)


def corridor_value(env):
    with closing(env):
        simulate(env, agent := RMax.for_env(env, discount=0.9, seed=0), 1000, seed=0)
    return rmax.solve(agent.empirical_game(), discount=0.9).value


@modes
def test_a_reused_array_is_read_before_a_reset_writes_over_it(mode):
    env = vector.SyncVectorEnv([Corridor] * 3, **mode)
    assert corridor_value(env) == pytest.approx(0.9**4 / 0.1)
    assert {type(each) for each in env.envs} == {Corridor}


@has_modes
def test_a_final_observation_that_another_process_writes_over_is_refused():
    make = partial(vector.AsyncVectorEnv, autoreset_mode="SameStep")
    with pytest.raises(ValueError, match="final_obs"):
        corridor_value(make([Corridor] * 2))
    assert corridor_value(make([RenewedCorridor] * 2)) == pytest.approx(0.9**4 / 0.1)


class Toll(gymnasium.Env):
    """Each step costs 1, and action 1 ends the episode. `lasts` does too."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def __init__(self, lasts):
        self.lasts = lasts

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return self.steps, -1.0, action == 1 or self.steps == self.lasts, False, {}


@pytest.mark.slow
@kinds
@pytest.mark.parametrize("lasts", [1, 2])
def test_a_reset_that_an_earlier_run_left_pending_is_no_step(kind, lasts):
    with closing(kind([partial(Toll, lasts)] * 3)) as env:
        agent = RMax.for_env(env, discount=0.9, seed=0)
        for steps in range(1, 12):
            assert simulate(env, agent, steps, seed=0).total_reward == -steps
            env.step(np.array([steps % 2, 1, 0]))
    assert agent.empirical_game().start.tolist() == [1, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("space", "shown"),
    [
        (spaces.Text(1), "ab".__getitem__),
        (spaces.Dict(word=spaces.Text(1)), lambda stock: {"word": "ab"[stock]}),
        (spaces.OneOf([spaces.Discrete(1)] * 2), lambda stock: (stock, np.int64(0))),
    ],
)
def test_observations_that_shared_memory_never_updates_are_refused(space, shown):
    copies = [lambda: gymnasium.wrappers.TransformObservation(MaskedShelf(), shown, space)] * 2
    with closing(vector.AsyncVectorEnv(copies)) as env, pytest.raises(ValueError, match="shared_memory=False"):
        simulate(env, RMax.for_env(env), 10)
    with closing(UNSHARED(copies)) as env:
        simulate(env, agent := RMax.for_env(env), 10)
    assert len(agent.states) == 2


class Popper(Shelf):
    """It pays what its options hold, and uses them up."""

    def reset(self, *, seed=None, options=None):
        self.pay = options.pop("pay", 0) + options["more"].pop("pay", 0) + options["queue"].pop() + options["array"][0]
        options["array"][0] = 0
        return 0, {}

    def step(self, action):
        return 0, float(self.pay), True, False, {}


@pytest.mark.parametrize("kind", [None, *(pytest.param(KINDS[name], marks=has_modes) for name in ("sync", "async"))])
def test_every_reset_of_every_copy_gets_all_the_options(kind):
    options = {"pay": 1, "more": {"pay": 2}, "queue": [4], "array": np.array([8])}
    with closing(Popper() if kind is None else kind([Popper] * 3, autoreset_mode="Disabled")) as env:
        assert simulate(env, RMax.for_env(env), 12, reset_options=options).mean_reward == 15
