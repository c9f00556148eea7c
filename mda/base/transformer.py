"""Transformers whose features are blocks of columns, which need not be concatenated."""

from collections import deque
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mda.base.context import Rows
from mda.base.estimator import Estimator
from mda.base.input_validation import get_target_mask, validate_sample_weight
from mda.base.layers import Layers
from mda.base.metadata import SampleMetadata
from mda.base.parameters import Precision
from mda.linalg import Array, namespace
from mda.linalg.backend import batches, device_of, require_memory
from mda.linalg.blas import copy


class BufferMode(Enum):
    """How long the caller of a fit needs each block."""

    #: Indefinitely, so each block gets its own memory.
    ALLOCATE = auto()
    #: Until it requests the next block, which may overwrite this one.
    REUSE = auto()
    #: Not at all, so blocks may be skipped.
    DISCARD = auto()


class BlockTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, Layers):
    """Base class for validation, device placement and output.

    A subclass implements `fit_blocks` and `get_block_widths`.
    """

    device: Literal["cpu", "cuda"] = "cpu"
    dtype: Precision = "float32"

    # skada withholds the target samples from a transformer that does not request sample_domain.
    __metadata_request__fit = __metadata_request__transform = {"sample_domain": True}  # noqa: RUF012

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        """Yield the blocks of X, and set `network_`."""
        raise NotImplementedError

    def get_block_widths(self, n_features: int) -> list[int]:
        """Return the number of columns in each block."""
        raise NotImplementedError

    def check_memory(self, n_samples: int, n_features: int, output_bytes: int) -> None:
        self._require_memory(output_bytes, (n_samples, n_features))

    def generate_blocks(self, X: Array, metadata: SampleMetadata) -> Iterator[Array]:
        domains = metadata.sample_domain
        return self.fit_layers(X, metadata.y, domains, metadata.y >= 0, overwrite=True)

    def fit_layers(
        self,
        X: Any,
        y: Any = None,
        sample_domain: Any = None,
        labelled: Any = None,
        *,
        sample_weight: Any = None,
        overwrite: bool = False,
    ) -> Iterator[Array]:
        """Fit, yielding each block of features, on the device, as soon as it is known.

        The estimator is fitted once the iterator is exhausted. With `overwrite`, a block is valid
        only until the next is requested, which halves the memory of a large fit.
        """
        rows = self._build_context(X, y, sample_domain, labelled, sample_weight)
        buffer_mode = BufferMode.REUSE if overwrite else BufferMode.ALLOCATE
        return self.fit_blocks(rows.input, rows, buffer_mode)

    def transform_layers(self, X: Any, sample_domain: Any = None) -> Iterator[Array]:
        """Yield each block of features of new rows, on the device."""
        check_is_fitted(self, "network_")
        X = self.check_rows(X, fitting=False, device=self.device)
        return self.network_.compute_blocks(X, get_target_mask(sample_domain, X.shape[0]))

    def fit(self, X: Any, y: Any = None, sample_domain: Any = None, labelled: Any = None) -> Self:
        """Fit on the rows of X.

        Parameters
        ----------
        X : NumPy, SciPy sparse or CuPy array of shape (n_samples, n_features)
        y : array of shape (n_samples,), optional
            Read only where `labelled` is true, and only by methods that use labels.
        sample_domain : array of shape (n_samples,), optional
            0 or more for source rows, negative for target rows.
        labelled : boolean array of shape (n_samples,), optional
            By default, the source rows.
        """
        return self._fit(X, y, sample_domain, labelled, None)

    def fit_transform(
        self, X: Any, y: Any = None, sample_domain: Any = None, labelled: Any = None
    ) -> Array:
        """Fit, and return the features of X. Faster than `fit` and then `transform`."""
        return self._fit_transform(X, y, sample_domain, labelled, None)

    def transform(self, X: Any, sample_domain: Any = None) -> Array:
        """Return the dense features of X, on X's device. Samples are the target's by default."""
        check_is_fitted(self, "network_")
        X = self.check_rows(X, fitting=False)
        is_target = get_target_mask(sample_domain, X.shape[0])
        self._require_memory(self._count_output_bytes(X), X.shape, device_of(X))
        out = namespace(X).empty((X.shape[0], self._n_features_out), self.dtype)
        for rows in batches(X.shape[0], X.shape[1], large=True):
            batch = self.policy.move_to_device(X[rows])
            self._write_blocks(self.network_.compute_blocks(batch, is_target[rows]), out[rows])
        return out

    def _build_context(
        self, X: Any, y: Any, sample_domain: Any, labelled: Any, sample_weight: Any
    ) -> Rows:
        X = self.check_rows(X, fitting=True)
        n_samples, n_features = X.shape
        self.check_memory(n_samples, n_features, 0)
        self.__dict__.pop("network_", None)
        rows = Rows(self.policy.move_to_device(X), seed=self._get_seed())
        if sample_weight is not None:
            rows.weights = validate_sample_weight(sample_weight, n_samples)
        if self.needs_domains or self.needs_labels:
            rows.set_domains(sample_domain)
        if self.needs_labels:
            rows.set_labels(y, labelled)
        self._n_features_out = sum(self.get_block_widths(n_features))
        return rows

    def _fit(self, X: Any, y: Any, sample_domain: Any, labelled: Any, sample_weight: Any) -> Self:
        rows = self._build_context(X, y, sample_domain, labelled, sample_weight)
        deque(self.fit_blocks(rows.input, rows, BufferMode.DISCARD), maxlen=0)
        return self

    def _fit_transform(
        self, X: Any, y: Any, sample_domain: Any, labelled: Any, sample_weight: Any
    ) -> Array:
        rows = self._build_context(X, y, sample_domain, labelled, sample_weight)
        n_samples, n_features = rows.input.shape
        output_bytes = self._count_output_bytes(rows.input)
        if device_of(X) == self.device:
            self.check_memory(n_samples, n_features, output_bytes)
        else:
            self._require_memory(output_bytes, rows.input.shape, device_of(X))
        out = namespace(X).empty((n_samples, self._n_features_out), self.dtype)
        self._write_blocks(self.fit_blocks(rows.input, rows, BufferMode.REUSE), out)
        return out

    def _count_output_bytes(self, X: Array) -> int:
        return int(X.shape[0] * self._n_features_out * np.dtype(self.dtype).itemsize)

    def _write_blocks(self, blocks: Iterator[Array], out: Array) -> None:
        start = 0
        for block in blocks:
            copy(block, out[:, start : start + block.shape[1]])
            start += block.shape[1]
        if start != out.shape[1]:
            raise TypeError(f"{type(self).__name__}.get_block_widths must add up to {start}.")

    def _require_memory(
        self, n_bytes: float, shape: tuple[int, int], device: str | None = None
    ) -> None:
        require_memory(
            n_bytes,
            device or self.device,
            f"{type(self).__name__} on {shape[0]:,} rows of {shape[1]:,} features",
            "Use fewer features or layers; or AdaptedClassifier, which never holds all the layers "
            "at once; or MSDA.fit_batches, whose memory does not grow with the rows.",
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [np.dtype(self.dtype).name]
        tags.target_tags.required = self.needs_labels
        return tags
