import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from rmax._support.atomic import replacing


def test_ctrl_c_just_after_the_draft_is_made_leaves_nothing(tmp_path, monkeypatch):
    def touch(path, **options):
        path.write_bytes(b"")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "touch", touch)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "agent"):
        pass
    assert not list(tmp_path.iterdir())


def test_an_error_names_the_users_path_and_not_the_draft(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=r"file.agent'$"), replacing(tmp_path / "file" / "agent"):
        pass


def test_the_draft_of_a_killed_process_is_cleared_by_the_next_save(tmp_path):
    script = "import os, sys, rmax; os.fsync = lambda _: os._exit(9); rmax.RMax(2, 2).save(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "agent"]).returncode == 9
    assert len(list(tmp_path.iterdir())) == 1
    with replacing(tmp_path / "agent"):
        pass
    assert list(tmp_path.iterdir()) == [tmp_path / "agent"]


@pytest.mark.skipif(os.name != "posix", reason="Windows protects only a draft that is open")
def test_a_draft_that_is_being_written_is_left_alone(tmp_path):
    script = "import sys, rmax; rmax.RMax(2, 2).save(sys.argv[1])"
    with replacing(tmp_path / "agent") as draft:
        draft.write_text("the last to finish")
        subprocess.run([sys.executable, "-c", script, tmp_path / "agent"], check=True)
        with replacing(tmp_path / "agent"):
            pass
    assert (tmp_path / "agent").read_text() == "the last to finish"


def test_a_folder_that_cannot_be_synced_is_no_error(tmp_path, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    with replacing(tmp_path / "agent") as draft:
        draft.write_text("whole")
    assert (tmp_path / "agent").read_text() == "whole"
