"""Self-trained mSDA: pooled mSDA under a ridge head that learns from the target."""

from typing import Annotated, Any, get_args

from mda.base.classifier import LayeredClassifier
from mda.base.parameters import (
    Constraint,
    Count,
    NonNegativeInt,
    Positive,
    Precision,
    Probability,
    Weight,
    require_method,
)
from mda.base.training import Components
from mda.calibration import ShiftAwareAccuracyEstimator
from mda.features.views import FeatureView, ViewKind, Views
from mda.heads.self_training import SelfTrainedRidge, SelfTrainingResult
from mda.methods.pooled_msda import PooledMSDA
from mda.quantification import AgreementRule, MedianEMQuantifier
from mda.quantification.metrics import Metric
from mda.quantification.prevalence_parser import PrevalenceSpec
from mda.registry import register


def _is_views(value: Any) -> bool:
    if not isinstance(value, tuple | list):
        return value is None
    kinds = [view.kind for view in value if isinstance(view, FeatureView) and view.width > 0]
    return len(kinds) == len(value) and kinds == [k for k in get_args(ViewKind) if k in kinds]


_VIEWS_CONSTRAINT = Constraint(
    "None or a tuple of non-empty FeatureView, at most one of each kind, in the order terms, "
    "embedding, tabular",
    _is_views,
)


class SelfTrainedMSDA(LayeredClassifier):
    """mSDA with a ridge head that is self-trained on the target, in closed form.

    A quantifier estimates the target's class prevalence from the source classifier's scores.
    Self-training then improves the ranking of the target: each round assigns every unlabelled
    sample a soft label from its leave-one-out score, and solves the ridge again with the same
    factorisation. A decision rule sets the thresholds on that ranking.

    Parameters
    ----------
    noise : float, default=0.85
        mSDA's drop probability. The default suits tf-idf rows.
    n_layers : int, default=3
        Only terms get layers. Embeddings and tabular columns are standardised.
    alpha : float, default=3.0
        The head's ridge. Its rows have length 1. Without terms it is 3/√(n_classes − 1) times this.
    relevance : float, default=1.0
        How far the penalty falls on features that correlate with the labels. With 0 it is uniform.
    n_rounds : int, default=10
        Rounds of self-training.
    estimate_shares : bool, default=True
        If False, the target is taken to have the source's class shares.
    shares : dict, Series, list or None, default=None
        The target's class shares, if they are known: by class, or in the order of `classes_`.
    metric : {"accuracy", "balanced-accuracy", "macro-f1"}, default="accuracy"
        What the class thresholds optimise.
    quantifier : Quantifier or None, default=None
        Estimates the target's class prevalence. By default `MedianEMQuantifier()`.
    decision_rule : DecisionRule or None, default=None
        Chooses the ranking and the class counts. By default `AgreementRule()`.
    accuracy_estimator : AccuracyEstimator or None, default=None
        Computes `trust_`. By default `ShiftAwareAccuracyEstimator()`.
    feature_views : tuple of mda.features.views.FeatureView, or None, default=None
        The kinds of the columns of X, in the order terms, embedding, tabular. `adapt` and the
        leaderboard set it. With None, X is tabular if most of its entries are non-zero, or if
        dense columns dwarf the sparse ones. Otherwise it is terms.
    max_rank : int or None, default=640
        The rank of the layers above the first, if X has over three times as many rows, and no more
        rows than terms. With None, they are always exact.
    device : {"cpu", "cuda"}, default="cpu"
    dtype : {"float32", "float64"}, default="float32"

    Attributes
    ----------
    classes_ : ndarray
    trust_ : Trust
        The expected accuracy on the target and its class shares, each with a range.
    self_trained_ : bool
        False if the target has too few unlabelled rows, or X has too few columns for a ridge.
    held_back_ : str
        Why the fit stayed near the plain classifier, or empty if it did not.
    target_shares_ : ndarray of shape (n_classes,)
        The estimated share of each class in the target.
    source_accuracy_ : float
        Leave-one-out accuracy on the labelled rows, before self-training.
    source_weights_ : ndarray of shape (n_sources,)
        The weight of each source's labels, from 0 to 1, in the order of `sample_domain`'s values.
    transformer_ : PooledMSDA
    head_ : LinearHead
    """

    noise: Probability = 0.85
    n_layers: NonNegativeInt = 3
    alpha: Positive = 3.0
    relevance: Weight = 1.0
    n_rounds: NonNegativeInt = 10
    estimate_shares: bool = True
    shares: PrevalenceSpec = None
    metric: Metric = "accuracy"
    quantifier: Annotated[Any, require_method("estimate_prevalence", "a Quantifier")] = None
    decision_rule: Annotated[Any, require_method("decide", "a DecisionRule")] = None
    accuracy_estimator: Annotated[
        Any, require_method("estimate_accuracy", "an AccuracyEstimator")
    ] = None
    feature_views: Annotated[Views | None, _VIEWS_CONSTRAINT] = None
    max_rank: Count | None = 640
    dtype: Precision = "float32"

    def build_components(self) -> Components:
        layers = PooledMSDA(
            noise=self.noise,
            n_layers=self.n_layers,
            max_rank=self.max_rank,
            feature_views=self.feature_views,
            device=self.device,
            dtype=self.dtype,
        )
        head = SelfTrainedRidge(
            alpha=self.alpha,
            relevance=self.relevance,
            n_rounds=self.n_rounds,
            estimate_prevalence=self.estimate_shares,
            prevalence=self.shares,
            feature_views=self.feature_views,
            metric=self.metric,
            quantifier=self.quantifier or MedianEMQuantifier(),
            decision_rule=self.decision_rule or AgreementRule(),
        )
        return Components(layers, head, self.accuracy_estimator or ShiftAwareAccuracyEstimator())

    def store_result(self, result: SelfTrainingResult) -> None:
        super().store_result(result)
        self.source_accuracy_ = result.source_accuracy
        self.source_weights_ = result.source_weights
        self.target_shares_ = result.target_prevalence
        self.self_trained_ = result.is_self_trained
        self.held_back_ = result.held_back


@register(
    "msda-st",
    citation="mda-bench, on the mSDA of Chen et al. 2012",
    grid={"noise": [0.7, 0.85], "alpha": [1.0, 3.0, 10.0]},
    weighting="tf-idf",
    groups=("default", "closed-form"),
    cost=0.8,
)
def msda_st() -> SelfTrainedMSDA:
    """mSDA with a head that is self-trained on the target, in closed form."""
    return SelfTrainedMSDA()
