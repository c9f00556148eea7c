"""Documents as weighted terms: a vocabulary for text, followed by a term weighting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda import progress
from mda.data.records import split_texts
from mda.data.schema import Documents, InputSchema
from mda.data.text import Vocabulary
from mda.errors import InputError
from mda.features.extractor import FeatureExtractor, FeatureMap, Parallel
from mda.features.term_weighting import Weighting
from mda.features.views import FeatureView, Views
from mda.linalg import Array, Chain, Map, squared_norms
from mda.linalg.moments import document_frequency


@dataclass(eq=False)
class WeightedTerms(FeatureMap):
    """One feature space: the vocabulary for text input, and the selected column indices.

    With several text columns, `columns` indexes the counts of `terms` in each, side by side.
    """

    terms: Sequence[str] | None
    weighting: Weighting
    columns: NDArray[Any] | None = None
    #: False in a stored model that was fitted on undecoded HTML entities.
    decodes_entities: bool = True
    text_count: int = 1

    def get_views(self, schema: InputSchema) -> Views:
        if self.terms is not None:
            terms = self.terms
            if self.columns is not None:
                terms = [terms[index] for index in (self.columns % len(terms)).tolist()]
            return (FeatureView("terms", len(terms), terms, self.decodes_entities),)
        width = schema.width if self.columns is None else len(self.columns)
        if schema.has_terms:
            return (FeatureView("terms", width),)
        names = schema.features if len(schema.features) == width else ()
        return (FeatureView("tabular", width, names),)

    def __call__(self, documents: Documents) -> Array:
        if self.terms is None:
            counts = validate_matrix(documents)
        else:
            vocabulary = Vocabulary.from_terms(self.terms, self.decodes_entities)
            counts = _count_by_text_column(vocabulary, documents, self.text_count)
        return self.weight_counts(counts if self.columns is None else counts[:, self.columns])

    def weight_counts(self, selected_counts: Array) -> Array:
        X = self.weighting(selected_counts)
        if self.terms is None or self.columns is None:
            return X
        if self.text_count == 1 or self.weighting.kind != "tf-idf":
            return X
        # Give a row's texts equal norms, so that a long body does not outweigh a title.
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        cells = rows * self.text_count + self.columns[X.indices] // len(self.terms)
        X.data /= np.sqrt(np.bincount(cells, X.data**2))[cells]
        X.data /= np.sqrt(squared_norms(X))[rows]
        return X


@dataclass(frozen=True)
class BagOfWords(FeatureExtractor):
    """The `n_terms` most frequent terms of texts or sparse rows. Dense rows keep their columns."""

    weighting: str
    n_terms: int | None = None
    #: If not empty, the terms to count in texts, in place of the most frequent ones.
    vocabulary: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.weighting

    @property
    def settings(self) -> dict[str, Any]:
        return {"weighting": self.weighting}

    def resize_vocabulary(self, n_terms: int) -> FeatureExtractor:
        return replace(self, n_terms=n_terms)

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        return self.fit_weighting(*self.count_terms(documents, schema))

    def count_terms(
        self, documents: Documents, schema: InputSchema
    ) -> tuple[list[str] | None, Array, NDArray[Any] | None]:
        """Return the terms (None without text), the counts and the columns (None for all)."""
        if schema.is_text:
            return self._count_text_terms(documents, len(schema.texts))
        counts = validate_matrix(documents)
        if not sp.issparse(counts):
            return None, counts, None
        n_features = counts.shape[1]
        frequency = document_frequency(counts)
        used_columns = np.flatnonzero(frequency)
        is_mostly_unused = 0 < 2 * len(used_columns) < n_features
        # A few unused columns cost little, and keep a plugin's columns those of the dataset.
        if n_features <= (self.n_terms or n_features) and not is_mostly_unused:
            return None, counts, None
        top_indices = find_most_frequent(frequency[used_columns], self.n_terms)
        return None, counts, np.sort(used_columns[top_indices])

    def _count_text_terms(
        self, documents: Documents, text_count: int
    ) -> tuple[list[str], Array, NDArray[Any] | None]:
        vocabulary = Vocabulary() if self.n_terms is None else Vocabulary(self.n_terms)
        max_columns, counts = vocabulary.n_terms, None
        if self.vocabulary:
            vocabulary = Vocabulary.from_terms(dict.fromkeys(self.vocabulary))
        else:
            counts = vocabulary.fit_transform(
                documents, lambda done: progress.report("Counting terms", done, len(documents))
            )
        if counts is None or text_count > 1:
            counts = _count_by_text_column(vocabulary, documents, text_count)
        if text_count == 1:
            return vocabulary.terms, counts, None
        frequency = document_frequency(counts)
        columns = find_most_frequent(frequency, min(max_columns, int((frequency > 0).sum())))
        # Keep only the terms that have a column, so that a model stores no others.
        is_used = np.isin(np.arange(len(vocabulary.terms)), columns % len(vocabulary.terms))
        kept_columns = np.flatnonzero(np.tile(is_used, text_count))
        terms = list(compress(vocabulary.terms, is_used))
        return terms, counts[:, kept_columns], kept_columns.searchsorted(np.sort(columns))

    def fit_weighting(
        self, terms: list[str] | None, counts: Array, columns: NDArray[Any] | None
    ) -> tuple[WeightedTerms, Array]:
        selected_counts = counts if columns is None else counts[:, columns]
        weighting = Weighting.fit(self.weighting, selected_counts)
        text_count = counts.shape[1] // len(terms) if terms else 1
        features = WeightedTerms(terms, weighting, columns, text_count=text_count)
        return features, features.weight_counts(selected_counts)


@dataclass(frozen=True)
class RawText(FeatureExtractor):
    """The identity, for a method that takes raw text."""

    baseline_extractor: FeatureExtractor
    name = "none"

    @property
    def baseline(self) -> FeatureExtractor:
        return self.baseline_extractor

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        return Chain(), documents


def _count_by_text_column(vocabulary: Vocabulary, documents: Documents, text_count: int) -> Array:
    blocks = [vocabulary.transform(texts) for texts in split_texts(documents, text_count)]
    return blocks[0] if text_count == 1 else sp.hstack(blocks, format="csr")


def find_most_frequent(frequency: NDArray[Any], count: int | None) -> NDArray[Any]:
    return np.argsort(-frequency, kind="stable")[:count]


def validate_matrix(documents: Any) -> Array:
    from sklearn.utils import check_array  # Slow to import, and text needs none.

    try:
        return check_array(documents, accept_sparse="csr", dtype=(np.float64, np.float32))
    except ValueError as error:
        message = f"Term counts must be finite numbers: {str(error).splitlines()[0]}"
        raise InputError(f"{message} Missing values are imputed with weighting=none.") from error
