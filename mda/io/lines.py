"""Numbered lines of a text file, and errors that cite a row number."""

import warnings
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from mda.data.columns import SourceName
from mda.errors import InputError
from mda.io.compression import BLOCK_BYTES, open_binary, open_text
from mda.io.limits import MAX_LINE_CHARACTERS

#: A file's header and then its rows, each with its 1-based row number.
type Records = Iterator[tuple[int, list[Any]]]

#: charset_normalizer's default limit on the fraction of implausible characters.
_MAX_CHAOS = 0.2


def build_row_error(path: SourceName, row: object, cause: str) -> InputError:
    return InputError(f"{path}, row {row}: {cause}")


def build_encoding_error(path: Path, row: int, encoding: str) -> InputError:
    advice = f"Save the file as UTF-8, or specify its encoding: --encoding {path.name}=NAME."
    return build_row_error(path, row, f"this is not {encoding} text. {advice}")


def detect_encoding(path: Path, default: str | None = None) -> str:
    """Return UTF-8 or UTF-16 if the file is in one, or else `default`, or else Windows-1252."""
    sample = _read_sample(path)
    if sample.isascii():
        return default if sample and default else "utf_8"
    from charset_normalizer import from_bytes

    # The scores can rank "Â£5" above a valid UTF-8 "£5", so they only apply to Windows-1252.
    candidates = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(sample, cp_isolation=candidates, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match and match.encoding != "cp1252":
        return match.encoding
    if default or not match or match.chaos >= _MAX_CHAOS:
        return default or "utf_8"
    warnings.warn(
        f"{path} is not UTF-8, so it is read as Windows-1252. If it has another encoding, its "
        f"non-ASCII text is misread: specify --encoding {path.name}=NAME.",
        stacklevel=2,
    )
    return "cp1252"


def _read_sample(path: Path) -> bytes:
    """Return the first block that is not ASCII text, extended to the end of a character."""
    with open_binary(path) as file:
        blocks = iter(lambda: file.read(BLOCK_BYTES), b"")
        # UTF-16 without a byte-order mark, and ISO 2022, can be ASCII with NUL or ESC.
        samples = (block for block in blocks if not block.isascii() or 0 in block or 0x1B in block)
        sample = bytearray(next(samples, b""))
        while sample[-1:] > b"\x7f" and len(sample) < 2 * BLOCK_BYTES and (pair := file.read(2)):
            sample += pair
    return bytes(sample)


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield (row number, line), with line endings untranslated."""
    row = 1
    try:
        with open_text(path, "rb", encoding) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    cause = f"the line exceeds the limit of {MAX_LINE_CHARACTERS:,} characters."
                    raise build_row_error(path, row, cause)
                # Concatenated files have a byte-order mark at the start of each part.
                yield row, line.removeprefix("\ufeff")
                row += 1
    except UnicodeDecodeError as error:
        row += error.object.count(b"\n", 0, error.start)
        raise build_encoding_error(path, row, encoding.replace("_", "-")) from error
    except (OSError, LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
