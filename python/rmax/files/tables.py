"""A table's columns as labels, numbers and flags."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Flags, Floats
from rmax.files import cells, parts
from rmax.files.formats import LOG
from rmax.files.options import Options
from rmax.model.columns import STAND_INS, end_flag, flag, how_to_name, spelling, suspected
from rmax.model.frames import Coded, whole_if_possible
from rmax.model.times import holds_times, refuse_time

_DEFINITIONS = {
    "terminated": ", true in an episode's last step (not 'truncated', a time limit, nor its opposite, 'continues')",
    "duration": ", the time that this one step took",
}


@dataclass
class Table:
    options: Options
    titles: dict[str, Any]
    """Of the columns that are read, by what they hold."""
    others: dict[Any, Iterable[Any]]
    """The other columns by title, with some of their cells."""
    coded: dict[str, Coded]
    numbers: dict[str, Floats] = field(default_factory=dict)
    lines: NDArray[Any] | None = None
    """Each row's line. `None` where the cells are not text from a file, and labels are taken as they are."""
    delimiter: str = ","
    heading: str = ""
    """How an error names the header's place."""
    is_written: bool = False
    """Whether `write_csv` wrote it, so that what looks like a typing error is meant."""
    skipped: list[int] = field(default_factory=list)
    """The lines of titles and comments."""
    written_times: dict[str, str] = field(default_factory=dict)
    """The `numbers` that are microseconds, and whether each was a "date" or a "span" of time."""
    environments: int = 1
    """Of a replay buffer, whose rows are those of one environment after another."""

    def rows_per_environment(self) -> int:
        return len(self.coded["state"].codes) // self.environments

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def cell_error(self, name: str, row: int, value: Any, problem: str) -> ValueError:
        text = "" if value is None else value.strip()[:60] if isinstance(value, str) else value
        return ValueError(f"{self.place(row)}: the {name}{'' if text == '' else f' {text!r}'} {problem}")

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.titles:
                raise ValueError(self.missing_column(name))

    def missing_column(self, name: str) -> str:
        """Says that a column is not there, and which of the others it may be."""
        kinds = [name, *(stand_in for stand_in in STAND_INS if STAND_INS[stand_in] == name)]
        guesses = ((title, kind) for title in self.others if (kind := suspected(title, kinds, list)))
        only = f", only {', '.join(self.titles)}" if self.titles else ""
        advice = f"; of {list(self.others)}, name one with {how_to_name(*next(guesses, ('TITLE', name)))}"
        advice += ", or several that are its parts" if len(self.others) > 1 and "state" in name else ""
        advice += "; a 'reward' is sought, and a 'cost' avoided" if name == "reward" else ""
        return f"{self.heading}the header has no {name} column{only}{advice if self.others else ''}"

    def check_unread(
        self, absent: Collection[str], suspect_titles: dict[str, str], source: object, *, is_log: bool = False
    ) -> None:
        """Refuses an unread column that may matter, and logs the others as ignored.

        A column may matter if it may be one of the `absent` ones or a part of the state, or if it varies and its title
        matches a pattern in `suspect_titles`.
        """
        present = {STAND_INS.get(name, name) for name in self.titles}
        absent = [name for name in absent if name not in present and name not in STAND_INS]
        unknown = self.unread()
        if "duration" in absent:
            refuse_time(unknown, is_log=is_log)
        unknown = {title: sample for title, sample in unknown.items() if not holds_times(sample)}
        for title, sample in unknown.items():
            column, set_aside = f"{self.heading}the column {title!r}", how_to_name(title, None)
            for pattern, problem in suspect_titles.items():
                if re.fullmatch(pattern, spelling(title)) and len({str(cell).strip() for cell in sample}) > 1:
                    raise ValueError(f"{column} seems to say {problem} or, if it does not, give {set_aside}")
            if name := suspected(title, absent, sample.__iter__):
                raise ValueError(
                    f"{column} is unknown; is it {name!r}{_DEFINITIONS.get(name, '')}? If so, give "
                    f"{how_to_name(title, name)}, and if not, name what it is, or give {set_aside}"
                )
        if pair := next(iter(parts.with_next(unknown)), None):
            raise ValueError(
                f"{self.heading}the columns {pair[0]!r} and {pair[1]!r} may be a part of the state; if so, name every "
                f"part as 'state' or 'next_state' in columns=, and if not, give {how_to_name(pair[0], None)}"
            )
        if titles := [
            title for title, sample in self.others.items() if title != "" or "".join(map(str, sample)).strip()
        ]:
            LOG.info("%s: ignored the column%s %s", source, "s" * (len(titles) > 1), ", ".join(map(repr, titles)))
        report_skipped(source, self.skipped)

    def flags(self, name: str) -> Flags:
        if name not in self.coded:
            return np.zeros(len(self.coded["state"].codes), bool)
        column = self.coded[name]
        meanings = list(map(end_flag if name == "terminated" else flag, column.values))
        if None in meanings:
            value = column.values[meanings.index(None)]
            raise self.cell_error(name, column.first_row(value), value, "must be true or false (1 or 0)")
        return np.array(meanings, bool).take(column.codes)

    def blanks(self, name: str) -> Flags:
        column = self.coded.get(name) or Coded([None], np.zeros_like(self.coded["state"].codes))
        return np.array(list(map(cells.is_blank, column.values))).take(column.codes)

    def unread(self) -> dict[Any, Any]:
        """The other columns, less those that the user has named in `columns=`."""
        return {title: sample for title, sample in self.others.items() if title not in self.options.columns}

    def labels(self, kept: dict[str, Flags | None], known: Sequence[Hashable] | None = None) -> list[Coded]:
        """Columns that share their labels, which must be among those `known`. Each has only its `kept` rows."""
        columns = {
            name: self.coded[name] if rows is None else self.coded[name].rows(rows) for name, rows in kept.items()
        }
        values = list(dict.fromkeys(chain.from_iterable(column.values for column in columns.values())))
        meanings = dict(zip(values, self._meanings(values, next(iter(kept)), known), strict=True))
        if None in meanings.values():
            value = next(value for value, label in meanings.items() if label is None)
            name = next(name for name, column in columns.items() if value in column.values)
            row = columns[name].first_row(value)
            if (rows := kept[name]) is not None:
                row = int(np.flatnonzero(rows)[row])
            problem = "is not in the game" if known is not None else "is not a label"
            raise self.cell_error(name, row, value, "is empty" if cells.is_blank(value) else problem)
        return [Coded(list(map(meanings.__getitem__, column.values)), column.codes) for column in columns.values()]

    def is_literal(self, name: str) -> bool:
        return self.lines is not None and self.titles[name].endswith(cells.LITERAL)

    def _meanings(self, values: list[Any], name: str, known: Sequence[Hashable] | None) -> list[Any]:
        """The label of each value, or `None`."""
        if self.lines is None:
            labels = whole_if_possible(values)
            if not all(type(label) is int for label in labels):
                labels = [value if value != "" else None for value in values]
        elif self.is_literal(name):
            labels = list(map(cells.literal, values))
        else:
            delimiter = ";" if self.options.decimal == "," else self.delimiter
            plain = values if self.is_written else cells.ungrouped(values, delimiter)
            labels = [None if label == "" else label for label in cells.labels(plain, is_written=self.is_written)]
            if not self.is_written and re.search(f"#|{cells.NO_VALUE}", "".join(values)):
                labels = [None if cells.is_error(text) else label for label, text in zip(labels, values, strict=True)]
        if known is None:
            return labels
        exact = {label: label for label in known}
        by_text = {cells.label_text(str(label)): label for label in known} | {str(label): label for label in known}
        texts = (cells.label_text(str(value)) for value in values)
        return [
            exact[label] if label in exact else by_text.get(text, by_text.get(str(cells.whole(text))))
            for label, text in zip(labels, texts, strict=True)
        ]

    def has_adversary(self) -> bool:
        values = self.coded["adversary_action"].values if "adversary_action" in self.coded else []
        return not all(map(cells.is_blank, values))


def report_skipped(source: object, lines: list[int]) -> None:
    if lines:
        shown = ", ".join(map(str, lines[:10])) + (f" and {len(lines) - 10} more" if len(lines) > 10 else "")
        LOG.info("%s: ignored line%s %s, as titles or comments", source, "s" * (len(lines) > 1), shown)
