"""The peak memory of a piece of work, on either device."""

import tracemalloc
from collections.abc import Callable

from mda.linalg.backend import open_device


def peak_bytes(work: Callable[[], object], device: str) -> int:
    """The most memory that the work's own arrays held on the device at once.

    Tracing slows Python down, so this is never done in a timed run.
    """
    if device == "cuda":
        pool = open_device(device).get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        work()
        return int(pool.total_bytes() - before)  # The pool keeps what it has once been given.
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        work()
        return int(tracemalloc.get_traced_memory()[1] - before)
    finally:
        if not was_tracing:
            tracemalloc.stop()
