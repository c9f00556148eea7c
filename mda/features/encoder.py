"""The extractor that represents documents by normalised pretrained embeddings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mda.data.schema import Documents, InputSchema
from mda.features.embedding import N_TOKENS, Embedding
from mda.features.embedding_cache import Vectors
from mda.features.extractor import FeatureExtractor, FeatureMap, Parallel
from mda.features.views import FeatureView, Views
from mda.linalg import Array
from mda.linalg.maps import Normalize


@dataclass(eq=False)
class EncodedTexts(FeatureMap):
    """Maps documents to centred, unit-norm embeddings. Raises if the encoder has changed."""

    embedding: Embedding
    normalize: Normalize
    device: str = field(default="cpu", repr=False)

    def get_views(self, schema: InputSchema) -> Views:
        return (FeatureView("embedding", self.normalize.centre.size),)

    def __call__(self, documents: Documents) -> Array:
        embedding = replace(self.embedding, device=self.device)
        return self.normalize_vectors(embedding(documents))

    def normalize_vectors(self, vectors: Vectors) -> Array:
        is_nonblank = vectors.any(axis=1, keepdims=True)
        return self.normalize(vectors) * is_nonblank


@dataclass(frozen=True)
class Encoder(FeatureExtractor):
    """Produces unit-norm rows, as the methods' defaults assume, and zeros for a blank text."""

    embedding: Embedding

    @classmethod
    def from_pretrained(
        cls, model: str | Path, device: str = "cpu", n_tokens: int = N_TOKENS
    ) -> "Encoder":
        """Create from a directory or a Hugging Face name, downloading the model if necessary."""
        return cls(Embedding.of(model, device, n_tokens))

    @property
    def name(self) -> str:
        return Path(self.embedding.model).name

    def warm_cache(self, documents: Documents) -> None:
        self.embedding(documents)

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[EncodedTexts, Array]:
        vectors = self.embedding(documents)
        # The mean dominates a raw vector's norm. Scaling each column did not improve accuracy.
        nonblank_count = np.count_nonzero(vectors.any(axis=1))
        mean = vectors.sum(axis=0, dtype=float) / max(1, nonblank_count)
        normalize = Normalize(mean.astype(np.float32))
        feature_map = EncodedTexts(self.embedding, normalize, self.embedding.device)
        return feature_map, feature_map.normalize_vectors(vectors)
