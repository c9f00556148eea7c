"""Our encoding of reviews against sentence-transformers' default `encode`, on the same texts."""

from importlib.util import find_spec
from time import perf_counter, process_time

import pandas as pd
import pytest

from mda.features.checkpoint import find_checkpoint
from mda.features.embedding import Embedding
from mda.features.model_loading import import_sentence_transformers

pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the encoders extra"
)

MODEL = "intfloat/e5-small-v2"
N_REVIEWS = {"cpu": 256, "cuda": 2000}


def test_encoding(timed, notes, texts, device, monkeypatch, tmp_path):
    monkeypatch.setenv("MDA_EMBEDDINGS", str(tmp_path))
    half = N_REVIEWS[device] // 2
    reviews = [text for name in ("books", "kitchen") for text in texts[name].train.documents[:half]]
    ours, directory = Embedding.of(MODEL, device), find_checkpoint(MODEL).directory
    theirs = import_sentence_transformers().SentenceTransformer(str(directory), device=device)
    ours(["Loading is not timed."])
    theirs.encode(["Loading is not timed."])

    start, before = perf_counter(), process_time()
    theirs.encode(reviews, prompt=ours.prompt)
    default, between = perf_counter() - start, process_time()
    # One round and no warm-up, as on a CPU: a second would only read the cache.
    timed(f"encoding {len(reviews):,} reviews", lambda: ours(reviews), device="cpu")
    work = (between - before) / (process_time() - between)
    notes["speed-up over the default encode"] = f"{default / timed.seconds:.2f}×"
    notes["in processor time"] = f"{work:.2f}×"
    notes["precision"] = ours.precision
    assert timed.seconds < default


def test_adapt(command, timed, notes, texts, monkeypatch, tmp_path):
    """The whole command on 2,000 reviews that are not in the cache."""
    monkeypatch.setenv("MDA_EMBEDDINGS", str(tmp_path))
    files = {tmp_path / f"{name}.csv": texts[name].train[:1000] for name in ("books", "kitchen")}
    for path, rows in files.items():
        pd.DataFrame({"text": rows.documents, "label": rows.labels}).to_csv(path, index=False)
    directory = find_checkpoint(MODEL).directory
    theirs = import_sentence_transformers().SentenceTransformer(str(directory), device="cpu")
    start = perf_counter()
    theirs.encode([text for rows in files.values() for text in rows.documents], prompt="query: ")
    default, options = perf_counter() - start, ("--encoder", MODEL, "--out", tmp_path / "out.csv")
    command("adapt with an encoder", "-m", "mda", "adapt", *files, *options)
    notes["speed-up over the default encode"] = f"{default / timed.seconds:.2f}×"
