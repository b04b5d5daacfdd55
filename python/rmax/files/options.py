"""What a user can say about a file that has two readings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rmax.files import parts
from rmax.model.columns import Renaming, meaning, positions
from rmax.model.times import MICROSECONDS


class SharedRenaming(dict[Any, str | None]):
    """A `columns=` for several files, so that no one of them needs to have all its titles."""


@dataclass(frozen=True)
class Options:
    columns: Renaming
    comments: bool | None
    decimal: str | None
    match_case: bool
    time_unit: str | None

    def __post_init__(self) -> None:
        require_choice("comments", self.comments, None, True, False)
        require_choice("decimal", self.decimal, None, ".", ",")
        require_choice("time_unit", self.time_unit, None, *MICROSECONDS)

    def positions(self, titles: Sequence[Any], wanted: Collection[str]) -> dict[str, list[int]]:
        """Where each of the `wanted` columns is, or where its parts are."""
        self.require_titles(titles)
        spread = parts.places(titles, self.columns)
        renaming = {**self.columns, **{titles[place]: None for places in spread.values() for place in places}}
        if "next_state" in {*spread, *(meaning(title, renaming) for title in titles)}:
            wanted = [name for name in wanted if name != "step"]  # The order of the rows does not matter.
        whole = positions(titles, renaming, [name for name in wanted if name not in spread])
        found = {name: spread.get(name) or [whole[name]] for name in wanted if name in spread or name in whole}
        if len(sizes := {len(found[name]) for name in ("state", "next_state") if name in found}) > 1:
            raise ValueError(
                f"the state and the next_state must have as many columns, not {min(sizes)} and {max(sizes)}"
            )
        return found

    def require_titles(self, titles: Sequence[Any]) -> None:
        absent = [title for title in self.columns if title not in titles]
        if absent and not isinstance(self.columns, SharedRenaming):
            found = (
                f"the titles are {list(titles)}" if titles else "no line is a header with state, action and next_state"
            )
            raise ValueError(f"columns names {absent[0]!r}, but {found}")


def require_choice(name: str, value: object, *choices: Any) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def comment_or_label(line: int, cell: str) -> ValueError:
    return ValueError(
        f"line {line}: {cell.strip()[:60]!r} may be a label, or start a comment; "
        "give comments=True (--comments) to skip such rows, or comments=False (--no-comments) to read them"
    )
