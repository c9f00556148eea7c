"""Transfer component analysis, as a symmetric generalised eigenproblem."""

from typing import Literal

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics.pairwise import pairwise_kernels

from mda.base.parameters import Count, Positive

from .base import Floats, Peer


class TCA(Peer):
    """Transfer component analysis: kernel components in which the domains' means are near.

    The components W minimise tr(WᵀW) + mu·tr(WᵀKLKW) subject to WᵀKHKW = I. K is the kernel matrix,
    H the centring matrix, and tr(WᵀKLKW) the squared distance between the domains' means. Each
    component is then rescaled to a penalty of 1: with equal variances, the noise in the last
    components would weigh as much in the classifier as the first.

    Parameters
    ----------
    n_components : int, default=100
    kernel : {"cosine", "linear", "rbf"}, default="rbf"
    mu : float, default=10.0
        The weight of the distance between the means.
    max_rows : int, default=1000
        The components are found on this many random rows of each domain, since the work is cubic
        in them. The classifier still gets every source row.
    C : float, default=3.0
        Larger than the other peers', since the first few components hold most of the variance.

    See `Peer` for the rest.

    Attributes
    ----------
    landmarks_ : ndarray of shape (n_landmarks, n_dimensions)
        The rows that define K: the source's, then the target's.
    components_ : ndarray of shape (n_landmarks, n_components)
        W.
    """

    n_components: Count = 100
    kernel: Literal["cosine", "linear", "rbf"] = "rbf"
    mu: Positive = 10.0
    max_rows: Count = 1000
    C: Positive = 3.0

    libraries = ()

    def adapt(self, source: Floats, target: Floats) -> Floats:
        random = self.random()
        sides = [rows[random.permutation(len(rows))[: self.max_rows]] for rows in (source, target)]
        self.landmarks_ = np.vstack(sides)
        K = pairwise_kernels(self.landmarks_, metric=self.kernel)
        self.components_ = _solve_components(K, len(sides[0]), self.mu, self.n_components)
        return self.target_features(source)

    def target_features(self, rows: Floats) -> Floats:
        K = pairwise_kernels(rows, self.landmarks_, metric=self.kernel)
        return np.asarray(K @ self.components_)


def _solve_components(K: Floats, n_source: int, mu: float, n_components: int) -> Floats:
    """Return the leading solutions of KHK·w = λ(I + mu·KLK)·w, in descending order of λ."""
    size = len(K)
    mean_difference = K[:n_source].mean(axis=0) - K[n_source:].mean(axis=0)
    penalty = np.eye(size) + mu * np.outer(mean_difference, mean_difference)
    centered = K - K.mean(axis=0)
    leading = (max(size - n_components, 0), size - 1)
    _, eigenvectors = eigh(centered.T @ centered, penalty, subset_by_index=leading)
    return np.ascontiguousarray(eigenvectors[:, ::-1])
