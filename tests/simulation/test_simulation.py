"""`simulate` on a `Game`, against every kind of adversary."""

import numpy as np
import pytest

import reference
import rmax
from rmax import games
from samples import mdp, random_arrays, to_arrays, to_game, uniform

PAYOFFS = np.array([[3.0, 0.0, 4.0], [0.0, 1.0, 2.0]])
"""Its value is 0.75, with the strategies (1/4, 3/4) and (1/4, 3/4, 0)."""
MATRIX = rmax.Game.from_matrix(PAYOFFS)
NAMES = ["random", "minimax", "best-response", "blocker"]


def repeated_learner(game, seed=0):
    return rmax.RMax.for_env(game, horizon=1, known_after=1, seed=seed)


@pytest.mark.parametrize("seed", range(4))
def test_a_run_earns_what_the_stationary_distribution_says(seed):
    arrays, start = random_arrays(seed, (5, 3, 2), ends=True, masks=True), np.array([0.2, 0, 0.3, 0.5, 0])
    weights = uniform(arrays.legal)[:, :, None] * uniform(arrays.adversary_legal)[:, None, :]
    moves = np.einsum("sab,sabt->st", weights, arrays.transitions)
    ends = 1 - moves.sum(axis=1)
    shares = start @ np.linalg.matrix_power(moves + np.outer(ends, start), 10_000)
    run = rmax.simulate(to_game(arrays, start=start), uniform(arrays.legal), 1_000_000, seed=seed)
    assert run.mean_reward == pytest.approx(shares @ (weights * arrays.rewards).sum(axis=(1, 2)), abs=0.002)
    assert run.episodes / run.steps == pytest.approx(shares @ ends, abs=0.002)


@pytest.mark.parametrize("outcomes", [3, 200])
def test_outcomes_are_drawn_by_their_probabilities(outcomes):
    chances = np.random.default_rng(0).dirichlet(np.ones(outcomes))
    game = rmax.Game(np.zeros((outcomes, 1)), np.tile(chances, (outcomes, 1, 1)))
    agent = rmax.RMax.for_env(game, horizon=1, known_after=2000)
    rmax.simulate(game, agent, 1_000_000, seed=0)
    drawn = to_arrays(agent.model()).transitions[:-1][agent.known][:, :-1]
    assert (np.abs(drawn.mean(axis=0) - chances) <= 5 * np.sqrt(chances / (2000 * len(drawn)))).all()


def test_the_agent_is_paid_each_outcomes_own_reward():
    game = rmax.Game.from_table(
        {"state": [0, 0], "action": [0, 0], "next_state": [0, 0], "probability": [0.25, 0.75], "reward": [8, 0]}
    )
    totals = [rmax.simulate(game, [[1]], 1, seed=seed).total_reward for seed in range(1000)]
    assert set(totals) == {0, 8}
    assert np.mean(totals) == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 6}, {}], ids=str)
def test_a_run_teaches_what_act_and_observe_do(objective):
    # Without chance in the game or the strategies, both loops must take the very same steps.
    random, shape = np.random.default_rng(0), (30, 3, 1)
    arrays = reference.Game(random.random(shape), np.eye(31)[random.integers(31, size=shape)][..., :-1])
    driven, simulated = (rmax.RMax(*shape, seed=0, **objective) for _ in range(2))
    state, total = 0, 0
    for _ in range(5000):
        action = driven.act(state)
        reward, row = arrays.rewards[state, action, 0], arrays.transitions[state, action, 0]
        driven.observe(state, action, reward, row.argmax(), terminated=not row.any())
        state, total = row.argmax(), total + reward
    assert rmax.simulate(to_game(arrays), simulated, 5000).total_reward == pytest.approx(total)
    assert simulated.stats == driven.stats


@pytest.mark.parametrize(
    ("adversary", "expected"),
    [
        ("random", 7 / 3),
        ("minimax", 0.75),
        ("best-response", 0),
        ("blocker", 0),
        ([[0.5, 0, 0.5]], 3.5),
        (rmax.Policy([[[1, 0, 0]], [[0, 1, 0]]]), 1.5),
        (lambda state: 2, 4),
    ],
    ids=[*NAMES, "array", "clocked policy", "function"],
)
def test_each_adversary_holds_the_first_row_to_what_it_should(adversary, expected):
    run = rmax.simulate(MATRIX, [[1, 0]], 100_000, adversary=adversary, seed=0)
    assert run.mean_reward == pytest.approx(expected, abs=0.02)


def test_the_best_response_looks_ahead():
    # Action 0 costs the adversary 1 now, and then holds the agent to -1 for ever.
    game = rmax.Game([[[1, 0]], [[-1, -1]]], [[[[0, 1], [1, 0]]], [[[0, 1], [0, 1]]]])
    for adversary in ("best-response", "minimax"):
        assert rmax.simulate(game, [[1], [1]], 100, adversary=adversary).total_reward == -98


@pytest.mark.parametrize("adversary", NAMES)
@pytest.mark.parametrize("seed", range(3))
def test_r_max_reaches_the_value_of_a_repeated_game_against_any_adversary(adversary, seed):
    payoffs = np.random.default_rng(seed).random((5, 5))
    game = rmax.Game.from_matrix(payoffs)
    run = rmax.simulate(game, repeated_learner(game, seed), 200_000, adversary=adversary, seed=seed)
    assert run.mean_reward >= reference.solve_matrix_game(payoffs)[0] - 0.004


@pytest.mark.slow
@pytest.mark.parametrize("adversary", NAMES)
@pytest.mark.parametrize("objective", [{"discount": 0.95}, {"horizon": 30}], ids=str)
def test_r_max_reaches_the_value_of_a_stochastic_game_against_any_adversary(adversary, objective):
    game = games.garnet(6, 3, 3, successors=3)
    longer, shorter = reference.solve(to_arrays(game), horizon=40)[:2]
    agent = rmax.RMax.for_env(game, known_after=500, seed=0, **objective)
    rmax.simulate(game, agent, 1_000_000, adversary=adversary, seed=0)
    run = rmax.simulate(game, agent, 300_000, adversary=adversary, seed=0)
    assert run.mean_reward >= longer.values[0] - shorter.values[0] - 0.01


def test_the_blocker_hides_entries_and_pays_for_it():
    agent = repeated_learner(MATRIX)
    run = rmax.simulate(MATRIX, agent, 10_000, adversary="blocker", seed=0)
    assert not agent.known[0, :, 2].any()
    assert run.mean_reward >= 0.75


def test_two_learners_both_find_the_equilibrium():
    agent, rival = repeated_learner(MATRIX), repeated_learner(MATRIX.swapped(), 1)
    run = rmax.simulate(MATRIX, agent, 200_000, adversary=rival, seed=0)
    assert run.mean_reward == pytest.approx(0.75, abs=0.01)
    assert agent.strategy(0) == pytest.approx([0.25, 0.75])
    assert rival.strategy(0) == pytest.approx([0.25, 0.75, 0])


def test_the_second_agent_sees_the_game_from_its_own_side():
    game = to_game(random_arrays(0, (4, 2, 3), ends=True, masks=True))
    agent, rival = (rmax.RMax.for_env(side, discount=0.9, known_after=5, seed=0) for side in (game, game.swapped()))
    rmax.simulate(game, agent, 5000, adversary=rival, seed=0)
    own, other, known = to_arrays(agent.model()), to_arrays(rival.model()), agent.known
    assert known.any()
    assert np.array_equal(rival.known.swapaxes(1, 2), known)
    assert np.array_equal(other.rewards.swapaxes(1, 2)[:-1][known], -own.rewards[:-1][known])
    assert np.array_equal(other.transitions.swapaxes(1, 2)[:-1][known], own.transitions[:-1][known])


def test_two_learners_with_the_same_seed_draw_independently():
    game = rmax.Game.from_matrix([[1, -1], [-1, 1]])
    run = rmax.simulate(game, repeated_learner(game), 100_000, adversary=repeated_learner(game.swapped()), seed=0)
    assert run.mean_reward == pytest.approx(0, abs=0.02)


def test_a_function_is_asked_and_answers_by_label():
    game = rmax.Game([[[1, 2]]], np.ones((1, 1, 2, 1)), states=["only"], adversary_actions=["low", "high"])
    assert rmax.simulate(game, [[1]], 5, adversary={"only": "high"}.get).total_reward == 10


def test_a_policys_clock_runs_in_a_simulation():
    game, policy = mdp((0, 0, 1, 0), (0, 1, 10, 0), (0, 2, 100, None)), np.eye(3)[:, None, :]
    assert rmax.simulate(game, policy[:2], 5).total_reward == 23
    assert rmax.simulate(game, policy[[0, 2, 1]], 4).total_reward == 202


@pytest.mark.parametrize("adversary", NAMES)
def test_the_seeds_decide_a_run(adversary):
    def run(seed):
        game = games.garnet(10, 3, 3)
        agent = rmax.RMax.for_env(game, discount=0.9, seed=0)
        return rmax.simulate(game, agent, 5000, adversary=adversary, seed=seed).curve["total_reward"].tolist()

    assert run(1) == run(1) != run(2)


@pytest.mark.parametrize("steps", [0, 1, 499, 501, 100_003])
def test_the_curve_is_of_bounded_length_and_ends_at_the_totals(steps):
    run = rmax.simulate(mdp((0, 0, 2, 1), (1, 0, 2, None)), rmax.RMax(2, 1, known_after=1), steps)
    curve = run.curve
    assert len(curve["step"]) == min(steps, 500)
    assert np.array_equal(curve["total_reward"], 2 * curve["step"])
    assert np.array_equal(curve["episodes"], curve["step"] // 2)
    assert np.array_equal(curve["known"], curve["step"].clip(max=2))
    assert (run.steps, run.total_reward, run.episodes) == (steps, 2 * steps, steps // 2)


@pytest.mark.parametrize("argument", ["adversary", "progress"])
def test_a_callbacks_exception_reaches_the_caller_as_itself(argument):
    def fail(_):
        raise error

    agent, error = repeated_learner(MATRIX), KeyError("mine")
    with pytest.raises(KeyError) as caught:
        rmax.simulate(MATRIX, agent, 10**12, **{argument: fail})
    assert caught.value is error
    assert rmax.simulate(MATRIX, agent, 10).steps == 10


@pytest.mark.parametrize("answer", [3, -1, 2**70, 0.5, None, "a", [0], True])
def test_rubbish_from_a_function_is_refused(answer):
    agent = repeated_learner(MATRIX)
    with pytest.raises((TypeError, ValueError), match=r"adversary.action"):
        rmax.simulate(MATRIX, agent, 10, adversary=lambda state: answer)
    assert agent.stats.steps == 0


def test_an_illegal_answer_from_a_function_is_refused():
    with pytest.raises(ValueError, match="not legal"):
        rmax.simulate(games.big_match(), [[0, 1], [1, 0], [1, 0]], 10, adversary=lambda state: 1)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"adversary": "minmax"}, ValueError, "minimax"),
        ({"adversary": [[1, 0]]}, ValueError, "adversary"),
        ({"adversary": rmax.RMax(1, 2, 3)}, ValueError, "adversary"),
        ({"agent": rmax.RMax(1, 3, 3)}, ValueError, "agent"),
        ({"agent": rmax.RMax(1, 2, 3, r_max=1)}, ValueError, "r_max"),
        ({"agent": "r-max"}, TypeError, "agent"),
        ({"env": PAYOFFS}, TypeError, "env"),
        ({"steps": -1}, ValueError, "steps"),
        ({"steps": 1.5}, ValueError, "steps"),
        ({"seed": "x"}, TypeError, "seed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_argument_is_refused_by_name(change, error, message):
    with pytest.raises(error, match=message):
        rmax.simulate(**{"env": MATRIX, "agent": repeated_learner(MATRIX), "steps": 100, "seed": 0} | change)


def test_a_guarantee_ignores_an_infinite_value_away_from_the_start():
    # Action 0 ends the episode and pays 1. Action 1 leads to a state that loses 1 a step for ever.
    table = {"state": [0, 0, 1], "action": [0, 1, 0], "next_state": [0, 1, 1], "reward": [1, 0, -1]}
    game = rmax.Game.from_table(table | {"probability": [1, 1, 1], "terminated": [True, False, False]})
    run = rmax.simulate(game, rmax.solve(game, discount=1).policy, 2, measure="guarantee")
    assert run.curve["guarantee"] == pytest.approx([1, 1])
