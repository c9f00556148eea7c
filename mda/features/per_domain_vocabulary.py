"""One feature space per domain: the columns [source | target], aligned by rows that have both."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.data.corpus import concatenate
from mda.data.schema import Documents, InputSchema
from mda.features.bag_of_words import BagOfWords, find_most_frequent
from mda.features.extractor import FeatureExtractor, FeatureMap, Parallel
from mda.features.views import FeatureView, Views
from mda.linalg import Array, Map
from mda.linalg.moments import document_frequency

#: A domain's fitted extractor, and its features for all rows.
type _Space = tuple[FeatureMap, Array]


@dataclass(eq=False)
class TargetSpaceFeatures(FeatureMap):
    """Maps documents to [0 | features]. Each half is padded to `width` columns."""

    features: FeatureMap
    width: int

    def get_views(self, schema: InputSchema) -> Views:
        [view] = self.features.get_views(schema)
        return FeatureView(view.kind, self.width), replace(view, width=self.width)

    def __call__(self, documents: Documents) -> Array:
        X = _pad_columns(self.features(documents), self.width)
        return sp.hstack([sp.csr_matrix(X.shape, dtype=X.dtype), X], format="csr")


@dataclass(frozen=True)
class PerDomainVocabulary(BagOfWords):
    """Across languages, the `parallel` documents have both spaces, and are appended as rows.

    Within one language, each domain gets its most frequent half of the terms, and all rows have
    both spaces.
    """

    @property
    def baseline(self) -> FeatureExtractor:
        return BagOfWords(self.weighting, self.n_terms)

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        domain_masks = [~is_target, is_target]
        if parallel is None:
            spaces = self._split_terms(documents, schema, domain_masks)
        else:
            spaces = [
                self._fit_language(documents, schema, domain_mask, paired_documents)
                for domain_mask, paired_documents in zip(domain_masks, parallel, strict=True)
            ]
        width = max(X.shape[1] for _, X in spaces)
        halves = [_pad_columns(X, width) for _, X in spaces]
        target_features, _ = spaces[1]
        return TargetSpaceFeatures(target_features, width), sp.hstack(halves, format="csr")

    def _split_terms(
        self, documents: Documents, schema: InputSchema, domain_masks: list[Any]
    ) -> list[_Space]:
        terms, counts, columns = self.count_terms(documents, schema)
        columns = np.arange(counts.shape[1]) if columns is None else columns
        spaces: list[_Space] = []
        for domain_mask in domain_masks:
            frequency = document_frequency(counts[domain_mask])[columns]
            top_indices = find_most_frequent(frequency, ceil(len(columns) / 2))
            spaces.append(self.fit_weighting(terms, counts, columns[top_indices]))
        return spaces

    def _fit_language(
        self, documents: Documents, schema: InputSchema, mask: Any, paired_documents: Documents
    ) -> _Space:
        language_documents = concatenate([documents[mask], paired_documents])
        features, X = self.fit_weighting(*self.count_terms(language_documents, schema))
        has_language = np.r_[mask, np.ones(paired_documents.shape[0], bool)]
        scatter = sp.identity(len(has_language), X.dtype, "csr")[:, has_language]
        return features, scatter @ X


def _pad_columns(X: Array, width: int) -> Array:
    X = sp.csr_matrix(X)
    return sp.csr_matrix((X.data, X.indices, X.indptr), (X.shape[0], width))
