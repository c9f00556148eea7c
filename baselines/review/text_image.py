"""Fusion of a text and its image: CBOW and a denoising autoencoder, under one linear classifier."""

from dataclasses import field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from mda.data.illustrated import IllustratedText
from mda.errors import InputError

from ..topics.base import TextScorer, labels_of, scores_of
from ..topics.words import check_texts

#: L2 penalties, for blocks whose rows have a mean squared norm of 1. A tie selects the first.
ALPHA_GRID = (100.0, 10.0, 1.0, 0.1, 0.01)
N_FOLDS = 5


class TextImage(TextScorer):
    """Logistic regression on a text's features and its image's code, side by side.

    Each block is centred and scaled to a mean squared row length of 1, so that neither outweighs
    the other. The penalty is chosen by cross-validation on the training rows. X is a list of
    `mda.data.illustrated.IllustratedText`; a plain string counts as having the mean image code.

    Parameters
    ----------
    text : transformer of texts
        Such as `CBOW()`.
    image : transformer of pixels
        Such as `SDA(width=0.03)`. A row is an image's 3,072 values, from 0 to 1.
    inputs : {"both", "text", "image"}, default="both"

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    encoders_ : dict
        The fitted "text" and "image" transformers. The second is left out if no row has an image.
    classifier_ : LogisticRegression
    """

    text: Any = field(kw_only=False)
    image: Any = field(kw_only=False)
    inputs: Literal["both", "text", "image"] = "both"

    def fit(self, X: Any, y: Any) -> Self:
        self.check_params()
        labels = labels_of(texts := check_texts(X), y)
        self.encoders_, self.scaling_ = {}, {}
        for name in ("text", "image") if self.inputs == "both" else (self.inputs,):
            if len(rows := _rows(name, texts)[1]):
                self.encoders_[name] = clone(getattr(self, name))
                block = self.encoders_[name].fit_transform(rows)
                mean, size = block.mean(axis=0), block.var(axis=0).sum() ** 0.5
                # Rows that are all alike differ by rounding, which must not be magnified.
                self.scaling_[name] = mean, size if size > 1e-4 * np.linalg.norm(mean) else 1.0
        if not self.encoders_:
            raise InputError('inputs="image" needs images: make rows with IllustratedText.of.')
        features, self.classifier_ = self._features(texts), LogisticRegression(max_iter=1000)
        if (n_folds := min(N_FOLDS, int(np.bincount(labels.y).min()))) > 1:
            search = GridSearchCV(
                self.classifier_,
                {"alpha": ALPHA_GRID},
                scoring="neg_log_loss",
                cv=StratifiedKFold(n_folds),
                refit=False,
            )
            self.classifier_.set_params(**search.fit(features, labels.y).best_params_)
        self.classifier_.fit(features, labels.y)
        self.classes_ = labels.classes
        return self

    def scores(self, X: Any) -> NDArray[Any]:
        return scores_of(self.classifier_, self._features(check_texts(X)))

    def _features(self, texts: NDArray[Any]) -> NDArray[Any]:
        blocks = []
        for name, encoder in self.encoders_.items():
            (present, rows), (mean, size) = _rows(name, texts), self.scaling_[name]
            blocks.append(block := np.zeros((len(texts), len(mean))))
            if len(rows):
                block[present] = (encoder.transform(rows) - mean) / size
        return np.hstack(blocks)


def _rows(name: str, texts: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Which rows have this input, and what its transformer reads of them."""
    if name == "text":
        return np.ones(len(texts), bool), texts
    present = np.array([isinstance(text, IllustratedText) for text in texts])
    return present, np.array([text.pixels.ravel() for text in texts[present]], np.float32) / 255
