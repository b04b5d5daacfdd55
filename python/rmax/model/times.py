"""Dates and spans of time as they are written, and the unread columns that show steps to take different times."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np

from rmax._support.checks import Floats
from rmax.model.columns import MISSING, how_to_name, spelling

MICROSECONDS = {"seconds": 1e6, "minutes": 60e6, "hours": 3600e6, "days": 86400e6}
"""In each unit of time. A float holds a date's microseconds exactly, so equal steps come out equal."""

FIRST_ROWS = 2048
"""The rows of an unread column that are checked."""

_UNITS = MICROSECONDS | {"weeks": 7 * 86400e6, "milliseconds": 1e3, "microseconds": 1, "nanoseconds": 1e-3}
_UNITS |= {name[:-1]: size for name, size in _UNITS.items()}
_SHORT = {"days": "d", "hours": "h hr hrs", "minutes": "m min mins", "seconds": "s sec secs", "milliseconds": "ms"}
_UNITS |= {short: _UNITS[name] for name, shorts in _SHORT.items() for short in shorts.split()}

_AMOUNT = r"(\d+(?:\.\d+)?) ?([a-z]+)[, ]*"
_SPAN = re.compile(rf"((?:{_AMOUNT})*)(?:(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?))?")
_ISO_SPAN = re.compile(r"p(\d+d)?(?:t(.+))?")
_WRITTEN_TIME = re.compile(r"\d:\d\d|^\d{4}[-/]\d\d[-/]\d\d|^\d\d?([./])\d\d?\1\d{4}|^\d\d?/\d\d?/\d\d$")
_DAYS = "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"
_HOURS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)

_CLOCK = re.compile(
    r"(sim(ulation)?|event|current|log|decision)?(time(stamp)?|clock|date(time)?)|(start|end)time|now|ts"
)
_CLOCK_IF_FRACTIONAL = re.compile(r"t|start|begin|end|finish")


def span(text: str) -> float:
    """The microseconds in `1:30:00`, `0 days 01:30:00`, `90 min` or `PT1H30M`. NaN for anything else."""
    text = text.strip().lower()
    if iso := _ISO_SPAN.fullmatch(text):
        text = "".join(iso.groups(""))
    if not text or not (match := _SPAN.fullmatch(text)):
        return math.nan
    hours, minutes, seconds = match.groups("0")[-3:]
    named = sum(float(amount) * _UNITS.get(unit, math.nan) for amount, unit in re.findall(_AMOUNT, match[1]))
    return named + (float(hours) * 3600 + int(minutes) * 60) * 1e6 + float(seconds.replace(",", ".")) * 1e6


def readings(texts: list[str]) -> list[Floats]:
    """The microseconds from 1970 to these dates, by each form that fits the first. NaN where it does not fit."""
    forms = [None, *(day + hour for day in _DAYS for hour in _HOURS)]
    fitting = [form for form in forms if not math.isnan(_moment(texts[0], form))] or [None]
    return [np.array([_moment(text, form) for text in texts]) for form in fitting]


def _moment(text: str, form: str | None) -> float:
    """Without a `form` it is ISO 8601, and without an offset UTC."""
    text = text.strip().removesuffix(" UTC")
    try:
        date = datetime.strptime(text, form) if form else datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return (date - (_EPOCH.replace(tzinfo=UTC) if date.tzinfo else _EPOCH)) / _MICROSECOND


def is_time(text: str) -> bool:
    """Whether this is a date or a span, even one that cannot be read."""
    return bool(_WRITTEN_TIME.search(text.strip())) or not math.isnan(span(text))


def holds_times(cells: Iterable[Any]) -> bool:
    """Whether all are dates or spans. A `5m` or a `3d` alone is more likely something else."""
    verdicts = (is_time(text) and not re.fullmatch(r"[\d.]+[a-zA-Z]", text) for text in _texts(cells))
    return next(verdicts, False) and all(verdicts)


def refuse_time(unread: Mapping[Any, Iterable[Any]], *, is_log: bool) -> None:
    """For a table or a log without durations. A log's clock may also just count its steps."""
    for title, cells in unread.items():
        if is_log:
            is_ambiguous = (clock := _clock(title, cells)) is not None and not _counts_steps(clock)
        else:
            is_ambiguous = spelling(title) == "time" or (holds_times(cells) and span(next(_texts(cells))) >= 0)
        if is_ambiguous:
            as_clock = "if it is when each began or ended, the same with 'start_time' or 'end_time'; " if is_log else ""
            raise ValueError(
                f"by the column {title!r}, steps may take different times. If it is each step's own, rename it or give "
                f"{how_to_name(title, 'duration')}; {as_clock}"
                f"to count steps, drop it or give {how_to_name(title, None)}"
            )


def clock_by_row(title: object, cells: Iterable[Any]) -> Floats | None:
    """The reading in each of the first rows, if this column is a clock. NaN where there is none."""
    has_text = np.array([bool(text) for text in first_texts(cells)])
    if (clock := _clock(title, cells)) is None or len(clock) != has_text.sum():
        return None
    by_row = np.full(len(has_text), np.nan)
    by_row[has_text] = clock
    return by_row


def first_texts(cells: object) -> Iterator[str]:
    """Of the first cells, and empty for a missing one. A mapping of columns may hold other things too."""
    texts = (str(cell).strip() for cell in islice(cells, FIRST_ROWS)) if np.iterable(cells) else ()
    return ("" if text in MISSING or text == "NaT" else text for text in texts)


def _texts(cells: object) -> Iterator[str]:
    return filter(None, first_texts(cells))


def _clock(title: object, cells: Iterable[Any]) -> Floats | None:
    """The first readings, if the title or the cells make this a column of times. NaN where one cannot be read."""
    word, are_times = spelling(title), holds_times(cells)
    if not (are_times or _CLOCK.fullmatch(word) or _CLOCK_IF_FRACTIONAL.fullmatch(word)):
        return None
    texts = list(_texts(cells))
    if are_times:
        if len(set(texts)) == 1:
            return None
        found = [np.array(list(map(span, texts))), *readings(texts)]
        return min(found, key=lambda values: (np.isnan(values).sum(), np.ptp(values)))
    try:
        values = np.array([float(text.replace(",", ".")) for text in texts])
    except ValueError:  # Such as dates with the months' names, or numbers with their thousands set off.
        return np.full(2, np.nan) if _CLOCK.fullmatch(word) and re.search(r"\d", texts[0]) else None
    is_clock = _CLOCK.fullmatch(word) or (values != values.round()).any()
    return values if is_clock and texts else None


def _counts_steps(clock: Floats) -> bool:
    """Whether it only counts steps: it rises by equal gaps or starts over, with equally many rows per reading."""
    if not np.isfinite(clock).all():
        return False
    moves = np.flatnonzero(np.diff(clock)) + 1
    gaps, stays = clock[moves] - clock[moves - 1], np.diff(moves, prepend=0)
    rises, restarts = gaps[gaps > 0], clock[moves[gaps < 0]]
    if len(np.unique(clock)) == 2:  # Any two readings are evenly spaced, and so are two durations that take turns.
        return clock[:2].tolist() == [0, 1] and len(set(stays)) == 1
    if len(restarts):  # After an episode of one step, it starts over without having moved.
        stays = stays[clock[moves - 1] != clock.min()]
    is_even = np.allclose(rises, rises[:1], rtol=1e-3, atol=0) and len(set(stays)) <= 1
    return is_even and bool((restarts == clock.min()).all())
