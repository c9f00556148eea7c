"""A correction of a classifier's class biases and ranking, from a few labelled target samples."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata, shuffle_by_class
from mda.calibration import AccuracyInput
from mda.heads.linear_classifier import LinearClassifier
from mda.quantification import PrevalenceEstimate
from mda.quantification.interfaces import Z_SCORE
from mda.quantification.prevalence_matching import fit_prevalence_bias
from mda.quantification.score_calibration import fit_scales_and_bias
from mda.quantification.scores import FloatArray

#: Precision of the Gaussian prior on the correction.
PRIOR_PRECISION = 1.0


class CorrectableFit(NamedTuple):
    """A calibrated classifier, and the candidates that target labels can add multiples of.

    `target_indices` are the samples that `accuracy_input` describes.
    """

    classifier: LinearClassifier
    candidates: tuple[LinearClassifier, ...]
    target_indices: NDArray[Any]
    accuracy_input: AccuracyInput

    def add_bias(self, bias: FloatArray) -> "CorrectableFit":
        inputs = replace(
            self.accuracy_input,
            target_scores=self.accuracy_input.target_scores + bias,
            validation_scores=self.accuracy_input.validation_scores + bias,
        )
        return self._replace(classifier=self.classifier.add_bias(bias), accuracy_input=inputs)

    def match_prevalence(self) -> "CorrectableFit":
        """Return the fit whose mean probabilities on the target are its estimated prevalence."""
        inputs = self.accuracy_input
        return self.add_bias(fit_prevalence_bias(inputs.target_scores, inputs.estimate.prevalence))

    def estimate_prevalence(self) -> "CorrectableFit":
        """Return the fit with the prevalence that its scores imply, in Agresti–Coull intervals."""
        inputs = self.accuracy_input
        prevalence = scipy.special.softmax(inputs.target_scores, axis=1).mean(0)
        total = len(inputs.y) + Z_SCORE**2
        centers = (len(inputs.y) * prevalence + Z_SCORE**2 / 2) / total
        half_widths = Z_SCORE * np.sqrt(centers * (1 - centers) / total)
        intervals = np.column_stack([centers - half_widths, centers + half_widths]).clip(0, 1)
        estimate = PrevalenceEstimate(prevalence, intervals)
        return self._replace(accuracy_input=replace(inputs, estimate=estimate))


def correct_with_target_labels(
    fit: CorrectableFit,
    refit: Callable[[SampleMetadata], CorrectableFit],
    metadata: SampleMetadata,
    representatives: NDArray[Any],
) -> CorrectableFit:
    """Add the class biases and the multiples of the candidates that the labels favour.

    They are fitted to two-fold logits. Leave-one-out would leak a sample's label through its
    neighbours' pseudo-labels.
    """
    logits, candidate_logits, y = [], [], []
    for fold in _split_target_labels(metadata, representatives):
        training = metadata.mask_labels(fold)
        if len(fold) and np.isin(range(metadata.n_classes), training.y).all():
            fold_fit = refit(training)
            logits.append(fold_fit.classifier.logits[fold])
            candidate_logits.append(np.dstack([c.logits[fold] for c in fold_fit.candidates]))
            y.append(metadata.y[fold])
    if not y:
        return fit
    offsets, scores, labels = np.vstack(logits), np.vstack(candidate_logits), np.concatenate(y)
    scales, bias = fit_scales_and_bias(scores, labels, offsets, PRIOR_PRECISION)
    classifier = fit.classifier.add_bias(bias)
    for candidate, scale in zip(fit.candidates, scales, strict=True):
        classifier += candidate * scale
    inputs = replace(
        fit.accuracy_input,
        target_scores=classifier.logits[fit.target_indices],
        validation_scores=offsets + scores @ scales + bias,
        y=labels,
    )
    return fit._replace(classifier=classifier, accuracy_input=inputs)


def _split_target_labels(
    metadata: SampleMetadata, representatives: NDArray[Any]
) -> list[NDArray[Any]]:
    """Return two stratified folds of the labelled target samples, with copies in the same fold."""
    labelled = np.flatnonzero(metadata.target & (metadata.y >= 0))
    if not len(labelled):
        return []
    representatives = representatives[labelled]
    distinct = shuffle_by_class(np.unique(representatives), metadata.y, 0)
    return [labelled[np.isin(representatives, distinct[start::2])] for start in (0, 1)]
