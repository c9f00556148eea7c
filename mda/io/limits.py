"""Input size limits, and the check for a format's optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

from mda.errors import InputError, MdaError, TooLargeError

#: Limits on the decoded content of a file that is read whole. Streaming is exempt.
MAX_BYTES = 4 * 10**9
MAX_ROWS = 10**7
#: Limits on every file.
MAX_LINE_CHARACTERS = 10**7
MAX_NAME_CHARACTERS = 1000
MAX_FEATURES = 2**24
MAX_TERM_COUNT = 9999
MAX_JSON_DEPTH = 100
#: A table of more than MAX_SPARSE_CELLS cells may have at most MAX_CELLS_PER_VALUE for each value.
MAX_SPARSE_CELLS = 10**7
MAX_CELLS_PER_VALUE = 100

_SIZE_ADVICE = "Fit on a subset and save the model; `mda predict` then reads a table in batches."


def check_size(path: Path | str, n_bytes: int = 0, n_rows: int = 0) -> None:
    if n_bytes > MAX_BYTES:
        raise TooLargeError(
            f"{path} exceeds the limit of {MAX_BYTES / 1e9:g} GB uncompressed. {_SIZE_ADVICE}"
        )
    if n_rows > MAX_ROWS:
        raise TooLargeError(f"{path} exceeds the limit of {MAX_ROWS:,} rows. {_SIZE_ADVICE}")


def check_archive_size(path: Path) -> None:
    with ZipFile(path) as archive:
        check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))


def check_density(path: Path, n_rows: int, n_columns: int, n_values: int) -> None:
    """Reject a table whose memory would be almost entirely padding for absent cells."""
    if n_rows * n_columns > max(MAX_SPARSE_CELLS, MAX_CELLS_PER_VALUE * n_values):
        raise TooLargeError(
            f"{path} has {n_columns:,} columns but only {n_values:,} values in {n_rows:,} rows. "
            f"That exceeds the limit of {MAX_CELLS_PER_VALUE} cells per value. Remove the columns "
            "or keys that most rows lack."
        )


@contextmanager
def translate_memory_errors(path: Path | str) -> Iterator[None]:
    """Raise `TooLargeError` for a file within MAX_BYTES that the process cannot allocate."""
    try:
        yield
    except MdaError:
        raise
    except MemoryError as error:
        raise TooLargeError(
            f"{path} exceeds the memory limit of this process once uncompressed. {_SIZE_ADVICE}"
        ) from error


def check_extra(path: Path) -> None:
    """Raise if the format of `path` requires the `tables` extra and it is not installed."""
    module = {".parquet": "pyarrow", ".xlsx": "openpyxl"}.get(path.suffix.lower())
    if module and find_spec(module) is None:
        raise InputError(f"{path} needs an extra: pip install 'mda-bench[tables]'")
