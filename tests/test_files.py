import os
import signal
from pathlib import Path

import pytest

from mda.errors import InputError
from mda.files import atomic, check_writable, write_text
from mda.stopping import Terminated


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_write_text_preserves_mode_and_symlinks(tmp_path, mode):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch()
    path.chmod(mode)
    link.symlink_to(path)
    write_text(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", mode, True)


def test_atomic_keeps_existing_file_on_sigterm(tmp_path):
    def write():
        with atomic(tmp_path / "model") as temporary_path:
            temporary_path.write_text("half")
            os.kill(os.getpid(), signal.SIGTERM)

    write_text(tmp_path / "model", "old")
    with pytest.raises(Terminated):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.parametrize(
    "output", ["missing/../in.csv", "in.csv/../in.csv", "symlink.csv", "hardlink.csv", "~/in.csv"]
)
def test_check_writable_rejects_alias_of_input(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("in.csv").write_text("text")
    Path("symlink.csv").symlink_to("in.csv")
    Path("hardlink.csv").hardlink_to("in.csv")
    with pytest.raises(InputError, match="also an input"):
        check_writable(Path(output), [Path("in.csv")])


@pytest.mark.parametrize("output", ["pipe", "loop", "x" * 300, "missing/..", "pipe/out.csv"])
def test_check_writable_rejects_invalid_destination(tmp_path, output):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=r"Cannot write|is a directory"):
        check_writable(tmp_path / output)


def test_write_text_expands_only_home_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_text(Path("~/out.csv"), "text")
    write_text(Path("~draft.csv"), "text")
    assert sorted(map(str, Path().rglob("*.csv"))) == ["home/out.csv", "~draft.csv"]
