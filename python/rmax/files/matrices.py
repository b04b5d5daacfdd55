"""The payoff matrix of a repeated game, from a file without a header of columns."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from rmax._support.checks import Floats
from rmax.files import cells
from rmax.files.formats import WHAT_IS_READ
from rmax.files.options import Options, comment_or_label
from rmax.files.rows import DELIMITERS, Row, rows, split
from rmax.files.tables import report_skipped
from rmax.model.columns import meaning, spelling
from rmax.model.game import Game, Start

_NOTHING = f"there is neither a table of outcomes nor a payoff matrix. {WHAT_IS_READ}"
_PAIR = re.compile(r"[(\[]?\s*([-+\u2212]?[\d.]+)\s*[,;]\s*([-+\u2212]?[\d.]+)\s*[)\]]?")


class _Layout(NamedTuple):
    header: list[str] | None
    body: list[Row]
    has_row_labels: bool


def matrix_game(lines: Iterable[str], name: object, start: Start, labels: str | None, options: Options) -> Game:
    texts = list(lines)
    last = next((text for text in reversed(texts) if re.search(r"\d", text) and text[0] != "#"), None)
    last = last or next((text for text in reversed(texts) if re.search(r"\d", text)), None)
    if last is None:
        raise ValueError(_NOTHING)
    options.require_titles([])
    delimiter = next((mark for mark in DELIMITERS if sum(map(bool, split(last, mark))) > 1), ",")
    filled = [Row(line, [cell.strip() for cell in row]) for line, row in rows(texts, delimiter) if row]
    header, body, has_row_labels = _layout(_without_comments(filled, options.comments), labels)
    unlabelled = [Row(line, row[has_row_labels:]) for line, row in body]
    payoffs = _payoffs(unlabelled, delimiter, options.decimal, max(texts, key=len))
    if labels is None:
        _refuse_other_tables(payoffs, body[0].line, header, has_row_labels)
        _refuse_ambiguous_numbers(payoffs, body[0].line, header is not None, has_row_labels)
    require_only_state(start)
    if header and has_row_labels and header[-1] == body[-1].cells[0] == "All" and labels is None:
        raise ValueError(
            f"line {body[-1].line}: 'All' may be pandas' margins; remove it or, if not, give labels='both'"
        )
    unread = sorted({row.line for row in filled} - {row.line for row in body})
    above = [row.line for row in filled if row.line < body[0].line and not row.cells[0].startswith("#")]
    report_skipped(name, [line for line in unread if not (header and above and line == above[-1])])
    return Game.from_matrix(
        payoffs,
        actions=_labels([row.cells[0] for row in body]) if has_row_labels else None,
        adversary_actions=_labels(header[has_row_labels:]) if header else None,
    )


def require_only_state(start: Start) -> None:
    if start not in (None, 0, "0"):
        raise ValueError(f"start is {start!r}, but a payoff matrix has only the state 0")


def _without_comments(filled: list[Row], comments: bool | None) -> list[Row]:
    plain = [row for row in filled if not row.cells[0].startswith("#")]
    width = len((plain or filled)[-1].cells)
    full = [row for row in filled if row.cells[0].startswith("#") and len(row.cells) == width > 1 and all(row.cells)]
    if comments is False:
        return sorted(plain + full)
    # Where the other rows start with a payoff, this one cannot start with a label.
    if comments is None and (not plain or _is_text(plain[-1].cells[0]) or _is_corner(plain[0].cells[0])):
        for line, row in full:
            if not any(map(_is_text, row[1:])) or all(cell.startswith("#") for cell in row):
                raise comment_or_label(line, row[0])
    elif comments is None and (row_of_labels := [row for row in full if row.cells[-1].startswith("#")]):
        raise comment_or_label(row_of_labels[0].line, row_of_labels[0].cells[0])
    return plain


def _layout(filled: list[Row], labels: str | None) -> _Layout:
    """Where the labels and the payoffs are, without titles above them or empty columns beside them."""
    first = next((at for at, row in enumerate(filled) if not all(map(_is_text, row.cells))), None)
    if first is None:
        raise ValueError(_NOTHING)
    used = sorted({at for row in filled[first:] for at, cell in enumerate(row.cells) if cell})
    left, width = used[0], used[-1] + 1 - used[0]
    filled = [Row(line, (row[left:] + [""] * width)[:width]) for line, row in filled]
    above = [row for row in filled[:first] if sum(map(bool, row.cells)) >= max(width - 1, min(width, 2))]
    body, header = filled[first:], above[-1].cells if above else None
    if len(above) > 1 and width > 2:
        body = above[1:] + body  # Not a title, so it must be payoffs, and is refused as such.
    if labels in ("none", "rows"):
        header = None
    elif header is None and len(body) > 1 and (labels or _is_corner(body[0].cells[0])):
        header, body = body[0].cells, body[1:]
    if header and not header[-1]:
        header = ["", *header[:-1]]  # R leaves out the corner.
    has_row_labels = (header is not None and _is_corner(header[0])) or all(_is_text(row.cells[0]) for row in body)
    return _Layout(header, body, width > 1 and (labels in ("rows", "both") if labels else has_row_labels))


def _payoffs(body: list[Row], delimiter: str, decimal: str | None, longest: str) -> Floats:
    texts = [cell for row in body for cell in row.cells]
    if decimal != "," and _are_pairs(texts, delimiter):
        raise ValueError(
            f"line {body[0].line}: {texts[0]!r} may be a payoff for each player; if their sum is constant, keep "
            "only the row player's, and if it has a decimal comma, give decimal=',' (--decimal ,)"
        )
    sums = {sum(map(cells.number, text.split("/"))) for text in texts if "/" in text}
    if len(sums) == 1 and len(set(texts)) > 2 and all("/" in text for text in texts):
        raise ValueError(f"line {body[0].line}: {texts[0]!r} may be a payoff for each player; write one number")
    try:
        return cells.numbers([cells.packed(texts)], delimiter, decimal).reshape(len(body), -1)
    except cells.BadNumber as bad:
        raise ValueError(
            f"line {body[bad.index // len(body[0].cells)].line}: the payoff {bad.problem}. No header names state, "
            f"action and next_state, so the file, with lines such as {longest.strip()[:60]!r}, is read as a payoff "
            f"matrix; columns= names other titles, and labels= the sides that have labels. {WHAT_IS_READ}"
        ) from None


def _are_pairs(texts: list[str], delimiter: str) -> bool:
    """Decimal commas are usual between semicolons, so there only a constant sum suggests pairs."""
    if not all(map(_PAIR.fullmatch, texts)):
        return False
    sums = {sum(map(cells.number, pair)) for text in texts for pair in _PAIR.findall(text)}
    return delimiter != ";" or (len(sums) == 1 and len(set(texts)) > 1) or math.isnan(cells.number(texts[0]))


def _is_text(cell: str) -> bool:
    return math.isnan(cells.number(cell)) and not _PAIR.fullmatch(cell)


def _is_corner(cell: str) -> bool:
    """Whether this stands above the labels of the rows, as an empty cell or `us\\them` does."""
    return not cell or spelling(cell) in ("action", "unnamed0") or (cell[0].isalpha() and ("\\" in cell or "/" in cell))


def _refuse_other_tables(payoffs: Floats, line: int, header: list[str] | None, has_row_labels: bool) -> None:
    """Values by state, and transition probabilities, have the shape of a matrix too."""
    titles, (height, width) = header or [], payoffs.shape
    is_keyed = any(len(title) > 2 and meaning(title, {}) in ("state", "step", "episode") for title in titles[:1])
    is_stochastic = any(np.allclose(payoffs.sum(axis), 1, rtol=0, atol=0.011) for axis in (0, 1))
    if is_keyed or (has_row_labels and width == 1 and titles and _is_text(titles[-1])):
        kind = f"a list of {titles[-1]!r}" + (f" by {titles[0]!r}" if titles[0] else "")
    elif height == width > 1 and is_stochastic and payoffs.min() >= 0 and (payoffs % 1).any():
        kind = "transition probabilities, without actions or rewards"
    else:
        return
    sides = _sides(has_row_labels or is_keyed, bool(header))
    raise ValueError(
        f"line {line}: this looks like {kind}, which is no game; if they are payoffs, and the agent picks the row, "
        f"give labels={sides!r} (--labels {sides}). {WHAT_IS_READ}"
    )


def _refuse_ambiguous_numbers(payoffs: Floats, line: int, has_header: bool, has_row_labels: bool) -> None:
    """Numbers that were taken for payoffs may be outcomes, or a data frame's own numbering of a side."""
    settle = "if they are payoffs, give labels={0!r} (--labels {0})".format(_sides(has_row_labels, has_header))
    if not has_row_labels and _could_be_outcomes(payoffs):
        advice = "title each column, in the file's order, as state, action, next_state, probability or reward"
        raise ValueError(f"line {line}: these look like outcomes, so {advice}; {settle}")
    if not has_header and _starts_with_numbering(payoffs):
        side, sides = "row may number the columns", _sides(has_row_labels, True)
    elif not has_row_labels and (_starts_with_numbering(payoffs.T) or (has_header and _starts_with_scale(payoffs))):
        side, sides = "column may number the rows", _sides(True, has_header)
    else:
        return
    raise ValueError(f"line {line}: the first {side}; if so, give labels={sides!r} (--labels {sides}), and {settle}")


def _sides(row_labels: bool, column_labels: bool) -> str:
    return ("both" if column_labels else "rows") if row_labels else ("columns" if column_labels else "none")


def _starts_with_numbering(matrix: Floats) -> bool:
    """Whether the first row counts from 0, as pandas does, or from 1, and leaves each side a choice."""
    height, width = matrix.shape
    firsts = [0, 1] if width > 2 else [0]
    return height > 2 and width > 1 and any((matrix[0] == np.arange(width) + first).all() for first in firsts)


def _starts_with_scale(matrix: Floats) -> bool:
    """Whether the first column rises in even steps, as a named index of bids or prices does."""
    rises = np.diff(matrix[:, 0])
    return min(matrix.shape) > 2 and rises[0] > 0 and np.allclose(rises, rises[0])


def _could_be_outcomes(matrix: Floats) -> bool:
    """Whether a column sums to 1 for each pair or triple of the indices that come first."""
    height, width = matrix.shape
    if not (5 <= width <= 7 and height > width - 2) or (matrix[:, :3] % 1).any() or matrix[:, :3].min() < 0:
        return False
    entries = [np.unique(matrix[:, :keys], axis=0, return_inverse=True)[1].ravel() for keys in (2, 3)]
    candidates = [column for column in matrix.T[3:] if column.min() >= 0]
    return any(np.allclose(np.bincount(entry, column), 1) for entry in entries for column in candidates)


def _labels(texts: list[str]) -> list[Hashable]:
    if "" in texts:
        raise ValueError("a row or a column of the payoff matrix has no label, though others have")
    if broken := [text for text in texts if cells.is_error(text)]:
        raise ValueError(f"{broken[0]!r} is not a label")
    if spelling(texts[-1]) in ("total", "sum", "grandtotal"):
        raise ValueError(f"{texts[-1]!r} would be read as an action; remove the totals, or rename it")
    return cells.labels(texts)
