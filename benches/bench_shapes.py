"""Building, solving and learning in games of many shapes, and with many options. None has a rival."""

from functools import partial

import numpy as np
import pytest

from harness.problems import Problem, case, garnet
from rmax import E3, Game, MinimaxQ, Policy, RMax, evaluate, games, long_run_value, simulate, solve

pytestmark = pytest.mark.benchmark(max_time=0.15)

STEPS = 200_000

SHAPES = [
    case("river_swim", "RiverSwim", games.river_swim),
    case("soccer", "soccer", games.soccer),
    case("security", "security, 8 servers", partial(games.security, 8)),
    case("grid", "a 100x100 grid", partial(games.grid_world, 100, 100)),
    case("dense_mdp", "Garnet 300x30, all 300 successors", garnet(300, 30, successors=300)),
    case("2x2", "a random game 2,000x2x2", garnet(2000, 2, 2)),
    case("2x30", "a random game 100x2x30", garnet(100, 2, 30)),
    case("10x10", "a random game 50x10x10", garnet(50, 10, 10)),
    case("30x30", "a random game 5x30x30", garnet(5, 30, 30)),
]


@pytest.mark.parametrize(
    "make",
    [
        case("river_swim", partial(games.river_swim)),
        case("soccer", partial(games.soccer)),
        case("large_soccer", partial(games.soccer, 8, 10)),
        case("security", partial(games.security, 12)),
        case("chain", partial(games.chain, 100_000)),
        case("grid", partial(games.grid_world, 1000, 1000), slow=True),
        case("garnet", partial(games.garnet, 100_000, 10, successors=10)),
    ],
)
def test_make_a_built_in_game(timed, report, make):
    arguments = [*map(str, make.args), *(f"{name}={value}" for name, value in make.keywords.items())]
    report.call(timed(f"`games.{make.func.__name__}({', '.join(arguments)})`", make))


@pytest.mark.parametrize("states", [10, 1000])
def test_build_from_dense_arrays(timed, report, states):
    problem = Problem.of(games.garnet(states, 10))
    build = partial(Game, problem.rewards, problem.dense_transitions())
    report.call(timed(f"`Game` from dense arrays, {states:,}x10", build))


def test_build_from_a_table(timed, report):
    table = games.garnet(100_000, 2).to_table()
    labelled = table | {name: [f"s{state}" for state in table[name].tolist()] for name in ("state", "next_state")}
    order = np.random.default_rng(0).permutation(len(table["state"]))
    shuffled = {name: column[order] for name, column in table.items()}
    for form, columns in {"": table, ", text labels": labelled, ", shuffled": shuffled}.items():
        report.call(timed(f"`Game.from_table`, 1,000,000 outcomes{form}", partial(Game.from_table, columns)))


@pytest.mark.parametrize(("title", "make"), SHAPES)
def test_plan(timed, report, title, make):
    game = make()
    solved = timed(f"`solve`, {title}, discount 0.99", partial(solve, game, discount=0.99, threads=1))
    long = timed(f"`solve`, {title}, horizon 1,000", partial(solve, game, horizon=1000, threads=1))
    judged = timed(f"`evaluate`, {title}, discount 0.99", partial(evaluate, game, solved.result.policy))
    assert judged.result == pytest.approx(solved.result.values, rel=1e-6, abs=1e-6)
    for timing in (solved, long, judged):
        report.call(timing)


@pytest.mark.parametrize(("title", "make"), SHAPES)
def test_long_run_value(timed, report, title, make):
    bounds = timed(f"`long_run_value`, {title}", partial(long_run_value, make()))
    assert bounds.result.lower <= bounds.result.upper
    report.call(bounds)


def learn(timed, title, game, make_agent, adversary=lambda: "random"):
    def run(players):
        simulate(game, players[0], STEPS, adversary=players[1], seed=0)
        return players[0]

    ours = timed(f"`simulate`, {STEPS:,} steps, {title}", run, setup=lambda: (make_agent(game, seed=0), adversary()))
    assert ours.result.stats.steps == STEPS
    return ours


DISCOUNTED = partial(RMax.for_env, discount=0.9, known_after=5)


@pytest.mark.parametrize(("title", "make"), SHAPES)
def test_learn_other_shapes(timed, report, title, make):
    report.call(learn(timed, f"{title}, discount 0.9", make(), DISCOUNTED))


@pytest.mark.parametrize(
    ("title", "make", "make_agent"),
    [
        case("no_options_mdp", "RiverSwim, no options", games.river_swim, RMax.for_env),
        case("no_options_game", "soccer, no options", games.soccer, RMax.for_env),
        case("discount_alone", "soccer, discount 0.9 alone", games.soccer, partial(RMax.for_env, discount=0.9)),
        case("high_discount", "Garnet 300x5, discount 0.999", garnet(300, 5), partial(DISCOUNTED, discount=0.999)),
        case("exact", "Garnet 300x5, `tolerance=0`", garnet(300, 5), partial(DISCOUNTED, tolerance=0)),
        case("horizon", "Garnet 300x5, horizon 500", garnet(300, 5), partial(RMax.for_env, horizon=500, known_after=5)),
        case(
            "repeated",
            "a repeated 30x30 game",
            garnet(1, 30, 30),
            partial(RMax.for_env, horizon=1, known_after=1),
        ),
        case("e3", "`E3`, Garnet 300x5", garnet(300, 5), partial(E3.for_env, discount=0.9, known_after=5)),
        case("q_learning", "`MinimaxQ`, Garnet 300x5", garnet(300, 5), MinimaxQ.for_env),
        case("minimax_q", "`MinimaxQ`, soccer", games.soccer, MinimaxQ.for_env),
    ],
)
def test_learn_with_other_options(timed, report, title, make, make_agent):
    report.call(learn(timed, title, make(), make_agent))


@pytest.mark.parametrize("name", ["minimax", "best-response", "blocker", "policy", "function", "self-play"])
def test_learn_against(timed, report, name):
    game = games.soccer()
    adversary = {
        "policy": lambda: Policy(np.full((game.n_states, 5), 0.2)),
        "function": lambda: lambda state: state % 5,
        "self-play": lambda: DISCOUNTED(game.swapped(), seed=1),
    }.get(name, lambda: name)
    report.call(learn(timed, f"soccer, discount 0.9, adversary: {name}", game, DISCOUNTED, adversary))


@pytest.mark.parametrize("labelled", [case("numbered", False), case("labelled", True)])
def test_observe_many(timed, report, labelled):
    table = games.garnet(40_000, 5).to_table()
    log = [table[name] for name in ("state", "action", "reward", "next_state")]
    if labelled:
        log[0], log[3] = ([f"s{state}" for state in column.tolist()] for column in (log[0], log[3]))

    def observe(agent):
        agent.observe_many(*log)
        return agent.stats.known

    make_agent = partial(RMax, None if labelled else 40_000, 5, r_max=1, discount=0.9, known_after=5)
    ours = timed(f"`observe_many`, 1,000,000 steps{', text labels' * labelled}", observe, setup=make_agent)
    assert ours.result == 200_000
    report.call(ours)
