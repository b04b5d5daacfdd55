"""The arguments that several commands take."""

import functools
import inspect
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any

import typer

from rmax.agents.registry import LEARNERS


def _whole(typed: str) -> int:
    try:
        number = Decimal(typed)
    except InvalidOperation:
        number = Decimal("nan")
    if not number.is_finite() or number != number.to_integral_value() or not 0 <= number < 2**64:
        raise typer.BadParameter(f"{typed!r} is not a whole number from 0 to 2^64 - 1, such as 5000 or 1e6")
    return int(number)


def whole(help: str) -> Any:
    """An option for a count, which may be written as `1e6`."""
    return typer.Option(parser=_whole, metavar="N", help=help)


def number(help: str) -> Any:
    return typer.Option(metavar="X", help=help)


def text(metavar: str, help: str) -> Any:
    """An option for a name or a path."""
    return typer.Option(metavar=metavar, help=help)


AGENT_NAMES = ", ".join(learner.command_name for learner in LEARNERS[:-1]) + f" or {LEARNERS[-1].command_name}"

GAME_HELP = "A name from `rmax games` (soccer:rows=5,columns=7), a file, or a Gymnasium or OpenSpiel id."

Game = Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP)]
Discount = Annotated[float | None, number("What a reward is worth for each step that it is later.")]
Horizon = Annotated[int | None, whole("The steps that a plan looks ahead.")]
VMin = Annotated[float | None, number("The least that can be earned from any step on. It narrows a certificate.")]
Adversary = Annotated[
    str | None, text("NAME", "random, minimax, best-response or blocker. By default random; self-play needs none.")
]
Seed = Annotated[int | None, whole("By default a fresh one, which is reported.")]
Threads = Annotated[int | None, whole("By default all cores. The results do not depend on it.")]
Curve = Annotated[Path | None, text("OUT.csv", "Write the learning curves' numbers.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def for_agents(
    discount: Discount = None,
    horizon: Horizon = None,
    known_after: Annotated[
        int | None, whole("The visits that make an entry known. By default, optimism fades with each visit.")
    ] = None,
    r_max: Annotated[float | None, number("The highest reward. By default the game's.")] = None,
    v_max: Annotated[float | None, number("A cap on every value, which cuts needless exploration.")] = None,
    tolerance: Annotated[float | None, number("The reward per step that planning may give up.")] = None,
) -> None:
    """The flags that `_specs.agent_flags` reads."""


def for_files(
    start: Annotated[
        str | None, text("STATE", "The state that a file's game, or a log's certificate, starts in.")
    ] = None,
    column: Annotated[
        list[str] | None, text("TITLE=NAME", "What a column holds (pos=state). TITLE= sets it aside. Repeat it.")
    ] = None,
    labels: Annotated[str | None, text("SIDES", "A matrix's labels: none, rows, columns or both.")] = None,
    comments: Annotated[bool | None, typer.Option(help="Whether a file's rows that start with # are comments.")] = None,
    decimal: Annotated[str | None, text("MARK", "A file's decimal mark.")] = None,
    match_case: Annotated[
        bool, typer.Option("--match-case", help="A file's labels may differ only in their case.")
    ] = False,
    time_unit: Annotated[str | None, text("UNIT", "Count a file's times in seconds, minutes, hours or days.")] = None,
    goal: Annotated[str | None, text("LABEL", "The states to reach in a .umb file.")] = None,
    avoid: Annotated[str | None, text("LABEL", "The states to keep out of on the way.")] = None,
    reward: Annotated[str | None, text("NAME", "A .umb file's reward, in place of the goal's probability.")] = None,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Seek a .umb file's least value, which is shown negated.")
    ] = False,
) -> None:
    """The flags that `FileFlags` reads."""


def also(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the parameters of these functions as further flags, which it finds in its `context.params`."""

    def with_groups(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters
        shared = [parameter for group in groups for parameter in inspect.signature(group).parameters.values()]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        run.__signature__ = inspect.Signature([*own.values(), *shared])  # type: ignore[attr-defined]
        return run

    return with_groups
