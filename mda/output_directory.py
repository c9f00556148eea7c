"""An output directory in which a command replaces or deletes only the files that it wrote."""

import json
import shutil
import warnings
from collections.abc import Iterable, Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import mkdtemp

from mda.errors import InputError
from mda.files import atomic, check_writable, resolve_path, write_text

MANIFEST_FORMAT = 1

#: The SHA-256 digests that a file may have, by relative path. It has two while it is replaced.
type Manifest = dict[str, list[str]]


class OutputDirectory:
    """A directory with a manifest of the files that `command` wrote in it.

    A file is *generated* if it is a regular file whose digest is in the manifest. Any other file
    belongs to the user, including a generated one that has been edited since.
    """

    def __init__(self, path: Path, command: str) -> None:
        self.path = resolve_path(path)  # The checks must see the files that `atomic` replaces.
        self._command = command
        self._manifest_path = self.path / f".mda-{command}.json"
        self._adopted: Manifest = {}
        self._unverified: list[str] = []

    @property
    def has_manifest(self) -> bool:
        return self._manifest_path.exists(follow_symlinks=False)

    def read_file(self, name: str) -> bytes:
        """Return the content of `name`, or no bytes if it is not a regular file."""
        path = self.path / name
        return path.read_bytes() if _is_regular_file(path) else b""

    def is_current(self, name: str) -> bool:
        """Whether `name` is generated, and the last write of it was completed."""
        return self._read_manifest().get(name) == [_hash_file(self.path / name)]

    def adopt_file(self, name: str, is_verified: bool) -> None:
        """Treat `name` as generated, in a directory that has no manifest.

        Unless `is_verified`, the file may contain edits, so `save_adopted_files` backs it up.
        """
        self._adopted[name] = [_hash_file(self.path / name)]
        if not is_verified:
            self._unverified.append(name)

    def save_adopted_files(self) -> None:
        if not self._adopted or self.has_manifest:
            return
        if self._unverified:
            backup_directory = Path(mkdtemp(prefix="backup-", dir=self.path))
            for name in self._unverified:
                (backup_directory / name).parent.mkdir(exist_ok=True)
                shutil.copy2(self.path / name, backup_directory / name)
            warnings.warn(
                f"The reports in {self.path} cannot be checked for edits, so they were copied to "
                f"{backup_directory}.",
                stacklevel=2,
            )
        self._write_manifest(self._adopted)

    def check_replaceable(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Raise `InputError` if writing `names` would change a user's file or one of `inputs`."""
        manifest = self._read_manifest()
        inputs = list(inputs)
        for name in names:
            path = self.path / name
            check_writable(path, inputs)
            is_generated = _hash_file(path) in manifest.get(name, ())
            if path.exists(follow_symlinks=False) and not is_generated:
                raise InputError(
                    f"{path} would be overwritten, but `mda {self._command}` did not write it, or "
                    "it has been changed since. Move or delete it, or use another directory."
                )

    def write_files(self, contents: Mapping[str, bytes], prune: str | None = None) -> None:
        """Write each file atomically, and delete the other generated files under `prune`."""
        self.check_replaceable(contents)
        manifest = self._read_manifest()
        digests = {name: [sha256(content).hexdigest()] for name, content in contents.items()}
        # Both digests are recorded first, so that an interrupted write leaves generated files.
        pending = {name: manifest.get(name, []) + digest for name, digest in digests.items()}
        self._write_manifest(manifest | pending)
        for name, content in contents.items():
            if [_hash_file(self.path / name)] != digests[name]:
                with atomic(self.path / name) as temporary_path:
                    temporary_path.write_bytes(content)
        for name in manifest.keys() - contents.keys():
            if Path(name).parent.as_posix() == prune:
                if _hash_file(self.path / name) in manifest[name]:
                    (self.path / name).unlink()
                del manifest[name]
        self._write_manifest(manifest | digests)

    def _read_manifest(self) -> Manifest:
        if not self.has_manifest:
            return dict(self._adopted)
        try:
            stored = json.loads(self.read_file(self._manifest_path.name))
            if stored["format"] == MANIFEST_FORMAT:
                return {name: list(digests) for name, digests in stored["files"].items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise InputError(
            f"{self._manifest_path} is not a manifest of format {MANIFEST_FORMAT}. Move or delete "
            "it, or use another directory."
        )

    def _write_manifest(self, manifest: Manifest) -> None:
        stored = {"format": MANIFEST_FORMAT, "files": manifest}
        write_text(self._manifest_path, json.dumps(stored, indent=1, sort_keys=True))


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _hash_file(path: Path) -> str:
    """Return the SHA-256 digest of `path`, or "" if it is not a regular file."""
    if not _is_regular_file(path):
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
