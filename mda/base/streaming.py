"""Fitting plain mSDA layers from batches, in memory that does not grow with the rows."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from mda import progress
from mda.base.context import Rows
from mda.base.network import Network
from mda.base.stack import DenoisingStack
from mda.base.transformer import BufferMode
from mda.errors import InputError
from mda.linalg import Array, Chain, Map, Moments


def _check_plain_layers(stack: "OnlineStack") -> bool:
    if getattr(stack.fit_layer, "__func__", None) is not DenoisingStack.fit_layer:
        raise AttributeError("Only plain mSDA layers can be fitted from batches.")
    return True


def _check_single_plain_layer(stack: "OnlineStack") -> bool:
    if stack.n_layers != 1:
        raise AttributeError("One pass fits one layer. Set n_layers=1, or use fit_batches.")
    return _check_plain_layers(stack)


class OnlineStack(DenoisingStack):
    """A plain layer depends only on the first two moments of its input, which are additive."""

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        self.__dict__.pop("moments_", None)
        return super().fit_blocks(X, rows, buffer_mode)

    @available_if(_check_single_plain_layer)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows. The result is exactly that of `fit` on all the batches so far.

        It needs `n_layers=1`. The layer is solved when it is next used, so small batches are cheap.
        """
        previous = getattr(self, "moments_", None)
        if previous is None and "network_" in self.__dict__:
            warnings.warn(
                "partial_fit starts afresh: fit keeps no moments to add to.", stacklevel=2
            )
        batch = Moments.of(self._check_batch(X, is_first=previous is None))
        self.moments_ = batch if previous is None else previous + batch
        self.__dict__.pop("network_", None)
        return self

    @available_if(_check_plain_layers)  # type: ignore[untyped-decorator]
    def fit_batches(self, batches: Iterable[Any] | Callable[[], Iterable[Any]]) -> Self:
        """Fit every layer exactly, with one pass over the batches for each.

        Parameters
        ----------
        batches : list of arrays, or a function that returns an iterable of them
            Such as `lambda: map(scipy.sparse.load_npz, paths)`.
        """
        self.check_params()
        if not self.n_layers:
            raise InputError("fit_batches needs n_layers to be 1 or more.")
        self.__dict__.pop("moments_", None)
        self.__dict__.pop("network_", None)
        layers: list[Map] = []
        n_samples = 0
        for depth in range(self.n_layers):
            progress.report("Fitting layers", depth, self.n_layers)
            total = None
            for X in batches() if callable(batches) else batches:
                X = self._check_batch(X, is_first=total is None and not layers)
                batch = Moments.of(Chain(layers)(X))
                total = batch if total is None else total + batch
            if total is None or (layers and total.count != n_samples):
                raise InputError(
                    "Each layer needs a pass over the same rows. Give a list of batches, or a "
                    "function that returns a new iterable; an iterator is empty after one pass."
                )
            n_samples = total.count
            layers.append(self._fit_moments(total, depth))
        self.network_ = self._build_network(layers)
        return self

    @cached_property
    def network_(self) -> Network:  # type: ignore[override]
        return self._build_network([self._fit_moments(self.moments_, 0)])

    def _fit_moments(self, moments: Moments, depth: int) -> Map:
        return Chain([self.fit_layer(moments, Rows(None)), self.activation(depth)])

    def _check_batch(self, X: Any, is_first: bool) -> Array:
        X = self.check_rows(X, fitting=is_first, device=self.device)
        if is_first:
            self._require_memory((40 + 4 * self.n_layers) * X.shape[1] ** 2, X.shape)
            self._n_features_out = sum(self.get_block_widths(X.shape[1]))
        return X
