"""Under a mask, a learned or solved policy plays the best action that is left."""

import itertools
import pickle
import weakref

import numpy as np
import pytest

import reference
import rmax
from rmax import games

PAY = {"first": 10, "second": 9, "scrap": -1000}
SHOP = rmax.Game.from_function("shop", list(PAY), lambda _, action: [(1, "shop", PAY[action])])


def learned(kind, game=SHOP, **options):
    agent = kind.for_env(game, seed=0, **options)
    for action in list(PAY) * 300:
        agent.observe("shop", action, PAY[action], "shop")
    return agent


MAKERS = {
    "discount": lambda: rmax.solve(SHOP, discount=0.9).policy,
    "horizon": lambda: rmax.solve(SHOP, horizon=7).policy,
    "rate": lambda: rmax.long_run_value(SHOP).policy,
    "RMax": lambda: learned(rmax.RMax).policy(),
    "RMax with a horizon": lambda: learned(rmax.RMax, horizon=4).policy(),
    "MinimaxQ": lambda: learned(rmax.MinimaxQ, discount=0.1).policy(),
    "SelfPlay": lambda: learned(rmax.SelfPlay, discount=0.5).policy(),
    "certificate": lambda: learned(rmax.RMax, discount=0.1).certificate().policy,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_second_best_is_played_also_after_saving_and_fitting(make, tmp_path):
    make().save(tmp_path / "policy")
    reordered = rmax.Game.from_function("shop", list(PAY)[::-1], lambda *_: [(1, "shop", 0)])
    for policy in (
        make(),
        rmax.load(tmp_path / "policy"),
        pickle.loads(pickle.dumps(make())),
        make().for_game(reordered),
    ):
        assert {policy.act("shop", {"second", "scrap"}) for _ in range(30)} == {"second"}


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("objective", [{"discount": 0.8}, {"horizon": 4}], ids=str)
def test_what_is_played_is_maximin_among_the_rows_that_are_left(columns, objective):
    game = games.garnet(6, 4, columns, seed=1)
    solution = rmax.solve(game, **objective)
    for step in range(objective.get("horizon", 1)):
        later = rmax.solve(game, horizon=4 - step) if step else solution
        for state, masked in itertools.product(range(6), range(4)):
            q, legal = later.stage_game(state), np.arange(4) != masked
            strategy = solution.policy.strategy(state, legal, step=step)
            assert strategy[masked] == 0
            assert (strategy @ q).min() == pytest.approx(reference.solve_matrix_game(q[legal])[0], abs=1e-6)


def test_without_rock_each_side_plays_the_maximin_of_the_other_two():
    solution = rmax.solve(games.rock_paper_scissors(), horizon=1)
    # Against all three columns, paper with probability x earns min(2x - 1, 1 - x, -x), which is highest at 1/3.
    for policy in (solution.policy, solution.adversary_policy):
        assert policy.strategy(0, [False, True, True]) == pytest.approx([0, 1 / 3, 2 / 3])


def test_a_dead_end_comes_last():
    def step(state, action):
        yield (1, "pit", -1) if "pit" in (state, action) else (1, "home", -len(action), True)

    game = rmax.Game.from_function("road", ["pit", "car", "bicycle"], step)
    assert rmax.solve(game, discount=1).policy.act("road", {"pit", "bicycle"}) == "bicycle"


def test_a_factored_policy_plays_the_second_best_of_the_flat_game():
    game = games.sysadmin(3)
    policy, flat = rmax.solve(game, discount=0.9).policy, rmax.solve(game.flatten(), discount=0.9)
    for state in game.states:
        q, legal = flat.stage_game(state)[:, 0], policy.strategy(state) == 0
        assert policy.strategy(state, legal) @ q == pytest.approx(q[legal].max())


def test_a_factored_agent_s_policy_plays_the_second_best():
    agent = rmax.RMax(rmax.Factors({"x": 2}, {"x": ["x"]}, rewards=[[rmax.Factors.ACTION]]), list(PAY), discount=0.5)
    for action in list(PAY) * 30:
        agent.observe((0,), action, PAY[action], (0,))
    assert agent.policy().strategy((0,), {"second", "scrap"}).tolist() == [0, 1, 0]


def test_a_policy_outlives_its_game_and_the_solution_s_values():
    game = rmax.Game.from_table(SHOP.to_table())
    solution, alive = rmax.solve(game, discount=0.9), weakref.ref(game)
    policy = solution.policy
    solution.values[:] = np.nan
    del game, solution
    assert alive() is None
    assert policy.act("shop", {"second", "scrap"}) == "second"
