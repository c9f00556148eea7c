"""Raw text as counts of its frequent terms, or of the words of a sentiment lexicon."""

import re
from collections.abc import Collection
from importlib import import_module
from typing import Annotated, Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mda.base.estimator import Estimator
from mda.base.parameters import Constraint, Count
from mda.data.text import Vocabulary
from mda.errors import InputError

#: The positive words and the negative words, in lower case.
type Lexicon = tuple[Collection[str], Collection[str]]

_LINE_BREAK = re.compile(r"<br\s*/?>")
_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+|[^\w\s]", re.IGNORECASE)


def tokens(text: str) -> list[str]:
    """Words and marks in their order. As in published word vectors, "don't" is "do" and "n't"."""
    return _TOKEN.findall(_LINE_BREAK.sub(" ", text).replace("’", "'"))


def default_lexicon() -> Lexicon:
    """Hu and Liu's opinion lexicon. It is downloaded when it is first needed."""
    lexicon: Lexicon = import_module("mda_datasets.lexicon").opinion_lexicon()
    return lexicon


def check_texts(X: Any) -> NDArray[Any]:
    texts = np.asarray(X, object)
    if texts.ndim != 1 or not len(texts) or not all(isinstance(text, str) for text in texts):
        raise InputError("X must be a list of one or more texts.")
    return texts


class Terms(TransformerMixin, Estimator):
    """Counts of the most frequent terms of some texts.

    Parameters
    ----------
    n_terms : int, default=5000
        Size of the vocabulary of words and pairs of adjacent words.
    pairs : bool, default=True
        If false, only the words in that vocabulary are kept.

    Attributes
    ----------
    terms_ : list of str
    """

    n_terms: Count = 5000
    pairs: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sp.csr_matrix:
        self.check_params()
        vocabulary = Vocabulary(self.n_terms)
        counts = vocabulary.fit_transform(check_texts(X))
        kept = [i for i, term in enumerate(vocabulary.terms) if self.pairs or " " not in term]
        self.terms_ = [vocabulary.terms[i] for i in kept]
        return counts if self.pairs else counts[:, kept]

    def transform(self, X: Any) -> sp.csr_matrix:
        check_is_fitted(self)
        return Vocabulary.from_terms(self.terms_).transform(check_texts(X))


def _is_lexicon(value: Any) -> bool:
    pair = isinstance(value, tuple | list) and len(value) == 2
    return value is None or (
        pair and all(isinstance(w, Collection) and not isinstance(w, str) and len(w) for w in value)
    )


class Opinions(TransformerMixin, Estimator):
    """Which words of a lexicon a text has, and then ln(1 + how many) of each polarity.

    Parameters
    ----------
    lexicon : (positive words, negative words) or None, default=None
        In lower case. By default Hu and Liu's, which `fit` downloads once.

    Attributes
    ----------
    words_ : list of str
    polarities_ : boolean ndarray of shape (n_words, 2)
        Whether each word is positive, and whether it is negative.
    """

    lexicon: Annotated[Lexicon | None, Constraint("None or two lists of words", _is_lexicon)] = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self.check_params()
        positive, negative = map(set, self.lexicon or default_lexicon())
        self.words_ = sorted(positive | negative)
        self.polarities_ = np.array([(w in positive, w in negative) for w in self.words_])
        return self

    def transform(self, X: Any) -> sp.csr_matrix:
        check_is_fitted(self)
        present = Vocabulary.from_terms(self.words_).transform(check_texts(X)).sign()
        return sp.hstack([present, np.log1p(present @ self.polarities_)], format="csr")
