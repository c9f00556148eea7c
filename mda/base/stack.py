"""The layer stack. A variant implements the fit of one layer."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from mda import progress
from mda.base.context import Rows
from mda.base.network import Network, Stage
from mda.base.parameters import NonNegativeInt, Probability, Weight
from mda.base.transformer import BlockTransformer, BufferMode
from mda.errors import InputError
from mda.linalg import Activation, Array, Chain, Map, Moments, Solver
from mda.linalg.backend import BATCH_ENTRIES, batches, dense

#: Input of up to this many elements is made dense, because SciPy's sparse overhead would dominate.
MAX_DENSIFIED_ELEMENTS = 50_000


class LayerStack(BlockTransformer):
    """Layers h = activation(layer(x)), fitted greedily. A subclass implements `fit_layer`.

    Parameters
    ----------
    n_layers : int
    output : {"all", "hidden", "last"}
        The features: the input and every layer, every layer, or the last one.
    device : {"cpu", "cuda"}
        Where the layers are computed. Features are returned on the input's device.
    dtype : {"float32", "float64"}
        Type of the features, and the lowest precision to compute in.
    """

    n_layers: NonNegativeInt = 5
    output: Literal["all", "hidden", "last"] = "all"

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        """Fit one layer on X, the output of the layer below, and return it without activation."""
        raise NotImplementedError

    def activation(self, depth: int) -> Map:
        return Activation("tanh")

    def get_layer_widths(self, n_features: int) -> list[int]:
        """Return the number of columns of the input and of each layer."""
        return [n_features] * (self.n_layers + 1)

    def get_block_widths(self, n_features: int) -> list[int]:
        widths = self.get_layer_widths(n_features)
        return [width for level, width in enumerate(widths) if self._is_output(level)]

    def get_nested_depth(self) -> int:
        return 0 if self.output == "last" else self.n_layers

    def check_params(self) -> None:
        super().check_params()
        if self.n_layers == 0 and self.output == "hidden":
            raise InputError('output="hidden" needs n_layers to be 1 or more.')

    def check_memory(self, n_samples: int, n_features: int, output_bytes: int) -> None:
        width = max(self.get_layer_widths(n_features)[1:], default=1)
        n_activations = n_samples * width + 3 * min(n_samples * width, BATCH_ENTRIES)
        n_weights = (self.n_layers + 3) * min(n_samples, width) * width
        working_bytes = (n_activations + n_weights) * np.dtype(self.dtype).itemsize
        self._require_memory(output_bytes + working_bytes, (n_samples, n_features))

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        layers = []
        if self._is_output(0):
            yield X
        if self.n_layers and X.shape[0] * X.shape[1] <= MAX_DENSIFIED_ELEMENTS:
            X = dense(X)
        for depth in range(self.n_layers):
            progress.report("Fitting layers", depth, self.n_layers)
            rows.depth = depth
            layer = Chain([self.fit_layer(X, rows), self.activation(depth)])
            layers.append(layer)
            if self.layer_callback:
                self.layer_callback(layer)
            if buffer_mode is BufferMode.DISCARD and depth == self.n_layers - 1:
                break
            # The first layer's input is the caller's array.
            overwrite = buffer_mode is not BufferMode.ALLOCATE and depth > 0
            X = _apply_layer(layer, X, rows, overwrite)
            if self._is_output(depth + 1):
                yield X
        progress.report("Fitting layers", self.n_layers, self.n_layers)
        self.network_ = self._build_network(layers)

    def _build_network(self, layers: Sequence[Map]) -> Network:
        stages = [
            Stage(step, Chain() if self._is_output(level) else None)
            for level, step in enumerate([Chain(), *layers])
        ]
        return Network(stages)

    def _is_output(self, level: int) -> bool:
        """Return whether this level is a block of the features. Level 0 is the input."""
        return level >= {"all": 0, "hidden": 1, "last": self.n_layers}[self.output]


def _apply_layer(layer: Chain, X: Array, rows: Rows, overwrite: bool) -> Array:
    """Return layer(X). With `overwrite`, a large X is replaced a batch at a time."""
    solver, rows.solver = rows.solver, None
    if solver and solver.form == "dual":
        linear_map, activation = layer.maps
        return activation(solver.apply(linear_map, X))
    del solver  # Its factorisation is as large as the layer.
    n_samples, n_features = X.shape
    is_large = n_samples > n_features and n_samples * n_features > 2 * BATCH_ENTRIES
    if not (overwrite and is_large):
        return layer(X)
    for batch in batches(n_samples, n_features):
        output = layer(X[batch])
        if output.shape[1] != n_features or output.dtype != X.dtype:
            return layer(X)
        X[batch] = output
    return X


class DenoisingStack(LayerStack):
    """A stack whose layers are marginalised least squares: the base of mSDA and its variants.

    Parameters
    ----------
    noise : float
        The probability that a feature is dropped.
    ridge : float
        A small penalty on the weights, which keeps empty columns solvable.
    intercept : bool
        Whether each layer has a bias.
    """

    noise: Probability = 0.5
    ridge: Weight = 1e-5
    intercept: bool = True

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        """Return the plain mSDA layer."""
        return self.solver(X, rows).reconstruct()

    def solver(self, X: Array | Moments, rows: Rows, **terms: Any) -> Solver:
        """Return the solver for X. `terms` extend or override this estimator's settings."""
        settings = {
            "penalty": self.ridge,
            "weights": rows.weights,
            "intercept": self.intercept,
            "dtype": self.dtype,
        }
        rows.solver = None  # Frees the previous factorisation first.
        solver = Solver(X, self.noise, **settings | terms)
        self.solver_ = solver.form
        if solver.form == "dual" and not isinstance(X, Moments) and X.shape[0] == rows.n_samples:
            rows.solver = solver
        return solver
