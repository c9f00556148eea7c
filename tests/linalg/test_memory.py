"""The memory check sees a container's limit."""

from types import SimpleNamespace

import pytest

from mda.errors import TooLargeError
from mda.linalg.backend import get_free_memory, require_memory

GB = 10**9
VERSIONS = {
    "memory.max": f"anon {GB}\nfile {2 * GB}\n",
    "memory/memory.limit_in_bytes": f"rss 0\ntotal_rss {GB}\ntotal_cache {2 * GB}\n",
}


@pytest.fixture(params=VERSIONS)
def limit(request, tmp_path, monkeypatch):
    """The limit's file, in a container that holds 1 GB, on a host that has 50 GB available."""
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=50 * GB))
    monkeypatch.setattr("mda.linalg.backend.CGROUP", tmp_path)
    path = tmp_path / request.param
    path.parent.mkdir(exist_ok=True)
    path.with_name("memory.stat").write_text(VERSIONS[request.param])
    return path


def test_container_limit_excludes_page_cache(limit):
    limit.write_text(f"{4 * GB}\n")
    require_memory(2.9 * GB, "cpu", "This", "")
    with pytest.raises(TooLargeError, match=r"3\.0 GB is free"):
        require_memory(3.1 * GB, "cpu", "This", "")


@pytest.mark.parametrize("text", [None, "max\n", f"{2**63 - 4096}\n"])
def test_host_memory_applies_without_container_limit(limit, text):
    if text:
        limit.write_text(text)
    assert get_free_memory() == 50 * GB
