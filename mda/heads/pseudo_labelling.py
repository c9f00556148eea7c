"""Self-training of ridges on soft pseudo-labels. All rounds share one factorisation a view."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda import progress
from mda.heads.feature_scales import compute_feature_relevance
from mda.heads.lda import fit_lda
from mda.heads.linear_classifier import LinearClassifier
from mda.heads.ridge import LeaveOneOutRidge, compute_scores
from mda.heads.source_views import SourceViews
from mda.linalg import Array, Solver, matmul, take
from mda.linalg.moments import compute_robust_mean, squared_norms
from mda.quantification.prevalence_matching import fit_prevalence_bias, match_prevalence
from mda.quantification.scores import FloatArray, center_scores

#: Pseudo-label logits = CURRENT_LOGIT_WEIGHT * current + SOURCE_LOGIT_WEIGHT * source.
#: CURRENT_LOGIT_WEIGHT > 1 keeps overlapping classes separate; SOURCE_LOGIT_WEIGHT > 0 regularises
#: the decision boundary towards the source classifier's.
CURRENT_LOGIT_WEIGHT, SOURCE_LOGIT_WEIGHT = 1.5, 0.5
#: The ridge penalty of `continue_self_training`, for rows of unit L2 norm.
MIN_ALPHA, ALPHA_PER_SAMPLE = 3.0, 1e-4
#: It extrapolates the logits by this fraction of their last change, to converge in fewer rounds.
MOMENTUM = 0.7


class UnlabelledGroup(NamedTuple):
    """The unlabelled samples of one domain, their source logits and their class prevalence."""

    indices: NDArray[Any]
    source_logits: FloatArray
    prevalence: FloatArray


def self_train(
    source: SourceViews, groups: Sequence[UnlabelledGroup], relevance: float, n_rounds: int
) -> LinearClassifier:
    """Return the classifier for the first group, which is the target's.

    Each round refits every view's ridge to the labels and pseudo-labels. New pseudo-labels come
    from the leave-one-out scores of all views, so that no sample reinforces its own.
    """
    first = source.adapted_ridges[0]
    soft_labels = np.zeros(first.scores.shape)
    soft_labels[first.is_labelled] = first.y_one_hot
    for group in groups:
        soft_labels[group.indices] = match_prevalence(group.source_logits, group.prevalence)
    is_used = np.asarray(soft_labels.any(1))
    # Only the unlabelled samples need their leverage, which is cheapest if they come last.
    used = np.r_[np.flatnonzero(first.is_labelled), np.flatnonzero(is_used & ~first.is_labelled)]

    ridges = [view.ridge for view in source.adapted_ridges]
    scores = [view.scores.copy() for view in source.adapted_ridges]
    solvers = _build_solvers(source, groups, used, relevance) if n_rounds else []
    for round_number in range(1, n_rounds + 1):
        progress.report("Self-training", round_number, n_rounds)
        for index, solver in enumerate(solvers):
            scores[index][used] = solver.predict_leave_one_out(soft_labels[used])
            if round_number == n_rounds:
                ridges[index] = solver.fit(soft_labels[used])
        for indices, source_logits, prevalence in groups:
            group_scores = np.hstack([view_scores[indices] for view_scores in scores])
            weights, _ = fit_lda(group_scores, soft_labels[indices])
            current_logits = matmul(group_scores - group_scores.mean(0), weights)
            logits = CURRENT_LOGIT_WEIGHT * current_logits + SOURCE_LOGIT_WEIGHT * source_logits
            soft_labels[indices] = match_prevalence(logits, prevalence)

    target = groups[0]
    target_scores = np.hstack([view_scores[target.indices] for view_scores in scores])
    weights, bias = fit_lda(target_scores, soft_labels[target.indices])
    classifiers = []
    for index, view_weights in enumerate(np.split(weights, len(scores))):
        view = source.adapted_ridges[index]
        if not is_used.all():
            scores[index][~is_used] = compute_scores(ridges[index], take(view.X, ~is_used))
        classifier = source.build_classifier(view, ridges[index], scores[index])
        classifiers.append(classifier @ view_weights)
    classifier = sum(classifiers[1:], classifiers[0])
    if not source.tabular_ridge:
        return classifier.add_bias(bias + np.log(target.prevalence + 1e-9))
    classifier = source.add_tabular_evidence(classifier, target.indices)
    target_logits = classifier.logits[target.indices]
    return classifier.add_bias(fit_prevalence_bias(target_logits, target.prevalence))


def continue_self_training(
    initial: LinearClassifier, X: Array, y: NDArray[Any], prevalence: FloatArray, n_rounds: int
) -> LinearClassifier:
    """Self-train a classifier on X alone, which has many more samples than columns.

    A sample's leverage is then small, so the scores are not leave-one-out. `y` is −1 for an
    unlabelled sample, and `initial` has the role of the source classifier.
    """
    alpha = max(MIN_ALPHA, ALPHA_PER_SAMPLE * len(y))
    solver = Solver(X, penalty=alpha * compute_robust_mean(squared_norms(X)))
    classifier, logits, is_labelled = initial, initial.logits, y >= 0
    for round_number in range(1, n_rounds + 1):
        progress.report("Self-training on more rows", round_number, n_rounds)
        soft_labels = match_prevalence(logits, prevalence)
        soft_labels[is_labelled] = np.eye(len(prevalence))[y[is_labelled]]
        ridge = solver.regress(soft_labels)
        current = LinearClassifier(ridge.weights, ridge.bias, compute_scores(ridge, X))
        weights, _ = fit_lda(current.logits, soft_labels)
        current = current.add_bias(-current.logits.mean(0)) @ weights
        previous = center_scores(classifier.logits)
        classifier = current * CURRENT_LOGIT_WEIGHT + initial * SOURCE_LOGIT_WEIGHT
        logits = center_scores(classifier.logits)
        logits += MOMENTUM * (logits - previous * logits.std() / (previous.std() + 1e-12))
    return classifier


def _build_solvers(
    source: SourceViews, groups: Sequence[UnlabelledGroup], used: NDArray[Any], relevance: float
) -> list[LeaveOneOutRidge]:
    first, all_indices = source.adapted_ridges[0], np.arange(len(source.is_distinct))
    sample_weight = np.ones(len(all_indices))
    sample_weight[first.is_labelled] = first.sample_weight * source.label_weight
    # With an intercept for each domain, the ridge need not learn to discriminate them.
    other_domains = [first.is_labelled & ~source.metadata.target]
    other_domains += [np.isin(all_indices, group.indices) for group in groups[1:]]
    solvers = []
    for view in source.adapted_ridges:
        unadapted = source.term_ridge if view is first and source.term_ridge else view
        labelled_features = [view.X_labelled, unadapted.X_labelled]
        scales = compute_feature_relevance(labelled_features, view.y_one_hot, relevance)
        solver = LeaveOneOutRidge(
            take(view.X, used),
            group_masks=[mask[used] for mask in other_domains],
            sample_weight=sample_weight[used],
            holdout_mask=~first.is_labelled[used],
            penalty=view.alpha * source.label_weight / scales,
            dtype=source.features.policy.storage_type,
        )
        solvers.append(solver)
    return solvers
