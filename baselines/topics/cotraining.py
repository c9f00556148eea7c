"""Co-training: two views of a text teach each other on the unlabelled rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from mda.base.input_validation import get_target_mask
from mda.base.parameters import NonNegativeInt, Positive, Probability

from .base import Scorer, labels_of, scores_of
from .words import check_texts


class CoTraining(Scorer):
    """A logistic regression on each of two views, which label rows for each other.

    The views are fitted once, on all rows and without labels. In each round, each regression labels
    the unlabelled rows that it is surest of, and the other is fitted again with those. A text's
    score is the sum of the two log-probabilities. With no unlabelled row there is only that sum.

    Parameters
    ----------
    first, second : transformers of raw text
    n_rounds : int, default=5
    share : float, default=0.2
        The share of the unlabelled rows that the last round labels. It grows evenly until then.
    C : float, default=1.0
        Of both regressions.

    Attributes
    ----------
    classes_ : ndarray
    views_, heads_ : lists of two estimators
    """

    first: Any
    second: Any
    n_rounds: NonNegativeInt = 5
    share: Probability = 0.2
    C: Positive = 1.0

    #: The in-domain protocol may run it, though it takes `sample_domain`.
    needs_target = False
    __metadata_request__fit = {"sample_domain": True}  # noqa: RUF012

    def fit(self, X: Any, y: Any, sample_domain: Any = None, labelled: Any = None) -> Self:
        """`y` is read where `labelled`: by default where `sample_domain` ≥ 0, or everywhere."""
        self.check_params()
        texts = check_texts(X)
        if labelled is None and sample_domain is not None:
            labelled = ~get_target_mask(sample_domain, len(texts))
        rows = labels_of(texts, y, labelled)
        self.views_ = [clone(self.first), clone(self.second)]
        features = [view.fit_transform(texts) for view in self.views_]
        self.heads_ = [self._head(view, rows.y) for view in features]
        for step in range(0 if rows.labelled.all() else self.n_rounds):
            share = self.share * (step + 1) / self.n_rounds
            lessons = [
                _with_guesses(rows.y, head.predict_proba(view), share)
                for head, view in zip(self.heads_, features, strict=True)
            ]
            self.heads_ = list(map(self._head, features, lessons[::-1]))
        self.classes_ = rows.classes
        return self

    def scores(self, X: Any) -> NDArray[Any]:
        pairs = zip(self.heads_, self.views_, strict=True)
        # Log-probabilities, but for a constant in each row.
        first, second = (scores_of(head, view.transform(X)) for head, view in pairs)
        return np.asarray(first + second)

    def _head(self, X: Any, y: NDArray[Any]) -> Any:
        return LogisticRegression(alpha=1 / self.C, max_iter=1000).fit(X[y >= 0], y[y >= 0])


def _with_guesses(y: NDArray[Any], probabilities: NDArray[Any], share: float) -> NDArray[Any]:
    """y, with labels for this share of the rows that had none: each class's surest rows.

    The classes keep the proportions of the labelled rows, or the larger would take over.
    """
    pool, guessed = np.flatnonzero(y < 0), y.copy()
    for code, sureness in enumerate(probabilities[pool].T):
        n = round(share * len(pool) * np.mean(y[y >= 0] == code))
        guessed[pool[np.argsort(-sureness, kind="stable")[:n]]] = code
    return guessed
