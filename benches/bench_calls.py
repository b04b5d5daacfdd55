"""Every public call and command, on a small and a large input. The tests check their answers."""

import inspect
import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

import rmax
from harness.problems import case
from harness.workload import ACTIONS, ADVERSARY_ACTIONS, Workload
from rmax import FactoredGame, Factors, Game, Policy, games, plots, theory
from rmax.cli import app

pytestmark = pytest.mark.benchmark(max_time=0.03)

PROMISE = {"horizon": 20, "r_max": 1, "epsilon": 0.1, "delta": 0.1}


def drawn(plot, *data, **options):
    figure = pytest.importorskip("matplotlib.figure").Figure
    return lambda: plot(*data, ax=figure().subplots(), **options).figure.savefig(io.BytesIO(), format="png")


def solved(game):
    solution = rmax.solve(game, discount=0.9)
    return game, solution.values, solution.policy


def after_importing(package, call, *arguments):
    pytest.importorskip(package)
    return partial(call, *arguments)


def lamps(variables):
    names = range(variables)
    return Factors(dict.fromkeys(names, 2), {name: [name] for name in names}, rewards=[[name] for name in names])


def ring(work):
    return rmax.Dynamics(
        0, ACTIONS, lambda state, action, luck: ((state + action * luck) % work.states, luck), range(4)
    )


def storm_walk(states):
    stormpy = pytest.importorskip("stormpy")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "walk.nm")).write_text(
            f"""mdp
            module walk
              x : [0..{states - 1}] init {states - 1};
              [walk] x > 0 -> 0.9 : (x' = x - 1) + 0.1 : true;
              [leap] x > 2 -> 0.4 : (x' = x - 3) + 0.6 : true;
            endmodule
            label "home" = x = 0;
            rewards "time" true : 1; endrewards"""
        )
        return stormpy.build_model(stormpy.parse_prism_program(path))


def shape(work):
    return work.states, ACTIONS, ADVERSARY_ACTIONS


CALLS = {
    "Game": lambda w: partial(Game, w.rewards, w.transitions),
    "Game.from_function": lambda w: partial(Game.from_function, 0, ACTIONS, w.step),
    "Game.from_matrix": lambda w: partial(Game.from_matrix, w.payoffs),
    "Game.from_mdptoolbox": lambda w: partial(Game.from_mdptoolbox, *w.toolbox),
    "Game.from_table": lambda w: partial(Game.from_table, w.table),
    "Game.swapped": lambda w: w.game.swapped,
    "Game.to_table": lambda w: w.game.to_table,
    "Dynamics": lambda w: partial(ring, w),
    "Dynamics.game": lambda w: partial(ring(w).game, [0.25] * 4),
    "Factors": lambda w: partial(lamps, w.variables),
    "Factors.for_actions": lambda w: partial(w.factored.factors.for_actions, w.factored.actions),
    "FactoredGame": lambda w: partial(FactoredGame, lamps(w.variables), 2, transition=lambda *_: [0, 1], reward=len),
    "FactoredGame.flatten": lambda w: games.sysadmin(min(w.variables, 11)).flatten,
    "FactoredGame.swapped": lambda w: w.factored.swapped,
    "Policy": lambda w: partial(Policy, w.uniform),
    "Policy.__array__": lambda w: w.policy.__array__,
    "Policy.__contains__": lambda w: partial(w.policy.__contains__, 1),
    "Policy.act": lambda w: partial(w.policy.act, 1),
    "Policy.act_many": lambda w: partial(w.policy.act_many, w.many_states),
    "Policy.for_game": lambda w: partial(w.agent.policy().for_game, w.game),
    "Policy.observe": lambda w: partial(w.policy.observe, 0, 0, 0, 0),
    "Policy.save": lambda w: partial(w.policy.save, w.folder / "policy"),
    "Policy.seed": lambda w: partial(w.policy.seed, 0),
    "Policy.start_episode": lambda w: w.policy.start_episode,
    "Policy.strategy": lambda w: partial(w.policy.strategy, 1),
    "Policy.to_table": lambda w: w.policy.to_table,
    "solve": lambda w: partial(rmax.solve, w.game, discount=0.9, threads=1),
    "Solution.stage_game": lambda w: partial(w.solution.stage_game, 1),
    "evaluate": lambda w: partial(rmax.evaluate, w.game, w.uniform, discount=0.9),
    "long_run_value": lambda w: partial(rmax.long_run_value, w.mdp, threads=1),
    "long_run_value, a rule": lambda w: partial(rmax.long_run_value, w.mdp, lambda _: 0, threads=1),
    "occupancy": lambda w: partial(rmax.occupancy, w.mdp, lambda _: 0),
    "solve, final_values": lambda w: partial(rmax.solve, w.mdp, horizon=10, final_values=lambda _: 1, threads=1),
    "Agent.policy, a baseline": lambda w: partial(w.agent.policy, baseline=lambda _: 0),
    "Certifier.certificate, a rule": lambda w: partial(w.learn(rmax.Certifier).certificate, policy=lambda _: 0),
    "solve_matrix_game": lambda w: partial(rmax.solve_matrix_game, w.payoffs),
    "RMax": lambda w: partial(rmax.RMax, *shape(w)),
    "RMax.model": lambda w: w.agent.model,
    "RMax.with_guarantee": lambda w: partial(rmax.RMax.with_guarantee, *shape(w), **PROMISE),
    "Continuous": lambda _: rmax.Continuous,
    "Agent.observe_many, Continuous": lambda w: w.learn_vectors,
    "Agent.act, Continuous": lambda w: partial(w.learn_vectors().act, w.vectors[0]),
    "Agent.observe, Continuous": lambda w: partial(w.learn_vectors().observe, w.vectors[0], 0, 0.5, w.vectors[1]),
    "Agent.policy, Continuous": lambda w: w.learn_vectors().policy,
    "Policy.act, Continuous": lambda w: partial(w.learn_vectors().policy().act, w.vectors[0]),
    "Policy.act_many, Continuous": lambda w: partial(w.learn_vectors().policy().act_many, w.vectors[:1000]),
    "plots.policy, Continuous": lambda w: drawn(plots.policy, w.learn_vectors().policy()),
    "Certifier": lambda w: partial(rmax.Certifier, *shape(w), discount=0.9, r_min=0, r_max=1),
    "Certifier.certificate": lambda w: w.learn(rmax.Certifier).certificate,
    "Certifier.adversary_policy": lambda w: w.learn(rmax.Certifier).adversary_policy,
    "Certifier.act": lambda w: partial(w.learn(rmax.Certifier).act, 1),
    "E3": lambda w: partial(rmax.E3, w.states, ACTIONS),
    **{name: lambda w, name=name: partial(getattr(rmax, name), *shape(w)) for name in ("LSG", "MinimaxQ", "SelfPlay")},
    **{
        f"simulate, {name}": lambda w, name=name: partial(w.learn, getattr(rmax, name))
        for name in ("RMax", "E3", "LSG", "MinimaxQ", "SelfPlay", "Certifier")
    },
    "simulate, a Policy": lambda w: partial(rmax.simulate, w.game, w.policy, w.steps, seed=0),
    "SelfPlay.act": lambda w: partial(w.self_play.act, 1),
    "SelfPlay.adversary_policy": lambda w: w.self_play.adversary_policy,
    "Agent.for_env": lambda w: w.learner,
    "Agent.act": lambda w: partial(w.player.act, 1),
    "Agent.observe": lambda w: partial(w.player.observe, 0, 0, 0.5, 1, adversary_action=0),
    "Agent.start_episode": lambda w: w.player.start_episode,
    "Agent.strategy": lambda w: partial(w.player.strategy, 1),
    "Agent.act_many": lambda w: partial(w.player.act_many, w.many_states),
    "Agent.observe_many": lambda w: partial(lambda log: w.learner().observe_many(**log), w.log),
    "Agent.merge": lambda w: partial(lambda other: w.learner().merge(other), w.agent),
    "Agent.known": lambda w: partial(getattr, w.agent, "known"),
    "Agent.visits": lambda w: partial(getattr, w.agent, "visits"),
    "Agent.factors": lambda w: partial(getattr, w.factored_agent, "factors"),
    "Agent.contradictions": lambda w: partial(getattr, w.factored_agent, "contradictions"),
    "Agent.empirical_game": lambda w: w.agent.empirical_game,
    "Agent.policy": lambda w: w.agent.policy,
    "Agent.policy, exploit=0.1": lambda w: partial(w.agent.policy, exploit=0.1),
    "Agent.explain, again": lambda w: partial(w.agent.explain, 1),
    "Agent.forget": lambda w: w.learner().forget,
    "Explanation.cells": lambda w: w.agent.explain(1).cells,
    "Agent.certificate": lambda w: w.agent.certificate,
    "Agent.save": lambda w: partial(w.agent.save, w.folder / "agent"),
    "load, an agent": lambda w: partial(rmax.load, w.written("agent", w.agent.save)),
    "load, a policy": lambda w: partial(rmax.load, w.written("policy", w.policy.save)),
    "certify": lambda w: partial(rmax.certify, games.garnet(w.side), epsilon=0.5, discount=0.8, seed=0),
    "compare": lambda w: w.compare,
    "Comparison.band": lambda w: partial(w.comparison.band, "R-MAX"),
    "Comparison.curves": lambda w: partial(w.comparison.curves, "R-MAX"),
    "Comparison.summary": lambda w: w.comparison.summary,
    "Comparison.to_table": lambda w: w.comparison.to_table,
    "write_csv": lambda w: partial(rmax.write_csv, w.folder / "game.csv", w.game),
    "read_game": lambda w: partial(rmax.read_game, w.written("game.csv", partial(rmax.write_csv, data=w.game))),
    "read_log": lambda w: partial(
        rmax.read_log, w.written("log.csv", partial(rmax.write_csv, data=w.log)), ends="none"
    ),
    "from_gymnasium": lambda w: after_importing(
        "gymnasium", rmax.from_gymnasium, "FrozenLake-v1" if w.states < 100 else "Taxi-v4"
    ),
    "from_openspiel": lambda w: after_importing(
        "pyspiel", rmax.from_openspiel, "matrix_rps" if w.states < 100 else "tic_tac_toe"
    ),
    "from_storm": lambda w: partial(rmax.from_storm, storm_walk(w.states), goal="home", reward="time", minimize=True),
    "to_gymnasium": lambda w: after_importing("gymnasium", rmax.to_gymnasium, w.game),
    "to_pettingzoo": lambda w: after_importing("pettingzoo", rmax.to_pettingzoo, w.game),
    **{
        f"games.{name}": lambda _, name=name: getattr(games, name)
        for name in ("big_match", "rock_paper_scissors", "six_arms")
    },
    **{
        f"games.{name}": lambda w, name=name: partial(getattr(games, name), w.states)
        for name in ("chain", "garnet", "river_swim")
    },
    **{
        f"games.{name}": lambda w, name=name: partial(getattr(games, name), w.variables)
        for name in ("network_defence", "security", "sysadmin")
    },
    "games.grid_world": lambda w: partial(games.grid_world, w.side, w.side),
    "games.soccer": lambda w: partial(games.soccer, *[round(w.side**0.5)] * 2),
    "games.Soccer.state": lambda _: partial(games.soccer().state, (0, 0), (1, 1), agent_has_ball=True),
    "games.stocks": lambda w: partial(games.stocks, w.variables // 3, 2),
    **{
        f"theory.{name}": lambda w, name=name: partial(getattr(theory, name), *shape(w), **PROMISE)
        for name in ("known_threshold", "step_bound", "weissman_threshold")
    },
    "theory.distance": lambda w: partial(theory.distance, w.game, w.game),
    "theory.simulation_bound": lambda w: partial(theory.simulation_bound, w.game, w.game, horizon=20),
    "theory.induced_game": lambda w: partial(theory.induced_game, w.game, w.is_known),
    "theory.explore_or_exploit": lambda w: partial(
        theory.explore_or_exploit, w.game, w.is_known, horizon=20, adversary=w.solution.adversary_policy
    ),
    "theory.restarting": lambda w: partial(theory.restarting, games.grid_world(w.side, w.side)),
    "theory.policy_return": lambda w: partial(theory.policy_return, w.game, w.policy),
    "theory.mixing_time": lambda w: partial(theory.mixing_time, w.game, w.policy, epsilon=0.1),
    **{
        f"plots.{name}": lambda w, name=name: drawn(getattr(plots, name), w.comparison)
        for name in ("known", "regret", "reward")
    },
    "plots.measure": lambda w: drawn(plots.measure, w.comparison, name="tried"),
    "plots.noise": lambda w: drawn(plots.noise, rmax.RMax(ring(w))),
    "plots.values": lambda w: drawn(plots.values, w.game, w.solution.values),
    "plots.grid": lambda w: drawn(plots.grid, *solved(games.grid_world(w.side, w.side))),
    "plots.pitch": lambda w: drawn(plots.pitch, *solved(games.soccer(*[round(w.side**0.5)] * 2))),
    "plots.graph": lambda w: drawn(plots.graph, w.factored.factors),
    "plots.policy": lambda w: drawn(
        plots.policy, Policy(w.uniform, states=[divmod(s, w.side) for s in range(w.states)])
    ),
}
"""By name, a function from the workload to the call that is timed. A plot is also saved as a PNG."""

COMMANDS = [
    "--help",
    "learn --help",
    "games",
    "explain --help",
    "solve river_swim --discount 0.95",
    "solve soccer --discount 0.9",
    "solve garnet:n_states=100000 --discount 0.99",
    "learn river_swim --seed 0",
    "learn soccer --discount 0.9 --known-after 10 --steps 3e6 --seed 0",
    "compare river_swim --steps 1000 --seeds 2 --threads 1",
    "compare river_swim --steps 2e4 --seeds 100 --threads 1",
    "certify big_match --epsilon 0.1 --discount 0.5 --seed 0",
    "certify soccer:rows=2,columns=3 --epsilon 0.1 --discount 0.9 --v-min -1 --v-max 1 --seed 0",
]

NOT_CALLED = {
    *("Agent", "Player", "Player.act", "Player.observe", "games.GridWorld", "games.Soccer", "LSG.policy"),
    *("Certificate", "Comparison", "ComparisonError", "LongRunValue", "MatrixSolution", "Run", "Solution", "Stats"),
    *("Explanation", "Explanation.get", "Explanation.items", "Explanation.keys", "Explanation.values"),
    *("theory.Distance", "theory.ExploreOrExploit"),
}
"""Interfaces, the classes of results, and a method that only hands over to `Agent`'s."""


def public_calls(module, prefix=""):
    """Each function and class, and each method under the first public class that has it."""
    for name in set(module.__all__) - {"adapters"}:  # Its calls are also rmax's own.
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_calls(value, f"{name}.")
            continue
        yield prefix + name
        if inspect.isclass(value):
            base = next((base for base in (rmax.Agent, Game, tuple, Exception) if base in value.__mro__[1:]), object)
            for member, method in inspect.getmembers(value, inspect.isroutine):
                is_own = member in vars(value) or not hasattr(base, member)
                if callable(method) and is_own and not member.startswith("_"):
                    yield f"{prefix}{name}.{member}"


def test_no_call_or_command_is_left_out():
    assert set(public_calls(rmax)) - NOT_CALLED - {name.partition(",")[0] for name in CALLS} == set()
    assert {command.callback.__name__ for command in app.registered_commands} <= {line.split()[0] for line in COMMANDS}


@pytest.fixture(scope="module", params=[case("small", 16), case("large", 10_000, slow=True)])
def workload(request, tmp_path_factory):
    return Workload(request.param, tmp_path_factory.mktemp("calls"))


@pytest.mark.parametrize("name", CALLS)
def test_call(timed, report, workload, name):
    call, comma, detail = name.partition(",")
    report.call(timed(f"`{call}`{comma}{detail}, size {workload.states:,}", CALLS[name](workload)))


def time_process(timed, title, *arguments):
    """From start to exit. The memory that `timed` sees is not the child's, so it is dropped."""
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return timed(title, run)._replace(memory=None)


@pytest.mark.benchmark(max_time=0.3)
@pytest.mark.parametrize("code", ["pass", "import numpy", "import rmax", "from rmax import RMax"])
def test_import(timed, report, code):
    report.call(time_process(timed, f'`python -c "{code}"`', "-c", code))


@pytest.mark.benchmark(max_time=0.3)
@pytest.mark.parametrize("line", COMMANDS)
def test_command(timed, report, line):
    report.call(
        time_process(timed, f"`rmax {line}`", "-m", "rmax", *line.split()), under=0.3 if "help" in line else None
    )
