"""A game from a `.umb` file, which Storm and PRISM export."""

import os
from pathlib import Path

from rmax._support.atomic import Location
from rmax.files import cells
from rmax.model.game import Game, Start
from rmax.umb.archive import Archive
from rmax.umb.question import Question, game_for_question


def is_umb(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).name.lower().endswith((".umb", ".umb.gz", ".umb.xz"))


def read_umb(path: Location, question: Question, start: Start) -> Game:
    if isinstance(start, str):  # A state here is a number or a tuple, so this is the text of one.
        (start,) = cells.labels([start])
    try:
        with Path(path).open("rb") as file:
            archive = Archive(file)
        return game_for_question(archive, question, start)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
