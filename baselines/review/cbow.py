"""Word vectors that are learnt from the texts themselves, by predicting each word from others."""

from collections import Counter
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from mda.base.parameters import Count, Positive
from mda.errors import InputError
from mda.linalg import Array, to_device, to_host

from ..sgd.heads import LossHead
from ..sgd.linear import Linear
from ..sgd.losses import softmax_cross_entropy
from ..sgd.network import HeadedEncoder
from ..sgd.training import Trainer
from ..topics.words import check_texts, tokens


class CBOW(TransformerMixin, Trainer):
    """Continuous bag of words. A text's features are the mean of its words' vectors, at length 1.

    The mean vector of the words around a word must predict it, through a softmax over the
    vocabulary.

    Parameters
    ----------
    n_dimensions : int, default=100
    window : int, default=5
        Words on each side, within the same text.
    n_words : int, default=2000
        Only this many of the most frequent words and marks count, in lower case.
    learning_rate : float, default=0.01
    optimizer, batch_size, validation_fraction, tol, patience, keep, max_epochs
        As for `SDA`. A row is one word with its context.
    random_state, device, dtype
        As for `SDA`.

    Attributes
    ----------
    words_ : dict
        Each word's row of `vectors_`.
    vectors_ : ndarray of shape (n_words, n_dimensions)
    loss_curve_ : list of float
    """

    n_dimensions: Count = 100
    window: Count = 5
    n_words: Count = 2000
    learning_rate: Positive = 0.01

    def fit(self, X: Any, y: Any = None) -> Self:
        self.check_params()
        texts, random = check_texts(X), self.random()
        counts = Counter(word for text in texts for word in tokens(text.lower()))
        self.words_ = {word: i for i, (word, _) in enumerate(counts.most_common(self.n_words))}
        words, owners = self._words(texts)
        contexts = normalize(_neighbours(owners, self.window) @ words, "l1") if counts else words
        if not counts or not contexts.nnz:
            raise InputError("CBOW needs some texts of two or more words.")
        contexts, words = (to_device(a.astype(self.dtype), self.device) for a in (contexts, words))
        ones = to_device(np.ones(len(owners), self.dtype), self.device)
        encoder = Linear.random(len(self.words_), self.n_dimensions, ones, random)
        output = Linear.random(self.n_dimensions, len(self.words_), ones, random)
        head = LossHead(output, softmax_cross_entropy, words, ones)
        model = HeadedEncoder(contexts, encoder, None, [head])
        self.loss_curve_ = self.train(model, np.ones(len(owners), bool), random)
        self.vectors_ = to_host(encoder.matrix)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        words, owners = self._words(texts := check_texts(X))
        return normalize(_one_hot(owners, len(texts)).T @ words @ self.vectors_)

    def _words(self, texts: NDArray[Any]) -> tuple[sp.csr_matrix, NDArray[Any]]:
        """A one-hot row for each known word of the texts, in order, and the number of its text."""
        found = [
            (self.words_[word], number)
            for number, text in enumerate(texts)
            for word in tokens(text.lower())
            if word in self.words_
        ]
        words, owners = np.array(found, int).reshape(-1, 2).T
        return _one_hot(words, len(self.words_)), owners


def _one_hot(codes: NDArray[Any], n: int) -> sp.csr_matrix:
    return sp.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), n))


def _neighbours(owners: NDArray[Any], window: int) -> sp.csr_matrix:
    """Which positions are near each other, and in the same text."""
    n = len(owners)
    near = sp.csr_matrix((n, n))
    for gap in range(1, min(window + 1, n)):
        near += sp.diags(1.0 * (owners[gap:] == owners[:-gap]), gap, format="csr")
    return near + near.T
