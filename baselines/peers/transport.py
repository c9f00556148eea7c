"""Peers that carry the source's rows to the target's by optimal transport."""

from math import ceil
from typing import Literal

import numpy as np
from sklearn.metrics import pairwise_distances

from mda.base.parameters import Count, Positive

from .base import SOURCE, Floats, Peer, fitted, transformed
from .library import skada


class LinearOT(Peer):
    """The affine map that is optimal if both domains are Gaussian.

    Parameters
    ----------
    reg : float, default=1.0
        Added to each covariance's diagonal, in units of the columns' mean variance.
    n_dimensions : int, default=1000

    See `Peer` for the rest.
    """

    reg: Positive = 1.0
    n_dimensions: Count = 1000

    def adapt(self, source: Floats, target: Floats) -> Floats:
        self.adapter_ = fitted(skada().LinearOTMappingAdapter(self.reg), source, target)
        return transformed(self.adapter_, source, SOURCE)


class EntropicOT(Peer):
    """Each source row becomes the mean of the target rows that Sinkhorn's plan sends it to.

    Parameters
    ----------
    reg : float, default=2.0
        The weight of the entropy, in units of the costs' standard deviation.
    metric : {"cosine", "sqeuclidean"}, default="cosine"
    max_rows : int, default=1500
        A plan is quadratic in rows, so the source is moved in random batches of at most this
        many, each to a random sample of as many target rows.
    C : float, default=0.1

    See `Peer` for the rest.
    """

    reg: Positive = 2.0
    metric: Literal["cosine", "sqeuclidean"] = "cosine"
    max_rows: Count = 1500
    C: Positive = 0.1

    def adapt(self, source: Floats, target: Floats) -> Floats:
        random, moved = self.random(), np.empty_like(source)
        n_batches = ceil(len(source) / self.max_rows)
        for batch in np.array_split(random.permutation(len(source)), n_batches):
            rows, goals = source[batch], target[random.permutation(len(target))[: self.max_rows]]
            spread = pairwise_distances(rows, goals, self.metric).std() or 1.0
            adapter = skada().EntropicOTMappingAdapter(
                self.reg * spread, self.metric, max_iter=100, tol=1e-4
            )
            self.adapter_ = fitted(adapter, rows, goals)
            moved[batch] = transformed(self.adapter_, rows, SOURCE)
        return moved
