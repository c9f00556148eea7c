"""mSDA's layers pooled into one block as wide as the input."""

from collections.abc import Iterator

import numpy as np

from mda.base.context import Rows
from mda.base.network import Concatenation, Network, Stage
from mda.base.parameters import Count
from mda.base.stack import DenoisingStack
from mda.base.transformer import BufferMode
from mda.errors import InputError
from mda.features.views import ViewKind, Views, get_column_slices, resolve_views
from mda.linalg import Array, Map, column_sums, dense, namespace, take, to_host
from mda.linalg.backend import batches
from mda.linalg.blas import copy, map_row_chunks
from mda.linalg.maps import Chain, ColumnRange, Normalize, Scale
from mda.linalg.moments import compute_robust_mean, squared_norms

#: A row whose norm exceeds this multiple of the typical one does not affect the standardisation.
OUTLIER_NORM_RATIO = 1000


class PooledMSDA(DenoisingStack):
    """The sum of the input and the layers. Each is centred and ℓ2-normalised, and so is the sum.

    Column j estimates feature j in every layer, so the sum loses little against concatenation.
    Layers impute the terms that a sample lacks. On embeddings and tabular columns they would only
    amplify the direction between the domains, so those are standardised instead. Views of
    different kinds are fitted separately, and concatenated.

    With no more rows than terms, the first layer's output is nearly of low rank, and the layers
    above it are solved from a sketch of rank `max_rank`. With more rows, a sketch costs accuracy.
    """

    max_rank: Count | None = None
    feature_views: Views | None = None

    @property
    def allows_linear_surrogate(self) -> bool:
        """Whether `adapt` may replace these layers. The mean cost on new rows is small."""
        return self.n_layers > 0

    def get_block_widths(self, n_features: int) -> list[int]:
        return [n_features]

    def get_nested_depth(self) -> int:
        return 0

    def check_memory(self, n_samples: int, n_features: int, output_bytes: int) -> None:
        pooled_bytes = n_samples * n_features * np.dtype(self.dtype).itemsize
        super().check_memory(n_samples, n_features, output_bytes + pooled_bytes)

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        return self.solver(X, rows, max_rank=self.max_rank if rows.depth else None).reconstruct()

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        views = resolve_views(self.feature_views, X)
        if (width := sum(view.width for view in views)) != X.shape[1]:
            raise InputError(f"feature_views describes {width} columns, but X has {X.shape[1]}.")
        if len(views) == 1:
            self.network_, pooled = self._fit_view(views[0].kind, X, rows)
            yield pooled
            return
        networks, blocks = [], []
        for view, columns in zip(views, get_column_slices(views), strict=True):
            select_columns = ColumnRange(columns.start, columns.stop)
            network, block = self._fit_view(view.kind, select_columns(X), rows)
            networks.append(network.prepend_map(select_columns))
            blocks.append(block)
        self.network_ = Network([Stage(Concatenation(networks), Chain())])
        yield namespace(blocks[0]).hstack(blocks)

    def _fit_view(self, kind: ViewKind, X: Array, rows: Rows) -> tuple[Network, Array]:
        if kind == "terms":
            return self._fit_pooled_layers(X, rows)
        standardize = self._fit_standardizer(X)
        return Network().append_readouts([standardize]), standardize(X)

    def _fit_pooled_layers(self, X: Array, rows: Rows) -> tuple[Network, Array]:
        n_samples, n_features = X.shape
        xp = namespace(X)
        # Scale to unit mean norm, as tf-idf has. Larger values, such as counts, saturate tanh.
        mean_squared_norm = compute_robust_mean(to_host(squared_norms(X))) or 1.0
        rescale = Scale(mean_squared_norm**-0.5)
        pooled, readouts = xp.zeros(X.shape, self.dtype), []
        for block in super().fit_blocks(rescale(X), rows, BufferMode.REUSE):
            mean = column_sums(block)[0] / n_samples
            readouts.append(Normalize(mean.astype(self.dtype)))
            _accumulate(readouts[-1], block, pooled)
        del block
        normalize = Normalize(xp.zeros(n_features, self.dtype))
        map_row_chunks(lambda chunk: copy(normalize(pooled[chunk]), pooled[chunk]), pooled)
        network = self.network_.append_readouts(readouts).prepend_map(rescale)
        return network.sum_blocks().append_readouts([normalize]), pooled

    def _fit_standardizer(self, X: Array) -> Normalize:
        # An outlier would set the mean, and give all other rows the same direction.
        norms = to_host(squared_norms(X))
        is_outlier = norms / OUTLIER_NORM_RATIO**2 > compute_robust_mean(norms)
        if is_outlier.any():
            X = take(X, ~is_outlier)
        xp, n_samples = namespace(X), X.shape[0]
        mean = column_sums(X)[0] / n_samples
        squares = (column_sums(dense(X[batch]) - mean)[1] for batch in batches(*X.shape))
        std = (sum(squares, next(squares)) / n_samples) ** 0.5
        is_constant = std <= 1e-6 * abs(mean)  # Up to rounding.
        scale = 1 / xp.where(is_constant, xp.inf, std)
        return Normalize(mean.astype(self.dtype), scale.astype(self.dtype))


def _accumulate(readout: Normalize, block: Array, total: Array) -> None:
    def add_chunk(chunk: slice) -> None:
        total[chunk] += readout(block[chunk])

    map_row_chunks(add_chunk, total)
