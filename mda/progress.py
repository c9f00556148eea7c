"""How a long fit says where it is, without a callback among every estimator's parameters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(stage: str, done: int, total: int | None = None) -> None:
    if watcher := _watcher.get():
        watcher(stage, done, total)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Within the block, call `watcher(stage, done, total)` at each step."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
