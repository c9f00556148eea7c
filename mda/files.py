"""Output path validation and atomic file writes."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from mda.errors import InputError
from mda.stopping import cleaning_up_on_sigterm

#: A temporary file keeps this many trailing characters of its destination's name.
_SUFFIX_LENGTH = 20


def expand_user(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, accept a file name such as `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def resolve_path(path: str | os.PathLike[str]) -> Path:
    """Return the absolute path that `atomic` writes to, with `~`, `..` and symlinks resolved."""
    return expand_user(path).resolve()


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` if `path` cannot be written, or is the same file as one of `inputs`."""
    destination = resolve_path(path)
    with _translate_os_errors(path):
        if destination.is_dir():
            raise InputError(f"The output {path} is a directory. Name a file.")
        directory = next(parent for parent in destination.parents if parent.exists())
        if not (directory.is_dir() and os.access(directory, os.W_OK)):
            raise InputError(f"Cannot write {path}: {directory} is not a writable directory.")
        if _get_mode(destination) is None:
            return
        for input_path in map(resolve_path, inputs):
            if input_path.exists() and destination.samefile(input_path):
                raise InputError(f"The output {path} is also an input. Choose another name.")
        if not (destination.is_file() and os.access(destination, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is read-only or not a regular file.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffixes, which replaces `path` if the block succeeds.

    A replaced file keeps its permissions, and a symlink to it remains a symlink. When blocks are
    nested, no file is replaced until all have been written.
    """
    destination = resolve_path(path)
    temporary_path = destination.with_name(f".{uuid4().hex}-{path.name[-_SUFFIX_LENGTH:]}")
    try:
        with _translate_os_errors(path), cleaning_up_on_sigterm():
            destination.parent.mkdir(parents=True, exist_ok=True)
            mode = _get_mode(destination)
            # Owner-only while it is written, because the file that it replaces may be private.
            temporary_path.touch(0o666 if mode is None else 0o600)
            yield temporary_path
            if mode is not None:
                temporary_path.chmod(mode)
            temporary_path.replace(destination)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def _get_mode(path: Path) -> int | None:
    """Return the permission bits, or None if there is no such file. An invalid name raises."""
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
