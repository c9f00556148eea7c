"""A disk cache of embeddings, shared by processes so that each distinct text is encoded once."""

import os
import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from hashlib import blake2b
from math import log2
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from mda import progress
from mda.errors import InputError

Vectors = NDArray[np.float32]
#: Takes texts and yields batches of them, in any order, each with its vectors.
type EncodeFunction = Callable[[list[str]], Iterable[tuple[Sequence[str], Vectors]]]

_DATABASE_TIMEOUT_SECONDS = 600
_STORED_DTYPE = "<f4"
_directory_override: ContextVar[Path | None] = ContextVar("directory_override", default=None)


def get_cache_directory() -> Path:
    import pooch

    default = pooch.os_cache("mda-bench") / "embeddings"
    configured = Path(os.environ.get("MDA_EMBEDDINGS") or default).expanduser()
    return _directory_override.get() or configured


@contextmanager
def use_temporary_cache() -> Iterator[None]:
    """Use an empty temporary cache within the block, so that a timing includes the encoding."""
    with TemporaryDirectory() as directory:
        token = _directory_override.set(Path(directory))
        try:
            yield
        finally:
            _directory_override.reset(token)


def encode_with_cache(texts: Sequence[str], cache_key: str, encode: EncodeFunction) -> Vectors:
    """Return a row for each text, with zeros for a blank one.

    `cache_key` must identify everything that the output of `encode` depends on.
    """
    # If every text is blank, a placeholder is encoded to obtain the column count.
    unique_texts = list(dict.fromkeys(text for text in texts if text.strip())) or ["."]
    directory = get_cache_directory() / cache_key
    with _open_database(directory) as database:
        vectors = _read_vectors(database, unique_texts)
        uncached_texts = [text for text in unique_texts if text not in vectors]
        with closing(_lock_buckets(uncached_texts, directory)) as buckets:
            for bucket in buckets:
                # Another process may have encoded these texts before it released the lock.
                vectors |= _read_vectors(database, bucket)
                progress.report("Encoding texts", len(vectors), len(unique_texts))
                pending_texts = [text for text in bucket if text not in vectors]
                if not pending_texts:
                    continue
                for batch_texts, batch_vectors in encode(pending_texts):
                    _write_vectors(database, batch_texts, batch_vectors)
                    vectors.update(zip(batch_texts, batch_vectors, strict=True))
                    progress.report("Encoding texts", len(vectors), len(unique_texts))
    n_features = len(vectors[unique_texts[0]])
    X = np.zeros((len(texts), n_features), np.float32)
    for index, text in enumerate(texts):
        X[index] = vectors.get(text, 0)
    return X


def _lock_buckets(texts: list[str], directory: Path) -> Generator[list[str], None, None]:
    """Yield buckets of `texts`, holding each bucket's file lock until the next is requested.

    Bucketing by length assigns a text the same lock in every process, and minimises padding.
    """
    from filelock import FileLock, Timeout  # Slow to import, and only an encoder needs it.

    buckets = defaultdict(list)
    for text in texts:
        bucket_id = int(2 * log2(len(text)))
        buckets[bucket_id].append(text)
    # A locked bucket is requeued, and the second attempt blocks.
    queue = deque((bucket_id, False) for bucket_id in sorted(buckets, reverse=True))
    while queue:
        bucket_id, blocking = queue.popleft()
        try:
            with FileLock(directory / f"{bucket_id}.lock", blocking=blocking):
                yield buckets[bucket_id]
        except Timeout:
            queue.append((bucket_id, True))


@contextmanager
def _open_database(directory: Path) -> Iterator[sqlite3.Connection]:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(directory / "vectors.sqlite", timeout=_DATABASE_TIMEOUT_SECONDS)
        with closing(database):
            database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, row BLOB)")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the embedding cache in {directory} ({error}). Delete it, or set "
            "MDA_EMBEDDINGS to a writable directory."
        ) from error


def _read_vectors(database: sqlite3.Connection, texts: Iterable[str]) -> dict[str, Vectors]:
    vectors = {}
    for text in texts:
        cursor = database.execute("SELECT row FROM vectors WHERE text = ?", [_hash_text(text)])
        if record := cursor.fetchone():
            vectors[text] = np.frombuffer(record[0], _STORED_DTYPE)
    return vectors


def _write_vectors(database: sqlite3.Connection, texts: Sequence[str], vectors: Vectors) -> None:
    records = [
        (_hash_text(text), vector.tobytes())
        for text, vector in zip(texts, vectors.astype(_STORED_DTYPE), strict=True)
    ]
    with database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", records)


def _hash_text(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
