"""Fast start-up and shutdown of a command that imports the numerical libraries."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_imports() -> Iterator[None]:
    """Exempt the modules imported in this block from garbage collection, now and at exit.

    They are never garbage, and scanning their objects takes a fifth of the time of a small job.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
