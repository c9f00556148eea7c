"""Running tasks here, in local processes or on Dask, all through joblib."""

import os
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import cloudpickle
from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from mda.control_characters import escape_control_characters
from mda.errors import InputError, MdaError, gpu_memory_explained
from mda.evaluation.provenance import core_digest
from mda.linalg.blas import get_blas_thread_count
from mda.registry import plugin_files
from mda.stopping import exit_with_parent


@dataclass(frozen=True)
class Failure:
    reason: str
    traceback: str = ""


#: Called in the main process when a worker is free. It returns the function that the worker calls.
type Job[T] = Callable[[], Callable[[], T]]
type Ending[T] = tuple[int, T | Failure]


def run_jobs[T](jobs: Sequence[Job[T]], n_jobs: int, scheduler: str | None) -> Iterator[Ending[T]]:
    """Yield each job's index and its result or failure, as it ends."""
    if n_jobs == 1 and not scheduler:
        yield from ((index, _attempt(job)) for index, job in enumerate(jobs))
        return
    for name in plugin_files:  # A worker cannot import these, so their code travels with the job.
        cloudpickle.register_pickle_by_value(sys.modules[name])
    left = dict(enumerate(jobs))
    with _backend(n_jobs, scheduler) as (slots, deaths):

        def run(indices: list[int]) -> Iterator[Ending[T]]:
            calls = (delayed(_work)(i, _pickled(jobs[i]), slots, core_digest()) for i in indices)
            parallel = Parallel(
                return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
            )
            for index, ending in parallel(calls):
                del left[index]
                yield index, ending

        while left:
            try:
                yield from run(list(left))
            except deaths:
                # Any job that was running may be to blame, so each of them is tried by itself.
                for index in list(left)[: effective_n_jobs(None)]:
                    try:
                        yield from run([index])
                    except deaths:
                        del left[index]
                        yield index, Failure("Its worker process died twice. Is memory short?")


@contextmanager
def _backend(n_jobs: int, scheduler: str | None) -> Iterator[tuple[int, type[Exception]]]:
    """How many jobs share one machine's cores, and the error that a worker's death raises."""
    if not scheduler:
        with parallel_config(
            "loky", n_jobs=n_jobs, initializer=_initialize_worker, initargs=(os.getpid(),)
        ):
            yield effective_n_jobs(n_jobs), BrokenExecutor
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {scheduler} has no workers.") from error
        hosts: Counter[str] = Counter()
        for address, threads in client.nthreads().items():
            hosts[address.rpartition(":")[0]] += threads
        with parallel_config("dask", n_jobs=-1):
            yield max(hosts.values()), KilledWorker


def _initialize_worker(parent_pid: int) -> None:
    exit_with_parent(parent_pid)
    warnings.showwarning = _show_warning


def _show_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    """A local worker writes directly to the terminal of its parent."""
    print(escape_control_characters(f"Warning: {message}"), file=sys.stderr)


def _pickled(job: Job[object]) -> bytes | Failure:
    try:
        return bytes(cloudpickle.dumps(job()))
    except Exception as error:
        reason = f"It cannot be sent to a worker ({error}). Run it with one job."
        return Failure(reason, traceback.format_exc())


def _work(index: int, pickled: bytes | Failure, slots: int, digest: str) -> Ending[object]:
    if isinstance(pickled, Failure):
        return index, pickled
    if digest != core_digest():
        return index, Failure("A worker has another version of mda-bench. Install the same one.")
    with threadpool_limits(max(1, min(get_blas_thread_count(), cpu_count() // slots))):
        return index, _attempt(lambda: cloudpickle.loads(pickled))


def _attempt[T](job: Job[T]) -> T | Failure:
    try:
        with gpu_memory_explained():
            function = job()
            return function()
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, MdaError) else f"{type(error).__name__}: "
        return Failure(f"{kind}{error}", traceback.format_exc())
