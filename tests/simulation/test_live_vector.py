"""Gymnasium's vector environments."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, vector

import rmax
from libraries import CLIFF_WALKING
from rmax import RMax, simulate

MODES = [{"autoreset_mode": mode} for mode in getattr(vector, "AutoresetMode", ())] or [{}]
modes = pytest.mark.parametrize("mode", MODES, ids=lambda mode: str(mode.get("autoreset_mode")))


class Ladder(gymnasium.Env):
    """Each step goes up a rung and pays 1. Action 1 on rung 1 ends the episode, and rung 3 is a time limit."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = (options or {}).get("rung", 0)
        return self.seen(), {"allowed": self.allowed()}

    def step(self, action):
        self.rung += 1
        return (
            self.seen(),
            1.0,
            self.rung == 2 and self.number(action) == 1,
            self.rung == 3,
            {"allowed": self.allowed()},
        )

    def seen(self):
        return self.rung

    def number(self, action):
        return action

    def allowed(self):
        return np.array([1, self.rung > 0], np.int8)


class DressedLadder(Ladder):
    observation_space = spaces.Dict(rung=spaces.Box(0, 3, (1,), np.int64), action_mask=spaces.MultiBinary(2))
    action_space = spaces.Tuple([spaces.Discrete(2, start=5)])

    def seen(self):
        return {"rung": np.array([self.rung]), "action_mask": self.allowed()}

    def number(self, action):
        return action[0] - 5


def copies(make, count, **options):
    return vector.SyncVectorEnv([make] * count, **options)


def learned_steps(agent, rung=int):
    table, visits = agent.empirical_game().to_table(), agent.visits
    steps = zip(*(table[name].tolist() for name in ("state", "action", "next_state", "terminated")), strict=True)
    tried = [(state, agent.actions.index(action), reached) for state, action, reached, ends in steps if not ends]
    return {(rung(s), a, rung(t)) for s, a, t in tried if visits[agent.states.index(s), a].any()}


@modes
@pytest.mark.parametrize("shares_buffers", [False, True])
def test_no_step_across_a_reset_is_learned(mode, shares_buffers):
    env = copies(Ladder, 7, copy=not shares_buffers, **mode)
    agent = RMax.for_env(env, seed=0)
    run = simulate(env, agent, 1003, seed=0)
    assert learned_steps(agent) == {(0, 0, 1), (0, 1, 1), (1, 0, 2), (2, 0, 3), (2, 1, 3)}
    assert run.total_reward == run.steps == agent.stats.steps == 1003
    assert np.array_equal(run.curve["total_reward"], run.curve["step"])
    assert run.episodes == agent.visits[1, 1].sum() + agent.visits[2].sum()
    assert agent.empirical_game().start.tolist() == [1, 0, 0, 0]


@modes
@pytest.mark.parametrize("how", ["observed", "by function", "by info"])
def test_structured_spaces_and_masks_are_read_for_each_copy(mode, how):
    env = copies(Ladder if how == "by info" else DressedLadder, 5, copy=False, **mode)
    agent = RMax.for_env(env, state=(lambda seen: int(seen["rung"][0])) if how == "by function" else None, seed=0)
    simulate(env, agent, 300, seed=0, legal=(lambda _, info: info["allowed"]) if how == "by info" else None)
    rung = (lambda state: state[1][0]) if how == "observed" else int
    assert learned_steps(agent, rung) == {(0, 0, 1), (1, 0, 2), (2, 0, 3), (2, 1, 3)}


@modes
@pytest.mark.parametrize("steps", [2, 7, 12])
@pytest.mark.parametrize("learns", [False, True])
def test_copies_whose_last_steps_do_not_count_still_play_legal_actions(mode, steps, learns):
    class Strict(Ladder):
        def step(self, action):
            assert self.allowed()[action]
            return super().step(action)

        def allowed(self):
            return np.arange(2) != self.rung % 2

    env = copies(Strict, 5, **mode)
    player = RMax.for_env(env) if learns else rmax.Policy(np.full((4, 2), 0.5))
    assert simulate(env, player, steps, legal=lambda _, info: info["allowed"]).total_reward == steps
    assert not learns or player.stats.steps == steps


def test_copies_have_the_labels_that_a_single_environment_gives():
    class Shown(Ladder):
        observation_space = spaces.Dict(
            z=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Text(2), spaces.Box(0, 1, (), bool)]),
            board=spaces.Box(0, 9, (2, 2), np.uint8),
            parts=spaces.MultiDiscrete([4, 4]),
        )

        def seen(self):
            rung = self.rung
            board = np.array([[rung, 1], [2, 3]], np.uint8)
            return {
                "z": (rung % 3 - 1, "ab"[rung % 2], np.array(rung > 1)),
                "board": board,
                "parts": np.array([0, rung]),
            }

    agents = [RMax.for_env(Shown(), seed=0) for _ in range(2)]
    for env, agent in zip([Shown(), copies(Shown, 3)], agents, strict=True):
        simulate(env, agent, 60)
    assert len(agents[0].states) == 4
    assert repr(agents[0].states) == repr(agents[1].states)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "rounds"), [(64, 100), (1000, 60)])
def test_copies_explore_different_things(count, rounds):
    env = copies(lambda: gymnasium.make(CLIFF_WALKING, disable_env_checker=True), count)
    agent = RMax.for_env(env, seed=0)
    simulate(env, agent, count * rounds, seed=0)
    # The shortest safe way has 13 steps.
    assert simulate(gymnasium.make(CLIFF_WALKING), agent.policy(), 130, seed=0).episodes == 10


@modes
def test_a_policy_has_a_clock_in_each_copy(mode):
    by_step = rmax.solve(rmax.from_gymnasium(gymnasium.make(CLIFF_WALKING)), horizon=15).policy
    run = simulate(copies(partial(gymnasium.make, CLIFF_WALKING), 3, **mode), by_step, 3 * 39, seed=0)
    assert (run.episodes, run.total_reward) == (9, -117)


@modes
def test_each_copy_gives_its_durations(mode):
    class Timed(Ladder):
        def step(self, action):
            *step, info = super().step(action)
            return *step, info | {"duration": self.rung + 0.5}

    env = copies(Timed, 3, **mode)
    run = simulate(env, agent := RMax.for_env(env, seed=0), 100, seed=0)
    assert run.time == agent.visits.sum(axis=(1, 2)) @ [1.5, 2.5, 3.5, 0]
    assert {1.5, 2.5, 3.5} <= set(agent.empirical_game().to_table()["duration"])


def test_the_end_of_a_run_is_no_time_limit():
    env = copies(partial(gymnasium.make, CLIFF_WALKING), 4)
    agent = RMax.for_env(env, seed=0)
    for _ in range(10):
        simulate(env, agent, 8, seed=0)
    assert agent.discount == 1 - 1 / 64


def test_an_environment_that_is_vectorised_by_hand_is_learned():
    env = gymnasium.make_vec("CartPole-v1", 16, vectorization_mode="vector_entry_point")
    agent = RMax.for_env(env, state=lambda seen: (seen[2] > 0, seen[3] > 0), seed=0)
    # A real step pays 1, and one across a reset 0.
    assert simulate(env, agent, 2000, seed=0).total_reward == 2000


def test_r_max_is_read_unless_a_wrapper_may_change_the_rewards():
    class ByHand(vector.VectorEnv):
        single_observation_space = single_action_space = spaces.Discrete(2)

        def __init__(self):
            self.num_envs, self.metadata = 2, {"r_max": 20, **MODES[0]}

    class Declared(Ladder):
        def __init__(self):
            self.metadata = {"r_max": 20}

    def r_max(env):
        return RMax.for_env(env).options["r_max"]

    wrappers = gymnasium.wrappers.vector
    for env in (ByHand(), copies(Declared, 2)):
        assert r_max(env) == r_max(wrappers.RecordEpisodeStatistics(env)) == 20
        assert r_max(wrappers.TransformReward(env, lambda reward: 2 * reward)) is None
    assert r_max(copies(lambda: gymnasium.wrappers.TransformReward(Declared(), lambda reward: 2 * reward), 2)) is None


@modes
def test_infos_may_come_as_a_list(mode):
    env = gymnasium.wrappers.vector.DictInfoToList(copies(Ladder, 5, **mode))
    simulate(env, agent := RMax.for_env(env, seed=0), 300, seed=0, legal=lambda _, info: info["allowed"])
    assert learned_steps(agent) == {(0, 0, 1), (1, 0, 2), (2, 0, 3), (2, 1, 3)}


def test_ctrl_c_saves_the_agent_and_it_can_go_on(tmp_path):
    def interrupt(steps):
        if steps >= 100:
            raise KeyboardInterrupt

    env = copies(Ladder, 4)
    with pytest.raises(KeyboardInterrupt):
        simulate(env, agent := RMax.for_env(env), 1000, progress=interrupt, save=tmp_path / "agent.rmax")
    loaded = rmax.load(tmp_path / "agent.rmax")
    simulate(env, loaded, 50)
    assert 150 <= loaded.stats.steps == agent.stats.steps + 50 < 160


@modes
def test_reset_options_reach_every_reset_or_are_refused(mode):
    env = copies(Ladder, 3, **mode)
    run = partial(simulate, env, agent := RMax.for_env(env), 30, reset_options={"rung": 2})
    if "DISABLED" in str(mode):
        assert run().episodes == agent.visits[2].sum() == 30
    else:
        with pytest.raises(ValueError, match="reset_options cannot reach"):
            run()


def test_a_player_with_its_own_methods_is_refused_by_name():
    class Stubborn(RMax):
        def act(self, state):
            return 0

    with pytest.raises(TypeError, match="Stubborn has its own act"):
        simulate(copies(Ladder, 2), Stubborn(4, 2), 10)
