"""A label that is spread over several columns, such as `obs_0` and `obs_1`, is the tuple of their cells."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from rmax.files import cells
from rmax.model.columns import BY_NAME, MISSING, Renaming, is_bookkeeping, meaning, spelling
from rmax.model.frames import Coded, whole_if_possible

_STEM_AND_PART = re.compile(r"(.+?)(?:[\W_]+|(?=\d))([^\W_]+)\W*")


def places(titles: Sequence[Any], renaming: Renaming) -> dict[str, list[int]]:
    """Where the parts of each such label are: as the user listed them, or else as their titles pair up."""
    named: dict[str, list[int]] = {}
    for title, name in renaming.items():
        if name and title in titles and BY_NAME[name].kind == "label":
            named.setdefault(name, []).append(titles.index(title))
    spread = {name: found for name, found in named.items() if len(found) > 1}
    return spread if "state" in named or "next_state" in named else spread | _paired(titles, renaming)


def _paired(titles: Sequence[Any], renaming: Renaming) -> dict[str, list[int]]:
    """Alone, `state_0` and `state_1` could be a state and the next, so the next state must have the same parts."""
    states: dict[str, int] = {}
    reached: dict[str, int] = {}
    for place, title in enumerate(titles):
        if title in renaming:
            continue
        if meaning(str(title).replace("[", "_"), {}) == "state":
            return {}
        if (match := _STEM_AND_PART.fullmatch(str(title))) and (name := meaning(match[1], {})):
            {"state": states, "next_state": reached}.get(name, {})[match[2]] = place
    if len(states) < 2 or states.keys() != reached.keys():
        return _named_variables(titles, renaming)
    order = sorted(states, key=int) if all(map(str.isdecimal, states)) else list(states)
    return {"state": [states[part] for part in order], "next_state": [reached[part] for part in order]}


def _named_variables(titles: Sequence[Any], renaming: Renaming) -> dict[str, list[int]]:
    """Where no column is the state, it is made of those that have a next one, as `stock` has in `next_stock`."""
    if any(meaning(title, renaming) in ("state", "next_state") for title in titles):
        return {}
    free = [title for title in titles if title not in renaming and not meaning(title, {}) and not is_bookkeeping(title)]
    found = [[titles.index(title) for title in side] for side in zip(*with_next(free), strict=True)]
    return dict(zip(("state", "next_state"), found, strict=False))


def with_next(titles: Iterable[Any]) -> list[tuple[Any, Any]]:
    """The pairs that look like a part of the state and of the next, as `key` and `next_key` do."""
    by_spelling = {spelling(title): title for title in titles}
    return [
        (title, by_spelling[later])
        for word, title in by_spelling.items()
        for later in ("next" + word, "new" + word, word + "next")
        if word and later in by_spelling
    ]


def as_texts(rows: Collection[Sequence[str]], delimiter: str) -> list[str]:
    """For each row of parts, the one cell that would stand for them."""
    filled = [row for row in rows if not MISSING.issuperset(map(str.strip, row))]
    columns = [map(_part, cells.ungrouped(list(column), delimiter)) for column in zip(*filled, strict=True)]
    texts = dict(zip(filled, map(repr, zip(*columns, strict=True)), strict=True))
    return [texts.get(row, "") for row in rows]


def _part(cell: str) -> Hashable:
    text = cells.label_text(cell)
    if (integer := cells.whole(text)) is not None:
        return integer
    value = cells.literal(text)
    return value if isinstance(value, int | float) else text


def as_column(columns: Iterable[Any]) -> list[Any]:
    """The one column of a frame that would stand for these."""
    rows = zip(*(whole_if_possible(Coded.of(column).array().tolist()) for column in columns), strict=True)
    return [None if set(row) == {None} else row for row in rows]
