import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mda import progress
from mda.errors import InputError
from mda.features.embedding_cache import encode_with_cache
from tests.encoders import BATCH_SIZE, N_FEATURES, compute_vector, encode_texts

TEXTS = [f"text {i} " + "and more " * (i % 9) for i in range(40)]
EXPECTED = [compute_vector(text) for text in TEXTS]


@pytest.fixture(autouse=True)
def cache_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("MDA_EMBEDDINGS", str(tmp_path / "cache"))
    return tmp_path / "cache"


class RecordingEncoder(list):
    """An encoder that appends its input texts to itself."""

    def __call__(self, texts):
        self += texts
        return encode_texts(texts)


def test_distinct_texts_are_encoded_once_per_cache_key():
    recorder = RecordingEncoder()
    assert_array_equal(encode_with_cache(TEXTS[:25] * 2, "a", recorder), EXPECTED[:25] * 2)
    assert_array_equal(encode_with_cache(TEXTS[::-1], "a", recorder), EXPECTED[::-1])
    assert sorted(recorder) == sorted(TEXTS)
    encode_with_cache(TEXTS, "b", recorder)
    assert sorted(recorder) == sorted(TEXTS * 2)


@pytest.mark.parametrize("texts", [[], [""], ["a \ud800", " \n", "b"]])
def test_blank_text_maps_to_zero_vector(texts):
    rows = encode_with_cache(texts, "a", encode_texts)
    assert (rows.shape, rows.dtype) == ((len(texts), N_FEATURES), np.float32)
    assert rows.any(axis=1).tolist() == [bool(text.strip()) for text in texts]


def test_progress_counts_distinct_uncached_texts():
    reports = []
    with progress.watching(lambda stage, *counts: reports.append(counts)):
        encode_with_cache(TEXTS * 2, "a", encode_texts)
        assert (reports[0], reports[-1]) == ((0, 40), (40, 40))
        assert reports == sorted(reports)
        reports.clear()
        encode_with_cache(TEXTS, "a", encode_texts)
    assert reports == []


def test_concurrent_workers_encode_each_text_once():
    recorder = RecordingEncoder()
    barrier = threading.Barrier(3, timeout=30)
    started_workers = set()

    def encode_after_barrier(texts):
        if (worker := threading.get_ident()) not in started_workers:
            started_workers.add(worker)
            barrier.wait()
        return recorder(texts)

    with ThreadPoolExecutor(3) as pool:
        for rows in pool.map(
            lambda _: encode_with_cache(TEXTS, "a", encode_after_barrier), range(3)
        ):
            assert_array_equal(rows, EXPECTED)
    assert sorted(recorder) == sorted(TEXTS)


def test_killed_process_keeps_committed_batches_and_releases_lock():
    script = f"""
import sys
from mda.features.embedding_cache import encode_with_cache
from tests.encoders import encode_texts

def encode_then_block(texts):
    yield next(encode_texts(texts))
    print("stored", flush=True)
    sys.stdin.read()

encode_with_cache({TEXTS}, "a", encode_then_block)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], **pipes
    ) as child:
        assert child.stdout.readline().strip() == b"stored"
        child.kill()
        child.wait()
    recorder = RecordingEncoder()
    assert_array_equal(encode_with_cache(TEXTS, "a", recorder), EXPECTED)
    assert len(recorder) == len(TEXTS) - BATCH_SIZE


@pytest.mark.parametrize("path", ["a", "a/vectors.sqlite"])
def test_unusable_cache_error_names_environment_variable(cache_directory, path):
    (cache_directory / path).parent.mkdir(parents=True)
    (cache_directory / path).write_text("neither a directory nor a database")
    with pytest.raises(InputError, match="set MDA_EMBEDDINGS"):
        encode_with_cache(TEXTS, "a", encode_texts)
