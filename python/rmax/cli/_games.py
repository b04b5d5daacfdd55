"""What GAME can name, and `rmax games`."""

import difflib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rmax
from rmax._support.extras import require
from rmax.cli import _flags, _output, _specs
from rmax.cli._files import FileFlags


def games(json: _flags.Json = False) -> None:
    """List the built-in games and their options.

    \b
    Options follow the name:
      rmax solve grid_world:rows=20,slip=0.1 --discount 0.99
    """
    about = {name: (inspect.getdoc(make) or "").partition("\n")[0] for name, make in _built_in().items()}
    options = {name: _specs.defaults(make) for name, make in _built_in().items()}
    if json:
        _output.show_json({name: {"about": about[name], "options": options[name]} for name in about})
        return
    for name in about:
        written = ",".join(f"{option}={value}" for option, value in options[name].items())
        print(f"{name}{':' if written else ''}{written}\n    {about[name]}")
    print("\nGAME can also be a CSV file, a Gymnasium id (Taxi-v4) or an OpenSpiel game ('pig(winscore=10)').")


def open_game(text: str, files: FileFlags, *, live: bool = False) -> "rmax.Game | Callable[[], Any]":
    """The game that `text` names. With `live`, a Gymnasium id without a table gives a maker of environments."""
    name = _specs.plain(text.partition(":")[0])
    built_in = _built_in()
    is_built_in = name in built_in
    if not is_built_in and (Path(text).exists() or re.fullmatch(r"[^(=]*\.[A-Za-z]+", text)):
        return files.read_game(text)
    files.refuse_unused()
    if is_built_in:
        make = built_in[name]
        game: rmax.Game = make(**_specs.options(text, _specs.defaults(make)))
        return game
    if match := re.fullmatch(r"([^=]+-v\d+)(:.*)?", text):
        return _gymnasium(match[1], _specs.options("id" + (match[2] or "")), live)
    close = difflib.get_close_matches(name, built_in, n=1)
    unknown = f"{text!r} is not a file, a Gymnasium id or a game from `rmax games`"
    unknown += f" (did you mean {close[0]}?)" if close else ""
    try:
        pyspiel = require("pyspiel", "openspiel")
    except ModuleNotFoundError:
        raise ValueError(f"{unknown}; for OpenSpiel's games, pip install 'rmax[openspiel]'") from None
    if text.partition("(")[0] not in pyspiel.registered_names():
        raise ValueError(f"{unknown}, and OpenSpiel does not have it")
    with _output.without_native_errors():
        return rmax.from_openspiel(text)


def _built_in() -> "dict[str, Callable[..., rmax.Game]]":
    return {name: getattr(rmax.games, name) for name in rmax.games.__all__ if name.islower()}


def _gymnasium(name: str, options: dict[str, Any], live: bool) -> "rmax.Game | Callable[[], Any]":
    gymnasium = require("gymnasium", "gymnasium")

    def make() -> Any:
        return gymnasium.make(name, **options)

    try:
        with _output.without_native_errors():
            env = make()
    except Exception as error:  # An environment may refuse its options in any way that it likes.
        raise ValueError(f"Gymnasium cannot make {name}: {type(error).__name__}: {error}") from None
    with env:
        try:
            return rmax.from_gymnasium(env)
        except ValueError:
            if not live:
                raise
    return make
