"""The interface of accuracy estimators, and their input and output."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from mda.quantification import PrevalenceEstimate, QuantifierInput
from mda.quantification.scores import FloatArray


@dataclass(frozen=True)
class Trust:
    """Estimated performance on the unlabelled target. Intervals have a nominal coverage of 90%.

    Attributes
    ----------
    accuracy, low, high : float
        The expected accuracy, and its interval.
    n_labels : int
        Number of labelled target samples that the estimate used.
    shares : array of shape (n_classes,)
        The estimated prevalence of each class.
    share_ranges : array of shape (n_classes, 2)
        The interval of each prevalence.
    is_informative : bool
        False if the interval reaches below chance: the target is too far from the source to tell.
    """

    accuracy: float
    low: float
    high: float
    n_labels: int
    shares: FloatArray
    share_ranges: FloatArray
    is_informative: bool = True


@dataclass(frozen=True)
class AccuracyInput:
    """The classifier whose accuracy is estimated, and what is known of the target.

    Attributes
    ----------
    data : QuantifierInput
    estimate : PrevalenceEstimate
    target_scores : array of shape (n_unlabelled, n_classes)
        The classifier's scores.
    validation_scores : array of shape (n_labelled_target, n_classes)
        Its cross-fitted scores on the labelled target samples.
    y : array of shape (n_labelled_target,)
        The class indices of those samples.
    adapted_logits : array of shape (n_unlabelled, n_classes) or None
        A self-trained classifier's logits, if there is one.
    has_independent_views : bool
        Whether classifiers on disjoint, non-redundant features have checked the result.
    """

    data: QuantifierInput
    estimate: PrevalenceEstimate
    target_scores: FloatArray
    validation_scores: FloatArray
    y: NDArray[Any]
    adapted_logits: FloatArray | None = None
    has_independent_views: bool = False


class AccuracyEstimator(Protocol):
    """Scores and class prevalence → the expected accuracy, with an interval."""

    def estimate_accuracy(self, inputs: AccuracyInput) -> Trust: ...
