"""A head that moves from a plain classifier towards a self-trained one, as far as is safe."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.head import Head, HeadInput, HeadRequirements, HeadResult
from mda.base.metadata import SampleMetadata
from mda.calibration import AccuracyInput, ShiftAwareAccuracyEstimator
from mda.calibration.domain_distance import compute_domain_distance
from mda.calibration.temperature_scaling import fit_inverse_temperature
from mda.data.duplicates import find_representatives
from mda.data.splitting import hash_documents
from mda.errors import InputError
from mda.features.views import Views, has_terms, resolve_views
from mda.heads.linear_classifier import LinearClassifier
from mda.heads.plain_classifier import select_columns
from mda.heads.pseudo_labelling import UnlabelledGroup, self_train
from mda.heads.source_views import SourceViews
from mda.heads.source_weighting import compute_sample_weight, compute_source_weights
from mda.heads.target_label_correction import CorrectableFit, correct_with_target_labels
from mda.linalg import to_host
from mda.linalg.moments import count_row_nonzeros
from mda.quantification import (
    AgreementRule,
    Decision,
    DecisionInput,
    DecisionRule,
    MedianEMQuantifier,
    PrevalenceEstimate,
    Quantifier,
    QuantifierInput,
)
from mda.quantification.metrics import Metric, fit_metric_bias, optimize_class_fractions
from mda.quantification.prevalence_matching import (
    fit_class_thresholds,
    fit_prevalence_bias,
    match_prevalence,
)
from mda.quantification.prevalence_parser import PrevalenceSpec, parse_prevalence
from mda.quantification.scores import FloatArray, compute_correlation

#: Self-training requires this many distinct unlabelled samples for each class.
MIN_SAMPLES_PER_CLASS = 10
#: A class with one label is ignored if two other classes have this many.
MIN_LABELS_PER_CLASS = 4
#: The logits are calibrated to at least this multiple of chance accuracy.
MIN_ACCURACY_RATIO = 1.2


@dataclass(frozen=True)
class SelfTrainingResult(HeadResult):
    """See the attributes of `SelfTrainedMSDA`."""

    source_accuracy: float
    source_weights: FloatArray
    target_prevalence: FloatArray
    is_self_trained: bool
    self_training_weight: float
    held_back: str


@dataclass
class SelfTrainedRidge(Head):
    """The head of `SelfTrainedMSDA`, which documents the parameters."""

    alpha: float
    relevance: float
    n_rounds: int
    estimate_prevalence: bool
    prevalence: PrevalenceSpec
    metric: Metric = "accuracy"
    quantifier: Quantifier = field(default_factory=MedianEMQuantifier)
    decision_rule: DecisionRule = field(default_factory=AgreementRule)
    feature_views: Views | None = None

    requirements = HeadRequirements(
        "input_and_last_block", needs_target=True, calibration="own_scores"
    )

    def fit(self, features: HeadInput, metadata: SampleMetadata) -> SelfTrainingResult:
        views = resolve_views(self.feature_views, features.X)
        hashes, n_classes = hash_documents(to_host(features.X)), metadata.n_classes
        source_weights = compute_source_weights(
            features, metadata, hashes, has_terms(views), self.alpha
        )
        metadata = metadata.mask_labels(compute_sample_weight(metadata, source_weights) == 0)

        classes = _select_learnable_classes(metadata)
        known_prevalence = self._parse_prevalence(metadata.classes or range(n_classes), classes)
        y = np.where(np.isin(metadata.y, classes), classes.searchsorted(metadata.y), -1)
        adaptation = _Adaptation(
            self, features, views, hashes, replace(metadata, y=y), source_weights, known_prevalence
        )
        fit = self._correct_with_target_labels(adaptation)
        if self.metric != "accuracy":
            fit = fit.add_bias(adaptation.compute_metric_bias(fit))

        embedding = np.eye(n_classes)[classes]
        classifier = (fit.classifier @ embedding).add_bias(np.where(embedding.any(0), 0, -1e9))
        return SelfTrainingResult(
            classifier.build_head(features.last_block),
            adaptation.source.compute_validation_accuracy(),
            source_weights,
            fit.accuracy_input.estimate.prevalence @ embedding,
            adaptation.is_self_trained,
            adaptation.decision.adapted_weight if adaptation.is_self_trained else 0.0,
            adaptation.held_back,
            accuracy_input=fit.accuracy_input,
            classes=classes,
        )

    def _parse_prevalence(self, names: Sequence[Any], classes: NDArray[Any]) -> FloatArray | None:
        if self.prevalence is None:
            return None
        prevalence = parse_prevalence(self.prevalence, names)[classes]
        if not prevalence.any():
            raise InputError(
                f"shares={self.prevalence!r} assigns the whole target to classes with under two "
                "labelled rows. Label more rows of those classes."
            )
        return np.asarray(prevalence)

    def _correct_with_target_labels(self, adaptation: "_Adaptation") -> CorrectableFit:
        def refit(metadata: SampleMetadata) -> CorrectableFit:
            distance = adaptation.domain_distance
            return replace(adaptation, metadata=metadata, known_distance=distance).fit()

        metadata, representatives = adaptation.metadata, adaptation.representatives
        fit = correct_with_target_labels(adaptation.fit(), refit, metadata, representatives)
        if not len(fit.accuracy_input.y):
            return fit
        if self.prevalence is not None:  # It overrides the labels, which may be a biased sample.
            return fit.match_prevalence()
        return fit.estimate_prevalence() if self.estimate_prevalence else fit


@dataclass(eq=False)
class _Adaptation:
    """The steps of one fit, in order. Each is computed when a later one first reads it."""

    head: SelfTrainedRidge
    features: HeadInput
    views: Views
    hashes: NDArray[Any]
    metadata: SampleMetadata
    source_weights: FloatArray
    known_prevalence: FloatArray | None
    known_distance: float | None = None

    @cached_property
    def representatives(self) -> NDArray[Any]:
        return find_representatives(self.hashes, self.metadata.y, self.metadata.target)

    @cached_property
    def is_unlabelled(self) -> NDArray[np.bool_]:
        mask = self.metadata.y < 0
        if has_terms(self.views):  # In dense columns, zero is a value.
            mask &= count_row_nonzeros(self.features.X) > 0
        return np.asarray(mask)

    @cached_property
    def target(self) -> NDArray[Any]:
        """The unlabelled target samples. A copy has the index of the sample that it repeats."""
        is_target = self.metadata.target
        # With no unlabelled target sample, the labelled ones stand in, or else all samples.
        masks = [self.is_unlabelled & is_target, is_target, ~is_target]
        return np.asarray(self.representatives[next(mask for mask in masks if mask.any())])

    @cached_property
    def domain_distance(self) -> float:
        if self.known_distance is None:
            return self._compute_domain_distance(self.target)
        return self.known_distance

    @cached_property
    def source(self) -> SourceViews:
        is_distinct = self.representatives == np.arange(len(self.hashes))
        weight = compute_sample_weight(self.metadata, self.source_weights)
        alpha, distance = self.head.alpha, self.domain_distance
        return SourceViews(
            self.features, self.views, self.metadata, is_distinct, weight, alpha, distance
        )

    @cached_property
    def data(self) -> QuantifierInput:
        return self.source.build_quantifier_input(self.target, self.domain_distance)

    @property
    def is_prevalence_known(self) -> bool:
        return self.known_prevalence is not None or not self.head.estimate_prevalence

    @cached_property
    def estimate(self) -> PrevalenceEstimate:
        if self.known_prevalence is None:
            return self._estimate_prevalence(self.data)
        prevalence = _subtract_labelled_samples(self.known_prevalence, self.metadata)
        return PrevalenceEstimate.from_known(prevalence)

    @property
    def is_adaptable(self) -> bool:
        return bool(len(self._select_group(self.metadata.target)))

    @property
    def is_self_trained(self) -> bool:
        return self.is_adaptable and not self.source.is_ridge_underfitted

    @cached_property
    def adapted(self) -> LinearClassifier:
        source = self.source
        if not self.is_self_trained:
            # On tabular columns a ridge can be far worse, and few samples cannot show that.
            is_plain = not self.is_adaptable and self.views[0].kind == "tabular"
            classifier = source.plain_likelihoods if is_plain else source.calibrated_classifier
            is_estimate_usable = self.is_adaptable or self.is_prevalence_known
            prior = self.estimate.prevalence if is_estimate_usable else source.prevalence
            return classifier.add_bias(np.log(prior + 1e-9))
        groups = [_build_group(self.target, self.data, self.estimate)]
        if len(others := self._select_group(~self.metadata.target & (source.sample_weight > 0))):
            other_data = source.build_quantifier_input(
                others, self._compute_domain_distance(others)
            )
            groups.append(_build_group(others, other_data, self._estimate_prevalence(other_data)))
        return self_train(source, groups, self.head.relevance, self.head.n_rounds)

    @cached_property
    def decision(self) -> Decision:
        source, data, target = self.source, self.data, self.target
        plain_logits = source.plain.logits[target]
        # The first view is the one that was self-trained, so with terms the others confirm it.
        confirming = data.log_likelihoods[1:] if source.has_terms else data.log_likelihoods[:1]
        if self.is_prevalence_known:
            plain_logits += fit_prevalence_bias(plain_logits, self.estimate.prevalence)
            confirming = []
        embedding_logits = None
        if source.informative_embedding and not self.is_prevalence_known:
            embedding_logits = source.fit_plain_classifier("embedding").logits[target]
        agreements = source.compute_agreements(target)
        decision_input = DecisionInput(
            plain_logits,
            adapted_logits=self.adapted.logits[target],
            view_logits=[scores + np.log(source.prevalence) for scores in confirming],
            agreement=max(agreements),
            fidelity=compute_correlation(self.adapted.logits[target], data.mean_log_likelihood),
            n_labels=len(data.y),
            has_independent_views=self.views[0].kind != "tabular",
            source_prevalence=None if self.is_prevalence_known else source.prevalence,
            domain_distance=data.domain_distance,
            stability=data.stability,
            embedding_logits=embedding_logits,
            term_agreement=agreements[0],
        )
        return self.head.decision_rule.decide(decision_input, self.estimate)

    @property
    def held_back(self) -> str:
        if self.is_adaptable:
            return self.decision.held_back
        return f"the target has under {MIN_SAMPLES_PER_CLASS} unlabelled rows a class"

    def fit(self) -> CorrectableFit:
        """Return the classifier, with logits on the scale of log-probabilities."""
        target, n_classes = self.target, self.metadata.n_classes
        classifier = self._apply_decision() if self.is_adaptable else self.adapted
        inputs = AccuracyInput(
            self.data,
            self.estimate,
            target_scores=classifier.logits[target],
            validation_scores=np.empty((0, n_classes)),
            y=np.empty(0, int),
            adapted_logits=self.adapted.logits[target],
            has_independent_views=self.source.has_terms,
        )
        accuracy = ShiftAwareAccuracyEstimator().estimate_accuracy(inputs).accuracy
        accuracy = max(accuracy, MIN_ACCURACY_RATIO / n_classes)
        classifier *= fit_inverse_temperature(inputs.target_scores, accuracy)
        inputs = replace(inputs, target_scores=classifier.logits[target])
        candidates = self.adapted.standardize(target), self.source.plain
        return CorrectableFit(classifier, candidates, target, inputs)

    def compute_metric_bias(self, fit: CorrectableFit) -> FloatArray:
        """Return the class bias that optimises the head's metric."""
        inputs, metric = fit.accuracy_input, self.head.metric
        if len(np.unique(self.target)) >= MIN_SAMPLES_PER_CLASS * self.metadata.n_classes:
            return fit_metric_bias(inputs.target_scores, inputs.estimate.prevalence, metric)
        # Thresholds between so few samples would split them even if all have one class.
        labelled = self.source.distinct.labelled
        probabilities = match_prevalence(self.adapted.logits[labelled], self.source.prevalence)
        fractions = optimize_class_fractions(probabilities, metric)
        return fit_class_thresholds(fit.classifier.logits[labelled], fractions)

    def _apply_decision(self) -> LinearClassifier:
        decision, target = self.decision, self.target
        plain_weight = 1 - decision.adapted_weight - decision.source_weight
        mixture = self.source.plain.standardize(target) * plain_weight
        mixture += self.source.calibrated_classifier.standardize(target) * decision.source_weight
        mixture += self.adapted.standardize(target) * decision.adapted_weight
        return mixture.fit_thresholds(target, decision.class_fractions)

    def _compute_domain_distance(self, indices: NDArray[Any]) -> float:
        source = np.flatnonzero((self.metadata.y >= 0) & ~self.metadata.target)
        X = select_columns(self.features.X, slice(0, self.views[0].width))
        return compute_domain_distance(X, source, indices, standardize=not has_terms(self.views))

    def _select_group(self, domain_mask: NDArray[np.bool_]) -> NDArray[Any]:
        """Return the distinct unlabelled samples of a domain, or none if they are too few."""
        indices = np.flatnonzero(domain_mask & self.is_unlabelled & self.source.is_distinct)
        has_enough = len(indices) >= MIN_SAMPLES_PER_CLASS * self.metadata.n_classes
        return indices if has_enough else indices[:0]

    def _estimate_prevalence(self, data: QuantifierInput) -> PrevalenceEstimate:
        if self.head.estimate_prevalence:
            return self.head.quantifier.estimate_prevalence(data)
        return PrevalenceEstimate.from_known(self.source.prevalence)


def _select_learnable_classes(metadata: SampleMetadata) -> NDArray[Any]:
    """A fold can lack a class. One with a single label, usually a typo, cannot be validated."""
    counts = np.bincount(metadata.y[metadata.labelled])
    has_larger_classes = np.count_nonzero(counts >= MIN_LABELS_PER_CLASS) >= 2
    return np.flatnonzero(counts > (1 if has_larger_classes else 0))


def _subtract_labelled_samples(prevalence: FloatArray, metadata: SampleMetadata) -> FloatArray:
    """Return the prevalence in the unlabelled target, given that in the whole target."""
    labels = metadata.y[metadata.target & (metadata.y >= 0)]
    labelled_counts = np.bincount(labels, minlength=len(prevalence))
    counts = (prevalence * metadata.target.sum() - labelled_counts).clip(0)
    return np.asarray(counts / counts.sum() if counts.any() else prevalence / prevalence.sum())


def _build_group(
    indices: NDArray[Any], data: QuantifierInput, estimate: PrevalenceEstimate
) -> UnlabelledGroup:
    """Drop the copies among `indices`, and their part of the estimated prevalence."""
    distinct, positions = np.unique(indices, return_index=True)
    source_logits = np.mean(data.log_likelihoods, axis=0)
    posteriors = match_prevalence(source_logits, estimate.prevalence) + 1e-30
    counts = estimate.prevalence * posteriors[positions].sum(0) / posteriors.sum(0)
    return UnlabelledGroup(distinct, source_logits[positions], counts / counts.sum())
