"""`rmax solve`."""

import time
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

import rmax
from rmax.cli import _flags, _output
from rmax.cli._files import FileFlags
from rmax.cli._games import open_game

_Solved: TypeAlias = "rmax.Solution | rmax.LongRunValue"

_MOST_SHOWN = 20
"""A game with more states than this has only its start printed."""


@_flags.also(_flags.for_files)
def solve(
    context: typer.Context,
    game: _flags.Game,
    discount: _flags.Discount = None,
    horizon: _flags.Horizon = None,
    average: Annotated[bool, typer.Option("--average", help="Maximise the reward per step, or unit of time.")] = False,
    rule: Annotated[Path | None, _flags.text("IN.csv", "Judge this rule, in place of finding the best.")] = None,
    final_values: Annotated[Path | None, _flags.text("IN.csv", "What each state is worth at the horizon.")] = None,
    tolerance: Annotated[float, _flags.number("The error allowed in the values.")] = 0.0,
    threads: _flags.Threads = None,
    policy: Annotated[Path | None, _flags.text("OUT.csv", "Write the optimal policy.")] = None,
    adversary_policy: Annotated[Path | None, _flags.text("OUT.csv", "Write the adversary's.")] = None,
    values: Annotated[Path | None, _flags.text("OUT.csv", "Write each state's value.")] = None,
    occupancy: Annotated[Path | None, _flags.text("OUT.csv", "Write each state's long-run share of the time.")] = None,
    plot: Annotated[Path | None, _flags.text("OUT.png", "Draw the values, and on a grid the policy.")] = None,
    json: _flags.Json = False,
) -> None:
    """Find the value and the optimal policies of a known game.

    Give --discount, --horizon or both; --discount 1 alone is the total reward until the episode ends. Or give
    --average. A repeated game is solved for one step by default, and a .umb file for the total.

    \b
    Examples:
      rmax solve soccer --discount 0.9 --plot pitch.png
      rmax solve machine.csv --discount 0.95 --policy policy.csv
      rmax solve Taxi-v4 --horizon 100 --json
      rmax solve FrozenLake-v1 --discount 1
      rmax solve river_swim --average
      rmax solve machine.csv --average --rule policy.csv --occupancy shares.csv
      rmax solve payoffs.csv
      rmax solve model.umb --goal done --reward time --minimize
    """
    from rmax.files.rules import read_rule, read_values
    from rmax.files.umb import is_umb
    from rmax.model.game import value_at_start

    _output.check_paths([policy, adversary_policy, values, occupancy], plot, [game, rule, final_values])
    others = {"discount": discount, "horizon": horizon, "tolerance": tolerance or None, "values": values, "plot": plot}
    others["final-values"] = final_values
    for_best = {"policy": policy, "adversary-policy": adversary_policy, "plot": plot, "tolerance": tolerance or None}
    if rule is not None and (given := [name for name, value in for_best.items() if value is not None]):
        raise ValueError(f"--rule cannot go with --{given[0]}")
    if occupancy is not None and not average:
        raise ValueError("--occupancy is about the long run, so give --average")
    if average and (given := [name for name, value in others.items() if value is not None]):
        raise ValueError(f"--average cannot go with --{given[0]}")
    if is_umb(game) and not average and horizon is None and discount is None:
        discount = 1.0
    if None not in (context.params["goal"], context.params["reward"]) and (horizon, discount) != (None, 1):
        raise ValueError("--goal with --reward asks for the total until the goal, which only --discount 1 gives")
    known_game = open_game(game, FileFlags(context))
    assert isinstance(known_game, rmax.Game)
    given_rule = None if rule is None else read_rule(rule, known_game.states, known_game.actions)
    final = None if final_values is None else read_values(final_values, known_game.states)
    if average:
        _solve_average(game, known_game, given_rule, threads, (policy, adversary_policy), occupancy, json)
        return
    if horizon is None and discount is None:
        if known_game.n_states > 1 or known_game.is_timed or known_game.to_table()["terminated"].any():
            raise ValueError("give --discount (such as 0.95), --horizon (such as 100), both, or --average")
        horizon = 1
    objective, in_words = {"horizon": horizon, "discount": discount}, _output.objective(horizon, discount)
    from_start = f"at the start ({in_words})"

    if given_rule is not None:
        earned = rmax.evaluate(known_game, given_rule, horizon=horizon, discount=discount, final_values=final)
        _write((values,), ({"state": known_game.states, "value": earned},))
        value = value_at_start(known_game, earned)
        _show(game, known_game, objective | {"value": value}, [("the rule's value", f"{value:.9g} {from_start}")], json)
        return
    began = time.perf_counter()
    solution = rmax.solve(
        known_game, horizon=horizon, discount=discount, final_values=final, tolerance=tolerance, threads=threads
    )
    seconds = time.perf_counter() - began
    tables = solution.policy, solution.adversary_policy, {"state": known_game.states, "value": solution.values}
    _write((policy, adversary_policy, values), tables)
    if plot is not None:
        with _output.figure(plot, f"{game}, {in_words}") as (ax,):
            _draw(known_game, solution, ax)

    report = objective | {"value": solution.value, "gap": solution.gap} | _at_start(known_game, solution)
    report |= {"stage_games": solution.stage_games, "lp_solves": solution.lp_solves, "seconds": seconds}
    lines = [
        ("value", f"{_output.rounded(solution.value, solution.gap)} {from_start}"),
        ("gap", f"{solution.gap:.2g}"),
        ("time", f"{seconds:.3g} s"),
    ]
    _show(game, known_game, report, lines, json, solution)


def _solve_average(
    title: str,
    game: "rmax.Game",
    rule: "rmax.Policy | None",
    threads: int | None,
    paths: tuple[Path | None, ...],
    occupancy: Path | None,
    json: bool,
) -> None:
    from rmax.planning.long_run import have_met

    began = time.perf_counter()
    bounds = rmax.long_run_value(game, rule, threads=threads)
    seconds = time.perf_counter() - began
    _write(paths, (bounds.policy, bounds.adversary_policy))
    if occupancy is not None:
        shares = rmax.occupancy(game, bounds.policy, bounds.adversary_policy)
        rmax.write_csv(occupancy, {"state": game.states, "occupancy": shares})
    value = (bounds.lower + bounds.upper) / 2 if have_met(bounds, game) else None
    report = {"value": value, "lower": bounds.lower, "upper": bounds.upper} | _at_start(game, bounds)
    unit = "a unit of time" if game.is_timed else "a step"
    rate = "between the bounds" if value is None else f"{0 if bounds.lower <= 0 <= bounds.upper else value:.6g} {unit}"
    lines = [
        ("value" if rule is None else "the rule's value", f"{rate} in the long run"),
        ("bounds", f"{bounds.lower:.9g} to {bounds.upper:.9g}"),
        ("time", f"{seconds:.3g} s"),
    ]
    _show(title, game, report | {"seconds": seconds}, lines, json, bounds)


def _show(
    title: str,
    game: "rmax.Game",
    report: dict[str, Any],
    lines: list[tuple[str, str]],
    json: bool,
    solution: "_Solved | None" = None,
) -> None:
    """The `report` as JSON, or else the `lines` and a table of the states."""
    if json:
        _output.show_json({"game": title, **_output.describe(game), **report})
        return
    _output.show_table([("game", f"{title}: {_output.sizes(game)}"), *lines])
    if solution is not None:
        print()
        _show_states(game, solution)


def _at_start(game: "rmax.Game", solution: _Solved) -> dict[str, Any]:
    first = int(game.start.argmax())
    return {"start": game.states[first], **_strategies(game, solution, first)}


def _write(paths: tuple[Path | None, ...], tables: tuple[Any, ...]) -> None:
    for path, table in zip(paths, tables, strict=True):
        if path is not None:
            rmax.write_csv(path, table)


def _strategies(game: "rmax.Game", solution: _Solved, state: int) -> dict[str, dict[str, float]]:
    from rmax.model.strategies import native_policy

    sides = {"strategy": solution.policy}
    if game.n_adversary_actions > 1:
        sides["adversary_strategy"] = solution.adversary_policy
    return {
        side: {
            str(policy.actions[action]): probability for action, probability in native_policy(policy).strategy(state, 0)
        }
        for side, policy in sides.items()
    }


def _show_states(game: "rmax.Game", solution: _Solved) -> None:
    is_small = game.n_states <= _MOST_SHOWN
    rows: list[list[Any]] = []
    for state in range(game.n_states) if is_small else game.start.nonzero()[0][:_MOST_SHOWN].tolist():
        cells = {"state" if is_small else "start": game.states[state]}
        if isinstance(solution, rmax.Solution):
            cells["value"] = _output.rounded(solution.values[state], solution.gap)
        for side, strategy in _strategies(game, solution, state).items():
            cells[side.replace("_", " ")] = _strategy_text(strategy)
        rows = rows or [list(cells)]
        rows.append(list(cells.values()))
    _output.show_table(rows)


def _strategy_text(strategy: dict[str, float]) -> str:
    if len(strategy) <= 1:
        return next(iter(strategy), "(end)")
    return ", ".join(f"{action} ({probability:.1%})" for action, probability in strategy.items())


def _draw(game: "rmax.Game", solution: "rmax.Solution", ax: Any) -> None:
    if isinstance(game, rmax.games.GridWorld):
        rmax.plots.grid(game, solution.values, solution.policy, ax)
    elif isinstance(game, rmax.games.Soccer):
        rmax.plots.pitch(game, solution.values, solution.policy, ax)
    else:
        rmax.plots.values(game, solution.values, ax)
