"""KLIEP: importance weights for the source, from a kernel model of the density ratio."""

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import KFold

from mda.base.parameters import Count, Positive

from .base import Floats, Peer
from .mixture import fit_mixture_weights

#: The values that likelihood cross-validation compares.
GAMMA_CANDIDATES = (0.1, 0.3, 1.0, 3.0, 10.0)
N_FOLDS = 5
#: Lower bound on a weight, since the SVM rejects a class whose weights have all underflowed.
MIN_SAMPLE_WEIGHT = 1e-12


class KLIEP(Peer):
    """Source rows weighted by an estimate of the target's density over the source's.

    The ratio is w(x) = Σₗ αₗ·exp(−γ‖x − cₗ‖²). The coefficients α ≥ 0 maximise the mean of log w
    over the target, subject to w having a mean of 1 over the source.

    Parameters
    ----------
    gamma : float or None, default=0.3
        γ, in units of 1 / the rows' variance. With None, 5-fold likelihood cross-validation on the
        target chooses among 0.1, 0.3, 1, 3 and 10.
    n_centers : int, default=100
        The number of kernels, each at a target row.

    See `Peer` for the rest.

    Attributes
    ----------
    gamma_ : float
    centers_ : ndarray of shape (n_centers, n_dimensions)
    log_coefficients_ : ndarray of shape (n_centers,)
    """

    gamma: Positive | None = 0.3
    n_centers: Count = 100

    libraries = ()

    def adapt(self, source: Floats, target: Floats) -> Floats:
        target = self.random().permutation(target)
        self.gamma_ = self.gamma or self._select_gamma(source, target)
        self.centers_ = target[: self.n_centers].copy()
        self.log_coefficients_ = _fit_log_coefficients(
            _compute_distances(source, self.centers_),
            _compute_distances(target, self.centers_),
            self.gamma_,
        )
        return source

    def target_features(self, rows: Floats) -> Floats:
        return rows

    def source_weights(self, source: Floats) -> Floats:
        distances = _compute_distances(source, self.centers_)
        log_ratios = _compute_log_ratios(distances, self.log_coefficients_, self.gamma_)
        return np.asarray(np.exp(log_ratios).clip(MIN_SAMPLE_WEIGHT))

    def _select_gamma(self, source: Floats, target: Floats) -> float:
        """Return the candidate with the highest log-ratio on held-out target rows."""
        scores = np.zeros(len(GAMMA_CANDIDATES))
        for train, test in KFold(min(N_FOLDS, len(target))).split(target):
            centers = target[train[: self.n_centers]]
            source_distances = _compute_distances(source, centers)
            distances = _compute_distances(target, centers)
            for index, gamma in enumerate(GAMMA_CANDIDATES):
                log_coefficients = _fit_log_coefficients(source_distances, distances[train], gamma)
                scores[index] += _compute_log_ratios(distances[test], log_coefficients, gamma).sum()
        return GAMMA_CANDIDATES[scores.argmax()]


def _compute_distances(rows: Floats, centers: Floats) -> Floats:
    """Return squared distances in units of the rows' variance, which is their width."""
    return np.asarray(euclidean_distances(rows, centers, squared=True) / rows.shape[1])


def _fit_log_coefficients(
    source_distances: Floats, target_distances: Floats, gamma: float
) -> Floats:
    """Each kernel is divided by its mean over the source, so the constraint is the simplex."""
    log_means = logsumexp(-gamma * source_distances, axis=0) - np.log(len(source_distances))
    weights = fit_mixture_weights(-gamma * target_distances - log_means)
    return np.asarray(np.log(weights) - log_means)


def _compute_log_ratios(distances: Floats, log_coefficients: Floats, gamma: float) -> Floats:
    return np.asarray(logsumexp(log_coefficients - gamma * distances, axis=1))
