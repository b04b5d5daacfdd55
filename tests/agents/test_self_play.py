import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import rmax
import zoo
from rmax import SelfPlay, games

ROCK_PAPER_SCISSORS = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])


def duality_gap(game, agent):
    own = rmax.evaluate(game, agent.policy()) @ game.start
    return -(rmax.evaluate(game.swapped(), agent.adversary_policy()) @ game.start) - own


@pytest.mark.slow
def test_it_learns_soccer_for_both_seats():
    game = games.soccer()
    agent = SelfPlay.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 1_000_000, seed=0)
    assert 0 <= duality_gap(game, agent) < 0.03


@pytest.mark.parametrize("options", [{"discount": 0.9}, {}, {"r_min": None, "r_max": None, "discount": 0.9}])
@pytest.mark.parametrize("problem", [zoo.garnet(10, 3, 4), zoo.pursuit(3), zoo.garnet(20, 3)])
def test_it_learns_other_games(problem, options):
    game = problem.game()
    agent = SelfPlay.for_env(game, seed=0, **options)
    rmax.simulate(game, agent, 100_000, seed=0)
    assert duality_gap(game, agent) * (1 - agent.discount) < 0.01 * (game.r_max - game.r_min)


@pytest.mark.parametrize("offset", [-1000, 1000])
def test_what_all_rewards_share_does_not_matter(offset):
    game = games.garnet(20, 3, 3)
    shifted = rmax.Game.from_table(game.to_table() | {"reward": game.to_table()["reward"] + offset})
    rmax.simulate(shifted, agent := SelfPlay(20, 3, 3, discount=0.95, seed=0), 200_000, seed=0)
    guarantee = rmax.evaluate(game, np.asarray(agent.policy()), discount=0.95) @ game.start
    assert guarantee > 0.99 * rmax.solve(game, discount=0.95).value


@pytest.mark.slow
def test_eight_workers_learn_soccer_in_as_many_steps_as_one_agent():
    game = games.soccer()
    agent = SelfPlay.for_env(game, discount=0.9, seed=0)
    with ThreadPoolExecutor(2) as pool:
        rmax.simulate(lambda: game, agent, 200_000, executor=pool, workers=8, seed=0)
    assert rmax.evaluate(game, agent.policy()) @ game.start > -0.1


def test_it_has_a_policy_before_any_reward():
    agent = SelfPlay(1, 1, 2, discount=0.9, seed=0)
    for ends in np.random.default_rng(0).random(400) < 0.05:
        action, against = agent.act(0)
        agent.observe(0, action, 0, 0, adversary_action=against, terminated=ends)
    assert agent.policy().act(0) == 0


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_in_a_loop_of_ones_own_it_needs_no_options(scale):
    agent = SelfPlay(None, list("rps"), list("RPS"), seed=0)
    for _ in range(2000):
        action, against = agent.act("table")
        reward = scale * ROCK_PAPER_SCISSORS["rps".index(action), "RPS".index(against)]
        agent.observe("table", action, reward, "table", adversary_action=against)
    for policy in (agent.policy(), agent.adversary_policy()):
        assert policy.strategy("table") == pytest.approx([0.25, 0.5, 0.25])
    assert agent.adversary_policy().act("table") in "RPS"


def test_it_keeps_to_both_sides_masks():
    agent = SelfPlay(1, 3, 3, seed=0)
    for _ in range(100):
        action, against = agent.act(0, legal={0, 2}, adversary_legal={1, 2})
        agent.observe(0, action, ROCK_PAPER_SCISSORS[action, against], 0, adversary_action=against)
    assert (agent.visits[0] > 0).tolist() == [[False, True, True], [False] * 3, [False, True, True]]


def test_it_plays_both_seats_of_a_pettingzoo_environment():
    env = rmax.to_pettingzoo(rmax.Game.from_matrix(ROCK_PAPER_SCISSORS))
    agent = SelfPlay.for_env(env, discount=0.5, seed=0)
    rmax.simulate(env, agent, 1000, seed=0)
    assert agent.policy().strategy(0) == pytest.approx([0.25, 0.5, 0.25])


def test_it_plays_both_seats_of_a_game_of_turns():
    env = pytest.importorskip("pettingzoo.classic.tictactoe_v3").env()
    agent = SelfPlay.for_env(env, r_min=-1, r_max=1, discount=0.9, seed=0)
    run = rmax.simulate(env, agent, 2000, seed=0)
    # An illegal move would end a game early, and a legal game has at least five moves.
    assert 2000 / 9 - 1 <= run.episodes <= 2000 / 5
    assert agent.stats.steps == 2000


@pytest.mark.parametrize("place", [lambda game: game, rmax.to_pettingzoo])
def test_given_an_adversary_it_plays_its_own_seat_only(place):
    env = place(rmax.Game.from_matrix(ROCK_PAPER_SCISSORS))
    agent = SelfPlay.for_env(env, seed=0)
    rmax.simulate(env, agent, 100, adversary=lambda state: 2, seed=0)
    assert agent.visits.sum(axis=(0, 1)).tolist() == [0, 0, 100]


def test_a_saved_agent_goes_on_as_it_would_have(tmp_path):
    game = games.soccer(2, 3)
    agent = SelfPlay.for_env(game, seed=0)
    rmax.simulate(game, agent, 5000, seed=0)
    agent.save(tmp_path / "agent")
    twins = rmax.load(tmp_path / "agent"), pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)
    agent.strategy(0), agent.policy(), agent.certificate()
    for each in (agent, *twins):
        rmax.simulate(game, each, 5000, seed=1)
    assert all((twin.visits == agent.visits).all() for twin in twins)


def test_compare_follows_the_guarantee_without_changing_a_run():
    game = games.soccer(2, 2)
    agents = {"self-play": partial(SelfPlay.for_env, discount=0.9), "uniform": rmax.Policy(np.full((24, 5), 0.2))}
    agents["uniform"].discount = 0.9
    measure = {"guarantee": "guarantee", "steps": lambda agent: getattr(agent, "visits", np.zeros(1)).sum()}
    result = rmax.compare(game, agents, 50, seeds=2, measure=measure)
    assert (result.curves("self-play", "steps") == result.steps).all()
    assert (result.curves("self-play") == rmax.compare(game, agents, 50, seeds=2).curves("self-play")).all()

    agent = SelfPlay.for_env(game, discount=0.9, seed=1)
    rmax.simulate(game, agent, 50, seed=1)
    assert result.curves("self-play", "guarantee")[1, -1] == pytest.approx(
        rmax.evaluate(game, agent.policy()) @ game.start
    )
    assert result.band("uniform", "guarantee").mean == pytest.approx(
        rmax.evaluate(game, agents["uniform"]) @ game.start
    )
    assert {"guarantee", "steps"} <= result.to_table().keys() & result.summary().keys()


def test_a_live_run_is_measured_too():
    env = rmax.to_gymnasium(games.chain())
    run = rmax.simulate(env, rmax.RMax.for_env(env), 20, measure={"steps": lambda agent: agent.stats.steps})
    assert run.curve["steps"].tolist() == list(range(1, 21))


@pytest.mark.parametrize(
    ("measure", "error", "message"),
    [
        ("safety", ValueError, "'guarantee' or a function"),
        ({"regret": len}, ValueError, "other than"),
        (len, TypeError, "map names"),
        ({"text": str}, TypeError, "the measure 'text'"),
        ({"broken": lambda agent: 1 / 0}, ZeroDivisionError, "zero"),
    ],
)
def test_a_bad_measure_is_named(measure, error, message):
    with pytest.raises(error, match=message):
        rmax.simulate(games.chain(), rmax.RMax.for_env(games.chain()), 5, measure=measure)


@pytest.mark.parametrize("options", [{"discount": 1}, {"discount": -0.1}, {"r_min": 1, "r_max": 0}, {"r_max": np.inf}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SelfPlay(1, 2, 2, **options)


def test_a_time_limit_does_not_make_its_policy_short_sighted():
    """Staying pays 1 a step. A round trip of four steps pays 6, just as the episode is cut."""
    agent, noise = SelfPlay(4, 2, 1, seed=0), np.random.default_rng(0)
    for _ in range(2000):
        state = 0
        for step in range(4):
            action, _ = agent.act(state)
            stays = state == action == 0
            next_state, reward = (0, 1) if stays else ((state + 1) % 4, 6 * (state == 3))
            agent.observe(state, action, reward + noise.choice([-0.1, 0.1]), next_state, truncated=step == 3)
            state = next_state
    assert agent.policy().strategy(0).tolist() == [0, 1]


@pytest.mark.parametrize("kind", [SelfPlay, rmax.Certifier])
def test_its_clock_stays_in_step_with_a_loop_that_goes_back_to_the_start_at_the_horizon(kind):
    """Two steps pay 1 by way of state 1. With one step left, it is better to take 0.25."""
    agent, earned = kind(2, 2, 1, r_min=0, r_max=1, horizon=2, seed=0), []
    for _ in range(3000):
        action, _ = agent.act(0)
        agent.observe(0, action, 0.25 * (action == 0), action)
        second, _ = agent.act(action)
        agent.observe(action, second, 1 if action else 0.25 * (second == 0), 0 if action else second)
        earned.append(action)
        assert kind is not SelfPlay or len(earned) < 1000 or agent.strategy(0).tolist() == [0, 1]
    assert np.mean(earned[1000:]) > 0.9
