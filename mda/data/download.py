"""The download cache, and the declaration of a dataset's required files."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from mda.errors import InputError
from mda.registry import datasets

RETRIES = 3
#: Connect and read timeout of one attempt, in seconds.
TIMEOUT = 30


def get_cache_directory() -> Path:
    import pooch

    return Path(os.environ.get("MDA_DATA") or pooch.os_cache("mda-bench")).expanduser()


@dataclass(frozen=True)
class Download:
    """A public file. `file` is its path in the cache, such as "amazon/dvd_test.svmlight"."""

    file: str
    sha256: str
    url: str

    def is_present(self) -> bool:
        return (get_cache_directory() / self.file).is_file()

    def fetch(self) -> Path:
        """Return the cached path, after a download if the file is missing or corrupt."""
        import pooch

        path = get_cache_directory() / self.file
        # pooch.retrieve has no retries. Pooch retries a failed request or a checksum mismatch.
        cache = pooch.Pooch(
            path.parent,
            base_url="",
            registry={path.name: f"sha256:{self.sha256}"},
            urls={path.name: self.url},
            retry_if_failed=RETRIES,
        )
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT) if self.url.startswith("http") else None
        try:
            cache.fetch(path.name, downloader=downloader)
        except (OSError, ValueError) as error:
            state = "is corrupt" if path.is_file() else "is missing"
            cause = "checksum mismatch" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"{path.name} {state}, and the download failed ({cause}). Get it from {self.url} "
                f"and put it in {path.parent}, or set MDA_DATA to a cache that has it."
            ) from error
        return path


class Requirement(Protocol):
    def is_present(self) -> bool: ...


_requirements: dict[object, list[Requirement]] = {}


def requires[Factory: Callable[..., Any]](
    files: Iterable[Requirement],
) -> Callable[[Factory], Factory]:
    """Declare the files that a dataset's function fetches, for `is_cached`."""

    def decorate(factory: Factory) -> Factory:
        _requirements[factory] = list(files)
        return factory

    return decorate


def is_cached(name: str) -> bool:
    """Return whether the dataset `name` loads without a download or an installation."""
    requirements = _requirements.get(datasets.find(name).make, [])
    return all(requirement.is_present() for requirement in requirements)
