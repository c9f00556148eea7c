"""Results that several methods need from the same rows, computed once in each process."""

from collections.abc import Callable
from functools import cache, wraps
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec

from joblib import Memory

P = ParamSpec("P")

#: The most that is kept. What was used longest ago goes first.
MAX_BYTES = 2**28


@cache
def memory() -> tuple[Memory, Any]:
    """The cache, and its folder, which is removed when the process ends."""
    folder = TemporaryDirectory(prefix="mda-topics-")
    # Compressed, since most weights of a topic model stay at its prior.
    return Memory(folder.name, compress=1, verbose=0), folder


def remembered[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Cache a deterministic function by the content of its arguments. Each caller gets a copy."""

    @wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> T:
        store, _ = memory()
        result: T = store.cache(function)(*args, **kwargs)
        store.reduce_size(bytes_limit=MAX_BYTES)
        return result

    return recall
