"""Samples that break a certificate's premises give none, and honest ones beside them do."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv, ParallelEnv

import rmax
from rmax import RMax, games, simulate

COIN = {"horizon": 1, "r_min": 0, "r_max": 1}
COIN_GAME = rmax.Game.from_function(0, 1, lambda *_: [(0.5, 0, 0), (0.5, 0, 1)])


def assert_refused(agent, reason):
    for each in (agent, copy.deepcopy(agent)):
        with pytest.raises(ValueError, match=f"prove nothing.*{reason}"):
            each.certificate(start=agent.states[0], v_min=-100, v_max=100)


def assert_covers(agent, truth):
    certificate = agent.certificate(1 - 1e-6, start=0)
    assert certificate.lower <= truth <= certificate.upper


def flip(agent, rewards):
    zeros = np.zeros(len(rewards), int)
    agent.observe_many(zeros, zeros, np.asarray(rewards, float), zeros)
    return agent


def flips(seed, rows, heads=0.5):
    return np.random.default_rng(seed).random(rows) < heads


@pytest.mark.parametrize(
    "logs",
    [
        [flips(0, 1000)] * 2,
        [flips(0, 40)] * 40,
        [flips(0, 2000, heads=0.02)] * 3,
        [np.random.default_rng(0).random(200)] * 2,
        [flips(0, 300), flips(0, 600)],
        [flips(seed, 300) for seed in [*range(100), 50]],
        [flips(0, 20)] * 400,
        [flips(seed, 30) for seed in range(50)] * 4,
        [np.sort(flips(0, 1000))] * 40,
        [np.arange(20_000) % 1100 == 1099] * 2,
    ],
    ids=["twice", "short and often", "rare", "real", "grown", "long after", "tiny", "epochs", "sorted", "late events"],
)
def test_a_log_does_not_count_twice(logs):
    agent = RMax(1, 1, **COIN)
    for rewards in logs:
        agent = flip(copy.deepcopy(agent), rewards)
    assert agent.stats.steps == sum(map(len, logs))
    assert_refused(agent, "count twice")


def test_a_log_that_two_merged_agents_share_is_found_whatever_their_numbers():
    rooms = np.random.default_rng(0).choice(list("abc"), 501).tolist()
    team = [RMax(states, 1, seed=seed, **COIN) for seed, states in enumerate([None, list("cba")])]
    for agent in team:
        agent.observe_many(rooms[:-1], [0] * 500, [0] * 500, rooms[1:])
    team[0].merge(team[1])
    assert_refused(team[0], "count twice")


def test_a_sorted_log_that_two_merged_agents_share_is_found():
    rng = np.random.default_rng(0)
    rooms, next_rooms = np.array(sorted(rng.integers(10, size=(2000, 2)).tolist())).T
    team = [RMax(10, 1, seed=seed, **COIN) for seed in range(2)]
    for agent in team:
        agent.observe_many(rooms, [0] * 2000, [0] * 2000, next_rooms)
    team[0].merge(team[1])
    assert_refused(team[0], "count twice")


def test_many_batches_do_not_grow_a_checkpoint():
    agent, sizes = RMax(1, 1, **COIN), []
    for batches in flips(0, (2, 2000, 30)):
        for batch in batches:
            flip(agent, batch)
        sizes.append(len(pickle.dumps(agent)))
    assert sizes[1] < 1.5 * sizes[0]


def sorted_but_for_one(batch):
    return np.append(np.sort(batch[:-1]), batch[-1])


def sorted_halves(batch):
    return np.concatenate([np.sort(half) for half in np.array_split(batch, 2)])


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 2, 5, 12, 30, 100])
@pytest.mark.parametrize("arrange", [np.asarray, np.sort, sorted_but_for_one, sorted_halves])
@pytest.mark.parametrize("heads", [0.5, 0.02])
def test_independent_batches_are_certified_though_many_are_equal(rows, arrange, heads):
    agent = RMax(1, 1, **COIN)
    for batch in flips(rows, (2000, rows), heads):
        flip(agent, arrange(batch))
    assert_covers(agent, heads)


def test_a_log_without_chance_may_be_given_again():
    agent, cells = RMax(50, 1, discount=0.5, r_min=0, r_max=1), np.arange(1000) % 50
    for _ in range(40):
        agent.observe_many(cells, 0 * cells, cells == 0, (cells + 1) % 50)
    assert_covers(agent, 1 / (1 - 0.5**50))


@pytest.mark.parametrize("place", [lambda game: game, rmax.to_gymnasium])
@pytest.mark.parametrize("is_shared", [True, False])
def test_merged_agents_must_not_share_a_later_seed(place, is_shared):
    team = [RMax(1, 1, **COIN) for _ in range(2)]
    for number, agent in enumerate(team):
        simulate(place(COIN_GAME), agent, 10, seed=100 + number)
        simulate(place(COIN_GAME), agent, 5, seed=0 if is_shared else number)
    team[0].merge(copy.deepcopy(team[1]))
    assert team[0].stats.steps == 30
    assert_refused(team[0], "same seed") if is_shared else assert_covers(team[0], 0.5)


def test_a_shared_seed_does_no_harm_in_a_world_without_chance():
    game = rmax.Game.from_function(0, 1, lambda *_: [(1, 0, 1)])
    team = [RMax(1, 1, **COIN) for _ in range(2)]
    for number, agent in enumerate(team):
        simulate(game, agent, 10, seed=100 + number)
        simulate(game, agent, 1000, seed=0)
    team[0].merge(team[1])
    assert_covers(team[0], 1)


class Bandit(gymnasium.Env):
    """With a seed of its own, it ignores that of `reset`."""

    observation_space, action_space = Discrete(1), Discrete(3)

    def __init__(self, seed=None, chances=(0.5, 0.45, 0.4)):
        self.own, self.chances = None if seed is None else np.random.default_rng(seed), chances

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float((self.own or self.np_random).random() < self.chances[action]), False, False, {}


def on_workers(make_env, agent, workers):
    with ThreadPoolExecutor(1) as pool:
        simulate(make_env, agent, 5000, executor=pool, workers=workers, seed=0)


def in_turn(make_env, agent):
    for seed in range(3):
        simulate(make_env(), agent, 1000, seed=seed)


def as_copies(make_env, agent):
    simulate(gymnasium.vector.SyncVectorEnv([make_env] * 3), agent, 3000, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("play", [partial(on_workers, workers=2), partial(on_workers, workers=40), in_turn, as_copies])
def test_simulators_that_ignore_their_seeds_give_no_certificate_unless_nothing_is_random(play):
    replayed, seeded, certain = (RMax(1, 3, seed=0, **COIN) for _ in range(3))
    play(partial(Bandit, seed=7), replayed)
    play(Bandit, seeded)
    play(partial(Bandit, seed=7, chances=(0, 1, 0)), certain)
    assert_refused(replayed, "same random outcomes")
    assert_covers(seeded, 0.5)
    assert_covers(certain, 1)


def test_one_worker_with_a_seed_of_its_own_replays_nothing():
    on_workers(partial(Bandit, seed=7), agent := RMax(1, 3, seed=0, **COIN), workers=1)
    assert_covers(agent, 0.5)


class Doors(ParallelEnv):
    """The attacker wins by picking the open door. `shown` gives what the guard and the attacker see of it."""

    def __init__(self, shown):
        self.metadata, self.possible_agents = {"name": "doors"}, ["guard", "attacker"]
        self.shown, self.draw = shown, random.Random(0)

    def observation_space(self, agent):
        return Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.door = self.possible_agents[:], self.draw.randrange(2)
        self.seen = dict(zip(self.agents, self.shown(self.door), strict=True))
        return self.seen, {"guard": {}, "attacker": {}}

    def step(self, actions):
        loss, self.agents = float(actions["attacker"] == self.door), []
        both = partial(dict.fromkeys, self.possible_agents)
        return self.seen, {"guard": -loss, "attacker": loss}, both(True), both(False), both({})


certify_doors = partial(rmax.certify, epsilon=0.2, horizon=1, r_min=-1, r_max=1, seed=0)


@pytest.mark.parametrize("player", ["guard", "attacker"])
def test_a_game_in_which_one_player_sees_more_is_not_certified(player):
    env = Doors(lambda door: (0, door))
    with pytest.raises(ValueError, match="hidden information"):
        certify_doors(env, player=player)
    simulate(env, agent := RMax.for_env(env, player=player, horizon=1), 200, seed=0)
    assert_refused(agent, "hidden information")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shown", "value"), [(lambda door: (door, door), -1), (lambda door: (1 - door, door), -1), (lambda _: (0, 0), -0.5)]
)
def test_a_game_in_which_both_know_the_same_is_certified(shown, value):
    certificate = certify_doors(Doors(shown))
    assert certificate.lower <= value <= certificate.upper


def test_seeing_the_last_move_hides_nothing():
    from pettingzoo.classic.rps import rps

    certificate = rmax.certify(rps.parallel_env(), epsilon=0.5, horizon=1, r_min=-1, r_max=1, seed=0)
    assert certificate.lower <= 0 <= certificate.upper


class DoorsInTurn(AECEnv):
    """The guard bets on a door that only the attacker, who never moves, can see."""

    def __init__(self):
        self.metadata, self.possible_agents, self.draw = {"name": "doors"}, ["guard", "attacker"], random.Random(0)

    def observation_space(self, agent):
        return Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.door = self.possible_agents[:], "guard", self.draw.randrange(2)
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {name: {} for name in self.agents}

    def observe(self, agent):
        return self.door if agent == "attacker" else 0

    def step(self, action):
        won = float(action == self.door)
        self.rewards, self.terminations = {"guard": won, "attacker": -won}, dict.fromkeys(self.agents, True)


def test_hidden_information_is_found_in_a_game_of_turns():
    with pytest.raises(ValueError, match="hidden information"):
        certify_doors(DoorsInTurn())


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_certify_samples_where_its_certificate_is_wide(seed):
    game = games.grid_world()
    certificate = rmax.certify(game, epsilon=0.015, discount=0.95, v_max=1, max_steps=2 * 10**7, seed=seed)
    assert certificate.converged
    assert certificate.lower <= rmax.solve(game, discount=0.95).value <= certificate.upper
