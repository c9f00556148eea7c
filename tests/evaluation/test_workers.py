"""Other processes: joblib's, Dask's, and ones that die."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from numpy.testing import assert_array_equal

import mda
from mda.evaluation.store import Store

PLUGIN = """
import os, signal, time
from pathlib import Path
import mda
from mda.linalg.blas import get_blas_thread_count

HERE = Path(__file__).parent

class Eventful(mda.MSDA):
    event: str = "nothing"

    def fit_layer(self, X, rows):
        with (HERE / "fits").open("a") as log:
            print(os.getpid(), get_blas_thread_count(), file=log)
        try:
            (HERE / self.event).unlink()  # Only one process can succeed.
            os.kill(os.getpid(), signal.SIGKILL)
        except FileNotFoundError:
            pass
        if self.event == "die always":
            os.kill(os.getpid(), signal.SIGKILL)
        while self.event == "wait" and (HERE / "hold").exists():
            time.sleep(0.05)
        return super().fit_layer(X, rows)

mda.register("mortal")(lambda: Eventful(n_layers=1, event="die once"))
mda.register("doomed")(lambda: Eventful(n_layers=1, event="die always"))
mda.register("slow", cost=9)(lambda: Eventful(n_layers=1, event="wait"))
"""


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "eventful.py").write_text(PLUGIN)
    return tmp_path / "eventful.py"


@pytest.fixture(params=["jobs", "dask"])
def workers(request):
    if request.param == "jobs":
        yield {"jobs": 2}
        return
    distributed = pytest.importorskip("distributed")
    shape = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **shape) as cluster:
        yield {"scheduler": cluster.scheduler_address}


def test_workers_agree_with_a_serial_run_though_one_is_killed(corpus, plugin, workers):
    serial = mda.leaderboard(corpus, "mortal,dnfc,msda-st", plugins=[plugin])
    (plugin.parent / "fits").unlink()
    (plugin.parent / "die once").touch()
    parallel = mda.leaderboard(corpus, "mortal,dnfc,msda-st", plugins=[plugin], **workers)
    assert not (plugin.parent / "die once").exists()
    assert_array_equal(parallel.accuracy, serial.accuracy)
    for line in (plugin.parent / "fits").read_text().splitlines():
        process, threads = map(int, line.split())
        assert process != os.getpid()
        assert threads <= max(1, os.cpu_count() // 2)


def test_a_method_that_always_kills_its_worker_fails_alone(corpus, plugin):
    table = mda.leaderboard(corpus, "doomed,msda", pairs="a:b", plugins=[plugin], jobs=2)
    assert list(table.status) == ["failed", "ok"]
    assert "died" in table.reason[0]


def test_after_kill_9_the_same_command_goes_on(folder, plugin, tmp_path, run):
    args = ["leaderboard", "--dataset", folder, "--methods", "mortal,slow", "--plugin", plugin]
    args += ["--out", tmp_path / "out"]
    log = tmp_path / "fits"
    log.touch()
    (tmp_path / "hold").touch()
    with subprocess.Popen([sys.executable, "-m", "mda", *args]) as process:
        try:
            while log.read_text().count("\n") < 4 and process.poll() is None:
                time.sleep(0.05)
        finally:
            process.send_signal(signal.SIGKILL)
    assert len(Store(tmp_path / "out").results().table) == 6
    (tmp_path / "hold").unlink()
    assert run(*args)[0] == 0
    assert log.read_text().count("\n") == 4 + 3
    assert len(Store(tmp_path / "out").results().table) == 12


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_workers_exit_with_the_main_process(folder, plugin, tmp_path, signal_number, status):
    args = ["leaderboard", "--dataset", folder, "--methods", "slow", "--plugin", plugin]
    log = tmp_path / "fits"
    log.touch()
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "mda", *args, "--jobs", "2", "--out", tmp_path / "out"]
    with subprocess.Popen(command) as process:
        while log.read_text().count("\n") < 2 and process.poll() is None:
            time.sleep(0.05)
        workers = [psutil.Process(int(line.split()[0])) for line in log.read_text().splitlines()]
        process.send_signal(signal_number)
    deadline = time.monotonic() + 20
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    survivors = list(filter(is_alive, workers))
    for worker in survivors:
        worker.kill()
    assert (process.returncode, survivors) == (status, [])


def is_alive(process):
    """An orphan remains a zombie where the init process does not reap it."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_estimators_travel_to_workers_and_one_that_cannot_fails_alone(corpus):
    lock = threading.Lock()

    class Local(mda.MSDA):
        pass

    class Locked(mda.MSDA):
        def fit_layer(self, X, rows):
            with lock:
                return super().fit_layer(X, rows)

    methods = {"locked": Locked(), "local": Local(), "ours": mda.MSDA()}
    table = mda.leaderboard(corpus, methods, pairs="a:b", jobs=2)
    assert "cannot be sent to a worker" in table.reason[0]
    assert table.accuracy[1] == table.accuracy[2]


def test_sigterm_ends_a_fit_that_would_carry_on_after_ctrl_c(run, folder):
    class Stubborn(mda.MSDA):
        def fit_layer(self, X, rows):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGTERM)
            return super().fit_layer(X, rows)

    mda.register("stubborn")(lambda: Stubborn())
    assert run("leaderboard", "--dataset", folder, "--methods", "stubborn", "--out", "o")[0] == 143
    assert Store("o").results().table.empty
