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
