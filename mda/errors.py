"""Errors that the user can correct. The command prints their message and no traceback."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class MdaError(Exception):
    """Base of the errors whose message says all there is to say."""


class InputError(MdaError, ValueError):
    """A file, an array or a setting is not usable."""


class DeviceError(MdaError, RuntimeError):
    """The requested device is not there."""


class TooLargeError(MdaError, MemoryError):
    """A job would not fit in memory."""


@contextmanager
def gpu_memory_explained() -> Iterator[None]:
    """Turn a failed allocation by CuPy, or by a CUDA library under it, into a `TooLargeError`."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        failed = re.search(r"out.of.memory|alloc(ation)?_failed", str(error), re.IGNORECASE)
        if not (failed and type(error).__module__.startswith("cupy")):
            raise
        raise TooLargeError(
            f"The GPU ran out of memory: {str(error).rstrip('.')}. Use fewer features, layers or "
            "jobs, or the cpu device."
        ) from error


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known one."""
    known = list(known)
    close = get_close_matches(name.lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"Unknown {kind} {name!r}. {hint}Choose from: {', '.join(known)}.")


def check_choice(kind: str, name: object, known: Iterable[object]) -> None:
    known = list(known)
    if name not in known:
        raise unknown(kind, str(name), map(str, known))
