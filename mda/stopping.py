"""Ending on SIGTERM as on Ctrl-C, so that no worker and no half-written file stays behind."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_PARENT_POLL_SECONDS = 0.5


class Terminated(BaseException):
    """The system asked this process to end.

    It is no KeyboardInterrupt, after which some fits return a half-trained model and go on.
    """


def _terminate(*signal_and_frame: Any) -> None:
    raise Terminated


@contextmanager
def cleaning_up_on_sigterm() -> Iterator[None]:
    """Within the block SIGTERM raises `Terminated`, unless the program has its own handler."""
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    )
    if ours:
        signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def exit_with_parent(parent_pid: int) -> None:
    """Exit this process once `parent_pid` has ended. After SIGKILL it cannot stop its workers."""
    import psutil

    def poll_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=poll_parent, daemon=True).start()
