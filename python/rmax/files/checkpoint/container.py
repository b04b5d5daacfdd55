"""The frame around a checkpoint's three parts: versions, lengths and a checksum."""

import hashlib
import os
import struct

from rmax._support.atomic import Location, replacing

MAGIC = b"\x89RMAX\r\n\x1a"

VERSION = 1
"""Of the frame, the header and the durable part. Every later release reads every earlier version."""

PLAN_VERSION = 1
"""Raise this whenever the core's plan changes in layout or in meaning. A plan of another version is discarded."""

MAX_BYTES = 2**36

_PREAMBLE = struct.Struct("<8sI32s")
"""The magic, the version, and the SHA-256 of all that follows."""

_CONTENTS = struct.Struct("<I3Q")
"""The plan's version, and the lengths of the three parts."""

_FRAME = _PREAMBLE.size + _CONTENTS.size


def write(path: Location, header: bytes, durable: bytes, plan: bytes) -> None:
    lengths = len(header), len(durable), len(plan)
    _check_size(path, _FRAME + sum(lengths))
    body = _CONTENTS.pack(PLAN_VERSION, *lengths), header, durable, plan
    checksum = hashlib.sha256()
    for part in body:
        checksum.update(part)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines((_PREAMBLE.pack(MAGIC, VERSION, checksum.digest()), *body))


def read(path: Location) -> tuple[bytes, bytes, bytes]:
    """The header, the durable part and the plan. None is held in memory before the checksum has passed."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        frame = file.read(_FRAME)
        size = os.fstat(file.fileno()).st_size
        if not MAGIC.startswith(frame[: len(MAGIC)]):
            raise ValueError(f"{name} is not a saved rmax agent")
        if len(frame) < _FRAME:
            raise ValueError(f"{name} is cut short: it has only {len(frame)} bytes")
        _, version, checksum = _PREAMBLE.unpack_from(frame)
        if version > VERSION:
            raise ValueError(f"{name} has format version {version}, which is newer than {VERSION}; upgrade rmax")
        plan_version, header_size, durable_size, plan_size = _CONTENTS.unpack_from(frame, _PREAMBLE.size)
        if size < (expected := _FRAME + header_size + durable_size + plan_size):
            raise ValueError(f"{name} is cut short or damaged: it has {size} of {expected} bytes")
        if size > expected:
            raise ValueError(f"{name} is damaged: it has {size} bytes, and should have {expected}")
        _check_size(name, size)
        file.seek(_PREAMBLE.size)
        if version == 0 or hashlib.file_digest(file, "sha256").digest() != checksum:
            raise ValueError(f"{name} is damaged: its checksum does not match")
        file.seek(_FRAME)
        header = file.read(header_size)
        durable = file.read(durable_size)
        plan = file.read(plan_size) if plan_version == PLAN_VERSION else b""
        return header, durable, plan


def _check_size(path: Location, size: int) -> None:
    if size > MAX_BYTES:
        raise MemoryError(f"{os.fspath(path)}: {size} bytes is above the limit of {MAX_BYTES} for a saved agent")
