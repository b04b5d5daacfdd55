"""What the commands print and write."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import rmax
from rmax._support.atomic import replacing
from rmax._support.extras import require


def check_paths(
    outputs: Iterable[Path | None], plot: Path | None, inputs: Iterable[str | Path | None], resumed: Path | None = None
) -> None:
    """Finds out before a long run that its results could not be written, or would replace an input or a checkpoint.

    The checkpoint that is `resumed` may be replaced.
    """
    taken = [Path(os.path.realpath(path)) for path in inputs if path is not None and os.path.exists(path)]
    for path in filter(None, [*outputs, plot]):
        target = Path(os.path.realpath(path))
        if any(_is_same_file(target, other) for other in taken):
            raise ValueError(f"cannot write {path}: this command already reads or writes that file")
        taken.append(target)
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if target.exists() and not target.is_file():
            raise ValueError(f"cannot write {path}: it is {'a folder' if target.is_dir() else 'not a regular file'}")
        if not os.access(target.parent, os.W_OK | os.X_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise ValueError(f"cannot write {path}: permission denied")
        if _is_checkpoint(target) and not (resumed and resumed.exists() and target.samefile(resumed)):
            raise ValueError(
                f"cannot write {path}: it holds a checkpoint; go on from it with --resume and --save, "
                "delete it, or choose another name"
            )
    if plot is not None:
        require("matplotlib", "plot")
        if _format(plot) not in ("png", "svg", "pdf", "jpg", "jpeg", "webp", "eps"):
            raise ValueError(f"cannot write {plot}: a plot's name must end in .png, .svg, .pdf, .jpg, .webp or .eps")


def _is_same_file(one: Path, other: Path) -> bool:
    """On macOS and Windows, names that differ only in case are one file."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return one == other or (sys.platform in ("darwin", "win32") and str(one).casefold() == str(other).casefold())


def _is_checkpoint(path: Path) -> bool:
    from rmax.files.checkpoint.container import MAGIC

    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


@contextmanager
def figure(path: Path, title: str, panels: int = 1) -> Iterator[Sequence[Any]]:
    """A row of axes, which is saved afterwards. It needs no display."""
    size = (6.4, 4.8) if panels == 1 else (4 * panels, 3.6)
    drawing = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    drawing.suptitle(title, parse_math=False)
    yield drawing.subplots(1, panels, squeeze=False)[0]
    with replacing(path) as draft:
        drawing.savefig(draft, format=_format(path), dpi=130)


def plot_curves(path: Path, title: str, comparison: "rmax.Comparison") -> None:
    """Reward, regret where there is an optimum, entries known, and each measure."""
    panels: list[Callable[..., object]] = [
        rmax.plots.reward,
        *([] if comparison.optimum is None else [rmax.plots.regret]),
        rmax.plots.known,
    ]
    panels += [partial(rmax.plots.measure, name=name) for name in comparison.measures]
    with figure(path, title, len(panels)) as axes:
        for draw, ax in zip(panels, axes, strict=True):
            draw(comparison, ax)
            ax.get_legend().remove()
        lines, labels = axes[0].get_legend_handles_labels()
        axes[0].figure.legend(lines, labels, loc="outside lower center", ncols=min(len(lines), 4), frameon=False)


def show_json(report: dict[str, Any]) -> None:
    print(json.dumps(_finite(report), indent=2, default=str))


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Cells are plain text, with control characters spelt out."""
    from rich.cells import cell_len

    cells = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        encoding = sys.stdout.encoding or "utf-8"
        print(line.rstrip().encode(encoding, "backslashreplace").decode(encoding))


def describe(game: "rmax.Game") -> dict[str, int]:
    sizes = {"states": game.n_states, "actions": game.n_actions, "adversary_actions": game.n_adversary_actions}
    return sizes | {"entries": game.n_entries}


def sizes(game: "rmax.Game") -> str:
    actions = game.n_actions if game.n_adversary_actions == 1 else f"{game.n_actions}x{game.n_adversary_actions}"
    return f"{game.n_states:,} state{'s' * (game.n_states > 1)}, {actions} actions"


def objective(horizon: int | None, discount: float | None) -> str:
    parts = {"horizon": horizon, "discount": discount}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)


def rounded(value: float, gap: float) -> str:
    """`value` without the digits that `gap` leaves open, so that rounding noise around 0 reads as 0."""
    return f"{0.0 if abs(value) <= gap < math.inf else value:.9g}"


@contextmanager
def without_native_errors() -> Iterator[None]:
    """Other libraries print an error before they raise it, and a mistake should get one line."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(kept, 2)
        os.close(kept)


def _format(path: Path) -> str:
    return path.suffix[1:].lower()


def _text(cell: object) -> str:
    text = str(cell)
    if isinstance(cell, float):
        text = f"{cell:,.0f}" if 1e4 <= abs(cell) < 1e15 else f"{cell:,.5g}"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
