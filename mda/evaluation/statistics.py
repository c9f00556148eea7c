"""Intervals and tests: on one pair's documents, and across pairs.

`scores` has a row per pair and a column per method, and higher is better. A figure that the
data cannot give is NaN.
"""

from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]

ALPHA = 0.05


def wilson_interval(correct: int, n: int) -> tuple[float, float]:
    """The 95% Wilson interval of an accuracy."""
    if n == 0:
        return 0.0, 1.0
    low, high = stats.binomtest(int(correct), int(n)).proportion_ci(1 - ALPHA, method="wilson")
    return float(low), float(high)


def mcnemar(right_a: ArrayLike, right_b: ArrayLike) -> float:
    """Exact two-sided p-value that two classifiers, right on these documents, are equally good."""
    a, b = np.asarray(right_a, dtype=bool), np.asarray(right_b, dtype=bool)
    only_a, only_b = np.count_nonzero(a & ~b), np.count_nonzero(b & ~a)
    return min(1.0, 2 * float(stats.binom.cdf(min(only_a, only_b), only_a + only_b, 0.5)))


def transfer_ratio(accuracy: ArrayLike, in_domain_accuracy: ArrayLike) -> float:
    """Mean over pairs of transfer error ÷ in-domain error; undefined if one of the latter is 0."""
    error, floor = 1 - np.asarray(accuracy), 1 - np.asarray(in_domain_accuracy)
    return float(np.mean(error / floor)) if floor.size and (floor > 0).all() else np.nan


def ranks(scores: Floats, ties: str = "average") -> Floats:
    """Ranks along the last axis; 1 is best."""
    return np.asarray(stats.rankdata(-_settled(scores), method=ties, axis=-1), dtype=float)


def friedman(scores: Floats) -> float:
    """P-value that all methods rank alike. Needs three methods and two pairs."""
    n_pairs, n_methods = scores.shape
    if n_methods < 3 or n_pairs < 2:
        return np.nan
    scores = _settled(scores)
    if (scores == scores[:, :1]).all():
        return 1.0
    return float(stats.friedmanchisquare(*scores.T).pvalue)


def wilcoxon(differences: Floats) -> float:
    """Two-sided signed-rank p-value that the differences centre on zero. Zeros are dropped."""
    if len(differences) < 2 or np.isnan(differences).any():
        return np.nan
    differences = _settled(differences)
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    # Left to choose, SciPy answers one tie with a permutation test, a hundred times slower.
    method = "exact" if len(differences) <= 50 else "auto"
    return float(stats.wilcoxon(differences, method=method).pvalue)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down correction. A NaN is not a test: it stays, and does not count."""
    corrected = np.array(p_values, dtype=float)
    n = np.count_nonzero(~np.isnan(corrected))
    order = np.argsort(corrected)[:n]
    corrected[order] = np.minimum(1, np.maximum.accumulate(corrected[order] * np.arange(n, 0, -1)))
    return corrected


def pairwise_wilcoxon(scores: Floats) -> Floats:
    """Symmetric matrix of Holm-corrected p-values between every two methods."""
    matrix = np.ones((scores.shape[1],) * 2)
    first, second = np.triu_indices_from(matrix, k=1)
    corrected = holm([wilcoxon(d) for d in (scores[:, first] - scores[:, second]).T])
    matrix[first, second] = matrix[second, first] = corrected
    return matrix


def can_separate(n_pairs: int, n_methods: int) -> bool:
    """Whether winning on every pair would be significant, once all pairwise tests are counted."""
    return comb(n_methods, 2) * 2.0 ** (1 - n_pairs) < ALPHA


def indistinct_runs(p_values: Floats) -> list[tuple[int, int]]:
    """First and last index of each longest run of methods of which no two differ significantly."""
    differs = p_values < ALPHA
    runs: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[last + 1, first : last + 1].any():
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def _settled(values: Floats) -> Floats:
    # Averaging over seeds leaves rounding noise, which must not break a tie.
    return np.round(values, 12)
