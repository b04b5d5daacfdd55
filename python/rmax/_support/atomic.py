"""Writing a file wholly or not at all."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Location = str | os.PathLike[str]

_WAITS = (0.01, 0.05, 0.2, 0.7, 2.0)
"""The seconds between tries at replacing a file."""

_open_drafts: set[str] = set()
"""The names of the drafts that this process is writing now."""


class InUseError(PermissionError):
    """A file cannot be replaced, as on Windows while another program has it open."""


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """A new, empty draft to write, which takes the place of `path` once it is complete and on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)} is not a regular file, so it cannot be replaced")
    # A digest stands for the target's name, which may be as long as a name can be.
    prefix = "." + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    _remove_abandoned_drafts(target.parent, prefix)
    draft = target.with_name(f"{prefix}-{os.getpid()}-{secrets.token_hex(8)}.tmp")
    try:
        _open_drafts.add(draft.name)
        try:
            draft.touch(exist_ok=False)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        _flush(draft, os.O_RDWR)
        _replace(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()
        _open_drafts.discard(draft.name)
    # The file is in place by now. Windows, some network drives and a folder that may not be read all refuse this.
    with suppress(OSError):
        _flush(target.parent, os.O_RDONLY)


def _replace(draft: Path, target: Path) -> None:
    for wait in _WAITS:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(wait)
    try:
        draft.replace(target)
    except PermissionError as error:
        raise InUseError(
            error.errno, f"{error.strerror}; another program may have it open", os.fspath(target)
        ) from None


def _remove_abandoned_drafts(folder: Path, prefix: str) -> None:
    """Removes what a process left behind if it was killed while it wrote the same target."""
    try:
        names = [name for name in os.listdir(folder) if name.startswith(prefix)]
    except OSError:
        return
    for name in names:
        match = re.fullmatch(r"-(?P<writer>\d{1,9})-[0-9a-f]{16}\.tmp", name.removeprefix(prefix))
        if match and not _is_being_written(name, int(match["writer"])):
            with suppress(OSError):
                (folder / name).unlink()


def _is_being_written(name: str, writer: int) -> bool:
    if writer == os.getpid():  # A restarted container gives out the same process ids again.
        return name in _open_drafts
    if os.name != "posix":  # Windows itself refuses to remove a file that is open.
        return False
    try:
        os.kill(writer, 0)  # Signal 0 sends nothing: it only asks whether the process exists.
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
