"""Reading files by the command's flags, and listing what was ignored in them."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

import rmax

_FOR_ANY_FILE = "comments", "decimal", "match_case", "time_unit"
_FOR_A_GAME = "start", "labels", "goal", "avoid", "reward", "minimize"


class FileFlags:
    """The flags hold for both a GAME's file and a log."""

    def __init__(self, context: typer.Context) -> None:
        self._flags = context.params

    def read_game(self, path: str) -> "rmax.Game":
        with _listing_what_is_ignored():
            return rmax.read_game(path, **{name: self._flags[name] for name in _FOR_A_GAME}, **self._shared())

    def read_log(self, path: Path, game: "rmax.Game | None") -> dict[str, Any]:
        ends = self._flags["ends"] or None
        if ends and len(ends) == 1 and ends[0] in ("rowless", "episodes", "none"):
            ends = ends[0]
        with _listing_what_is_ignored():
            return rmax.read_log(path, game, ends=ends, resets=self._flags.get("resets"), **self._shared())

    def refuse_unused(self) -> None:
        """For a GAME that is no file."""
        for name in [*_FOR_A_GAME, *([] if self._flags.get("log") else ["column", *_FOR_ANY_FILE])]:
            if self._flags[name]:
                raise ValueError(f"--{name.replace('_', '-')} is for a game from a file")

    def _shared(self) -> dict[str, Any]:
        from rmax.files.options import SharedRenaming

        has_two_files = self._flags.get("log") and self._flags["game"] and Path(self._flags["game"]).exists()
        columns = SharedRenaming() if has_two_files else {}
        for text in self._flags["column"] or ():
            title, has_sign, name = text.rpartition("=")
            if not has_sign:
                raise ValueError(
                    f"--column takes TITLE=NAME, such as pos=state, or TITLE= to set it aside; not {text!r}"
                )
            columns[title.strip()] = name.strip() or None
        return {"columns": columns} | {name: self._flags[name] for name in _FOR_ANY_FILE}


@contextmanager
def _listing_what_is_ignored() -> Iterator[None]:
    """On standard error, once the file is read: a mistake gets only its own line."""
    logger = logging.getLogger("rmax.files")
    records: list[logging.LogRecord] = []
    level = logger.level
    logger.setLevel(logging.INFO)
    keep: Any = records.append  # As a filter, it lets no record through.
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
        logger.setLevel(level)
    for record in records:
        print("rmax:", record.getMessage(), file=sys.stderr)
