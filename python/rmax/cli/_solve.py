"""`rmax solve`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import rmax
from rmax.cli import _flags, _output
from rmax.cli._files import FileFlags
from rmax.cli._games import open_game

_MOST_SHOWN = 20
"""A game with more states than this has only its start printed."""


def solve(
    context: typer.Context,
    game: _flags.Game,
    discount: _flags.Discount = None,
    horizon: _flags.Horizon = None,
    tolerance: Annotated[float, _flags.number("The error allowed in the values.")] = 0.0,
    start: _flags.Start = None,
    column: _flags.Column = None,
    labels: _flags.Labels = None,
    comments: _flags.Comments = None,
    decimal: _flags.DecimalMark = None,
    match_case: _flags.MatchCase = False,
    threads: _flags.Threads = None,
    policy: Annotated[Path | None, _flags.file("OUT.csv", "Write the optimal policy.")] = None,
    adversary_policy: Annotated[Path | None, _flags.file("OUT.csv", "Write the adversary's.")] = None,
    values: Annotated[Path | None, _flags.file("OUT.csv", "Write each state's value.")] = None,
    plot: Annotated[Path | None, _flags.file("OUT.png", "Draw the values, and on a grid the policy.")] = None,
    json: _flags.Json = False,
) -> None:
    """Find the value and the optimal policies of a known game.

    Give --discount, --horizon or both. A repeated game is solved for one step by default.

    \b
    Examples:
      rmax solve soccer --discount 0.9 --plot pitch.png
      rmax solve machine.csv --discount 0.95 --policy policy.csv
      rmax solve Taxi-v4 --horizon 100 --json
      rmax solve payoffs.csv
    """
    _output.check_paths([policy, adversary_policy, values], plot, [game])
    known_game = open_game(game, FileFlags(context))
    assert isinstance(known_game, rmax.Game)
    if horizon is None and discount is None:
        if known_game.n_states > 1 or known_game.to_table()["terminated"].any():
            raise ValueError("give --discount (such as 0.95), --horizon (such as 100), or both")
        horizon = 1
    began = time.perf_counter()
    solution = rmax.solve(known_game, horizon=horizon, discount=discount, tolerance=tolerance, threads=threads)
    seconds = time.perf_counter() - began
    objective = _output.objective(horizon, discount)

    tables = solution.policy, solution.adversary_policy, {"state": known_game.states, "value": solution.values}
    for path, table in zip((policy, adversary_policy, values), tables, strict=True):
        if path is not None:
            rmax.write_csv(path, table)
    if plot is not None:
        with _output.figure(plot, f"{game}, {objective}") as (ax,):
            _draw(known_game, solution, ax)

    first = int(known_game.start.argmax())
    if json:
        report: dict[str, Any] = {
            "game": game,
            **_output.describe(known_game),
            "horizon": horizon,
            "discount": discount,
        }
        report |= {"value": solution.value, "gap": solution.gap, "start": known_game.states[first]}
        report |= _strategies(known_game, solution, first)
        work = {"stage_games": solution.stage_games, "lp_solves": solution.lp_solves, "seconds": seconds}
        _output.show_json(report | work)
        return
    _output.show_table(
        [
            ("game", f"{game}: {_output.sizes(known_game)}"),
            ("value", f"{_output.rounded(solution.value, solution.gap)} at the start ({objective})"),
            ("gap", f"{solution.gap:.2g}"),
            ("time", f"{seconds:.3g} s"),
        ]
    )
    print()
    _show_states(known_game, solution)


def _strategies(game: "rmax.Game", solution: "rmax.Solution", state: int) -> dict[str, dict[str, float]]:
    from rmax.model.policy import native_policy

    sides = {"strategy": solution.policy}
    if game.n_adversary_actions > 1:
        sides["adversary_strategy"] = solution.adversary_policy
    return {
        side: {
            str(policy.actions[action]): probability for action, probability in native_policy(policy).strategy(state, 0)
        }
        for side, policy in sides.items()
    }


def _show_states(game: "rmax.Game", solution: "rmax.Solution") -> None:
    is_small = game.n_states <= _MOST_SHOWN
    rows: list[list[Any]] = []
    for state in range(game.n_states) if is_small else game.start.nonzero()[0][:_MOST_SHOWN].tolist():
        sides = _strategies(game, solution, state)
        rows = rows or [["state" if is_small else "start", "value", *(side.replace("_", " ") for side in sides)]]
        rows.append(
            [
                game.states[state],
                _output.rounded(solution.values[state], solution.gap),
                *map(_strategy_text, sides.values()),
            ]
        )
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
