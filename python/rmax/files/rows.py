"""Lines of text into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmax.files import parts
from rmax.model.columns import Renaming, meaning, spelling

DELIMITERS = "\t;|, "
_BLOCK_LINES = 2048
"""Few enough for a block's cells to stay in the processor's cache."""


class Row(NamedTuple):
    line: int
    cells: list[str]


class Header(NamedTuple):
    line: int
    last_line: int
    """A quoted title may take several."""
    delimiter: str
    titles: list[str]


class Block(NamedTuple):
    """Rows that are as wide as the header."""

    lines: NDArray[np.int32]
    cells: list[str]
    """Row after row."""


class _Counted(Iterator[str]):
    """Lines, and how many have been taken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self.taken = 0

    def __next__(self) -> str:
        line = next(self._lines)
        self.taken += 1
        return line


def split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def find_header(lines: Sequence[str], renaming: Renaming) -> Header | None:
    """The line that names the most columns, if any is a header."""
    best, most = None, 0
    for line, text in enumerate(lines, 1):
        for delimiter in DELIMITERS if renaming or re.search("[a-df-zA-DF-Z]", text) else "":
            if delimiter not in text:
                continue
            titles = [cell.strip() for cell in split(text, delimiter)]
            found = {name: title for title in sorted(titles, key=len) if (name := meaning(title, renaming))}
            if "action" in found and delimiter != " ":
                found |= {name: name for name in parts.places(titles, renaming)}
            # Letters alone may be a matrix's labels (R, P, S), and words between spaces a title.
            words = delimiter != " " and sum(len(spelling(title)) > 2 for title in found.values()) > 1
            if (words or found.keys() >= {"state", "action", "next_state"}) and len(found) > most:
                best, most = (line, delimiter), len(found)
        if best and most >= 4 and line > best[0] + 10:  # These are rows by now, not a comment that lists columns.
            break
    if best is None:
        return None
    line, delimiter = best
    counted = _Counted(lines[line - 1 :])
    titles = [cell.strip() for cell in next(rows(counted, delimiter, line)).cells]
    if delimiter == " " and titles[0] == "#":  # NumPy writes the header as a comment.
        titles = titles[1:]
    last_line = line + counted.taken - 1
    if lines[line - 1].startswith('"') and _have_row_names(lines[last_line:], delimiter, len(titles)):
        titles = ["", *titles]
    return Header(line, last_line, delimiter, titles)


def _have_row_names(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """R's `write.table` puts a quoted name before each row, and no title above them."""
    filled = [text.rstrip("\r\n") for text in lines if text.strip()]
    is_named = (
        text[0] == '"' and text[-1] != delimiter and len(split(text, delimiter)) == width + 1 for text in filled
    )
    return all(is_named) and len({split(text, delimiter)[0] for text in filled}) == len(filled)


def rows(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """The rows, of which the first is on line `first`. A blank one has no cells."""
    is_exhausted = False

    def watched() -> Iterator[str]:
        nonlocal is_exhausted
        yield from lines
        is_exhausted = True

    reader, line = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True), first
    try:
        for cells in reader:
            if is_exhausted:  # Only an open quote makes the reader look past the last line.
                raise ValueError(f"line {line}: a quote is never closed")
            yield Row(line, cells if "".join(cells).strip() else [])
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; check its quotes") from None


def blocks(lines: Iterator[str], header: Header) -> Iterator[Block | Row]:
    """What is under the header: blocks of plain rows, and one by one the rows that may be something else."""
    first = header.last_line + 1
    while batch := list(islice(lines, _BLOCK_LINES)):
        if (cells := _plain_cells(batch, header)) is not None:
            yield Block(np.arange(first, first + len(batch), dtype=np.int32), cells)
            first += len(batch)
            continue
        counted = _Counted(chain(batch, lines))  # A quoted cell may go on past the batch.
        for row in rows(counted, header.delimiter, first):
            if row.cells:
                yield row
            if counted.taken >= len(batch):
                break
        first += counted.taken


def _has_needless_quotes(text: str, delimiter: str) -> bool:
    """Whether each pair of quotes opens a cell, and closes before the next delimiter or the end of the line."""
    marks = text.encode().translate(None, bytes(set(range(256)) - set(f'"\r\n{delimiter}'.encode())))
    return marks.count(b'"') == 2 * marks.count(b'""') == 2 * (delimiter + text).count(delimiter + '"')


def _plain_cells(batch: Sequence[str], header: Header) -> list[str] | None:
    """The cells of lines that are a full row each, with no blank row, comment or second header among them."""
    delimiter, width = header.delimiter, len(header.titles)
    text = delimiter.join(batch)
    if delimiter == " " or ('"' in text and not _has_needless_quotes(text, delimiter)):
        try:
            parsed = list(csv.reader([*batch, ""], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return None
        if parsed.pop() or len(parsed) != len(batch) or set(map(len, parsed)) != {width}:
            return None
        cells = list(chain.from_iterable(parsed))
    elif set(map(str.count, batch, repeat(delimiter))) == {width - 1}:
        cells = text.encode().translate(None, b'"').decode().split(delimiter)
    else:
        return None
    if "#" in text and any(cell.lstrip().startswith("#") for cell in cells[::width]):
        return None
    # A blank row, or the header again, shows in any column that always has a value.
    place = next((place for place, title in enumerate(header.titles) if meaning(title, {}) == "state"), width - 1)
    title = header.titles[place]
    return cells if {"", title}.isdisjoint(map(str.strip, cells[place::width])) else None
