"""Terms and an embedding of the same texts, side by side in one CSR matrix."""

from dataclasses import dataclass, field, replace
from typing import Any

import scipy.sparse as sp

from mda.data.schema import Documents, InputSchema
from mda.features.bag_of_words import BagOfWords, WeightedTerms
from mda.features.encoder import EncodedTexts, Encoder
from mda.features.extractor import FeatureExtractor, FeatureMap, Parallel
from mda.features.views import Views
from mda.linalg import Array, Map


@dataclass(eq=False)
class UnionFeatures(FeatureMap):
    """Maps texts to [terms | embedding]. The encoder runs on `device`."""

    terms: WeightedTerms
    embedding: EncodedTexts
    device: str = field(default="cpu", repr=False)

    def get_views(self, schema: InputSchema) -> Views:
        return self.terms.get_views(schema) + self.embedding.get_views(schema)

    def __call__(self, documents: Documents) -> Array:
        embedding = replace(self.embedding, device=self.device)
        return stack_views(self.terms(documents), embedding(documents))


@dataclass(frozen=True)
class FeatureUnion(FeatureExtractor):
    """Fits both extractors on the same texts."""

    terms: BagOfWords
    encoder: Encoder

    @property
    def name(self) -> str:
        return f"{self.terms.name} + {self.encoder.name}"

    @property
    def settings(self) -> dict[str, Any]:
        return self.terms.settings

    def warm_cache(self, documents: Documents) -> None:
        self.encoder.warm_cache(documents)

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        terms, term_X = self.terms.fit_weighting(*self.terms.count_terms(documents, schema))
        embedding, embedding_X = self.encoder.fit(documents, schema)
        return UnionFeatures(terms, embedding, embedding.device), stack_views(term_X, embedding_X)


def stack_views(term_X: Array, embedding_X: Array) -> Array:
    return sp.hstack([term_X, sp.csr_matrix(embedding_X)], format="csr", dtype=embedding_X.dtype)
