"""The built-in games are the published ones, and R-MAX learns them."""

import numpy as np
import pytest

import reference
import rmax
from rmax import games
from samples import cases, to_arrays, uniform

UP, RIGHT, DOWN, LEFT, STAND = range(5)
SOCCER = games.soccer()


def outcomes(game, *entry):
    """The chance of each `(next state, reward)`, with `None` for an end."""
    found = {}
    columns = ("state", "action", "adversary_action", "next_state", "probability", "reward", "terminated")
    table = game.to_table()
    rows = np.all([table[name] == part for name, part in zip(columns, entry, strict=False)], axis=0)
    for next_state, probability, reward, terminated in zip(*(table[name][rows] for name in columns[3:]), strict=True):
        key = (None if terminated else int(next_state), round(float(reward), 12))
        found[key] = found.get(key, 0) + probability
    return found


@pytest.mark.parametrize("name", ["river_swim", "six_arms", "chain"])
def test_a_classic_mdp_is_as_published(name):
    case, game = cases("classic")[name], getattr(games, name)()
    for entry in np.ndindex(game.n_states, game.n_actions):
        published = {(row[2], row[4]): row[3] for row in case["rows"] if tuple(row[:2]) == entry}
        assert outcomes(game, *entry) == pytest.approx(published)
    assert len(game.to_table()["state"]) == len(case["rows"])
    assert {state: p for state, p in enumerate(game.start) if p} == dict(case["start"])


def test_soccer_has_its_known_value_at_both_starts():
    values = rmax.solve(SOCCER, discount=0.9).values
    assert SOCCER.n_states == 760
    assert values[SOCCER.state((1, 3), (2, 1), agent_has_ball=True)] == pytest.approx(0.218484, abs=1e-6)
    assert np.sort(values[SOCCER.start > 0]) == pytest.approx([-0.218484, 0.218484], abs=1e-6)


def test_walking_into_the_other_player_leaves_the_ball_with_the_one_who_stood():
    before, after = (SOCCER.state((1, 2), (1, 1), agent_has_ball=has) for has in (True, False))
    assert outcomes(SOCCER, before, LEFT, STAND) == {(after, 0): 1}


def test_the_moves_in_soccer_run_in_random_order():
    first = SOCCER.state((1, 2), (1, 1), agent_has_ball=True)
    second = SOCCER.state((1, 3), (1, 2), agent_has_ball=False)
    before = SOCCER.state((1, 3), (1, 1), agent_has_ball=True)
    assert outcomes(SOCCER, before, LEFT, RIGHT) == {(first, 0): 0.5, (second, 0): 0.5}


@pytest.mark.parametrize(("row", "scores"), [(0, False), (1, True), (2, True), (3, False)])
def test_goals_lie_beyond_the_middle_rows(row, scores):
    attack, defence = (SOCCER.state((row, 0), (row, 4), agent_has_ball=has) for has in (True, False))
    assert outcomes(SOCCER, attack, LEFT, RIGHT) == {(None, 1) if scores else (attack, 0): 1}
    assert outcomes(SOCCER, defence, LEFT, RIGHT) == {(None, -1) if scores else (defence, 0): 1}


def test_carrying_the_ball_into_the_own_goal_scores_for_the_other_side():
    assert outcomes(SOCCER, SOCCER.state((1, 4), (3, 0), agent_has_ball=True), RIGHT, STAND) == {(None, -1): 1}
    assert outcomes(SOCCER, SOCCER.state((3, 4), (1, 0), agent_has_ball=False), STAND, LEFT) == {(None, 1): 1}


@pytest.mark.parametrize("shape", [(1, 2), (2, 3), (3, 4), (5, 3)])
def test_soccer_is_fair_on_any_pitch(shape):
    assert rmax.solve(games.soccer(*shape), discount=0.9).value == pytest.approx(0, abs=1e-9)


def test_a_uniform_policy_has_its_known_value_in_soccer():
    assert rmax.evaluate(SOCCER, uniform(SOCCER.legal), discount=0.9) @ SOCCER.start == pytest.approx(-0.58, abs=0.01)


@pytest.mark.slow
def test_r_max_learns_soccer_with_few_lps():
    agent = rmax.RMax.for_env(SOCCER, discount=0.9, known_after=10, seed=0)
    rmax.simulate(SOCCER, agent, 3_000_000, seed=0)
    assert rmax.evaluate(SOCCER, agent.policy()) @ SOCCER.start >= -0.06
    assert agent.stats.lp_solves < 0.05 * agent.stats.stage_games


def test_r_max_earns_nearly_what_the_best_policy_does_on_river_swim():
    game = games.river_swim()
    agents = [rmax.RMax.for_env(game, discount=0.95, known_after=16, seed=seed) for seed in range(100)]
    totals = [rmax.simulate(game, agent, 5000, seed=seed).total_reward for seed, agent in enumerate(agents)]
    assert np.mean(totals) > 0.85 * reference.solve(to_arrays(game), horizon=5000)[0].values @ game.start


def test_rock_paper_scissors_is_played_uniformly():
    game = games.rock_paper_scissors()
    assert outcomes(game, 0, 1, 0) == {(0, 1): 1}
    assert np.asarray(rmax.solve(game, discount=0.5).policy)[0] == pytest.approx([1 / 3] * 3)


def test_a_grid_without_slips_is_worth_its_shortest_path():
    assert rmax.solve(games.grid_world(3, 5, slip=0), discount=0.9).value == pytest.approx(0.9**5)
    assert rmax.solve(games.grid_world(3, 5, slip=0, step_reward=-1), horizon=50).value == pytest.approx(-4)


def test_a_slip_goes_to_either_side():
    assert outcomes(games.grid_world(3, 3), 5, DOWN) == pytest.approx({(8, 1): 0.8, (4, 0): 0.1, (5, 0): 0.1})


def test_a_garnet_has_the_successors_asked_for_and_follows_its_seed():
    first, again, other = (to_arrays(games.garnet(9, 3, 2, successors=4, seed=seed)) for seed in (1, 1, 2))
    assert ((first.transitions > 0).sum(axis=-1) == 4).all()
    assert np.array_equal(first.transitions, again.transitions)
    assert not np.array_equal(first.transitions, other.transitions)


def test_an_inspection_cleans_its_server_and_catches_an_attack_on_it():
    game = games.security(2, breach=0.6, catch_reward=0.5)
    assert outcomes(game, 0b01, 0, 0) == pytest.approx({(0, 0.5): 1})
    assert outcomes(game, 0b01, 0, 1) == pytest.approx({(0, 0): 0.4, (0b10, round(-2 / 3, 12)): 0.6})
    expected = reference.solve(to_arrays(game), horizon=5)[0].values
    assert rmax.solve(game, horizon=5).values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (games.soccer, {"columns": 1}),
        (games.river_swim, {"n_states": 2}),
        (games.chain, {"slip": 1.5}),
        (games.grid_world, {"slip": np.nan}),
        (games.garnet, {"successors": 0}),
        (games.garnet, {"seed": -1}),
        (games.security, {"servers": 0}),
    ],
)
def test_a_bad_option_is_refused_by_name(make, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make(**options)
