"""Selection of the rows and terms that take part in a fit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.data.corpus import concatenate
from mda.data.records import get_texts
from mda.data.schema import Documents, InputSchema
from mda.errors import InputError
from mda.features.bag_of_words import BagOfWords
from mda.features.coverage import find_usable_rows
from mda.features.extractor import FeatureExtractor, find_empty_documents, get_views
from mda.features.table import TableExtractor, TableFeatures
from mda.features.union import FeatureUnion, UnionFeatures, stack_views
from mda.features.views import Views, get_terms
from mda.inference.single_document_terms import can_drop_columns, find_single_document_columns
from mda.io.table import Table
from mda.linalg import Array, Map

#: Maximum number of unlabelled rows of each domain that pass through the layers in a fit.
MAX_UNLABELLED_ROWS = 10_000


class TrainingData(NamedTuple):
    """The documents of a fit, the feature extractor that was fitted on them, and its output."""

    documents: Documents
    schema: InputSchema
    metadata: SampleMetadata
    features: Map
    X: Array
    #: Terms of `features` that only one document has. They are redacted from the saved model.
    single_document_terms: frozenset[str] = frozenset()
    #: The unweighted counts behind `X`, if it holds only the terms of one text column.
    term_counts: Array | None = None

    @property
    def views(self) -> Views:
        return get_views(self.features, self.schema)

    @classmethod
    def from_documents(
        cls,
        extractor: FeatureExtractor,
        documents: Documents,
        schema: InputSchema,
        metadata: SampleMetadata,
    ) -> "TrainingData":
        if type(extractor) is BagOfWords and schema.is_text and len(schema.texts) == 1:
            terms, counts, columns = extractor.count_terms(documents, schema)
            features, X = extractor.fit_weighting(terms, counts, columns)
            return cls(documents, schema, metadata, features, X, term_counts=counts)
        return cls(documents, schema, metadata, *extractor.fit(documents, schema, metadata.target))

    @classmethod
    def from_usable_documents(
        cls,
        extractor: FeatureExtractor,
        documents: Documents,
        schema: InputSchema,
        metadata: SampleMetadata,
    ) -> "TrainingData":
        """Shuffle the documents, and exclude the empty and out-of-vocabulary ones.

        `extractor` is refitted after an exclusion, so that excluded documents affect no other row.
        """
        is_selected = ~find_empty_documents(documents, schema)
        for is_last_pass in (False, True):
            has_target = (is_selected & metadata.target).any()
            if not has_target or len(set(metadata.y[is_selected]) - {-1}) < 2:
                raise InputError(
                    "Too many rows are empty: that leaves no target, or only one class."
                )
            order = _sample_rows(is_selected, metadata)
            data = cls.from_documents(
                extractor, documents[order], schema, _drop_empty_classes(metadata[order])
            )
            is_usable = find_usable_rows(
                data.documents, schema, data.X, data.views, data.metadata.target
            )
            if is_last_pass or is_usable.all():
                break
            is_selected[:] = False
            is_selected[order] = is_usable
        return data

    def drop_single_document_terms(self, extractor: FeatureExtractor) -> "TrainingData":
        """Refit this data's `extractor` without the terms that only one document has.

        If the classes depend on those terms, keep them and record them for redaction instead.
        """
        terms = get_terms(self.views)
        if not (terms and isinstance(extractor, BagOfWords)):
            return self
        is_single = find_single_document_columns(self.X, self.documents)
        if not is_single.any():
            return self
        if not can_drop_columns(self.X, self.metadata, is_single):
            return self._replace(single_document_terms=frozenset(compress(terms, is_single)))
        remaining_terms = tuple(compress(terms, ~is_single))
        counts = None if self.term_counts is None else self.term_counts[:, ~is_single]
        return self._replace(term_counts=counts)._refit_terms(extractor, remaining_terms)

    def refit_features(self, extractor: FeatureExtractor) -> "TrainingData":
        """Fit another `extractor` on the same documents, with the same vocabulary if it has one."""
        if isinstance(extractor, BagOfWords):
            return self._refit_terms(extractor, tuple(get_terms(self.views)))
        return self._replace_features(
            *extractor.fit(self.documents, self.schema, self.metadata.target)
        )

    def add_terms(self, extractor: BagOfWords) -> "TrainingData":
        """Add a terms view to these embeddings, unless the domains share too few words."""
        try:
            data = self.from_documents(extractor, self.documents, self.schema, self.metadata)
            find_usable_rows(data.documents, data.schema, data.X, data.views, data.metadata.target)
        except InputError:  # The texts have no terms, or the domains have different ones.
            return self
        data = data.drop_single_document_terms(extractor)
        terms: Any = data.features
        embedding: Any = self.features
        features = UnionFeatures(terms, embedding, embedding.device)
        return data._replace_features(features, stack_views(data.X, self.X))

    def add_columns(self, records: Documents, schema: InputSchema) -> "TrainingData":
        """Add the tabular view of `records`, whose texts are these documents."""
        features, X = TableFeatures.fit(records, self.features, self.X)
        return self._replace_features(features, X)._replace(documents=records, schema=schema)

    def transform(self, documents: Documents) -> Array:
        """Return `features(documents)`, without tokenizing the texts that `X` already has."""
        if self.term_counts is None:
            return self.features(documents)
        row_by_text = {text: row for row, text in enumerate(self.documents)}
        rows = np.array([row_by_text.get(text, -1) for text in documents], np.intp)
        is_new = rows < 0
        X = sp.vstack([self.X[rows[~is_new]], self.features(documents[is_new])], format="csr")
        stacked_order = np.argsort(is_new, kind="stable")
        return X[np.argsort(stacked_order)]

    def _refit_terms(self, extractor: BagOfWords, terms: tuple[str, ...]) -> "TrainingData":
        """Fit `extractor` on `terms`, which are the columns of `term_counts` if it is not None."""
        if type(extractor) is BagOfWords and self.term_counts is not None:
            features, X = extractor.fit_weighting(list(terms), self.term_counts, None)
            return self._replace(features=features, X=X)
        extractor = replace(extractor, vocabulary=terms)
        return self._replace_features(
            *extractor.fit(self.documents, self.schema, self.metadata.target)
        )

    def _replace_features(self, features: Map, X: Array) -> "TrainingData":
        return self._replace(features=features, X=X, term_counts=None)


def extract_features(
    extractor: FeatureExtractor, documents: Documents, schema: InputSchema, metadata: SampleMetadata
) -> tuple[TrainingData, TrainingData]:
    """Return the method's training data, and the source-only baseline's, which may be the same."""
    if isinstance(extractor, TableExtractor) and extractor.text:
        # The other columns also represent a row whose text is blank or out of vocabulary.
        order = _sample_rows(np.ones(len(documents), bool), metadata)
        records = documents[order]
        baseline = _get_baseline(extractor.text)
        text_data = TrainingData.from_documents(
            baseline, get_texts(records), schema.select_texts(), metadata[order]
        )
        data, baseline_data = _derive_training_data(extractor.text, text_data)
        table_baseline = baseline_data.add_columns(records, schema)
        table_data = table_baseline if data is baseline_data else data.add_columns(records, schema)
        return table_data, table_baseline
    baseline = _get_baseline(extractor)
    data = TrainingData.from_usable_documents(baseline, documents, schema, metadata)
    return _derive_training_data(extractor, data)


def extract_terms(data: TrainingData) -> TrainingData:
    """Return the same rows with tf-idf terms in place of their text's features."""
    extractor = BagOfWords("tf-idf")
    texts = get_texts(data.documents)
    text_data = TrainingData.from_documents(
        extractor, texts, data.schema.select_texts(), data.metadata
    )
    text_data = text_data.drop_single_document_terms(extractor)
    if data.schema.is_mixed:
        return text_data.add_columns(data.documents, data.schema)
    return text_data._replace(schema=data.schema)


def _get_baseline(extractor: FeatureExtractor) -> FeatureExtractor:
    return extractor.encoder if isinstance(extractor, FeatureUnion) else extractor.baseline


def _derive_training_data(
    extractor: FeatureExtractor, baseline_data: TrainingData
) -> tuple[TrainingData, TrainingData]:
    baseline = _get_baseline(extractor)
    baseline_data = baseline_data.drop_single_document_terms(baseline)
    if isinstance(extractor, FeatureUnion):
        return baseline_data.add_terms(extractor.terms), baseline_data
    if extractor == baseline:
        return baseline_data, baseline_data
    return baseline_data.refit_features(extractor), baseline_data


def _sample_rows(is_selected: NDArray[np.bool_], metadata: SampleMetadata) -> NDArray[np.intp]:
    """Return the shuffled indices of the selected rows, without the surplus unlabelled ones."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(is_selected))
    return order[limit_unlabelled_rows(metadata[order])]


def concatenate_tables(sources: Sequence[Table], target: Table) -> tuple[Documents, SampleMetadata]:
    """Return the source rows and then the target rows, with the target's labels masked."""
    source_labels = np.concatenate([table.labels for table in sources])
    classes, class_indices = np.unique(source_labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The source has only one class, {classes[0]}; two are needed.")
    if len(classes) > max(20, len(source_labels) // 2):
        raise InputError(
            f"The source has {len(classes):,} classes in {len(source_labels):,} labelled rows. "
            "Is that the right label column?"
        )
    source_masks = [table.labelled for table in sources]
    is_labelled = np.concatenate([*source_masks, np.zeros(len(target), bool)])
    y = np.full(len(is_labelled), -1)
    y[is_labelled] = class_indices
    is_target = np.arange(len(y)) >= len(y) - len(target)
    documents = concatenate([table.documents for table in (*sources, target)])
    source_ids = None
    if len(sources) > 1:
        row_counts = [len(table) for table in (*sources, target)]
        source_ids = np.repeat([*range(1, len(sources) + 1), 1], row_counts)
    return documents, SampleMetadata(~is_target, is_target, y, classes.tolist(), source_ids)


def limit_unlabelled_rows(metadata: SampleMetadata) -> NDArray[np.bool_]:
    """Return the mask of all labelled rows and the first unlabelled ones of each domain."""
    mask = metadata.y >= 0
    for domain_mask in (metadata.source, metadata.target):
        unlabelled_indices = np.flatnonzero(domain_mask & (metadata.y < 0))
        mask[unlabelled_indices[:MAX_UNLABELLED_ROWS]] = True
    return np.asarray(mask)


def _drop_empty_classes(metadata: SampleMetadata) -> SampleMetadata:
    present_indices = np.unique(metadata.y[metadata.labelled])
    y = np.where(metadata.y < 0, -1, present_indices.searchsorted(metadata.y))
    return replace(metadata, y=y, classes=[metadata.classes[index] for index in present_indices])
