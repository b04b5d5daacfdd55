"""The `rmax` command.

`--help` must not wait for NumPy. So these modules reach the library through `rmax.<name>`, which imports on first
use, or import inside a function.
"""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import rmax
from rmax.cli._certify import certify
from rmax.cli._compare import compare
from rmax.cli._explain import explain
from rmax.cli._games import games
from rmax.cli._learn import learn
from rmax.cli._solve import solve

_UsageError: Any = typer.BadParameter.__base__
"""Click's class, or that of Typer's own copy of Click. No name for it is public in every version."""

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (learn, solve, compare, certify, explain, games):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _top(context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show it.")] = False) -> None:
    """Learn and solve MDPs and two-player zero-sum games, with R-MAX.

    \b
    Examples:
      rmax learn soccer --discount 0.9 --known-after 10 --steps 3e6
      rmax solve my_game.csv --discount 0.95 --policy policy.csv
      rmax compare river_swim --steps 2e4 --seeds 100 --plot curves.png
    """
    if version or context.invoked_subcommand is None:
        print(f"rmax {rmax.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. A mistake gets one line, and no traceback."""
    try:
        status = app(arguments, prog_name="rmax", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except _UsageError as error:
        return _fail(error.format_message(), error.exit_code)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except (ValueError, TypeError, MemoryError, RuntimeError, ImportError) as error:
        return _fail(str(error) or type(error).__name__, 1)
    return status or 0


def _fail(message: str, status: int) -> int:
    print("rmax:", " ".join(message.split()), file=sys.stderr)
    return status
