"""The rows under a header, gathered into compact columns as they are read."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax.files import cells, parts
from rmax.files.rows import Block, Header, Row, blocks
from rmax.model.columns import BY_NAME
from rmax.model.frames import Coded
from rmax.model.times import FIRST_ROWS

_MOST_FLAG_SPELLINGS = 16
"""An unread column may hold flags while it has fewer distinct cells, so it is sampled past its first rows."""


class Scan:
    """`places` says where the columns to keep are. `comments` is the user's option."""

    def __init__(
        self, lines: Iterator[str], header: Header, places: dict[str, list[int]], comments: bool | None
    ) -> None:
        self._header = header
        self._places = places
        self._comments = comments
        self._lines: list[NDArray[np.int32]] = []
        self.packs: dict[str, list[str]] = {name: [] for name in places if BY_NAME[name].kind == "number"}
        self._distinct = {name: defaultdict[Any, int](count().__next__) for name in places if name not in self.packs}
        self._codes: dict[str, list[NDArray[np.int32]]] = {name: [] for name in self._distinct}
        self.samples: dict[int, list[str]] = {
            place: [] for place in range(len(header.titles)) if place not in chain(*places.values())
        }
        """The first cells of each column that is not kept, and then a few that are unlike those."""
        self._seen = {place: set[str]() for place in self.samples}
        self.comment_like: dict[str, int] = {}
        """The first cells that start with `#` in rows that were read, each with its first line."""
        self.comment_like_rows = 0
        self.comment_lines: list[int] = []
        for block in self._full_blocks(blocks(lines, header)):
            self._add(block)
        if not self._lines:
            raise ValueError(f"there are no rows under the header on line {header.line}")
        self.lines = np.concatenate(self._lines)
        self.coded = {
            name: Coded(
                parts.as_texts(distinct, header.delimiter) if places[name][1:] else list(distinct),
                np.concatenate(self._codes.pop(name)),
            )
            for name, distinct in self._distinct.items()
        }

    def _full_blocks(self, pieces: Iterable[Block | Row]) -> Iterator[Block]:
        waiting: list[Row] = []
        for part in pieces:
            if isinstance(part, Row) and (row := self._full_row(part)):
                waiting.append(row)
            if waiting and (isinstance(part, Block) or len(waiting) == 2048):
                yield _block(waiting)
                waiting = []
            if isinstance(part, Block):
                yield part
        if waiting:
            yield _block(waiting)

    def _full_row(self, row: Row) -> Row | None:
        """The row at the header's width, or `None` if it is a comment or the header again."""
        titles, width = self._header.titles, len(self._header.titles)
        fits = len(row.cells) >= min(3, width) and not "".join(row.cells[width:]).strip()
        full = (row.cells + [""] * width)[:width]
        if [cell.strip() for cell in full] == titles:
            return None
        if full[0].lstrip().startswith("#"):
            rewards = [
                full[self._places[name][0]] for name in ("reward", "cost", "probability") if name in self._places
            ]
            rewards = cells.without_currency(rewards)
            if self._comments or not fits or any(math.isnan(cells.number(cell)) for cell in rewards):
                if self._comments is not False or not fits or not "".join(full[1:]).strip():
                    self.comment_lines.append(row.line)
                    return None
            else:
                self.comment_like.setdefault(full[0], row.line)
                self.comment_like_rows += 1
        if not fits:
            raise ValueError(f"line {row.line}: the header has {width} cells, but this row has {len(row.cells)}")
        return Row(row.line, full)

    def _add(self, block: Block) -> None:
        width = len(self._header.titles)
        self._lines.append(block.lines)
        for name, places in self._places.items():
            columns = [block.cells[place::width] for place in places]
            column: list[Any] = list(zip(*columns, strict=True)) if columns[1:] else columns[0]
            if empty := BY_NAME[name].empty:
                column = [cell.strip() or empty for cell in column]
            if name in self.packs:
                self.packs[name].append(cells.packed(column))
            else:
                self._codes[name].append(np.fromiter(map(self._distinct[name].__getitem__, column), np.int32))
        for place, sample in self.samples.items():
            seen = self._seen[place]
            if len(sample) < FIRST_ROWS or len(seen) < _MOST_FLAG_SPELLINGS:
                column = block.cells[place::width]
                sample += column if len(sample) < FIRST_ROWS else set(column) - seen
                seen.update(column)


def _block(rows: list[Row]) -> Block:
    return Block(np.array([row.line for row in rows], np.int32), [cell for row in rows for cell in row.cells])
