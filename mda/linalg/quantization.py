"""An affine map whose weights are quantized to int8."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mda.linalg.backend import Array, namespace
from mda.linalg.blas import map_row_chunks
from mda.linalg.maps import Affine, Map


@dataclass(eq=False)
class QuantizedAffine(Map):
    """x ↦ x·W + bias, where W = diag(row_scale)·(codes∘|codes|)·diag(column_scale).

    Most weights are far smaller than the largest, and the square gives them finer steps.
    """

    codes: Array
    row_scale: Array
    column_scale: Array
    bias: Array

    @classmethod
    def from_affine(cls, exact: Affine) -> "QuantizedAffine":
        W = exact.weights
        xp = namespace(exact.bias)
        row_maxima = map_row_chunks(lambda chunk: abs(W[chunk]).max(1), W)
        row_scale = xp.concatenate(row_maxima)[:, None] + 1e-30
        chunk_maxima = map_row_chunks(lambda chunk: (abs(W[chunk]) / row_scale[chunk]).max(0), W)
        column_scale = xp.stack(chunk_maxima).max(0) / 127**2 + 1e-30
        codes = xp.empty(W.shape, np.int8)

        def encode(chunk: slice) -> None:
            scaled = W[chunk] / row_scale[chunk] / column_scale
            codes[chunk] = xp.copysign(xp.rint(xp.sqrt(abs(scaled))), scaled).astype(np.int8)

        map_row_chunks(encode, W)
        return cls(codes, row_scale, column_scale, exact.bias)

    @cached_property
    def _dequantized(self) -> Affine:
        W = namespace(self.codes).empty(self.codes.shape, self.bias.dtype)

        def decode(chunk: slice) -> None:
            codes = self.codes[chunk].astype(W.dtype)
            W[chunk] = codes * abs(codes) * self.row_scale[chunk] * self.column_scale

        map_row_chunks(decode, W)
        return Affine([W], self.bias)

    def __call__(self, X: Array) -> Array:
        return self._dequantized(X)
