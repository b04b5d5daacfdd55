"""A UMB file: a tar of `index.json` and little-endian arrays, which may be compressed. It is read in memory."""

import json
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import SUM_TOLERANCE, Flags, Floats

_MOST_BYTES = 2**32
_TIMES = {"stochastic": "a CTMC", "urgent-stochastic": "a Markov automaton"}


def other_kind(kind: str) -> ValueError:
    return ValueError(f"this is {kind}; only MDPs and DTMCs with fixed probabilities are read")


@contextmanager
def reading_index() -> Iterator[None]:
    """For code that takes the index to be laid out as the format says."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"its index.json lacks {error}") from None
    except UnicodeDecodeError:
        raise ValueError("its index.json, or the name of an action, is not UTF-8 text") from None
    except (AttributeError, OverflowError, TypeError) as error:
        raise ValueError(f"its index.json is not laid out as UMB's is: {error}") from None


class Archive:
    """An MDP or a DTMC. Each state has a run of the choices, and each choice has a run of the branches."""

    @reading_index()
    def __init__(self, file: IO[bytes]) -> None:
        self.members = _members(file)
        try:
            self.index = json.loads(self.member("index.json"))
        except json.JSONDecodeError as error:
            raise ValueError(f"its index.json is not JSON: {error}") from None
        if (version := self.index["format-version"]) != 1:
            raise ValueError(f"it is in version {version!r} of UMB, and only version 1 is read")
        system = self.index["transition-system"]
        _refuse_other_kinds(system)
        self.states, self.choices, self.branches = (system[f"#{part}"] for part in ("states", "choices", "branches"))
        self.target = self.array("branch-to-target.bin", "<i8", self.branches)
        if not 0 < self.states <= self.choices <= self.branches:
            raise ValueError(
                f"it has {self.states} states, {self.choices} choices and {self.branches} branches, but each state "
                "needs a choice, and each choice a branch"
            )
        if self.target.min() < 0 or self.target.max() >= self.states:
            raise ValueError("branch-to-target.bin has a state that is out of range")
        self.owner = self._owners("state-to-choices.bin", self.states, self.choices)
        """By choice, its state."""
        self.choice = self._owners("choice-to-branches.bin", self.choices, self.branches)
        """By branch."""
        self.probability = self._numbers("branch-to-probability.bin", system["branch-probability-type"], self.branches)
        self.is_initial = self._flags("state-is-initial.bin")
        is_wrong = abs(np.bincount(self.choice, self.probability) - 1) > SUM_TOLERANCE
        is_wrong[self.choice[self.probability < 0]] = True
        if is_wrong.any():
            state = self.owner[is_wrong.argmax()]
            raise ValueError(f"the probabilities of a choice in state number {state} are negative, or do not sum to 1")

    def member(self, name: str) -> bytes:
        if name not in self.members:
            raise ValueError(f"it has no {name}, so it is cut short or is no UMB file")
        return self.members[name]

    def array(self, name: str, kind: str, count: int) -> NDArray[Any]:
        content, size = self.member(name), count * np.dtype(kind).itemsize
        if len(content) != size:
            raise ValueError(f"{name} has {len(content)} bytes, but by index.json it has {size}")
        return np.frombuffer(content, kind, count)

    @reading_index()
    def listed(self, group: str) -> dict[str, str]:
        """The folders of the labels (`"aps"`) or of the `"rewards"`, by their names in the model."""
        annotations = self.index.get("annotations", {}).get(group, {})
        return {about.get("alias", folder): folder for folder, about in annotations.items()}

    def label(self, name: str) -> Flags:
        """By state."""
        folders = self.listed("aps")
        if name in folders:
            return self._flags(f"annotations/aps/{folders[name]}/states/values.bin")
        if name == "init":
            return self.is_initial
        raise ValueError(f"the model has no label {name!r}; it has {list(folders)}")

    @reading_index()
    def reward(self, name: str) -> Floats:
        """By branch, with that of its choice and of the state that it leaves."""
        folders = self.listed("rewards")
        # The reward model without a name is written as "default".
        if (folder := folders.get(name, folders.get(name or "default"))) is None:
            raise ValueError(f"the model has no reward {name!r}; it has {list(folders)}")
        about = self.index["annotations"]["rewards"][folder]
        if "probability-type" in about:
            raise ValueError(f"the reward {name!r} is drawn at random, and only fixed ones are read")
        places: dict[str, tuple[int, Any]] = {
            "states": (self.states, self.owner[self.choice]),
            "choices": (self.choices, self.choice),
            "branches": (self.branches, slice(None)),
        }
        total = np.zeros(self.branches)
        for part in about["applies-to"]:
            count, place = places[part]
            total += self._numbers(f"annotations/rewards/{folder}/{part}/values.bin", about["type"], count)[place]
        return total

    def _flags(self, name: str) -> Flags:
        words = self.array(name, "<u8", (self.states + 63) // 64)
        return np.unpackbits(words.view(np.uint8), count=self.states, bitorder="little").astype(bool)

    def _owners(self, name: str, owners: int, items: int) -> NDArray[np.int64]:
        """Each item's owner. The file has where each run begins, and may be left out if all runs have one item."""
        if name not in self.members and owners == items:
            return np.arange(items)
        first = self.array(name, "<i8", owners + 1)
        if first[0] != 0 or first[-1] != items or (first[1:] < first[:-1]).any():
            raise ValueError(f"{name} does not rise from 0 to {items}")
        if not (lengths := np.diff(first)).all():
            owner, _, owned = name.removesuffix(".bin").split("-")
            raise ValueError(f"{owner} number {lengths.argmin()} has no {owned}")
        return np.repeat(np.arange(owners), lengths)

    def _numbers(self, name: str, kind: dict[str, Any], count: int) -> Floats:
        if kind["type"] == "double":
            numbers = self.array(name, "<f8", count)
        elif kind["type"] == "rational":
            distinct, places = np.unique(self.array(name, f"V{kind.get('size', 128) // 8}", count), return_inverse=True)
            numbers = np.array(list(map(_quotient, distinct.tolist())))[places]
        else:
            raise other_kind(f"a model whose numbers are of the type {kind['type']}")
        if not np.isfinite(numbers).all():
            raise ValueError(f"{name} has a number that is not finite")
        return numbers


def _quotient(rational: bytes) -> float:
    half = len(rational) // 2
    denominator = int.from_bytes(rational[half:], "little")
    return int.from_bytes(rational[:half], "little", signed=True) / denominator if denominator else np.nan


def _members(file: IO[bytes]) -> dict[str, bytes]:
    members, size = {}, 0
    try:
        with tarfile.open(fileobj=file) as archive:
            for member in archive:
                if (size := size + member.size) > _MOST_BYTES:
                    raise MemoryError(f"unpacked, the model is above the limit of {_MOST_BYTES} bytes")
                if member.isfile() and (content := archive.extractfile(member)):
                    members[member.name.removeprefix("./")] = content.read()
            while archive.fileobj.read(2**20):  # A compressed file's checksum is at its end.
                pass
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError):
        raise ValueError("it is damaged, cut short, or no UMB file: that is a tar, plain or in gzip or xz") from None
    return members


def _refuse_other_kinds(system: dict[str, Any]) -> None:
    if system["time"] != "discrete":
        raise other_kind(_TIMES.get(system["time"], f"a model whose time is {system['time']!r}"))
    if system.get("#observations"):
        raise other_kind("a POMDP")
    if system["#players"] > 1:
        raise other_kind(f"a game of {system['#players']} players")
    if "branch-probability-type" not in system:
        raise other_kind("a transition system without probabilities")
