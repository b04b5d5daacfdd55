"""The frame around a checkpoint's two parts: a version, lengths and a checksum."""

import hashlib
import os
import struct
from typing import Any

from rmax._support.atomic import Location, replacing

MAGIC = b"\x89RMAX\r\n\x1a"

VERSION = 2
"""Of the frame and the header. Every later release reads every earlier version."""

MAX_BYTES = 2**36

_PREAMBLE = struct.Struct("<8sI32s")
"""The magic, the version, and the SHA-256 of all that follows."""

_LENGTHS = {1: struct.Struct("<4x3Q"), 2: struct.Struct("<2Q")}
"""By version, the lengths of the parts. Version 1 had a third part, its plan, which is dropped."""


def write(path: Location, header: bytes, learned: bytes) -> None:
    lengths = len(header), len(learned)
    _check_size(path, _PREAMBLE.size + _LENGTHS[VERSION].size + sum(lengths))
    body = _LENGTHS[VERSION].pack(*lengths), header, learned
    checksum = hashlib.sha256()
    for part in body:
        checksum.update(part)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines((_PREAMBLE.pack(MAGIC, VERSION, checksum.digest()), *body))


def read(path: Location) -> tuple[int, bytes, bytes]:
    """The version, the header and the core's bytes. Neither part is held in memory before the checksum has passed."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size

        def unpack(layout: struct.Struct) -> tuple[Any, ...]:
            if len(data := file.read(layout.size)) < layout.size:
                raise ValueError(f"{name} is cut short: it has only {size} bytes")
            return layout.unpack(data)

        if not MAGIC.startswith(file.peek()[: len(MAGIC)]):
            raise ValueError(f"{name} is not a saved rmax agent")
        _, version, checksum = unpack(_PREAMBLE)
        if version > VERSION:
            raise ValueError(f"{name} has format version {version}, which is newer than {VERSION}; upgrade rmax")
        if version not in _LENGTHS:
            raise ValueError(f"{name} is damaged: there is no format version {version}")
        lengths = unpack(_LENGTHS[version])
        first_part = file.tell()
        if size < (expected := first_part + sum(lengths)):
            raise ValueError(f"{name} is cut short or damaged: it has {size} of {expected} bytes")
        if size > expected:
            raise ValueError(f"{name} is damaged: it has {size} bytes, and should have {expected}")
        _check_size(name, size)
        file.seek(_PREAMBLE.size)
        if hashlib.file_digest(file, "sha256").digest() != checksum:
            raise ValueError(f"{name} is damaged: its checksum does not match")
        file.seek(first_part)
        return version, file.read(lengths[0]), file.read(lengths[1])


def _check_size(path: Location, size: int) -> None:
    if size > MAX_BYTES:
        raise MemoryError(f"{os.fspath(path)}: {size} bytes is above the limit of {MAX_BYTES} for a saved agent")
