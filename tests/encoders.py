"""A stub of a pretrained encoder, which requires neither PyTorch nor a network."""

from itertools import batched
from typing import ClassVar
from zlib import crc32

import numpy as np

N_FEATURES = 48
BATCH_SIZE = 4


def compute_vector(text):
    """Sum a random vector for each word, and add a large mean, as real embeddings have."""
    seeds = (crc32(word.encode(errors="replace")) for word in text.split())
    total = sum(np.random.default_rng(seed).normal(size=N_FEATURES) for seed in seeds)
    return np.float32(3 + total / np.linalg.norm(total))


def encode_texts(texts):
    for batch in batched(texts, BATCH_SIZE):
        yield batch, np.array([compute_vector(text) for text in batch])


class StubTransformer:
    """Replaces `Transformer`. `calls` records the settings and texts of each `encode` call."""

    calls: ClassVar[list] = []

    def __init__(self, checkpoint, prompt, n_tokens, precision, device, version):
        self.settings = {"precision": precision, "device": device}

    def encode(self, texts):
        self.calls.append((self.settings, texts))
        return encode_texts(texts)


def install_stub_encoder(monkeypatch, tmp_path):
    """Install the stub and an empty embedding cache, and return the stub's model directory."""
    monkeypatch.setenv("MDA_EMBEDDINGS", str(tmp_path / "embeddings"))
    monkeypatch.setattr("mda.features.embedding._load_transformer", StubTransformer)
    monkeypatch.setattr(StubTransformer, "calls", [])
    directory = tmp_path / "stand-in"
    directory.mkdir()
    (directory / "model.safetensors").write_bytes(b"weights")
    return directory


def count_encoded_texts():
    return sum(len(texts) for _, texts in StubTransformer.calls)
