"""The text of a cell, as a number or a label."""

import ast
import math
import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from rmax._support.checks import Floats
from rmax.model.frames import refuse_rounded
from rmax.model.labels import freeze

FORMULA = re.compile(r"'*\s*[-+=@]")
"""What a spreadsheet would run. It is written behind an apostrophe, which reading takes off again."""

LITERAL = " (literal)"
"""After a title, it says that the column's labels are written as in Python: `'1'`, `1`, `0.5`."""

NO_VALUE = "error or uncomputed formula in "
"""Before a cell's name, it stands for a workbook's cell that has no value. It is no label, number or flag."""
_ERRORS = frozenset(["#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!"])

_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)?|-?inf")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:[.,](?:00?|0{4,}))?")  # 1.000 may be a thousand.
_SCIENTIFIC = re.compile(r"-?[0-9](?:\.[0-9]+)?[eE]\+(?:0[0-9]|1[0-5])")
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d+))?")
_CURRENCIES = "$\u20ac\u00a3\u00a5\u20b9"
_TWO_READINGS = re.compile(r"\s*[-+\u2212]?[1-9]\d{0,2}([.,])\d{3}\s*")


class BadNumber(Exception):
    def __init__(self, index: int, cell: str, problem: str) -> None:
        self.index = index
        self.problem = f"{cell.strip()[:60]!r} {problem}" if cell.strip() else "is empty"


def number(cell: str) -> float:
    """A number as people write it, or NaN. A lone point or comma is taken for the decimal mark."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        text = cell.strip().replace("\u2212", "-")
    if (grouped := _GROUPED.fullmatch(text)) and not _TWO_READINGS.fullmatch(text):
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}"
    with suppress(ValueError, ArithmeticError):
        if text.endswith("%"):
            return float(text[:-1].strip().replace(",", ".") + "e-2")
        numerator, is_fraction, denominator = text.partition("/")
        return int(numerator) / int(denominator) if is_fraction else float(text.replace(",", "."))
    return math.nan


def packed(cells: Sequence[str]) -> str:
    """Many cells as one string, which takes a quarter of their memory."""
    text = "\0".join(cells)
    return text if text.count("\0") < len(cells) else "\0".join(cell.replace("\0", "\ufffd") for cell in cells)


def without_currency(packs: list[str]) -> list[str]:
    """Amounts as a spreadsheet shows them, such as `-$5` and `($5)`, if all are in one currency."""
    signs = [sign for sign in _CURRENCIES if any(sign in pack for pack in packs)]
    if len(signs) != 1:
        return packs
    bare = (re.sub(rf"\s?[{signs[0]}]\s*", "", pack) for pack in packs)
    return [re.sub(r"\((\d[^()\0]*)\)", r"-\1", pack) for pack in bare]


def numbers(packs: list[str], delimiter: str, decimal: str | None) -> Floats:
    """The numbers of one file. Whether `1,234` is about one or above a thousand is settled by the others."""
    values = np.concatenate([_floats(pack) for pack in packs])
    if not (is_finite := np.isfinite(values)).all():
        index, cell = next((index, cell) for index, cell in enumerate(unpacked(packs)) if not is_finite[index])
        raise BadNumber(index, cell, "is not a finite number")
    if decimal != "," and delimiter != ";" and not any("," in pack for pack in packs):
        return values
    if not any(re.search(r"[.,]\d{3}(?!\d)", pack) for pack in packs):
        return values
    unclear = [(index, cell) for index, cell in enumerate(unpacked(packs)) if _TWO_READINGS.fullmatch(cell)]
    marks = {decimal} if decimal or not unclear else set(map(_decimal_mark, set(unpacked(packs)))) - {None}
    for index, cell in unclear:
        digits = cell.strip().replace(",", "").replace(".", "")
        if len(marks) != 1:
            advice = f"write it as {cell.strip()}0 or as {digits}, or name the decimal mark with decimal= (--decimal)"
            raise BadNumber(index, cell, f"has two readings; {advice}")
        if marks.isdisjoint(cell):
            values[index] = number(digits)
    return values


def unpacked(packs: list[str]) -> Iterator[str]:
    return (cell for pack in packs for cell in pack.split("\0"))


def _floats(pack: str) -> Floats:
    with suppress(ValueError):
        if "_" not in pack:
            return np.fromiter(map(float, pack.replace(",", ".").split("\0")), float)
    return np.fromiter(map(number, pack.split("\0")), float)


def _decimal_mark(cell: str) -> str | None:
    if _TWO_READINGS.fullmatch(cell):
        return None
    if grouped := _GROUPED.fullmatch(cell.strip().lstrip("\u2212")):
        return grouped[3] or {",": ".", ".": ","}.get(grouped[2])
    return "," if "," in cell else "." if "." in cell else None


def label_text(cell: str) -> str:
    """A label's text. Accents that look alike are made equal, however they were typed."""
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def labels(cells: Sequence[str], *, is_written: bool = False) -> list[Hashable]:
    """The labels of one kind: numbers if all are, or else tuples and text.

    `write_csv` has one way to write an integer or a tuple, so where a file `is_written` by it, all else is text.
    """
    texts = list(map(str.strip, cells))
    with suppress(ValueError):
        if list(map(str, integers := list(map(int, texts)))) == texts:
            return list(integers)
    texts = list(map(label_text, texts))
    if not is_written and all(re.fullmatch(r"-?\d+\.000", text) for text in texts):
        texts = [text[:-4] for text in texts]
    if all(_WHOLE.fullmatch(text) if is_written else whole(text) is not None for text in texts):
        return list(map(whole, texts))
    if not is_written and (decimals := _decimals(texts)):
        return decimals
    tuples = map(as_tuple, texts)
    return [
        text if found is None or (is_written and repr(found) != text) else found
        for text, found in zip(texts, tuples, strict=True)
    ]


def _decimals(texts: list[str]) -> list[Hashable] | None:
    """`None` unless all are numbers, and stay distinct: `1.1` beside `1.10` numbers the sections of a book."""
    if not all(map(_DECIMAL.fullmatch, texts)):
        return None
    values: list[Hashable] = [int(text) if text.lstrip("-").isdigit() else float(text) for text in texts]
    refuse_rounded(values)
    spellings = {(value, text) for value, text in zip(values, texts, strict=True) if "e" not in text.lower()}
    spellings = {(value, "" if whole(text) is not None else text) for value, text in spellings}
    return values if len(dict(spellings)) == len(spellings) else None


def is_error(cell: str) -> bool:
    """Whether a spreadsheet has put this where a formula failed."""
    return NO_VALUE in cell or cell.strip() in _ERRORS


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def readings(label: Hashable) -> list[Hashable]:
    """What a label that the user names may stand for in a file. The command line has only text."""
    return [label, *labels([label]), literal(label)] if isinstance(label, str) else [label, str(label)]


def ungrouped(cells: list[str], delimiter: str) -> list[str]:
    """Without a spreadsheet's decimal commas or thousands separators, if all are numbers, and stay distinct."""
    if delimiter == ";" and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", cell) for cell in cells):
        pointed = [cell.strip().replace(",", ".") for cell in cells]
        return pointed if _decimals(pointed) else cells
    texts, decimal = [], "," if delimiter == ";" else "."
    for cell in map(str.strip, cells):
        if not cell.isdigit() and whole(cell) is None:
            grouped = _GROUPED.fullmatch(cell)
            if not grouped or grouped[3] or grouped[2] == decimal:
                return cells
            cell = cell.replace(grouped[2], "")
        texts.append(cell)
    return texts if len(set(texts)) == len(set(map(str.strip, cells))) else cells


def whole(text: str) -> int | None:
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    return int(value) if _SCIENTIFIC.fullmatch(text) and (value := Decimal(text)) % 1 == 0 else None


def as_tuple(text: str) -> tuple[Hashable, ...] | None:
    if text[:1] + text[-1:] not in ("()", "[]"):
        return None
    if re.fullmatch(r"\((?:-?[1-9][0-9]{0,17}, |0, )+(?:-?[1-9][0-9]{0,17}|0)\)", text):
        return tuple(map(int, text[1:-1].split(",")))  # The usual kind, ten times as fast.
    if "," not in text and text[0] == "[":
        text = re.sub(r"(?<=[\w.'\]])\s+(?=[-\w'\[])", ",", text)
    value = literal(re.sub(r"\bnp\.(?:(True|False)_|\w+\(([^()]*)\))", r"\1\2", text))
    return value if isinstance(value, tuple) else None


def literal(text: str) -> Any:
    """The label that Python writes in this way, or `None`. Nothing is run."""
    try:
        label = freeze(ast.literal_eval(text.strip()))
        hash(label)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    return label


def folded(label: Hashable) -> Hashable:
    """A normal form that ignores case, invisible characters, and the way that a number is written."""
    if not isinstance(label, str):
        return label
    if grouped := _GROUPED.fullmatch(label):
        label = label.replace(grouped[2], "")
    if (integer := whole(label)) is not None:
        return integer
    if _DECIMAL.fullmatch(label) and "." in label:
        return float(f"{float(label):.12g}")
    text = " ".join(label.split())
    return (text if text.isprintable() else "".join(filter(str.isprintable, text))).casefold()
