"""Transparent gzip and zstd compression of text formats, selected by a second suffix."""

import gzip
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal

from mda.errors import InputError
from mda.io.limits import check_size

SUFFIXES = (".gz", ".zst", ".zstd")
BLOCK_BYTES = 2**20
#: The default of the gzip program. Python's default, 9, is several times slower.
_GZIP_LEVEL = 6

type Mode = Literal["rb", "wb"]


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix of the format: ".csv" for "a.CSV" and for "a.csv.gz"."""
    return _strip_compression_suffix(path).suffix.lower()


def get_stem(path: Path) -> str:
    """Return the name without its suffixes: "a" for "a.csv" and for "a.csv.gz"."""
    return _strip_compression_suffix(path).stem


def _strip_compression_suffix(path: Path) -> Path:
    return Path(path.stem) if is_compressed(path) else path


@contextmanager
def open_binary(path: Path, mode: Mode = "rb") -> Iterator[Any]:
    """Open the uncompressed content of `path`. Corrupt compressed data raises `InputError`."""
    with path.open(mode) as file:
        if not is_compressed(path):
            yield file
            return
        if path.suffix.lower() == ".gz":
            # With no name and no time in the header, equal content gives equal bytes.
            stream: Any = gzip.GzipFile("", mode, _GZIP_LEVEL, file, mtime=0)
            error_types: Any = (gzip.BadGzipFile, zlib.error)
        else:
            zstd = _import_zstd(path)
            stream = zstd.ZstdFile(file, mode)
            error_types = (zstd.ZstdError,)
        try:
            with stream:
                yield stream
        except (EOFError, *error_types) as error:
            raise InputError(f"{path} is not a readable {path.suffix} file: {error}.") from error


@contextmanager
def open_text(path: Path, mode: Mode, encoding: str, errors: str = "strict") -> Iterator[Any]:
    """Like `open_binary`, as text with untranslated line endings."""
    with open_binary(path, mode) as file, TextIOWrapper(file, encoding, errors, "") as text_file:
        yield text_file


def check_compression(path: Path, text_suffixes: Collection[str]) -> None:
    """Reject a compressed file whose format is not in `text_suffixes`, or whose codec is absent."""
    if not is_compressed(path):
        return
    if get_format_suffix(path) not in text_suffixes:
        raise InputError(
            f"{path}: {path.suffix} must follow the suffix of a text format, as in "
            f"reviews.csv{path.suffix}. These are {', '.join(text_suffixes)}."
        )
    if path.suffix.lower() != ".gz":
        _import_zstd(path)


def _import_zstd(path: Path) -> Any:
    try:
        from compression import zstd
    except ImportError as error:
        raise InputError(f"{path}: zstd requires Python 3.14 or later. Use gzip.") from error
    return zstd


def check_uncompressed_size(path: Path) -> None:
    """Apply the size limit in constant memory. A compressed file's stated size is unreliable."""
    check_size(path, n_bytes=path.stat().st_size)
    if is_compressed(path):
        with open_binary(path) as file:
            while file.read(BLOCK_BYTES):
                check_size(path, n_bytes=file.tell())
