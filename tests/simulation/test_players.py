"""`simulate` and `compare` with players that users write."""

import random
from functools import partial

import gymnasium
import numpy as np
import pytest

import rmax
from libraries import classic
from rmax import Game, Policy, RMax, compare, games, simulate
from samples import mdp

MATRIX = Game.from_matrix([[3, 0, 4], [0, 1, 2]], actions=["up", "down"], adversary_actions=["l", "m", "r"])
"""Its value is 0.75, and the adversary's optimal strategy is (1/4, 3/4, 0)."""
TWO_STEPS = mdp((0, 0, 1, 1), (1, 0, 2, None))
PLACES = {"game": lambda game: game, "pettingzoo": rmax.to_pettingzoo, "gymnasium": rmax.to_gymnasium}


class Always:
    def __init__(self, action):
        self.action, self.steps = action, []

    def act(self, state):
        return self.action

    def observe(self, state, action, reward, next_state):
        self.steps.append((state, action, reward, next_state))


class Diarist:
    """Takes all that is offered, and plays its last legal action."""

    def __init__(self):
        self.calls = []

    def start_episode(self):
        self.calls.append("start")

    def act(self, state, **masks):
        self.calls.append((state, masks))
        return masks["legal"][-1]

    def observe(self, *step, **details):
        self.calls.append((*step, details))


class FirstRow(RMax):
    def act(self, state):
        return self.actions[0]


@pytest.mark.parametrize(("adversary", "expected"), [("random", 7 / 3), ("minimax", 0.75), (lambda state: "r", 4)])
def test_any_object_with_act_and_observe_plays_by_label(adversary, expected):
    player = Always("up")
    run = simulate(MATRIX, player, 20_000, adversary=adversary, seed=0)
    assert run.mean_reward == pytest.approx(expected, abs=0.05)
    assert sum(reward for _, _, reward, _ in player.steps) == run.total_reward
    assert {(state, action, next_state) for state, action, _, next_state in player.steps} == {(0, "up", 0)}


@pytest.mark.parametrize("place", ["game", "pettingzoo"])
def test_each_seat_sees_the_game_from_its_own_side(place):
    game = Game([[[1, 2, 3], [4, 5, 6]]], np.ones((1, 2, 3, 1)), legal=[[1, 0]], adversary_legal=[[0, 1, 1]])
    first, second = Diarist(), Diarist()
    simulate(PLACES[place](game), first, 1, adversary=second)
    goes_on = {"terminated": False, "truncated": False}
    assert first.calls == [
        "start",
        (0, {"legal": (0,), "adversary_legal": (1, 2)}),
        (0, 0, 3, 0, {"adversary_action": 2, **goes_on}),
    ]
    assert second.calls == [
        "start",
        (0, {"legal": (1, 2), "adversary_legal": (0,)}),
        (0, 2, -3, 0, {"adversary_action": 0, **goes_on}),
    ]


@pytest.mark.parametrize("place", PLACES)
def test_each_episode_is_started_and_its_end_is_told(place):
    player = Diarist()
    simulate(PLACES[place](TWO_STEPS), player, 3)
    told = [call if call == "start" else call[-1].get("terminated", "act") for call in player.calls]
    assert told == ["start", "act", False, "act", True, "start", "act", False]


@pytest.mark.parametrize("place", PLACES)
def test_a_player_can_pass_all_that_it_is_given_on_to_an_agent(place):
    class Wrapper:
        def __init__(self, inner):
            self.act, self.observe = inner.act, inner.observe

    env, agent = PLACES[place](Game([[1, 5]], np.ones((1, 2, 1)))), RMax(1, 2, r_max=9, horizon=1, known_after=1)
    assert simulate(env, Wrapper(agent), 10).total_reward == 1 + 9 * 5


@pytest.mark.parametrize("place", PLACES)
def test_a_subclass_that_plays_row_0_is_played_and_learns_that_row(place):
    env = PLACES[place](Game([[1, 5]], np.ones((1, 2, 1))))
    agent = FirstRow.for_env(env, discount=0.5, known_after=1)
    run = simulate(env, agent, 10)
    assert (run.total_reward, run.curve["known"][-1], agent.known.ravel().tolist()) == (10, 1, [True, False])


@pytest.mark.parametrize("place", ["game", "pettingzoo"])
def test_a_subclass_hears_the_masks_even_if_its_act_takes_none(place):
    class Plain(RMax):
        def act(self, state):
            return super().act(state)

    game = Game([[9, 1, 9]], np.ones((1, 3, 1)), legal=[[0, 1, 0]])
    assert simulate(PLACES[place](game), Plain(1, 3), 20).total_reward == 20


def test_a_subclass_of_a_numbered_agent_goes_by_positions_in_either_seat():
    rival = FirstRow(1, 3, 2, horizon=1, known_after=1)
    assert simulate(MATRIX, FirstRow(1, 2, 3), 10, adversary=rival).total_reward == 30
    assert rival.model().to_table()["reward"][0] == -3


@pytest.mark.slow
@pytest.mark.parametrize("adversary", ["minimax", "best-response", "blocker"])
def test_the_named_adversaries_play_against_a_subclass(adversary):
    class Counting(RMax):
        calls = 0

        def observe(self, *step, **details):
            self.calls += 1
            super().observe(*step, **details)

    agent, base = (kind.for_env(MATRIX, horizon=1, known_after=1, seed=0) for kind in (Counting, RMax))
    run, base_run = (simulate(MATRIX, player, 20_000, adversary=adversary, seed=0) for player in (agent, base))
    assert (agent.calls, run.mean_reward) == (20_000, pytest.approx(base_run.mean_reward, abs=0.04))
    assert not agent.known[0, :, 2].any()


@pytest.mark.parametrize("adversary", ["best-response", "blocker"])
def test_a_subclass_of_a_policy_is_called_and_its_clock_is_followed(adversary):
    class Loud(Policy):
        played = ()

        def act(self, state):
            self.played += (action := super().act(state),)
            return action

    policy = Loud([[[1, 0]], [[0, 1]]])
    assert simulate(MATRIX, policy, 5, adversary=adversary).total_reward == 0
    assert simulate(MATRIX, policy, 2, adversary=adversary).total_reward == 0
    assert policy.played == (0, 1, 0, 1, 0, 0, 1)


def test_a_method_set_on_the_instance_is_called():
    agent = RMax.for_env(MATRIX)
    agent.act = lambda state: "down"
    assert simulate(MATRIX, agent, 5, adversary=lambda state: "r").total_reward == 10


def test_a_subclass_that_overrides_nothing_has_the_run_of_its_base():
    class Named(RMax):
        pass

    # In Python, an agent would draw from its own seed and not from the run's.
    runs = [simulate(MATRIX, kind.for_env(MATRIX, seed=0), 2000, seed=1).curve for kind in (RMax, Named)]
    assert np.array_equal(runs[0]["total_reward"], runs[1]["total_reward"])


def test_a_subclass_is_saved_as_it_goes(tmp_path):
    def stop_once_saved(steps):
        if path.exists():
            saved.append(rmax.load(path).stats.steps)
            raise InterruptedError

    path, saved = tmp_path / "agent", []
    with pytest.raises(InterruptedError):
        simulate(MATRIX, FirstRow.for_env(MATRIX), 10**7, save=path, progress=stop_once_saved)
    assert 0 < saved[0] < rmax.load(path).stats.steps


def test_an_observation_that_is_written_over_reaches_a_player_as_it_was():
    class Counter(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.MultiDiscrete([9]), gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            self.count = np.zeros(1, int)
            return self.count, {}

        def step(self, action):
            self.count += 1
            return self.count, 0, False, False, {}

    player = Always(0)
    simulate(Counter(), player, 2)
    assert [(state[0], next_state[0]) for state, _, _, next_state in player.steps] == [(0, 1), (1, 2)]


def test_in_a_turn_based_game_a_step_lasts_until_the_players_next_turn():
    crosses, noughts = Diarist(), Diarist()
    simulate(classic("tictactoe"), crosses, 7, adversary=noughts)
    # Each takes the last free square, so crosses completes the diagonal 6, 4, 2.
    for player, moves, rewards in [(crosses, [8, 6, 4, 2], [0, 0, 0, 1]), (noughts, [7, 5, 3], [0, 0, -1])]:
        acts, steps = player.calls[1:-1:2], player.calls[2::2]
        assert [(step[1], step[2]) for step in steps] == list(zip(moves, rewards, strict=True))
        assert [step[4]["terminated"] for step in steps] == [reward != 0 for reward in rewards]
        for step, (next_state, _) in zip(steps, acts[1:], strict=False):
            assert np.array_equal(step[3]["observation"], next_state["observation"])


def player_with(base=Always, **methods):
    return type("Mine", (base,), methods)


@pytest.mark.parametrize(
    ("agent", "adversary", "error", "message"),
    [
        (Always("up"), "blocker", ValueError, "'blocker' reads the strategy .* Always is neither"),
        (Always("up"), "best-response", ValueError, "'best-response' reads the strategy"),
        (Always("left"), "random", ValueError, "there is no action 'left'"),
        (Always("up"), Always("up"), ValueError, "there is no adversary_action 'up'"),
        (Always, "random", TypeError, "an instance of Always, not the class"),
        (Always("up"), Always, TypeError, "an instance of Always, not the class"),
        (player_with(object, act=print)(), "random", TypeError, "no method observe"),
        (player_with(act=lambda self, state, mask: 0)(0), "random", TypeError, r"Mine.act is given \(state\).*'mask'"),
        (player_with(observe=lambda self, s, a, r, n, done: 0)(0), "random", TypeError, "terminated.*'done'"),
        (player_with(RMax, observe=lambda self, s, a, r, n: 0)(1, 2, 3), "random", TypeError, r"add \*\*details"),
    ],
)
def test_what_cannot_work_is_refused_by_name(agent, adversary, error, message):
    with pytest.raises(error, match=message):
        simulate(MATRIX, agent, 10, adversary=adversary)


def test_an_illegal_action_is_refused_with_its_state():
    with pytest.raises(ValueError, match=r"^action 1 in state 0 is not legal"):
        simulate(Game([[1, 2]], np.ones((1, 2, 1)), legal=[[1, 0]]), Always(1), 1)


class Dice(Always):
    def __init__(self, game, seed):
        super().__init__(None)
        self.random = random.Random(seed)

    def act(self, state, legal):
        return self.random.choice(legal)


def test_compare_takes_a_player_or_its_maker_and_gives_each_run_its_own():
    player = Always("up")
    result = compare(MATRIX, {"always": player, "dice": Dice}, 10, seeds=3, adversary=Always("r"))
    assert (result.total_reward["always"].tolist(), player.steps) == ([40] * 3, [])
    assert result.total_reward["dice"][2] == simulate(MATRIX, Dice(MATRIX, 2), 10, adversary=Always("r")).total_reward


def test_make_adversary_gives_each_seed_a_fresh_one_that_sees_its_own_side():
    def make(game, seed):
        made.append(RMax.for_env(game, horizon=1, known_after=1, seed=seed))
        return made[-1]

    made, maker = [], partial(RMax.for_env, horizon=1, known_after=1)
    result = compare(MATRIX, {"R-MAX": maker}, 20_000, seeds=3, make_adversary=make, threads=1)
    assert [(rival.actions, rival.stats.steps) for rival in made] == 3 * [(("l", "m", "r"), 20_000)]
    assert len({rival.options["seed"] for rival in made}) == 3
    assert result.total_reward["R-MAX"] / 20_000 == pytest.approx(3 * [0.75], abs=0.04)


def test_a_made_adversary_does_not_mirror_the_agents_draws():
    pennies = Game.from_matrix([[1, -1], [-1, 1]])
    assert abs(compare(pennies, {"dice": Dice}, 2500, seeds=2, make_adversary=Dice).total_reward["dice"]).max() < 250


def test_make_adversary_is_refused_beside_an_adversary_or_as_a_class_of_agents():
    game, agents = games.rock_paper_scissors(), {"dice": Dice}
    with pytest.raises(ValueError, match="not both"):
        compare(game, agents, 1, seeds=1, adversary="minimax", make_adversary=Dice)
    with pytest.raises(TypeError, match="make_adversary must make"):
        compare(game, agents, 1, seeds=1, make_adversary=RMax)
