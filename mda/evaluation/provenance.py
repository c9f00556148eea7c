"""What a run was made with: this package's source, library versions and hardware."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

import mda
from mda.linalg.backend import open_device
from mda.linalg.blas import get_blas_thread_count
from mda.linalg.policy import uses_tf32

_LIBRARIES = ("numpy", "scipy", "scikit-learn")


def versions(*others: str) -> dict[str, str]:
    found = {"mda-bench": mda.__version__, "python": platform.python_version()}
    for name in (*_LIBRARIES, *others):
        with suppress(PackageNotFoundError):  # The method that needs it says so when it runs.
            found[name] = version(name)
    return found


def hardware(device: str = "cpu") -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    keys = ("internal_api", "version", "architecture")
    found = {
        "cpu": names[0] if names else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "blas": ", ".join(sorted({" ".join(str(p.get(k) or "") for k in keys) for p in pools})),
        "threads": get_blas_thread_count(),
        "device": device,
    }
    if device == "cuda":
        cupy = open_device(device)
        gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
        found |= {"gpu": gpu, "cupy": cupy.__version__, "tf32": uses_tf32(device)}
    return found


@cache
def core_digest() -> str:
    """Hash the source of this package, except the parts that only display results."""
    root = Path(mda.__file__).parent
    return hash_unordered(
        path.read_bytes()
        for path in root.rglob("*.py")
        if path.relative_to(root).parts[0] not in ("cli", "report")
    )


def hash_unordered(contents: Iterable[bytes]) -> str:
    """Hash `contents` in any order. No path is hashed, so a moved checkout keeps its results."""
    digests = sorted(sha256(content).digest() for content in contents)
    return sha256(b"".join(digests)).hexdigest()[:16]
