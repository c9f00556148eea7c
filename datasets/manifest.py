"""The checksums and URLs in manifest.tsv."""

from importlib.resources import files
from typing import Any
from zipfile import ZipFile

from mda.data.download import Download


def downloads(directory: str) -> dict[str, Download]:
    """Return the downloads of one cache directory, by relative path."""
    lines = files(__package__).joinpath("manifest.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line.startswith(f"{directory}/"))
    return {row[0].removeprefix(f"{directory}/"): Download(*row) for row in rows}


def read_mat(file: Download) -> dict[str, Any]:
    """Return the variables of a MATLAB file, by name."""
    from mda.io.arrays import load_mat

    return load_mat(file.fetch())


def read_zip_texts(archive: Download) -> dict[str, str]:
    """Return the text of each file, by its path relative to the archive's root directory."""
    with ZipFile(archive.fetch()) as zip_file:
        names = sorted(name for name in zip_file.namelist() if not name.endswith("/"))
        return {name.partition("/")[2]: zip_file.read(name).decode() for name in names}
