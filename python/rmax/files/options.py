"""What a user can say about a file that has two readings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rmax.model.columns import Renaming, positions


class SharedRenaming(dict[Any, str | None]):
    """A `columns=` for several files, so that no one of them needs to have all its titles."""


@dataclass(frozen=True)
class Options:
    columns: Renaming
    comments: bool | None
    decimal: str | None
    match_case: bool

    def __post_init__(self) -> None:
        require_choice("comments", self.comments, None, True, False)
        require_choice("decimal", self.decimal, None, ".", ",")

    def positions(self, titles: Sequence[Any], wanted: Collection[str]) -> dict[str, int]:
        self.require_titles(titles)
        return positions(titles, self.columns, wanted)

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
