"""CSV files: games and logged steps in; games, policies and curves out."""

import csv
import difflib
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._support.atomic import Location, replacing
from rmax._support.checks import Flags, Floats
from rmax.model.game import Game, Start, names_of, outcomes_of
from rmax.model.labels import as_list
from rmax.model.policy import Policy, native_policy

_Row = tuple[int, list[str]]
"""A line's number and its cells."""

_LARGEST_FILE = 2**30
"""A file takes ten to fifteen times its size in memory while it is read."""

_SPELLINGS = {
    "state": "state s idstatefrom from fromstate statefrom currentstate obs observation",
    "action": "action a idaction",
    "adversary_action": "adversaryaction b idoutcome adversary opponent opponentaction",
    "next_state": "nextstate sp idstateto to tostate stateto snext sprime nextobs nextobservation",
    "probability": "probability p prob",
    "reward": "reward r payoff",
    "terminated": "terminated done terminal",
    "truncated": "truncated",
    "start_probability": "startprobability",
}
_COLUMNS = {spelling: name for name, known in _SPELLINGS.items() for spelling in known.split()}
_COLUMNS |= {name.replace("_", "") + "s": name for name in _SPELLINGS}
_DELIMITERS = "\t;|, "
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y"], True)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", ""], False)
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:[.,](?:00?|0{4,}))?")  # 1.000 may be a thousand.
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d+))?")
_TWO_READINGS = re.compile(r"^[^\S\n]*[-+\u2212]?[1-9]\d{0,2}([.,])\d{3}[^\S\n]*$", re.MULTILINE)
_FORMULA = re.compile(r"'*\s*[-+=@]")
"""What a spreadsheet would run. It is written behind an apostrophe, which reading takes off again."""


def read_game(path: Location, *, start: Start = None) -> Game:
    """Read a game from a CSV file: a table with a row per outcome, or the payoff matrix of a repeated game.

    The columns are `state`, `action`, `next_state`, `probability` and `reward`, and optionally `adversary_action`,
    `terminated` and `start_probability`. An action without rows is illegal, and a state without rows ends the episode.

    Args:
        start: In place of the file's `start_probability` or, without that, the state of its first row.
    """
    with _text(path) as text:
        table = _Table.find(text)
        return _matrix_game(text, start) if table is None else _table_game(table, start)


def read_log(path: Location, game: Game | None = None) -> dict[str, Any]:
    """Read logged steps from a CSV file, as the arguments of `observe_many`: `agent.observe_many(**read_log(path))`.

    The columns are `state`, `action`, `reward` and `next_state`, and optionally `adversary_action`, `terminated`
    and `truncated`.

    Args:
        game: The game that was played, if it is known. It supplies the labels, the legal actions and the ends.
    """
    with _text(path) as text:
        table = _Table.find(text)
        if table is None:
            raise ValueError("there is no header that names the columns state, action, reward and next_state")
        if "probability" in table.columns:
            raise ValueError(f"line {table.header}: with a probability column this is a game, not a log of steps")
        columns = table.steps(game)
        (columns["reward"],) = table.numbers("reward")
        log = {name + "s": column for name, column in columns.items() if name != "terminated"}
        log |= {"terminated": columns["terminated"], "truncated": table.flags("truncated")}
        return (
            log if game is None or game.n_entries == math.prod(names_of(game).sizes) else _with_rules(log, game, table)
        )


def write_csv(path: Location, data: Any) -> None:
    """Write a `Game`, a `Policy`, the curves of a `Run` or a `Comparison`, or a mapping of columns, as a CSV file."""
    if isinstance(data, Game):
        data = _game_columns(data)
    elif isinstance(data, Policy):
        data = _policy_columns(data)
    elif not isinstance(data, Mapping):
        data = data.to_table() if hasattr(data, "to_table") else getattr(data, "curve", data)
    if not isinstance(data, Mapping):
        raise TypeError(f"data must be a game, a policy, a result or a mapping of columns, not {type(data).__name__}")
    columns = [_cells(column) for column in data.values()]
    if len(lengths := set(map(len, columns))) > 1:
        raise ValueError(f"the columns differ in length: {sorted(lengths)}")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(chain([_cells(data)], zip(*columns, strict=True)))


# Text into rows


@contextmanager
def _text(path: Location) -> Iterator[str]:
    """The file's text. Whatever is found wrong with it gets the file's name."""
    if (size := Path(path).stat().st_size) > _LARGEST_FILE:
        raise MemoryError(f"{path}: {size} bytes is above the limit of {_LARGEST_FILE}; use Game.from_table or arrays")
    try:
        yield Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}: line {line} is not UTF-8 text; save the file as CSV UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _rows(text: str, delimiter: str, first: int = 1) -> Iterator[_Row]:
    """The rows that are not blank, from line `first` on."""
    # An empty line is added, which only an open quote can take into a row.
    lines, end = chain(islice(_lines(text), first - 1, None), [""]), text.count("\n") + 2 - text.endswith("\n")
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first
    try:
        for cells in reader:
            if cells and first - 1 + reader.line_num == end:
                raise ValueError(f"line {line}: a quote is never closed")
            if (cells and cells[0].strip()) or "".join(cells).strip():
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; check its quotes") from None


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def _spelling(cell: str) -> str:
    """A column's name without its case, punctuation or unit."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", re.sub(r"^s['\u2019\u2032]$", "sp", cell.strip().lower()))


@dataclass
class _Table:
    """The cells under a header."""

    header: int
    delimiter: str
    lines: list[int]
    columns: dict[str, list[str]]

    @staticmethod
    def find(text: str) -> "_Table | None":
        """The table under the line that names the most columns, or `None` if no line near the top is a header."""
        best = 0, 0, ""
        for line, content in enumerate(islice(_lines(text), 100), 1):
            for delimiter in _DELIMITERS if re.search("[a-df-zA-DF-Z]", content) else "":
                found = {name: cell for cell in _split(content, delimiter) if (name := _COLUMNS.get(_spelling(cell)))}
                # Letters alone may be a matrix's labels (R, P, S), and words between spaces a title.
                words = delimiter != " " and sum(len(_spelling(cell)) > 2 for cell in found.values()) > 1
                if (words or found.keys() >= {"state", "action", "next_state"}) and len(found) > best[0]:
                    best = len(found), line, delimiter
        return _Table._under(text, *best[1:]) if best[0] else None

    @staticmethod
    def _under(text: str, header: int, delimiter: str) -> "_Table":
        rows = _rows(text, delimiter, header)
        _, titles = next(rows)
        names, width = [_COLUMNS.get(_spelling(title)) for title in titles], len(titles)
        for title, name in zip(titles, names, strict=True):
            if name and names.count(name) > 1:
                raise ValueError(f"line {header}: there are {names.count(name)} columns for the {name}")
            absent = [known for known in _SPELLINGS if known not in names]
            if not name and (close := difflib.get_close_matches(_spelling(title), absent, 1, 0.75)):
                raise ValueError(f"line {header}: the column {title!r} is unknown; is it {close[0]!r}? Rename it")
        lines: list[int] = []
        flat: list[str] = []
        for line, cells in rows:
            if len(cells) != width:
                if cells[0].startswith("#"):
                    continue
                if len(cells) < 3 or "".join(cells[width:]).strip():
                    raise ValueError(f"line {line}: the header has {width} cells, but this row has {len(cells)}")
                cells = (cells + [""] * width)[:width]
            if cells != titles and not (cells[0].startswith("#") and not any(cells[1:])):
                lines.append(line)
                flat += cells
        if not lines:
            raise ValueError(f"there are no rows under the header on line {header}")
        return _Table(header, delimiter, lines, {name: flat[i::width] for i, name in enumerate(names) if name})

    def cells(self, name: str) -> list[str]:
        if name not in self.columns:
            raise ValueError(f"line {self.header}: the header has no {name} column, only {', '.join(self.columns)}")
        return self.columns[name]

    def fault(self, name: str, cell: str, problem: str) -> ValueError:
        """The error for the first row with `cell` in the column `name`."""
        shown = f" {cell.strip()[:60]!r}" if cell.strip() else ""
        return ValueError(f"line {self.lines[self.columns[name].index(cell)]}: the {name}{shown} {problem}")

    def flags(self, name: str) -> Flags:
        if name not in self.columns:
            return np.zeros(len(self.lines), bool)
        meanings = {cell: _FLAGS.get(cell.strip().lower()) for cell in dict.fromkeys(self.columns[name])}
        for cell, meaning in meanings.items():
            if meaning is None:
                raise self.fault(name, cell, "must be true or false (1 or 0)")
        return np.fromiter(map(meanings.__getitem__, self.columns[name]), bool)

    def numbers(self, *names: str) -> Floats:
        """A row for each of the columns, which are read together as they share a decimal mark."""
        cells, rows = list(chain.from_iterable(map(self.cells, names))), len(self.lines)
        try:
            return _numbers(cells, self.delimiter).reshape(len(names), rows)
        except _BadNumber as bad:
            index, problem = bad.args
            raise self.fault(names[index // rows], cells[index], problem) from None

    def labels(self, names: Sequence[str], known: Iterable[Hashable] | None) -> dict[str, Any]:
        """Columns that share their labels: those `known`, or integers if all are, or else text."""
        texts = {cell: _label(cell) for cell in dict.fromkeys(chain(*map(self.cells, names)))}
        meanings: dict[str, Any] = texts
        if known is not None:
            by_text = {_label(_escaped(str(label))): label for label in known}
            meanings = {cell: by_text.get(text, by_text.get(str(_whole(text)))) for cell, text in texts.items()}
        elif all(map(_WHOLE.fullmatch, texts.values())):
            meanings = {cell: _whole(text) for cell, text in texts.items()}
        for cell, meaning in meanings.items():
            if meaning is None or meaning == "":
                name = next(name for name in names if cell in self.columns[name])
                raise self.fault(name, cell, "is not in the game" if texts[cell] else "is empty")
        kind = (
            np.int64 if all(type(meaning) is int and abs(meaning) < 2**63 for meaning in meanings.values()) else object
        )
        return {name: np.fromiter(map(meanings.__getitem__, self.columns[name]), kind) for name in names}

    def steps(self, game: Game | None = None) -> dict[str, Any]:
        """The columns that a game and a log share, but for the reward."""
        terminated, states, reached = self.flags("terminated"), self.cells("state"), self.cells("next_state")
        for row in np.flatnonzero(terminated).tolist():
            reached[row] = states[row]  # What follows a termination is ignored, and may be left empty.
        columns = self.labels(["state", "next_state"], game.states if game else None)
        columns |= self.labels(["action"], game.actions if game else None)
        if "".join(self.columns.get("adversary_action", ())).strip() or (game and game.n_adversary_actions > 1):
            columns |= self.labels(["adversary_action"], game.adversary_actions if game else None)
        return columns | {"terminated": terminated}


# Cells into values


class _BadNumber(Exception):
    """The index of a cell, and what is wrong with it."""


def _whole(text: str) -> int | None:
    match = _WHOLE.fullmatch(text)
    return int(match[1]) if match else None


def _label(cell: str) -> str:
    """A label's text. Accents that look alike are made equal, however they were typed."""
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _number(cell: str) -> float:
    """A number as people write it, or NaN. A lone point or comma is taken for the decimal mark."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        text = cell.strip().replace("\u2212", "-")
    if (grouped := _GROUPED.fullmatch(text)) and not _TWO_READINGS.match(text):
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}"
    with suppress(ValueError, ArithmeticError):
        if text.endswith("%"):
            return float(text[:-1].strip().replace(",", ".") + "e-2")
        numerator, is_fraction, denominator = text.partition("/")
        return int(numerator) / int(denominator) if is_fraction else float(text.replace(",", "."))
    return math.nan


def _numbers(cells: list[str], delimiter: str) -> Floats:
    """The numbers of one file. Whether `1,234` is about one or above a thousand is settled by the others."""
    numbers = np.fromiter(map(_number, cells), float, len(cells))
    if not (finite := np.isfinite(numbers)).all():
        index = int(finite.argmin())
        raise _BadNumber(index, "is not a finite number" if cells[index].strip() else "is empty")
    text = "\n".join(cells)
    if ("," not in text and delimiter != ";") or not _TWO_READINGS.search(text):
        return numbers
    unclear = {cell: match[1] for cell in set(cells) if (match := _TWO_READINGS.fullmatch(cell.strip()))}
    marks = {_decimal_mark(cell) for cell in set(cells) - unclear.keys()} - {None}
    for index, cell in enumerate(cells):
        if cell in unclear and len(marks) != 1:
            decimal, whole = f"{cell.strip()}0", cell.strip().replace(unclear[cell], "")
            raise _BadNumber(index, f"has two readings; write it as {decimal} or as {whole}")
        if cell in unclear and unclear[cell] not in marks:
            numbers[index] = _number(cell.replace(unclear[cell], ""))
    return numbers


def _decimal_mark(cell: str) -> str | None:
    if grouped := _GROUPED.fullmatch(cell.strip().lstrip("\u2212")):
        return grouped[3] or {",": ".", ".": ","}.get(grouped[2])
    return "," if "," in cell else "." if "." in cell else None


# Values into games


def _table_game(table: _Table, start: Start) -> Game:
    columns = table.steps()
    if "probability" not in table.columns:
        raise ValueError(f"line {table.header}: a game needs a probability column; without one, this is a log of steps")
    if (truncated := table.flags("truncated")).any():
        raise ValueError(f"line {table.lines[truncated.argmax()]}: a game has no truncation; use terminated")
    columns["probability"], columns["reward"] = table.numbers("probability", "reward")
    if (negative := columns["probability"] < 0).any():
        raise table.fault("probability", table.columns["probability"][negative.argmax()], "is negative")
    if columns["state"].dtype == object:
        _refuse_misspelt_ends(table, columns["state"], columns["next_state"])
    if start is None and "start_probability" in table.columns:
        table.columns["start_probability"] = [cell.strip() or "0" for cell in table.columns["start_probability"]]
        (chances,) = table.numbers("start_probability")
        start = dict(zip(columns["state"][chances != 0].tolist(), chances[chances != 0].tolist(), strict=True)) or None
    elif isinstance(start, str) and columns["state"].dtype != object and _whole(start) is not None:
        start = _whole(start)
    try:
        return Game.from_table(columns, start=start)
    except ValueError as error:
        # The game names an entry, and the user wants its line.
        keys = [columns[name].tolist() for name in ("state", "action", "adversary_action") if name in columns]
        message = str(error)
        for line, *key in zip(table.lines, *keys, strict=True):
            if message.startswith((f"transitions{key!r} sums", f"transitions{key[:2]!r} sums")):
                total = message.rpartition(" sums to ")[2].partition(";")[0]
                entry = ", ".join(map("{} {!r}".format, _SPELLINGS, key))
                raise ValueError(f"line {line}: the probabilities of {entry} sum to {total}, not to 1") from None
        raise


def _with_rules(log: dict[str, Any], game: Game, table: _Table) -> dict[str, Any]:
    """The log with what only the game can tell: the legal actions, and the states that end an episode."""
    names = names_of(game)
    states, reached = (names.states.add_all(name, log[name]) for name in ("states", "next_states"))
    masks = {"legal": game.legal[states], "adversary_legal": game.adversary_legal[states]}
    for labels, mask in zip((names.actions, names.adversary_actions), masks.values(), strict=True):
        if (played := log.get(labels.kind + "s")) is not None:
            is_legal = mask[np.arange(len(mask)), labels.add_all(labels.kind, played)]
            if not is_legal[row := is_legal.argmin()]:
                place = f"{labels.kind} {as_list(played)[row]!r} is not legal in state {names.states[states[row]]!r}"
                raise ValueError(f"line {table.lines[row]}: the {place}")
    return log | masks | {"terminated": log["terminated"] | ~game.legal[reached].any(axis=1)}


def _refuse_misspelt_ends(table: _Table, states: NDArray[Any], reached: NDArray[Any]) -> None:
    """A state without rows ends the episode, so a slip in its spelling would change the game in silence."""
    live = set(states)
    ends = {state: row for row, state in enumerate(reached) if state not in live}
    folded = {_folded(state): state for state in live} if ends else {}
    for state, row in ends.items():
        if meant := folded.get(_folded(state)):
            problem = f"has no rows, but {meant!r} has; spell them alike, or mark the row as terminated"
            raise table.fault("next_state", table.columns["next_state"][row], problem)


def _folded(label: str) -> object:
    if grouped := _GROUPED.fullmatch(label):
        label = label.replace(grouped[2], "")
    whole = _whole(label)
    return "".join(filter(str.isprintable, label)).casefold() if whole is None else whole


def _matrix_game(text: str, start: Start) -> Game:
    last = next((line for line in reversed(text.split("\n")) if re.search(r"\d", line) and line[0] != "#"), None)
    if last is None:
        raise ValueError("there is neither a table of outcomes nor a payoff matrix")
    delimiter = next((mark for mark in _DELIMITERS if sum(map(bool, _split(last, mark))) > 1), ",")
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in _rows(text, delimiter)]
    rows = [row for row in rows if not row[1][0].startswith("#")]
    titles = next((i for i, (_, cells) in enumerate(rows) if not all(map(_is_text, cells))), None)
    if titles is None:
        raise ValueError("there is neither a table of outcomes nor a payoff matrix")
    used = sorted({i for _, cells in rows[titles:] for i, cell in enumerate(cells) if cell})
    left, width = used[0], used[-1] + 1 - used[0]
    rows = [(line, (cells[left:] + [""] * width)[:width]) for line, cells in rows]
    above = [row for row in rows[:titles] if sum(map(bool, row[1])) >= max(width - 1, min(width, 2))]
    body, header = rows[titles:], above[-1][1] if above else None
    if len(above) > 1 and width > 2:
        body = above[1:] + body  # Not a title, so it must be payoffs, and is refused below.
    if header is None and len(body) > 1 and _is_corner(body[0][1][0]):
        header, body = body[0][1], body[1:]
    if header and not header[-1]:
        header = ["", *header[:-1]]  # R leaves out the corner.
    has_corner = header is not None and _is_corner(header[0])
    labelled = width > 1 and (has_corner or all(_is_text(cells[0]) for _, cells in body))
    cells = [cell for _, row in body for cell in row[labelled:]]
    try:
        payoffs = _numbers(cells, delimiter).reshape(len(body), -1)
    except _BadNumber as bad:
        index, problem = bad.args
        shown = f" {cells[index][:60]!r}" if cells[index] else ""
        why = "no header names state, action and next_state, so the file is read as a payoff matrix"
        raise ValueError(f"line {body[index // (width - labelled)][0]}: the payoff{shown} {problem} ({why})") from None
    if not labelled and _could_be_outcomes(payoffs):
        raise ValueError(
            f"line {body[0][0]}: these look like outcomes, so put a header above them, such as "
            "state,action,next_state,probability,reward; if they are a payoff matrix, label its rows"
        )
    if start not in (None, 0, "0"):
        raise ValueError(f"start is {start!r}, but a payoff matrix has only the state 0")
    return Game.from_matrix(
        payoffs,
        actions=_matrix_labels([row[0] for _, row in body]) if labelled else None,
        adversary_actions=_matrix_labels(header[labelled:]) if header else None,
    )


def _is_text(cell: str) -> bool:
    return math.isnan(_number(cell))


def _is_corner(cell: str) -> bool:
    """Whether this stands above the labels of the rows, as an empty cell or `us\\them` does."""
    return not cell or _spelling(cell) == "action" or (cell[0].isalpha() and ("\\" in cell or "/" in cell))


def _could_be_outcomes(rows: Floats) -> bool:
    """Whether a column sums to 1 for each pair or triple of the indices that come first."""
    if (
        not (5 <= rows.shape[1] <= 7 and len(rows) > rows.shape[1] - 2)
        or (rows[:, :3] % 1).any()
        or rows[:, :3].min() < 0
    ):
        return False
    entries = [np.unique(rows[:, :keys], axis=0, return_inverse=True)[1].ravel() for keys in (2, 3)]
    chances = [column for column in rows.T[3:] if column.min() >= 0]
    return any(np.allclose(np.bincount(entry, column), 1) for entry in entries for column in chances)


def _matrix_labels(cells: list[str]) -> list[Hashable]:
    if "" in cells:
        raise ValueError("a row or a column of the payoff matrix has no label, though others have")
    if _spelling(cells[-1]) in ("total", "sum", "grandtotal"):
        raise ValueError(f"{cells[-1]!r} would be read as an action; remove the totals, or rename it")
    return list(map(_whole if all(map(_WHOLE.fullmatch, cells)) else _label, cells))


# Values into text


def _game_columns(game: Game) -> dict[str, Any]:
    columns = game.to_table()
    states = outcomes_of(game).state
    if game.n_adversary_actions == 1:
        del columns["adversary_action"]
    if game.start[states[0]] != 1:
        columns["start_probability"] = game.start[states]
    return columns


def _policy_columns(policy: Policy) -> dict[str, Any]:
    """A row for each action that is played. The dense array of a long horizon might not fit in memory."""
    names = ("step", "state", "action", "probability")
    states, actions = policy.states, policy.actions
    rows = [
        (step, state, actions[action], probability)
        for step in range(policy.horizon or 1)
        for index, state in enumerate(states)
        for action, probability in native_policy(policy).strategy(index, step)
    ]
    columns = {name: [row[i] for row in rows] for i, name in enumerate(names)}
    return columns if (policy.horizon or 1) > 1 else {name: columns[name] for name in names[1:]}


def _cells(column: Iterable[Any]) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return as_list(column)
    return [
        cell if cell is None or isinstance(cell, int | float | np.number) else _escaped(str(cell)) for cell in column
    ]


def _escaped(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text
