"""Map texts to the vectors of a frozen pretrained encoder, through the disk cache."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path

from mda.data.text import decode_entities
from mda.errors import InputError
from mda.features.checkpoint import ENCODING_VERSION, find_checkpoint
from mda.features.embedding_cache import Vectors, encode_with_cache
from mda.features.transformer import Transformer
from mda.linalg import Map

#: Default token limit. A longer text is truncated to its first and last 128 tokens.
N_TOKENS = 256
_MIN_TOKENS = 16

_load_transformer = lru_cache(maxsize=1)(Transformer)


@dataclass(frozen=True)
class Embedding(Map):
    """An encoder's identity and settings. Calling it on texts returns their vectors."""

    model: str
    revision: str
    prompt: str
    n_tokens: int
    precision: str
    device: str = field(default="cpu", repr=False, compare=False)
    version: int = field(default=ENCODING_VERSION, repr=False)
    #: False in a stored model that was fitted on undecoded HTML entities.
    decodes_entities: bool = True

    @classmethod
    def of(cls, model: str | Path, device: str = "cpu", n_tokens: int = N_TOKENS) -> "Embedding":
        """Create from a directory or a Hugging Face name, downloading the model if necessary."""
        if n_tokens < _MIN_TOKENS:
            raise InputError(f"n_tokens must be at least {_MIN_TOKENS}, got {n_tokens}.")
        checkpoint = find_checkpoint(model)
        prompt = checkpoint.read_prompt()
        precision = _select_precision(device)
        return cls(checkpoint.model, checkpoint.revision, prompt, n_tokens, precision, device)

    def __call__(self, X: Iterable[str]) -> Vectors:
        texts = validate_texts(X)
        if self.decodes_entities:
            texts = list(map(decode_entities, texts))
        checkpoint = find_checkpoint(self.model, self.revision, self.version)
        # A saved model may be loaded on a CPU that can only emulate bfloat16, which is slow.
        is_native = self.precision == _select_precision(self.device)
        settings = self.prompt, self.n_tokens, self.precision if is_native else "float32"
        identity = json.dumps([self.version, self.revision, *settings])
        cache_key = sha256(identity.encode()).hexdigest()[:20]

        def encode(uncached_texts: list[str]) -> Iterable[tuple[Sequence[str], Vectors]]:
            transformer = _load_transformer(checkpoint, *settings, self.device, self.version)
            return transformer.encode(uncached_texts)

        return encode_with_cache(texts, cache_key, encode)


def validate_texts(X: Iterable[str]) -> list[str]:
    """Return `X` as a list. Raise unless it is a one-dimensional collection of strings."""
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
        raise InputError("An encoder needs raw text: X must have one string for each row.")
    texts = list(X)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"An encoder needs raw text, but row {index} is {text!r}.")
    return texts


@cache
def _select_precision(device: str) -> str:
    """Return the fastest dtype's name, without PyTorch, whose import takes seconds."""
    with suppress(OSError):
        cpu_flags = Path("/proc/cpuinfo").read_text() if device == "cpu" else ""
        if re.search(r"\b(avx512|amx)_bf16\b", cpu_flags):
            return "bfloat16"
    return "float32"
