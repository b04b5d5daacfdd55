import sys

import gymnasium
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv

import rmax
from libraries import CLIFF_WALKING, TAXI
from rmax import from_gymnasium, games, solve


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("FrozenLake-v1", [0.180472, 0.542026, 0.744190]),
        (TAXI, [1.729930, 6.327464, 7.93]),
        (CLIFF_WALKING, [-9.733158, -12.247898, -13]),
    ],
)
def test_toy_text_has_its_known_values(name, values):
    game = from_gymnasium(gymnasium.make(name))
    objectives = {"discount": 0.95}, {"discount": 0.99}, {"horizon": 100}
    assert [solve(game, **objective).value for objective in objectives] == pytest.approx(values, abs=1e-6)


class Corridor(gymnasium.Env):
    """From 5, a step leads to 6 and another one out, for a reward of 1."""

    observation_space = gymnasium.spaces.Discrete(2, start=5)
    action_space = gymnasium.spaces.Discrete(1, start=-1)

    def __init__(self):
        self.P = {5: {-1: [(0.0, 5, 99.0, False), (1.0, 6, 0.0, False)]}, 6: {-1: [(1.0, 6, 1.0, True)]}}
        self.state = None

    def reset(self, *, seed=None, options=None):
        self.state = 5
        return self.state, {}

    def step(self, action):
        _, self.state, reward, terminated = self.P[self.state][action][-1]
        return self.state, reward, terminated, False, {}


def test_a_users_own_table_is_read_and_the_environment_left_alone():
    env = Corridor()
    with pytest.raises(ValueError, match="no initial_state_distrib; give start"):
        from_gymnasium(env)
    game = from_gymnasium(env, start=5)
    assert (game.states, game.actions, game.r_max, env.state) == ((5, 6), (-1,), 1, None)
    assert solve(game, discount=0.5).value == pytest.approx(0.5)


class Toll(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - (state == 8), *rest


@pytest.mark.parametrize(
    ("make", "message"),
    [
        pytest.param(
            lambda: gymnasium.make(TAXI, fickle_passenger=True),
            "fickle_passenger",
            marks=pytest.mark.skipif(not hasattr(TaxiEnv(), "fickle_passenger"), reason="this Taxi has no such option"),
        ),
        (lambda: gymnasium.wrappers.TransformReward(gymnasium.make(TAXI), abs), "wrapper TransformReward"),
        (Toll, "table is not the truth: .* state 8 with reward -1"),
        (lambda: "Blackjack-v1", "no table"),
    ],
)
def test_a_table_that_is_not_the_truth_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        from_gymnasium(make())


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    [
        ("gymnasium", "gymnasium", lambda: from_gymnasium(TAXI)),
        ("gymnasium", "gymnasium", lambda: rmax.adapters.to_gymnasium(games.chain())),
        ("pettingzoo", "pettingzoo", lambda: rmax.adapters.to_pettingzoo(games.chain())),
        ("pyspiel", "openspiel", lambda: rmax.from_openspiel("pig")),
    ],
)
def test_a_missing_package_names_its_extra(module, extra, call, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"rmax\[{extra}\]"):
        call()


class Tabled(gymnasium.Wrapper):
    """Doubles the rewards, and has a table that says `factor` times."""

    def __init__(self, env, factor):
        super().__init__(env)
        self.P = {
            state: {action: [(p, to, factor * paid, end) for p, to, paid, end in cell] for action, cell in row.items()}
            for state, row in env.unwrapped.P.items()
        }

    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 2 * reward, *rest


def test_the_outermost_table_counts_and_is_tried_out():
    env = gymnasium.wrappers.TimeLimit(Tabled(gymnasium.make(CLIFF_WALKING), 2), 50)
    assert solve(from_gymnasium(env), horizon=20).value == pytest.approx(-26)
    with pytest.raises(ValueError, match="Tabled's table is not the truth"):
        from_gymnasium(Tabled(gymnasium.make(CLIFF_WALKING), 3))


class Goal(Corridor):
    observation_space = gymnasium.spaces.Discrete(3, start=5)

    def __init__(self, goal=7, terminated=True, rows=None):
        super().__init__()
        self.P |= {6: {-1: [(1.0, goal, 1.0, terminated)]}} | (rows or {})


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{}, {"rows": {7: {}}}, {"rows": {7: {-1: []}}}, {"goal": -1}, {"goal": None}])
def test_a_goal_needs_no_rows(shape):
    assert solve(from_gymnasium(Goal(**shape), start=5), discount=0.5).value == pytest.approx(0.5)


def test_a_state_that_play_goes_on_from_needs_rows():
    with pytest.raises(ValueError, match=r"P\[7\]\[-1\] lists nothing"):
        from_gymnasium(Goal(terminated=False), start=5)


def test_a_start_that_is_not_the_truth_is_refused():
    env = Corridor()
    env.initial_state_distrib = [0.0, 1.0]
    with pytest.raises(ValueError, match="started in state 5, which initial_state_distrib rules out"):
        from_gymnasium(env)


def test_durations_that_the_table_leaves_out_are_not_ignored():
    class Slow(Corridor):
        def step(self, action):
            return *super().step(action)[:4], {"duration": 2.5}

    with pytest.raises(ValueError, match=r'Slow gives info\["duration"\], which its table leaves out'):
        from_gymnasium(Slow(), start=5)
