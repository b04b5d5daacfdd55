"""The labels of a model's states and actions, from its valuations and the names of its choices."""

import operator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax.model.labels import Labels
from rmax.model.valuations import Packed, Valuations, Variable
from rmax.umb.archive import Archive, reading_index

_BITS = {"bool": 1, "rational": 128}
"""The default sizes that are not 64."""


@reading_index()
def state_labels(archive: Archive) -> Labels:
    """The values of the flags and whole numbers that can vary, if they tell all states apart. Otherwise numbers.

    Storm lists a JANI model's rewards among the variables, as real numbers, and the location of each automaton.
    """
    numbers = Labels("state", archive.states)
    classes = archive.index.get("valuations", {}).get("states", {}).get("classes", [])
    variables, bits, signs = [], 0, 0
    for field in classes[0]["variables"] if len(classes) == 1 else ():
        if "padding" in field:
            bits += field["padding"]
            continue
        kind = field["type"]["type"]
        size = field["type"].get("size", _BITS.get(kind, 64))
        is_constant = "lower" in field and field["lower"] == field.get("upper")
        is_optional = field.get("is-optional", False)
        if kind in ("bool", "int", "uint") and size <= 64 and not is_constant and not is_optional:
            # With its sign bit flipped, a signed number is its distance from the lowest.
            sign = 1 << size - 1 if kind == "int" else 0
            lowest = operator.index(field.get("offset", 0)) - sign
            variables.append(Variable(field["name"], bits, (1 << size) - 1, lowest, kind == "bool"))
            signs |= sign << bits
        bits += size + is_optional
    if not variables or len({variable.name for variable in variables}) < len(variables):
        return numbers
    width = (bits + 7) // 8
    rows = archive.array("valuations/states/valuations.bin", "u1", archive.states * width).reshape(-1, width)
    used = sum(variable.mask << variable.first_bit for variable in variables)
    rows = rows & _bytes(used, width) ^ _bytes(signs, width)
    return Valuations(Packed(variables, rows)) if _all_differ(rows) else numbers


def _bytes(bits: int, width: int) -> NDArray[np.uint8]:
    return np.frombuffer(bits.to_bytes(width, "little"), np.uint8)


def _all_differ(rows: NDArray[np.uint8]) -> bool:
    """Hashes sort much faster than rows, and where they differ, so do the rows."""
    weights = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    hashes = np.sort(np.einsum("ij,j->i", rows, weights))
    return bool((hashes[1:] != hashes[:-1]).all()) or len(set(map(bytes, rows))) == len(rows)


@reading_index()
def action_labels(archive: Archive) -> tuple[Labels, NDArray[Any]]:
    """The labels, and the index of each choice's.

    A choice without a name goes by its number in its state. One that shares its name there has both, as in `go#1`.
    """
    counts = np.bincount(archive.owner)
    number = np.arange(archive.choices) - (counts.cumsum() - counts)[archive.owner]
    names, name = _choice_names(archive)
    if len(names) == 1:
        return Labels("action", int(counts.max())), number
    in_state = archive.owner * len(names) + name
    order = in_state.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(in_state[order]) == 0)
    is_numbered = name == 0
    is_numbered[order[repeats]] = is_numbered[order[repeats + 1]] = True
    # Choices without a name sort first, and all their numbers are listed. So each of those is its own index.
    plain = int(number[name == 0].max(initial=-1)) + 1
    spacing = int(counts.max()) + 1
    codes = name * spacing + np.where(is_numbered, number + 1, 0)
    distinct = np.union1d(codes, np.arange(plain) + 1)
    pairs = (divmod(code, spacing) for code in distinct[plain:].tolist())
    named = [f"{names[at]}#{place - 1}" if place else names[at] for at, place in pairs]
    return Labels("action", [*range(plain), *named]), distinct.searchsorted(codes)


def _choice_names(archive: Archive) -> tuple[list[str], NDArray[Any]]:
    """The distinct names, of which the first is empty, and the index of each choice's."""
    count = archive.index["transition-system"].get("#choice-actions", 0)
    if not count or "actions/choices/string-mapping.bin" not in archive.members:
        return [""], np.zeros(archive.choices, int)
    text = archive.member("actions/choices/strings.bin")
    first = archive.array("actions/choices/string-mapping.bin", "<u8", count + 1).tolist()
    listed = [text[begin:end].decode() for begin, end in pairwise(first)]
    is_left_out = count == 1 and "actions/choices/values.bin" not in archive.members
    codes = (
        np.zeros(archive.choices, int)
        if is_left_out
        else archive.array("actions/choices/values.bin", "<u4", archive.choices)
    )
    if codes.max() >= count:
        raise ValueError("actions/choices/values.bin has an action that is out of range")
    positions = {name: at for at, name in enumerate(dict.fromkeys(["", *listed]))}
    return list(positions), np.array([positions[name] for name in listed])[codes]
