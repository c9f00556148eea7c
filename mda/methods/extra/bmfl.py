"""BMFL: boosting, in which each round fits mSDA and its head to newly weighted rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.classifier import DomainClassifier
from mda.base.context import Rows
from mda.base.feature_cache import FeatureCache
from mda.base.network import Network, Stage, Sum
from mda.base.parameters import Count, NonNegativeInt, Positive, Precision, Probability, Weight
from mda.base.predictor import LinearHead, Predictor
from mda.heads.svm import SVM
from mda.linalg import Affine, Array, Chain, Solver, like, take, to_device, to_host
from mda.linalg.moments import compute_mean_scatter
from mda.methods.msda import MSDA, NOISE_GRID, REVIEW
from mda.quantification.scores import binarize_labels
from mda.registry import register

#: The domain classifier's penalty, in units of the mean diagonal entry of the scatter matrix.
DOMAIN_RIDGE = 10


class BMFL(DomainClassifier):
    """Boosted multi-feature learning.

    A labelled row starts with the weight exp(similarity·δ), where δ is a ridge classifier's score
    for the target (+1) against the source (−1). Each round fits mSDA and the SVM to the weighted
    rows. With ε its weighted error among k classes, it gets the vote α = log((k − 1)(1 − ε)/ε), and
    the weights of its mistakes grow by exp(shrinkage·α). Scores are the rounds' α-weighted mean.

    Parameters
    ----------
    n_rounds : int, default=3
        Boosting ends sooner if a round makes no mistake, or is no better than chance.
    similarity : float, default=0.3
        With 0, all rows start alike.
    shrinkage : float, default=1.0
        With 1, the weights change as in AdaBoost.
    noise : float, default=0.7
    n_layers, device, dtype
        As for `MSDA`.
    C : float, default=1.0
        As for `AdaptedClassifier`.

    Attributes
    ----------
    classes_ : ndarray
    network_ : Network
        Each block is one round's scores.
    head_ : LinearHead
        Their weighted mean.
    row_weights_ : list of arrays
        For each round, the labelled rows' weights, which average 1 as the other rows' do.
    """

    n_rounds: Count = 3
    similarity: Weight = 0.3
    shrinkage: Weight = 1.0
    noise: Probability = 0.7
    n_layers: NonNegativeInt = 5
    C: Positive = 1.0
    dtype: Precision = "float32"

    def fit_rows(self, rows: Rows) -> Predictor:
        X, known = to_device(rows.input, self.device), np.flatnonzero(rows.labelled)
        k, logs = len(rows.classes), self.similarity * _target_scores(X, rows)[known]
        stages: list[Stage] = []
        votes, self.row_weights_ = [], []
        for _ in range(self.n_rounds):
            weights = np.exp(logs - logs.max())
            weights /= weights.mean()
            member = self._fit_member(X, rows, weights)
            wrong = member.classify(take(X, known)).class_indices != rows.y[known]
            # Half a row on either side keeps the vote finite.
            odds = (weights[~wrong].sum() + 0.5) / (weights[wrong].sum() + 0.5)
            vote = float(np.log((k - 1) * odds))
            if vote > 0 or not stages:
                stages.append(Stage(Chain(), _scores_of(member)))
                votes.append(vote if vote > 0 else 1.0)
                self.row_weights_.append(weights)
            if vote <= 0 or not wrong.any():
                break
            logs += self.shrinkage * vote * wrong
        identity = like(np.eye(k if k > 2 else 1), X)
        self.network_ = Network(stages)
        self.head_ = LinearHead([identity * vote / sum(votes) for vote in votes], 0 * identity[0])
        return Predictor(self.network_, self.head_, self.device)

    def _fit_member(self, X: Array, rows: Rows, weights: NDArray[Any]) -> Predictor:
        everyone = np.ones(X.shape[0])
        everyone[rows.labelled] = weights
        # The head takes no weights, so it gets each row that many times, with rounding carried on.
        copies = np.diff(np.rint(weights.cumsum()), prepend=0).astype(int)
        kept = FeatureCache(np.flatnonzero(rows.labelled).repeat(copies))
        stack = MSDA(noise=self.noise, n_layers=self.n_layers, device=self.device, dtype=self.dtype)
        for block in stack.fit_layers(X, sample_weight=everyone, overwrite=True):
            kept.add_block(block)
        [head] = SVM(self.C).fit_cache(kept, rows.y[kept.indices], len(rows.classes))
        return Predictor(stack.network_, head, self.device)


def _scores_of(member: Any) -> Sum:
    """The map from rows to one round's scores."""
    weights, bias = member.head.weights, member.head.bias
    return Sum(member.network.append_readouts([Affine([w], bias / len(weights)) for w in weights]))


def _target_scores(X: Array, rows: Rows) -> NDArray[Any]:
    """Near +1 for rows that are written like the target's, and near −1 for the source's."""
    sides = like(binarize_labels(rows.target, 2), X)
    classifier = Solver(X, penalty=DOMAIN_RIDGE * compute_mean_scatter(X)).regress(sides)
    return np.ravel(to_host(classifier(X))).astype(float)


@register(
    "bmfl",
    citation=f"Yang et al., as described in {REVIEW}",
    grid={"noise": NOISE_GRID[::2]},
    weighting="tf-idf",
    groups=("closed-form",),
    cost=8,
)
def bmfl() -> BMFL:
    """Boosting over mSDA, with rows weighted by error and by likeness to the target."""
    return BMFL()
