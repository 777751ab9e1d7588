import os

import pytest

from footwatch.atomic_files import write_atomically


def test_a_file_is_replaced_and_no_draft_is_left(tmp_path):
    for content in (b"first", b"second"):
        write_atomically(tmp_path / "state", content)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"state": b"second"}


def test_a_secret_is_private_and_its_first_writer_wins(tmp_path):
    for content in (b"first", b"second"):
        write_atomically(tmp_path / "secret", content, overwrite=False, mode=0o600)
    (secret,) = tmp_path.iterdir()
    assert (secret.read_bytes(), secret.stat().st_mode & 0o777) == (b"first", 0o600)


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError("no space left on device")

    write_atomically(tmp_path / "state", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        write_atomically(tmp_path / "state", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
