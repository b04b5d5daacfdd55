"""MDPs of many components, with a period, or in which play rarely passes between regions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import linprog

import exact
import rmax
import zoo

REWARDS = {"costs": [-2, -1], "free": [-1, 0, 0], "prizes": [0, 0, 0, 0, 1], "mixed": [-3, -1, 0, 0, 0, 1]}


def behind_a_corridor(rules, length=60):
    """More states, which lead one to the next and then end. So the numbering runs one way, and components are small."""
    first = len(rules)
    corridor = [[[(0, {state + 1: 1})]] for state in range(first, first + length)]
    return exact.to_game([*rules, *corridor, [[(0, {None: 1})]]], start=first)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [0.05, 0.3])
@pytest.mark.parametrize("kind", REWARDS)
def test_totals_by_components_are_those_of_exact_fractions(kind, ending):
    for seed in range(40):
        rules = exact.random_rules(seed, REWARDS[kind], ending=ending)
        solution, expected = rmax.solve(behind_a_corridor(rules), discount=1), exact.totals(rules)
        values, rows = solution.values[:5], exact.pure(solution.policy)[:5]
        has_value, finite = ~np.isnan(values), np.isfinite(values)
        assert has_value.all() or kind == "mixed"
        assert solution.gap < 1e-8
        assert values[has_value] == pytest.approx(expected[has_value], abs=solution.gap + 1e-30, rel=2e-16)
        assert exact.totals(rules, rows=rows)[finite] == pytest.approx(expected[finite], abs=1e-8)


def blocks(count, size, actions, seed, ending):
    """Each block of states leads within itself and to later ones."""
    random = np.random.default_rng(seed)
    state, _, _ = zoo.axes(count * size, actions)
    shape, first = (count * size, actions, 1), state // size * size
    inside = [first + random.integers(size, size=shape) for _ in range(2)]
    onward = np.minimum(first + size + random.integers(2 * size, size=shape), count * size - 1)
    reward = random.normal(size=shape)
    outcomes = [(0.6, inside[0], reward), (0.3, inside[1], reward), (0.1 - ending, onward, reward)]
    return zoo.build(shape, [*outcomes, (ending, zoo.END + 0 * onward, reward)] if ending else outcomes)


def linear_program(problem, discount):
    states, actions, _ = problem.rewards.shape
    own = scipy.sparse.kron(scipy.sparse.eye(states), np.ones((actions, 1)))
    return linprog(
        np.ones(states), discount * problem.transitions - own, -problem.rewards.ravel(), bounds=(None, None)
    ).x


@pytest.mark.slow
@pytest.mark.parametrize("tolerance", [0, 1e-3])
@pytest.mark.parametrize(("discount", "ending"), [(1, 0.01), (0.999, 0.01), (0.999, 0)])
@pytest.mark.parametrize(("size", "actions"), [(1, 3), (4, 1), (4, 3), (20, 2)])
def test_many_components_are_worth_what_the_linear_program_says(size, actions, discount, ending, tolerance):
    problem = blocks(400 // size, size, actions, seed=size, ending=ending)
    best, game = linear_program(problem, discount), problem.game()
    solution = rmax.solve(game, discount=discount, tolerance=tolerance)
    assert solution.gap <= max(tolerance, 1e-7)
    assert solution.values == pytest.approx(best, abs=solution.gap + 1e-6)
    assert (rmax.evaluate(game, solution.policy) >= best - 2 * solution.gap - 1e-6).all()


def periodic(period, width, seed):
    """The last state of each phase is never reached."""
    random = np.random.default_rng(seed)
    state, _, _ = zoo.axes(period * width, 3)
    shape, following = (period * width, 3, 1), (state // width + 1) % period * width
    reward = random.normal(size=shape) + 5 * np.sin(state // width)
    return zoo.build(shape, [(p, following + random.integers(width - 1, size=shape), reward) for p in (0.2, 0.3, 0.5)])


@pytest.mark.parametrize("period", [2, 3, 24])
@pytest.mark.parametrize("discount", [0.5, 0.99, 0.9999])
def test_a_periodic_mdp_is_worth_what_the_linear_program_says(period, discount):
    problem = periodic(period, 8, seed=period)
    solution = rmax.solve(problem.game(), discount=discount, tolerance=1e-6)
    assert solution.gap <= 1e-6
    assert solution.values == pytest.approx(linear_program(problem, discount), rel=1e-8, abs=2e-6)


def test_a_long_period_takes_no_more_sweeps_than_a_short_one():
    games = [periodic(period, 8, seed=0).game() for period in (5, 500)]
    short, long = (rmax.solve(game, discount=0.999, tolerance=1e-6).stage_games / game.n_states for game in games)
    assert long <= short < 20


@pytest.mark.parametrize("period", [3, 24])
def test_the_reward_per_step_of_a_periodic_mdp_is_that_of_the_linear_program(period):
    problem = periodic(period, 8, seed=period)
    states = len(problem.start)
    own = scipy.sparse.kron(scipy.sparse.eye(states), np.ones((3, 1)))
    constraints = scipy.sparse.hstack([problem.transitions - own, -np.ones((3 * states, 1))])
    rate = linprog(np.eye(states + 1)[-1], constraints, -problem.rewards.ravel(), bounds=(None, None)).fun
    bounds = rmax.long_run_value(problem.game())
    assert rate - 1e-6 <= bounds.lower <= rate + 1e-8
    assert rate - 1e-8 <= bounds.upper <= rate + 1e-6


def two_basins(depth):
    """A walk that drifts towards both of its ends. The high half pays, and in the low half a push uphill costs."""

    def up(state, push):
        return 0 if state == 2 * depth else 0.4 if state >= depth else (0.1, 0.13)[push]

    def down(state):
        return 0 if state == 0 else 0.4 if state <= depth else 0.11

    def pay(state, push):
        return (state > depth) - 0.01 * push

    def step(state, push):
        moves = {state + 1: up(state, push), state - 1: down(state), state: 1 - up(state, push) - down(state)}
        return [(probability, target, pay(state, push)) for target, probability in moves.items() if probability]

    def rate(rule):
        """By detailed balance."""
        weights = [Fraction(1)]
        for state in range(2 * depth):
            weights.append(weights[-1] * Fraction(up(state, rule(state))) / Fraction(down(state + 1)))
        return float(
            sum(weight * Fraction(pay(state, rule(state))) for state, weight in enumerate(weights)) / sum(weights)
        )

    return rmax.Game.from_function(0, 2, step), rate


@pytest.mark.parametrize("depth", [10, 20, 30, 40])
def test_the_bounds_meet_where_play_rarely_passes_between_two_regions(depth):
    game, rate = two_basins(depth)
    bounds = rmax.long_run_value(game)
    assert bounds.upper - bounds.lower < 1e-6
    assert bounds.lower <= rate(bounds.policy.act) <= bounds.upper
    assert rate(lambda state: int(state < depth)) <= bounds.upper


def test_bounds_that_stay_apart_in_an_mdp_are_reported_and_still_hold():
    game, rate = two_basins(100)
    with pytest.warns(RuntimeWarning, match="rounding keeps the bounds apart") as caught:
        bounds = rmax.long_run_value(game)
    assert caught[0].filename == __file__
    assert bounds.lower <= rate(bounds.policy.act)
    assert rate(lambda state: int(state < 100)) <= bounds.upper


def two_arms(length, reward):
    """Haddad and Monmege (2014): on either arm, each step returns to the centre with probability 1/2."""

    def step(state, _):
        if state == 0:
            return [(0.7, 1, reward(0)), (0.3, -1, reward(0))]
        further = state + np.sign(state).item()
        return [(0.5, 0, reward(0)), (0.5, further, reward(further), abs(further) == length)]

    return rmax.Game.from_function(0, 1, step)


@pytest.mark.parametrize("length", [20, 100, 300])
def test_a_chain_that_takes_ages_to_end_has_a_small_gap(length):
    chance = rmax.solve(two_arms(length, lambda state: state == length), discount=1)
    assert abs(chance.value - 0.7) <= chance.gap < 1e-10
    steps = rmax.solve(two_arms(length, lambda _: 1), discount=1)
    assert abs(steps.value - (3 * 2 ** (length - 1) - 2)) <= steps.gap < 1e-10 * steps.value


@pytest.mark.parametrize("objective", [{"discount": 0.99}, {"discount": 1}, {"horizon": 30}])
def test_a_tolerance_that_was_not_reached_is_reported(objective):
    game = blocks(10, 4, 2, seed=0, ending=0.05).game()
    with pytest.warns(RuntimeWarning, match="proven only to within .*, and not to the tolerance of 1e-20") as caught:
        solution = rmax.solve(game, tolerance=1e-20, **objective)
    assert caught[0].filename == __file__
    assert solution.gap > 1e-20


@pytest.mark.parametrize("back", [0, 2], ids=["a loop", "a cycle"])
@pytest.mark.parametrize(("chance", "prize"), [(1e-300, 1e-30), (1e-200, 1e-120)])
def test_the_gap_covers_a_product_that_is_too_small_for_a_float(chance, prize, back):
    rules = [[[(0, {back: 1, 1: chance})]], [[(prize, {None: 1})]], [[(0, {0: 1})]]]
    with pytest.warns(RuntimeWarning, match="proven only"):
        solution = rmax.solve(behind_a_corridor(rules), discount=1)
    assert abs(solution.values[0] - prize) <= solution.gap


RARE, TINY = 1e-300, 1e-30


@pytest.mark.filterwarnings("ignore:the values are proven only")
@pytest.mark.parametrize(
    ("outcomes", "value", "action"),
    [
        ([[[(1, 0, 0), (RARE, 0, TINY, True)]]], TINY, 0),
        ([[[(1, 0, 0), (RARE, 0, -TINY, True)]]], -TINY, 0),
        ([[[(1, 0, 0), (RARE, 0, 0, True)], [(1, 1, 0)]], [[(1, 0, 0)], [(1, 1, TINY, True)]]], TINY, 1),
        (
            [
                [[(1, 1, 0), (RARE, 2, 0), (RARE, 0, 0, True)]],
                [[(1, 0, 0), (RARE, 1, 0, True)]],
                [[(1, 2, TINY, True)]],
            ],
            TINY / 3,
            0,
        ),
    ],
    ids=["a prize", "a cost", "an exit that pays nothing", "one exit in three"],
)
def test_a_tiny_reward_behind_a_rare_exit_is_not_lost(outcomes, value, action):
    game = rmax.Game.from_function(0, lambda state: range(len(outcomes[state])), lambda state, a: outcomes[state][a])
    solution = rmax.solve(game, discount=1)
    assert abs(solution.value - value) <= solution.gap
    assert solution.policy.act(0) == action


@pytest.mark.parametrize("odds", [3, 7, 11])
def test_a_fair_bet_whose_products_underflow_is_worth_nothing(odds):
    outcomes = [[(1, 0, 0), (odds * RARE, 0, TINY), (RARE, 0, -odds * TINY)], [(1, 0, 0, True)]]
    game = rmax.Game.from_function(0, [0, 1], lambda _, action: outcomes[action])
    assert rmax.solve(game, discount=1).value == 0


@pytest.mark.parametrize("ending", [0.5, 0.1])
def test_states_that_can_avoid_every_cost_are_worth_exactly_nothing(ending):
    state, action, _ = zoo.axes(200, 2)
    lowest, cost = 1 - action, (action == 1) | (state == 0)
    walk = [((1 - ending) / 2, np.clip(state + move, lowest, 199), 0) for move in (-1, 1)]
    solution = rmax.solve(zoo.build((200, 2, 1), [*walk, (ending, zoo.END, -1.0 * cost)]).game(), discount=1)
    assert solution.values.tolist() == [pytest.approx(-ending), *[0] * 199]
    assert solution.stage_games < 20 * 200


def test_a_tolerance_that_only_the_residuals_can_prove_is_reached():
    state, _, _ = zoo.axes(3000, 1)
    walk = zoo.build(
        (3000, 1, 1), [(0.7, np.where(state > 0, state - 1, zoo.END), -1), (0.3, np.minimum(state + 1, 2999), -1)]
    )
    assert rmax.solve(walk.game(), discount=1, tolerance=1e-8).gap <= 1e-8
