"""Vocabulary coverage: detection of empty documents and of documents in another language."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.data.schema import Documents, InputSchema
from mda.data.text import compute_known_word_fractions
from mda.errors import InputError
from mda.features.extractor import find_empty_documents, find_empty_rows
from mda.features.views import Views, get_terms
from mda.linalg import Array
from mda.linalg.moments import count_row_nonzeros, document_frequency

#: Minimum fraction of the target's words that the source must know. It is typically 0.5 or more
#: within a language, even for a small source on another topic, and 0.1 or less across languages.
MIN_WORD_OVERLAP = 0.2
#: The source knows a word if its source frequency is above this fraction of its target frequency.
MIN_FREQUENCY_RATIO = 0.05
#: A text is out of vocabulary if it has under MIN_TERM_RATIO of the terms expected for its length,
#: and under MIN_KNOWN_FRACTION of its words are in the vocabulary.
MIN_TERM_RATIO = 0.5
MIN_KNOWN_FRACTION = 1 / 3
#: Text lengths are clipped to this many characters, because longer texts repeat their words.
MAX_TEXT_LENGTH = 1000


def find_usable_rows(
    documents: Documents, schema: InputSchema, X: Array, views: Views, is_target: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return the mask of rows to fit on. Raise `InputError` for a target in another language."""
    is_nonempty = ~(find_empty_documents(documents, schema) | find_empty_rows(X))
    if not _has_only_terms(views):
        return is_nonempty
    terms = get_terms(views)
    if terms:
        is_word = [" " not in term for term in terms]
        X, terms = X[:, is_word], list(compress(terms, is_word))
    is_source = ~is_target
    source_rows = is_source & is_nonempty
    source_coverage = compute_coverage(documents[source_rows], X[source_rows], views)

    def find_covered_rows(column_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        selected_terms = list(compress(terms, column_mask))
        return is_source | ~find_out_of_vocabulary_rows(
            documents, schema, X[:, column_mask], source_coverage, selected_terms
        )

    source_frequency = document_frequency(X[is_source])
    target_frequency = document_frequency(X[is_target])
    size_ratio = min(
        is_source.sum() / is_target.sum(), source_frequency.sum() / max(target_frequency.sum(), 1)
    )
    # Frequencies in a small target are noisy, so the ratio is damped for a larger source.
    expected_frequency = min(size_ratio, size_ratio**0.5) * (target_frequency - 1).clip(0)
    is_known = source_frequency > MIN_FREQUENCY_RATIO * expected_frequency
    is_covered = find_covered_rows(is_known)

    known_count, total_count = target_frequency[is_known].sum(), target_frequency.sum()
    sampling_error = total_count**0.5
    has_overlap = known_count + sampling_error >= MIN_WORD_OVERLAP * total_count
    if not (has_overlap and is_covered[is_target].any()):
        overlap = known_count / max(total_count, 1)
        if terms:  # Recount from the texts: a small target's words may all be out of vocabulary.
            sample = documents[is_target][:1000]
            overlap = compute_known_word_fractions(sample, compress(terms, is_known)).mean()
        unit = "words" if terms else "features"
        raise InputError(
            f"The source knows only {overlap:.0%} of the target's {unit}, so it cannot label them. "
            "Use a multilingual --encoder, or translate one of the two."
        )
    # A target-specific word also counts if it mostly occurs in rows that the source covers.
    cooccurs = 2 * document_frequency(X[is_covered]) > source_frequency + target_frequency
    return is_nonempty & (is_covered | find_covered_rows(is_known | cooccurs))


def compute_coverage(documents: Documents, X: Array, views: Views) -> float:
    """Return the median number of in-vocabulary terms per character, or 0 without terms."""
    if not (_has_only_terms(views) and get_terms(views)):
        return 0.0
    return float(np.median(count_row_nonzeros(X) / _get_text_lengths(documents).clip(1)))


def find_out_of_vocabulary_rows(
    documents: Documents,
    schema: InputSchema,
    X: Array,
    coverage: float,
    terms: Sequence[str],
    decodes_entities: bool = True,
) -> NDArray[np.bool_]:
    """Return the mask of rows with no known term, or far fewer than `coverage` predicts."""
    mask = find_empty_documents(documents, schema) | find_empty_rows(X)
    if coverage:
        expected_count = coverage * _get_text_lengths(documents)
        # The tolerance of one term keeps a short text that has a rare word.
        has_few_terms = ~mask & (count_row_nonzeros(X) + 1 < MIN_TERM_RATIO * expected_count)
        # Padding and repetition also give few terms per character, so count these rows' words.
        known_fractions = compute_known_word_fractions(
            documents[has_few_terms], terms, decodes_entities
        )
        mask[has_few_terms] = known_fractions < MIN_KNOWN_FRACTION
    return mask


def _has_only_terms(views: Views) -> bool:
    """Any other view also represents a row that is out of vocabulary."""
    return {view.kind for view in views} == {"terms"}


def _get_text_lengths(texts: Documents) -> NDArray[Any]:
    return np.fromiter(map(len, texts), int).clip(max=MAX_TEXT_LENGTH)
