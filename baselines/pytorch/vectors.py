"""Pretrained word vectors, from a spaCy model or from a file in GloVe's text format."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.errors import InputError

#: word2vec and fastText put the numbers of words and of columns on a line of their own.
_HEADER = re.compile(rb"\s*\d+\s+\d+\s*")
_NUMBER = re.compile(rb"[-+]?\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class WordVectors:
    """`rows` gives each word's row of `table`. Words may share one."""

    rows: Mapping[str, int]
    table: NDArray[np.float32]

    def rows_of(self, words: Iterable[str]) -> list[int]:
        """Each word as it is written, or else in lower case. Unknown ones are left out."""
        found = (self.rows.get(word, self.rows.get(word.lower())) for word in words)
        return [row for row in found if row is not None]


def load_vectors(source: str | Path) -> WordVectors:
    """The vectors of a file, or of a spaCy model that is named or in a folder."""
    path = Path(source).expanduser()
    if path.is_file():
        return _read(path.resolve(), path.stat().st_mtime_ns)
    if not path.is_dir() and not (str(source).isidentifier() and find_spec(str(source))):
        raise InputError(
            f"There are no word vectors at {str(source)!r}. Set vectors to a file in GloVe's text "
            "format, or install a spaCy model: pip install 'mda-bench[spacy]' && python -m spacy "
            "download en_core_web_lg."
        )
    return _of_spacy(str(path))


# Every fold asks for the same vectors. `changed` makes a file that was rewritten miss the cache.
@lru_cache(1)
def _read(path: Path, changed: int) -> WordVectors:
    rows: dict[str, int] = {}
    table: list[NDArray[Any]] = []
    # As bytes, since GloVe has words that are made of Unicode's spaces and line breaks.
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            line = raw.removeprefix(BOM_UTF8)
            if not line.strip() or (not table and _HEADER.fullmatch(line)):
                continue
            width = len(table[0]) if table else len(line.split()) - 1
            try:
                word, vector = _entry(line, width)
            except ValueError:
                raise InputError(
                    f"Line {number} of {path.name} is not a word and then "
                    f"{width if table else 'its'} numbers. The file must be in GloVe's text "
                    "format: UTF-8, not compressed, with spaces between the fields."
                ) from None
            rows.setdefault(word, len(table))
            table.append(vector)
    if not table:
        raise InputError(f"{path.name} holds no word vectors.")
    return WordVectors(rows, np.stack(table))


def _entry(line: bytes, width: int) -> tuple[str, NDArray[Any]]:
    # From the right, since a few of GloVe's words have spaces in them, as ". . ." does.
    word, *numbers = line.strip().rsplit(maxsplit=width)
    vector, (_, *rest) = np.array(numbers, np.float32), word.split()
    too_many = rest and _NUMBER.fullmatch(rest[-1])
    if too_many or not 0 < len(vector) == width or not np.isfinite(vector).all():
        raise ValueError
    return word.decode(), vector


@lru_cache(1)
def _of_spacy(name: str) -> WordVectors:
    if not find_spec("spacy"):
        raise InputError(f"Reading the model {name} needs spaCy: pip install 'mda-bench[spacy]'.")
    import spacy

    folder = Path(name) if Path(name).is_dir() else spacy.util.get_package_path(name)
    # Only the vocabulary: it loads in any version of spaCy, and runs none of the model's code.
    found = sorted(folder.glob("**/vocab/key2row"))
    vocab = spacy.Vocab().from_disk(found[0].parent, exclude=["lookups"]) if found else None
    if vocab is None or not vocab.vectors.n_keys:
        raise InputError(f"{name} is not a spaCy model with word vectors, as en_core_web_lg is.")
    keys = vocab.vectors.key2row.items()
    rows = {vocab.strings[key]: row for key, row in keys if key in vocab.strings}
    return WordVectors(rows, np.asarray(vocab.vectors.data, np.float32))
