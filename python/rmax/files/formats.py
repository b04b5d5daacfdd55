"""A file's format is known by its suffix. Each is read through its own library, or refused by name."""

import csv
import importlib
import io
import json
import logging
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from rmax._support.atomic import Location
from rmax._support.extras import require
from rmax.files.cells import NO_VALUE
from rmax.files.gambit import read_nfg
from rmax.model import frames
from rmax.model.game import Game

Columns = dict[Any, Any]
Source = Iterator[str] | Columns | Game
"""Lines of text, columns by title, or a whole game."""

LOG = logging.getLogger("rmax.files")
"""Says what was ignored, at the level INFO."""

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_LARGEST_FILE = 2**30
_UNCOMPUTED = re.compile(rb'(<c r="\w+")(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')

_REFUSED = {
    ".tra .lab .srew .trew .rew .sta .drn": "a model in the explicit format of Storm or PRISM, to be exported as .umb",
    ".prism .nm .pm .jani": "a PRISM or JANI model, to be built for from_storm or exported as .umb",
    ".umb": "a model of Storm or PRISM, which read_game opens",
    ".pomdp .mdp .pomdpx": "a model in Cassandra's POMDP format, or in POMDPX",
    ".rddl .pddl .ppddl .spudd": "a planning domain",
    ".efg": "a Gambit game in extensive form, which from_openspiel takes from pyspiel.load_efg_game",
    ".h5 .hdf5 .hdf": "an HDF5 file",
    ".mat": "a MATLAB file",
    ".rds .rda .rdata": "an R data file",
    ".pkl .pickle .pt .pth .joblib": "a pickle, which could run code",
    ".rmax": "a checkpoint, which load opens",
    ".zip .tar .tgz .7z .zst": "an archive",
    ".db .sqlite .sqlite3 .duckdb": "a database",
    ".xml .html .yaml .yml .toml .pdf .docx .numbers": "a document",
}
_NAMES = {suffix: name for suffixes, name in _REFUSED.items() for suffix in suffixes.split()}


def format_suffix(path: Path) -> str:
    """The suffix that names the format. In a compressed file's name, it is the last but one."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def is_other_format(suffix: str) -> bool:
    return suffix in _NAMES or suffix in _READERS


@contextmanager
def opened(path: Location | Any) -> Iterator[Source]:
    """What a file or a data frame holds. Whatever is found wrong with a file gets its name."""
    if not isinstance(path, str | os.PathLike):
        if (columns := frames.columns_of(path)) is None:
            raise TypeError(f"path must be a file's path or a data frame, not {type(path).__name__}")
        yield columns
        return
    if (size := Path(path).stat().st_size) > _LARGEST_FILE:
        raise MemoryError(f"{path}: {size} bytes is above the limit of {_LARGEST_FILE}; use Game.from_table or arrays")
    try:
        with Path(path).open("rb") as file:
            yield _source(file, Path(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _source(file: IO[bytes], path: Path) -> Source:
    suffix = path.suffix.lower()
    # Release 0.1.0 wrote CSV under any name that it was given.
    if file.peek(7).startswith(b"state,"):  # type: ignore[attr-defined]
        return _lines(file)
    if suffix in COMPRESSIONS:
        with _library_errors(suffix):
            content = importlib.import_module(COMPRESSIONS[suffix]).open(file).read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise MemoryError(f"{path}: unpacked, it is above the limit of {_LARGEST_FILE} bytes")
        file, suffix = io.BytesIO(content), format_suffix(path)
    if suffix in _NAMES:
        raise ValueError(f"by its suffix {suffix} this is {_NAMES[suffix]}, and is not read. {WHAT_IS_READ}")
    if suffix not in _READERS:
        return _lines(file)
    with _library_errors(suffix):
        return _READERS[suffix](file)


@contextmanager
def _library_errors(suffix: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise ValueError(f"it cannot be read as a {suffix} file: {error}") from None


def _lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        try:
            yield from text
        except UnicodeDecodeError:
            file.seek(0)
            line, raw = next((at, raw) for at, raw in enumerate(file, 1) if raw.decode(errors="ignore").encode() != raw)
            advice = f"if the file is CSV, save it as CSV UTF-8. {WHAT_IS_READ}"
            raise ValueError(f"line {line} is not UTF-8 text, and begins {raw[:12]!r}; {advice}") from None


def _as_lines(rows: Any) -> Iterator[str]:
    text = io.StringIO(newline="")
    csv.writer(text, delimiter="\t").writerows(rows)
    text.seek(0)
    return text


def _workbook(file: IO[bytes]) -> Source:
    calamine = require("python_calamine", "excel")
    book = calamine.CalamineWorkbook.from_filelike(_with_uncomputed_as_errors(file))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False, preserve_errors=True)
        for name in book.sheet_names
    }
    filled = [name for name, rows in sheets.items() if rows]
    # A sheet of notes has no numbers.
    filled = [name for name in filled if any(type(cell) in (int, float) for cell in chain(*sheets[name]))] or filled
    if len(filled) != 1:
        raise ValueError(f"it must have one sheet with numbers, but has {filled}; save that one alone")
    if len(sheets) > 1:
        LOG.info("%s: ignored all sheets but %r", getattr(file, "name", "the workbook"), filled[0])
    for line, row in enumerate(sheets[filled[0]], 1):
        for place, cell in enumerate(row):
            if type(cell) is float and cell.is_integer():
                row[place] = int(cell)
            elif type(cell) is calamine.CellError:
                row[place] = f"{NO_VALUE}{_letters(place)}{line} ({cell.value})"
    return _as_lines(sheets[filled[0]])


def _with_uncomputed_as_errors(file: IO[bytes]) -> IO[bytes]:
    """A formula that was saved without its value, as openpyxl saves all, would be read as an empty cell."""
    parts = {}
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as book:
            parts = {name: book.read(name) for name in book.namelist()}
    file.seek(0)
    if not any(b"<f" in part and _UNCOMPUTED.search(part) for name, part in parts.items() if "worksheets/" in name):
        return file
    with zipfile.ZipFile(marked := io.BytesIO(), "w") as book:
        for name, part in parts.items():
            book.writestr(name, _UNCOMPUTED.sub(rb'\1 t="e"><v>#N/A</v></c>', part))
    marked.seek(0)
    return marked


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _parquet(file: IO[bytes]) -> Source:
    return _arrow_columns(require("pyarrow.parquet", "arrow").ParquetFile(file).read())


def _feather(file: IO[bytes]) -> Source:
    return _arrow_columns(require("pyarrow.ipc", "arrow").open_file(file).read_all())


def _arrow_columns(table: Any) -> Columns:
    columns = frames.columns_of(table) or {}
    return {title: column for title, column in columns.items() if not title.startswith("__index_level_")}


def _json(file: IO[bytes]) -> Source:
    try:
        content = json.load(file)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        file.seek(0)
        return _json_lines(file)
    match content:  # RLlib's batch, and pandas' orients "split" and "table".
        case {"type": str()}:
            content = [content]
        case {"columns": list(titles), "data": list(rows)}:
            content = [dict(zip(titles, row, strict=True)) for row in rows]
        case {"schema": dict(), "data": list(rows)}:
            content = rows
    if isinstance(content, list):
        return _as_lines(content) if all(isinstance(row, list) for row in content) else _records(content)
    if not isinstance(content, dict) or not all(isinstance(column, list | dict) for column in content.values()):
        raise ValueError("it must hold a list of rows, or an object of columns")
    if all(isinstance(column, list) for column in content.values()):
        return content
    index = dict.fromkeys(row for column in content.values() for row in column)  # As pandas writes it.
    return {title: [column.get(row) for row in index] for title, column in content.items()}


def _json_lines(file: IO[bytes]) -> Source:
    records = []
    for line, text in enumerate(file.read().splitlines(), 1):
        try:
            records += [json.loads(text)] if text.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {line}: {error.msg}") from None
    return _records(records)


def _records(records: list[Any]) -> Columns:
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("each row must be an object")
    if records and records[0].get("type") in ("SampleBatch", "MultiAgentBatch"):
        records = list(chain.from_iterable(map(_rows_of_batch, records)))
    titles = dict.fromkeys(title for record in records for title in record)
    return {title: [record.get(title) for record in records] for title in titles}


def _rows_of_batch(batch: dict[str, Any]) -> list[dict[str, Any]]:
    """RLlib writes an object of columns for each batch of steps."""
    if "policy_batches" in batch:
        if len(batch["policy_batches"]) != 1:
            raise ValueError(f"RLlib logged the policies {list(batch['policy_batches'])}; keep the batches of one")
        (batch,) = batch["policy_batches"].values()
    if isinstance(batch.get("obs"), str):
        raise ValueError("RLlib packed 'obs' as a pickle, which could run code; log with output_compress_columns=[]")
    columns = {title: column for title, column in batch.items() if isinstance(column, list)}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _numpy(file: IO[bytes]) -> Source:
    content = np.load(file, allow_pickle=False)
    if (columns := frames.columns_of(content)) is not None:
        return columns
    if content.ndim != 2:
        raise ValueError(f"a payoff matrix has two axes, but this has the shape {content.shape}")
    # With both sides numbered, so that no payoff can be taken for a label.
    return _as_lines([["", *range(content.shape[1])], *([i, *row] for i, row in enumerate(content.tolist()))])


_READERS: dict[str, Callable[[IO[bytes]], Source]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".feather", ".arrow"], _feather),
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
    **dict.fromkeys([".npy", ".npz"], _numpy),
    ".json": _json,
    ".nfg": read_nfg,
}
WHAT_IS_READ = (
    "What is read: CSV with a header such as state,action,next_state,probability,reward, a payoff matrix, "
    f"data frames, and by their suffix {' '.join(_READERS)} .umb"
)
