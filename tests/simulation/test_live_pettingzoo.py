import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Discrete

from libraries import classic
from rmax import Game, RMax, load, simulate
from rmax.adapters import to_pettingzoo

ROCK, PAPER = 0, 1


class Repeated(pettingzoo.ParallelEnv):
    """Any two-player matrix game, for three rounds."""

    def __init__(self, payoffs, *, last=(0, 0), players=("row", "column"), leavers=("row", "column")):
        self.payoffs, self.last, self.possible_agents, self.leavers = np.array(payoffs), last, list(players), leavers

    def observation_space(self, agent):
        return Discrete(3)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.round = self.possible_agents[:], 0
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        self.round += 1
        paid = self.payoffs[actions["row"], actions["column"]] + (self.last if self.round == 3 else (0, 0))
        ended = {agent: self.round == 3 and agent in self.leavers for agent in self.agents}
        rewards = dict(zip(self.agents, paid, strict=True))
        return dict.fromkeys(self.agents, self.round), rewards, ended, dict.fromkeys(self.agents, False), {}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["parallel", "aec"])
@pytest.mark.parametrize("player", ["player_0", "player_1"])
def test_rock_paper_scissors_is_learned_in_either_seat(kind, player):
    env = classic("rps", kind)
    agent = RMax.for_env(env, player=player, discount=0.5, r_max=1, seed=0)
    run = simulate(env, agent, 3000, seed=0)
    assert run.episodes == 3000 // 15
    assert agent.policy().strategy(np.array(ROCK)) == pytest.approx(3 * [1 / 3])
    assert not agent.model().to_table()["terminated"].any()
    always_paper = np.eye(3)[4 * [PAPER]]
    assert simulate(env, always_paper, 30, adversary=lambda observation: ROCK, player=player).total_reward == 30


def test_two_learners_each_find_their_own_maximin_strategy():
    env = to_pettingzoo(Game.from_matrix([[3, -1, 5], [-2, 1, 5]]))
    agent, rival = (RMax.for_env(env, player=name, horizon=1, known_after=1, seed=0) for name in env.possible_agents)
    for learner in (agent, rival):
        simulate(env, learner, 200, seed=0)
    simulate(env, agent, 200, adversary=rival, seed=0)
    assert (agent.stats.steps, rival.stats.steps) == (400, 400)
    assert agent.policy().strategy(0) == pytest.approx([3 / 7, 4 / 7])
    assert rival.policy().strategy(0) == pytest.approx([2 / 7, 5 / 7, 0])


def test_both_sides_masks_are_heard():
    game = Game(np.zeros((1, 3, 2)), np.ones((1, 3, 2, 1)), legal=[[0, 1, 1]], adversary_legal=[[0, 1]])
    env = to_pettingzoo(game)
    agent = RMax.for_env(env, horizon=1, known_after=1)
    simulate(env, agent, 20)
    assert agent.known[0].tolist() == [[False, False], [False, True], [False, True]]


def worst_result(env, policy, player, moves=()):
    """The least that `policy` can get at tic-tac-toe, by trying every reply to every move that it may make."""
    env.reset()
    for move in moves:
        env.step(move)
    if env.terminations[player]:
        return env.rewards[player]
    observation = env.observe(env.agent_selection)
    mask = observation["action_mask"]
    options = policy.strategy(observation, mask) if env.agent_selection == player else mask
    return min(worst_result(env, policy, player, (*moves, move)) for move in np.flatnonzero(options))


class Opened(pettingzoo.utils.BaseWrapper):
    """Tic-tac-toe with X in a corner and O beside it, from where X wins."""

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        for move in (0, 1):
            self.step(move)


class Defended(pettingzoo.utils.BaseWrapper):
    """Tic-tac-toe with X in opposite corners and O in the centre, from where O draws only on an edge."""

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        for move in (0, 4, 8):
            self.step(move)


@pytest.mark.slow
@pytest.mark.parametrize(("opening", "player", "result"), [(Opened, "player_1", 1), (Defended, "player_2", 0)])
def test_a_turn_based_game_is_learned_in_either_seat(opening, player, result, tmp_path):
    env = opening(classic("tictactoe"))
    agent = RMax.for_env(env, player=player, discount=0.9, seed=0)
    simulate(env, agent, 30_000, seed=0)
    agent.save(tmp_path / "agent")
    policy = load(tmp_path / "agent").policy()
    assert policy.player == player
    assert worst_result(env, policy, player) == result
    run = simulate(env, policy, 500, seed=0)
    assert run.total_reward >= result * run.episodes


def test_a_function_is_asked_only_on_its_own_turns():
    def first_free(observation):
        return observation["action_mask"].tolist().index(1)

    env = classic("tictactoe")
    agent = RMax.for_env(env, state=lambda observation: observation["observation"].tobytes(), discount=0.9, seed=0)
    simulate(env, agent, 2000, adversary=first_free)
    run = simulate(env, agent.policy(), 100, adversary=first_free)
    assert run.total_reward == run.episodes == 20


def test_rewards_that_are_not_constant_sum_are_named():
    env = Repeated([[(3, 3), (0, 5)], [(5, 0), (1, 1)]])
    with pytest.raises(ValueError, match=r"not constant-sum: \{'row': .*, 'column': .*\} sum to"):
        simulate(env, RMax.for_env(env, discount=0.9), 100, seed=0)


@pytest.mark.parametrize(("shift", "last"), [(0.1, (0, 0)), (0, (1, 0))])
def test_a_constant_sum_need_not_be_zero(shift, last):
    env = Repeated(np.array([[(0.7, -0.7), (0.2, -0.2)], [(0, 0), (0.1, -0.1)]]) + shift, last=last)
    agent = RMax.for_env(env, discount=0.9, seed=0)
    simulate(env, agent, 300, seed=0)
    assert agent.policy().act(0) == 0


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ({"players": "abc"}, {}, "two players, but has 3"),
        ({"leavers": ["column"]}, {}, "'column' left the game alone"),
        ({}, {"player": 0}, "player must be 'row' or 'column'"),
        ({}, {"adversary": "minimax"}, "needs a Game"),
        ({}, {"adversary": RMax(3, 5, 2)}, "the adversary has other"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(shape, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(Repeated(np.zeros((2, 2, 2)), **shape), RMax(3, 2, 2), 10, **options)
