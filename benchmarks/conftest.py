"""Real data, timing on either device, commands with their peak memory, and the closing tables."""

import shlex
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import scipy.sparse as sp

import mda
from benchmarks.operations import gemm_rate
from benchmarks.record import Figure, markdown
from mda.errors import DeviceError
from mda.linalg.backend import open_device, synchronize

_GROUPS = defaultdict(list)


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=("cpu", "cuda"),
        default="cpu",
        help="cuda runs only the GPU's tests and the benchmarks that take a device",
    )
    parser.addoption("--record", type=Path, help="also write the closing tables to this file")
    parser.addoption("--release", type=Path, help="the Python of another version to compare with")
    parser.addoption("--pairs", help="the Amazon pairs of the leaderboards, such as books:dvd")


def pytest_configure(config):
    try:
        open_device(config.option.device)
    except DeviceError as error:
        raise pytest.UsageError(f"No GPU can be used, so nothing was run. {error}") from error


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if item.get_closest_marker("gpu"):
            return config.option.device == "cuda"
        return config.option.device == "cpu" or "device" in item.fixturenames

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(scope="session")
def device(pytestconfig):
    return pytestconfig.option.device


@pytest.fixture(scope="session")
def amazon():
    return mda.load_dataset("amazon")


@pytest.fixture(scope="session")
def texts():
    """The Amazon domains as raw reviews."""
    return mda.load_dataset("amazon-text").domains


@pytest.fixture(scope="session")
def pair(amazon):
    """The 4,000×5,000 train rows of books and kitchen."""
    return sp.vstack(
        [amazon.domains[name].train.documents for name in ("books", "kitchen")]
    ).tocsr()


@pytest.fixture
def notes(benchmark):
    """What to print beside this benchmark's time."""
    return benchmark.extra_info


@pytest.fixture
def timed(benchmark, notes, request, pytestconfig):
    """Time a function. The first of a group is the baseline of the rest."""
    rate = gemm_rate(pytestconfig.option.device)  # Before a benchmark can turn TF32 on.

    def run(group, function, rounds=1, operations=None, device=pytestconfig.option.device):
        def finished():
            result = function()
            synchronize(device)
            return result

        benchmark.group = group
        # CuPy compiles each kernel when it is first called.
        result = benchmark.pedantic(finished, rounds=rounds, warmup_rounds=int(device == "cuda"))
        run.seconds = benchmark.stats.stats.min
        run.share = operations and operations / rate / run.seconds
        case = request.node.name.removeprefix("test_")
        _GROUPS[group].append(Figure(case, run.seconds, run.share, notes))
        return result

    return run


@pytest.fixture
def command(timed, notes):
    """Time `python ARGS` in a process of its own, and note the most memory that it held."""

    def call(args):
        peak, start = 0, time.perf_counter()
        with subprocess.Popen(list(map(str, args)), stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, psutil.Process(child.pid).memory_info().rss)
                time.sleep(min(0.01, (time.perf_counter() - start) / 50))  # At most 2% too long.
        assert child.returncode == 0
        notes["peak"] = f"{peak / 1e9:.2f} GB"

    def run(group, *args, python=(sys.executable,), **options):
        timed(group, lambda: call([*python, *args]), **options)

    return run


@pytest.fixture
def python(version, pytestconfig):
    """For `command`, in a test whose `version` is "release" or "checkout"."""
    if version == "checkout":
        return [sys.executable]
    if not pytestconfig.option.release:
        pytest.skip("needs --release")
    return [pytestconfig.option.release, "-P"]  # Or it would import the checkout.


def pytest_terminal_summary(terminalreporter, config):
    if not _GROUPS:
        return
    command = shlex.join(["pytest", *config.invocation_params.args])
    text = markdown(_GROUPS, terminalreporter.stats, config.option.device, command)
    terminalreporter.line(f"\n{text}")
    if path := config.option.record:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
