import numpy as np
import pytest

import rmax


def logged():
    agent = rmax.RMax(None, ["left", "right"], discount=0.5, seed=0)
    for reward, next_state in [(1, "b"), (1, "b"), (3, "b"), (-2, "c")]:
        agent.start_episode()
        agent.observe("a", "left", reward, next_state)
    agent.start_episode()
    agent.observe("b", "right", 4, None, terminated=True)
    return agent


def test_visits_count_the_steps_of_each_entry():
    assert logged().visits.tolist() == [[[4], [0]], [[0], [1]], [[0], [0]]]


def test_the_empirical_game_has_the_frequencies_and_no_optimism():
    game = logged().empirical_game()
    assert list(game.states) == ["a", "b", "c"]
    assert game.start.tolist() == [0.8, 0.2, 0]
    # "c" was never played, so it pays the lowest reward and leads back.
    expected = np.linalg.solve(np.eye(3) - 0.5 * np.array([[0, 0.75, 0.25], [0, 0, 0], [1, 0, 0]]), [0.75, 4, -2])
    assert rmax.solve(game, discount=0.5).values == pytest.approx(expected)


def test_what_a_log_never_shows_does_not_make_a_rule_worth_nothing():
    agent = rmax.RMax(None, 2, 2)
    for state, action, next_state in [("a", 0, "a"), ("a", 1, "a")] * 50 + [("a", 0, "never played")]:
        agent.observe(state, action, 5, next_state, adversary_action=action)
    assert rmax.long_run_value(agent.empirical_game(), lambda _: 0).lower == pytest.approx(5)


def test_the_empirical_game_keeps_its_labels_when_the_agent_meets_more():
    agent = logged()
    game = agent.empirical_game()
    agent.observe("d", "left", 0, "e")
    assert game.n_states == 3


@pytest.mark.parametrize("kind", [rmax.RMax, rmax.MinimaxQ])
def test_the_empirical_game_approaches_the_true_one(kind):
    game = rmax.games.soccer(2, 2)
    agent = kind.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 300_000, adversary="random", seed=0)
    assert agent.visits.sum() == 300_000
    values = [rmax.solve(each, discount=0.9).values for each in (agent.empirical_game(), game)]
    assert np.abs(values[0] - values[1])[game.start > 0].max() < 0.05


def test_an_agent_without_samples_has_no_empirical_game():
    with pytest.raises(ValueError, match="no samples"):
        rmax.RMax(2, 2).empirical_game()
