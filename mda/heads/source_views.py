"""The classifiers that the labelled samples alone give, one for each view of the features."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from mda.base.head import HeadInput
from mda.base.metadata import SampleMetadata
from mda.features.views import ViewKind, Views, get_column_slices
from mda.heads.feature_scales import compute_domain_overlap, compute_variances
from mda.heads.linear_classifier import LinearClassifier
from mda.heads.plain_classifier import fit_plain_classifier, select_columns
from mda.heads.source_ridge import SourceRidge
from mda.linalg import Affine, Array, like, to_host
from mda.quantification import ClassifierScores, QuantifierInput
from mda.quantification.score_calibration import fit_likelihood_map
from mda.quantification.scores import (
    FloatArray,
    center_scores,
    compute_correlation,
    compute_prevalence,
    scale_to_unit_interval,
)

#: Factor on alpha for standardised columns and two classes. No layer has denoised them.
DENSE_ALPHA_FACTOR = 3
#: Factor on the correlation between halves of an embedding, whose columns are redundant.
EMBEDDING_AGREEMENT_FACTOR = 0.5
#: The correlations between the adapted ridge and the plain classifier at a stability of 0 and 1.
STABILITY_RANGE = (0.87, 0.92)
#: Of n > this many labelled samples, each weighs (this/n)^domain distance. Under a shift the error
#: is mostly bias, which more labels do not reduce, and they would outweigh the target.
FULL_WEIGHT_LABEL_COUNT = 2000


class SourceViews:
    """Source classifiers on each view of the features, calibrated as class log-likelihoods.

    Terms and an embedding describe the same text, so they are alternatives that check each other.
    Tabular columns beside them are additional evidence, and are added to each.

    Parameters
    ----------
    features : HeadInput
        The input and the last block have the same views, in the same columns.
    views : tuple of FeatureView
    metadata : SampleMetadata
        All labels. The plain classifier is trained on these.
    is_distinct : boolean array
        False for copies, whose labels would defeat leave-one-out validation.
    sample_weight : array of shape (n_samples,)
    alpha : float
    domain_distance : float
        Between the labelled source samples and the target.

    Attributes
    ----------
    y : array
        The class indices of the distinct labelled samples.
    adapted_ridges : list of SourceRidge
        On the last block, for each view but a tabular one beside text.
    tabular_ridge : SourceRidge or None
        On that view's input columns.
    term_ridge : SourceRidge or None
        On the input terms, if the first view has terms.
    plain : LinearClassifier
    label_weight : float
        The mean weight of a labelled sample, where an unlabelled one has 1.
    """

    def __init__(
        self,
        features: HeadInput,
        views: Views,
        metadata: SampleMetadata,
        is_distinct: NDArray[np.bool_],
        sample_weight: FloatArray,
        alpha: float,
        domain_distance: float,
    ) -> None:
        self.features, self.views, self.metadata = features, views, metadata
        self.is_distinct, self.sample_weight = is_distinct, sample_weight
        self.distinct = metadata.mask_labels(~is_distinct)
        self.y = metadata.y[self.distinct.labelled]
        self.prevalence = compute_prevalence(metadata.y[metadata.labelled], metadata.n_classes)
        self.has_terms = views[0].kind == "terms"
        self.plain = self.fit_plain_classifier(views[0].kind)
        self.term_ridge: SourceRidge | None = None
        self.tabular_ridge: SourceRidge | None = None
        self.adapted_ridges: list[SourceRidge] = []
        #: The first column of each ridge in [input, last block].
        self._starts: dict[SourceRidge, int] = {}
        self.label_weight = min(FULL_WEIGHT_LABEL_COUNT / len(self.y), 1) ** domain_distance
        self._fit_ridges(alpha / self.label_weight)

    def build_quantifier_input(
        self, indices: NDArray[Any], domain_distance: float
    ) -> QuantifierInput:
        """Return the scores of these unlabelled samples, the adapted first view's first."""
        classifiers = self._calibrated_views
        if self.is_ridge_underfitted:
            classifiers = self._calibrate([self.plain])
        scores = [
            ClassifierScores(c.logits[indices], c.logits[self.distinct.labelled], True)
            for c in classifiers
        ]
        plain_scores = self.plain_likelihoods.logits[indices]
        stability = 0.0
        if self.has_terms:
            correlation = compute_correlation(scores[0].target_scores, plain_scores)
            stability = scale_to_unit_interval(correlation, *STABILITY_RANGE)
        elif not self.is_ridge_underfitted:  # The only second estimate that dense columns have.
            scores.append(ClassifierScores(plain_scores, None, True))
        return QuantifierInput(scores, self.y, self.prevalence, domain_distance, stability)

    def fit_plain_classifier(self, kind: ViewKind) -> LinearClassifier:
        X = self.features.X
        return fit_plain_classifier(X, self.views, self.metadata, self.sample_weight, kind)

    @property
    def informative_embedding(self) -> SourceRidge | None:
        """The ridge on an embedding beside terms, if it predicts the labels better than they do."""
        if not self.term_ridge or "embedding" not in (view.kind for view in self.views):
            return None
        ridge = self.adapted_ridges[1]
        is_better = ridge.validation_correlation > self.term_ridge.validation_correlation
        return ridge if is_better else None

    def compute_agreements(self, indices: NDArray[Any]) -> list[float]:
        """Return correlations between ridges on disjoint features, first the first view's."""
        base = self.term_ridge or self.adapted_ridges[0]
        correlations = [self._correlate_halves(base, indices)]
        for other in filter(None, [*self.adapted_ridges[1:], self.tabular_ridge]):
            correlations.append(compute_correlation(base.scores[indices], other.scores[indices]))
        # Redundant halves also agree on noise, so the embedding must prove to be informative.
        if embedding := self.informative_embedding:
            correlation = self._correlate_halves(embedding, indices)
            correlations.append(EMBEDDING_AGREEMENT_FACTOR * correlation)
        return correlations

    def build_classifier(
        self, source: SourceRidge, ridge: Affine, scores: FloatArray
    ) -> LinearClassifier:
        """Return a ridge on the columns of `source` as a classifier on all columns."""
        weights, bias = to_host(ridge.weights), to_host(ridge.bias).astype(float)
        width = 2 * self.features.X.shape[1]
        return LinearClassifier.from_columns(weights, bias, scores, self._starts[source], width)

    @property
    def plain_likelihoods(self) -> LinearClassifier:
        return self.plain.add_bias(-np.log(self.prevalence))

    @cached_property
    def calibrated_classifier(self) -> LinearClassifier:
        """The mean of the adapted views."""
        if self.is_ridge_underfitted:
            return self.plain_likelihoods
        classifiers = self._calibrated_views[:-1] if self.has_terms else self._calibrated_views
        return sum(classifiers[1:], classifiers[0]) * (1 / len(classifiers))

    def add_tabular_evidence(
        self, text_classifier: LinearClassifier, indices: NDArray[Any]
    ) -> LinearClassifier:
        """Return the first view's calibrated classifier with this ranking of the text.

        The columns are not self-trained. A ridge reproduces their pseudo-labels exactly, so they
        would gain weight in every round.
        """
        text, tabular = self._calibrated_parts[0]
        scale = float(center_scores(text.logits[indices]).std())
        return text_classifier.standardize(indices) * scale + tabular

    def compute_validation_accuracy(self) -> float:
        return float(np.mean(self._validation_logits.argmax(1) == self.y))

    @cached_property
    def is_ridge_underfitted(self) -> bool:
        """Whether the plain classifier's log-loss is lower, after Akaike's penalty.

        On a few dense columns, normalising the rows loses most of their information, and a ridge
        masks the classes that lie between others.
        """
        if self.has_terms:
            return False
        plain_loss, ridge_loss = (
            -log_softmax(logits, axis=1)[np.arange(len(self.y)), self.y].sum()
            for logits in (self.plain.logits[self.distinct.labelled], self._validation_logits)
        )
        n_parameters = (self.features.X.shape[1] + 1) * (self.metadata.n_classes - 1)
        return bool(plain_loss + n_parameters < ridge_loss)

    @property
    def _validation_logits(self) -> FloatArray:
        log_likelihoods = self._calibrated_views[0].logits[self.distinct.labelled]
        return np.asarray(log_likelihoods + np.log(np.bincount(self.y)))

    @cached_property
    def _calibrated_views(self) -> list[LinearClassifier]:
        return [sum(parts[1:], parts[0]) for parts in self._calibrated_parts]

    @cached_property
    def _calibrated_parts(self) -> list[list[LinearClassifier]]:
        """Each adapted ridge and then the term ridge, with the tabular ridge that is added to it.

        The labelled samples' logits are leave-one-out.
        """
        tabular = [self.tabular_ridge] if self.tabular_ridge else []
        ridges = filter(None, [*self.adapted_ridges, self.term_ridge])
        return [self._calibrate(list(map(self._cross_validate, [r, *tabular]))) for r in ridges]

    def _cross_validate(self, source: SourceRidge) -> LinearClassifier:
        scores = source.scores.copy()
        scores[source.is_labelled] = source.validation_scores
        return self.build_classifier(source, source.ridge, scores)

    def _calibrate(self, classifiers: list[LinearClassifier]) -> list[LinearClassifier]:
        """Rescale the classifiers so that their sum has the best likelihood on the labels."""
        labelled = self.distinct.labelled
        scores = np.dstack([classifier.logits[labelled] for classifier in classifiers])
        scales, bias = fit_likelihood_map(scores, self.y)
        scaled = [classifier * scale for classifier, scale in zip(classifiers, scales, strict=True)]
        return [scaled[0].add_bias(bias), *scaled[1:]]

    def _fit_ridges(self, alpha: float) -> None:
        X, last_block = self.features.X, self.features.last_block
        # Many classes need the low-variance directions, so they get less regularisation.
        dense_alpha = alpha * DENSE_ALPHA_FACTOR / math.sqrt(max(self.metadata.n_classes - 1, 1))
        for view, columns in zip(self.views, get_column_slices(self.views), strict=True):
            block, start = select_columns(last_block, columns), X.shape[1] + columns.start
            inputs = like(select_columns(X, columns), block)
            overlap = self._compute_overlap(block if columns.start else inputs)
            inputs = inputs.astype(block.dtype, copy=False)
            if view.kind == "terms":
                self.term_ridge = self._fit_ridge(inputs, overlap, alpha, columns.start)
                self.adapted_ridges.append(self._fit_ridge(block, overlap, alpha, start))
            elif view.kind == "tabular" and len(self.views) > 1:
                # The block's unit rows have lost the magnitude of the evidence.
                self.tabular_ridge = self._fit_ridge(inputs, overlap, dense_alpha, columns.start)
            else:
                self.adapted_ridges.append(self._fit_ridge(block, overlap, dense_alpha, start))

    def _fit_ridge(self, X: Array, scales: Array, alpha: float, start: int) -> SourceRidge:
        policy = self.features.policy
        ridge = SourceRidge(X, self.distinct, self.sample_weight, scales, alpha, policy)
        self._starts[ridge] = start
        return ridge

    def _correlate_halves(self, base: SourceRidge, indices: NDArray[Any]) -> float:
        """Return the correlation of two ridges, on alternate columns in order of variance."""
        if base.X.shape[1] < 2:
            return 0.0
        order = np.argsort(-to_host(compute_variances(base.X)).round(9), kind="stable")
        scores = []
        for half in (order[::2], order[1::2]):
            columns = like(np.sort(half), base.scales)
            ridge = SourceRidge(
                base.X[:, columns],
                self.distinct,
                self.sample_weight,
                base.scales[columns],
                base.alpha,
                self.features.policy,
                validate=False,
            )
            scores.append(ridge.scores[indices])
        return compute_correlation(*scores)

    def _compute_overlap(self, X: Array) -> Array:
        is_labelled, is_target = self.distinct.y >= 0, self.metadata.target
        return compute_domain_overlap(X, is_labelled, is_target if is_target.any() else is_labelled)
