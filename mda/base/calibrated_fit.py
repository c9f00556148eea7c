"""A fit with an estimate of its accuracy on the target, and probabilities calibrated to that."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata, shuffle_by_class
from mda.base.training import Components, FittedLayers
from mda.calibration import AccuracyInput, Trust
from mda.calibration.domain_distance import compute_domain_distance
from mda.calibration.temperature_scaling import fit_inverse_temperature
from mda.data.splitting import hash_documents
from mda.features.views import Views, has_terms, resolve_views
from mda.linalg import Array, to_host
from mda.linalg.moments import count_row_nonzeros
from mda.quantification import ClassifierScores, MedianEMQuantifier, QuantifierInput
from mda.quantification.scores import (
    FloatArray,
    center_scores,
    compute_prevalence,
    expand_binary_scores,
)

#: Most labelled samples that a holdout split trains on, and that it holds out.
MAX_TRAIN_SAMPLES, MAX_HOLDOUT_SAMPLES = 1200, 400


class _HoldoutSplit(NamedTuple):
    """The labels that a smaller fit sees, and the labelled samples that it is scored on."""

    metadata: SampleMetadata
    holdout_indices: NDArray[Any]


class CalibratedFit:
    """Fit a classifier, and estimate its accuracy on the target.

    Parameters
    ----------
    components : Components
    X : array
    metadata : SampleMetadata
    refit_components : Components, optional
        Fitted on each holdout split if the layers cannot be shared. Without it, such a classifier
        gets no estimate, and nor does a head that is calibrated only on request.
    views : tuple of FeatureView, optional
        The views of X, if they are known. Raw text has none.

    Attributes
    ----------
    fitted_layers : FittedLayers
    result : HeadResult
    predictor : Predictor
    trust : Trust or None
        None if there are too few labelled samples, or no finite scores.
    indices : array of int
        The target samples that the calibration used.
    """

    def __init__(
        self,
        components: Components,
        X: Array,
        metadata: SampleMetadata,
        refit_components: Components | None = None,
        views: Views | None = None,
    ) -> None:
        self.views = () if views == () else resolve_views(views, X)
        unlabelled = metadata.target & (metadata.y < 0)
        if has_terms(self.views):  # A sample without any term says nothing of the target.
            unlabelled &= count_row_nonzeros(X) > 0
        self.indices = np.flatnonzero(unlabelled if unlabelled.any() else metadata.target)
        calibration, splits = components.head.requirements.calibration, []
        is_cheap = components.shareable and calibration == "holdout"
        if calibration != "own_scores" and (refit_components or is_cheap):
            self.indices = _subsample_indices(self.indices, MAX_HOLDOUT_SAMPLES)
            splits = _make_holdout_splits(metadata.mask_copies(hash_documents(to_host(X))))
        shared_splits = splits if components.shareable else []
        tasks = [metadata, *(split.metadata for split in shared_splits)]
        scored = [self.indices, *(split.holdout_indices for split in shared_splits)]
        self.fitted_layers = FittedLayers(components, X, tasks, scored if splits else [])

        result = self.fitted_layers.fit_head(metadata)
        self.predictor = self.fitted_layers.build_predictor(result)
        self.result = replace(result, accuracy_input=None)  # It is large.
        self.trust: Trust | None = None

        accuracy_input = result.accuracy_input
        if not ((accuracy_input or splits) and _are_finite(self.scores)):
            return
        if splits:
            refitted = None if shared_splits else refit_components
            accuracy_input = self._score_holdout_splits(metadata, splits, refitted)
        if accuracy_input:
            self.trust = components.accuracy_estimator.estimate_accuracy(accuracy_input)
            if result.classes is not None:
                self.trust = _include_absent_classes(self.trust, result.classes, metadata.n_classes)
            inverse_temperature = fit_inverse_temperature(self.scores, self.trust.accuracy)
            self.predictor.inverse_temperature = inverse_temperature

    @cached_property
    def scores(self) -> Any:
        """The predictor's scores at `indices`."""
        return self.fitted_layers.classify(self.predictor, self.indices).scores

    def _score_holdout_splits(
        self, metadata: SampleMetadata, splits: list[_HoldoutSplit], refitted: Components | None
    ) -> AccuracyInput | None:
        holdout_scores, target_scores = [], _center_scores(self.scores)
        for split in splits:
            layers = self.fitted_layers
            if refitted:
                layers = FittedLayers(refitted, layers.features.X, [split.metadata])
            predictor = layers.fit_predictor(split.metadata)
            on_target = layers.classify(predictor, self.indices).scores
            on_holdout = layers.classify(predictor, split.holdout_indices).scores
            if not (_are_finite(on_target) and _are_finite(on_holdout)):
                return None
            # Rescale to the final classifier, whose scores are the ones to calibrate.
            scale = _compute_std(target_scores) / _compute_std(on_target)
            holdout_scores.append(scale * _center_scores(on_holdout))

        holdout = metadata[np.concatenate([split.holdout_indices for split in splits])]
        validation_scores = np.vstack(holdout_scores)
        view = ClassifierScores(target_scores, validation_scores)
        prevalence = compute_prevalence(metadata.y[metadata.labelled], metadata.n_classes)
        data = QuantifierInput([view], holdout.y, prevalence, self._compute_distance(metadata))
        return AccuracyInput(
            data,
            MedianEMQuantifier().estimate_prevalence(data),
            expand_binary_scores(self.scores),
            validation_scores[holdout.target],
            holdout.y[holdout.target],
        )

    def _compute_distance(self, metadata: SampleMetadata) -> float:
        if not self.views:
            return 1.0
        X = self.fitted_layers.features.X
        source, target = np.flatnonzero(metadata.source), np.flatnonzero(metadata.target)
        return compute_domain_distance(X, source, target, standardize=not has_terms(self.views))


def _include_absent_classes(trust: Trust, classes: NDArray[Any], n_classes: int) -> Trust:
    shares, share_ranges = np.zeros(n_classes), np.zeros((n_classes, 2))
    shares[classes], share_ranges[classes] = trust.shares, trust.share_ranges
    return replace(trust, shares=shares, share_ranges=share_ranges)


def _are_finite(scores: FloatArray | None) -> bool:
    return scores is not None and bool(np.isfinite(scores).all())


def _center_scores(scores: FloatArray) -> FloatArray:
    expanded = expand_binary_scores(scores)
    centered = expanded - expanded.mean(1)[:, None]
    return np.asarray(centered)


def _compute_std(scores: FloatArray) -> float:
    return float(center_scores(expand_binary_scores(scores)).std()) + 1e-12


def _make_holdout_splits(metadata: SampleMetadata) -> list[_HoldoutSplit]:
    """Return one split that holds out a quarter of each class, or none if a class is too small.

    If the target has labels, two splits each hold out half of that quarter and half of the target's
    labelled samples, so that each of those is both trained on and held out.
    """
    labelled = shuffle_by_class(metadata.labelled, metadata.y, 0)
    source = labelled[~metadata.target[labelled]]
    target = labelled[metadata.target[labelled]]
    target = target[:: -(-len(target) // MAX_TRAIN_SAMPLES) or 1]
    fraction = min(1, (MAX_TRAIN_SAMPLES + MAX_HOLDOUT_SAMPLES) / len(labelled))
    holdout_parts, train_parts = [target], [target]
    for class_index in range(metadata.n_classes):
        members = source[metadata.y[source] == class_index]
        n_holdout = min(max(round(fraction * len(members) / 4), 2), len(members) // 2)
        n_train = int(np.ceil(0.75 * fraction * len(members)))
        holdout_parts.append(members[:n_holdout])
        train_parts.append(members[n_holdout:][:n_train])
    holdout, train = np.concatenate(holdout_parts), np.concatenate(train_parts)
    if np.bincount(metadata.y[holdout], minlength=metadata.n_classes).min() < 2:
        return []
    subsample = metadata.mask_labels(np.setdiff1d(labelled, train))
    folds = (holdout[::2], holdout[1::2]) if len(target) else (holdout,)
    return [_HoldoutSplit(subsample.mask_labels(fold), np.sort(fold)) for fold in folds]


def _subsample_indices(indices: NDArray[Any], size: int) -> NDArray[Any]:
    return np.sort(np.random.default_rng(0).permutation(indices)[:size])
