"""Fitted maps from rows to rows. They hold only arrays, so a model is plain data."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy.sparse as sp

from mda.linalg.backend import Array, dense, empty, namespace
from mda.linalg.blas import (
    copy,
    estimate_row_flops,
    gram,
    map_row_chunks,
    matmul,
    rescale,
    symmetrize,
)
from mda.linalg.moments import squared_norms


class Map(ABC):
    """A function that is applied to each row independently."""

    @abstractmethod
    def __call__(self, X: Array) -> Array: ...


@dataclass(eq=False)
class LowRank:
    """The matrix diag(before)·leftᵀ·right·diag(after), kept as its factors."""

    left: Array
    right: Array
    before: Array = 1.0
    after: Array = 1.0

    def estimate_flops(self, X: Array) -> float:
        """Multiply-adds in X·self."""
        return float(X.shape[0] * len(self.left) * (estimate_row_flops(X) + self.right.shape[1]))

    def estimate_expansion_flops(self) -> float:
        return float(self.left.size * self.right.shape[1] / (2 if self.left is self.right else 1))

    def expand(self) -> Array:
        symmetric = self.left is self.right
        W = symmetrize(gram(self.left.T)) if symmetric else matmul(self.left.T, self.right)
        return rescale(W, self.before, self.after)

    def to_canonical_form(self) -> "LowRank":
        """The same matrix, from factors that depend on sums over the rows and on no single one."""
        xp = namespace(self.left)
        if self.left is self.right:
            left = right = copy(xp.linalg.qr(self.left, mode="r"))
        else:
            rotation, triangle = xp.linalg.qr(self.left)
            left, right = copy(triangle), matmul(rotation.T, self.right)
        return LowRank(left, right, self.before, self.after)

    def multiply(self, X: Array) -> Array:
        if X.shape[0] < len(self.left):  # Scale whichever side is smaller.
            codes = matmul(dense(X, self.left.dtype) * self.before, self.left.T)
            out = matmul(codes, self.right)
            out *= self.after
            return out
        return matmul(matmul(X, (self.left * self.before).T), self.right * self.after)


@dataclass(eq=False, kw_only=True)
class SparseLowRank(LowRank):
    """A `LowRank` whose `left` is sparse, and in which leftᵀ·right = BᵀB for B = Lᵀ·right."""

    #: The lower triangular L.
    factor: Array

    def estimate_flops(self, X: Array) -> float:
        rank, width = self.right.shape
        return float(X.shape[0] * rank * (estimate_row_flops(self.left) + width))

    def estimate_expansion_flops(self) -> float:
        return estimate_row_flops(self.left) * float(self.right.size)

    def to_canonical_form(self) -> LowRank:
        B = matmul(np.tril(self.factor).T, self.right)
        return LowRank(B, B, self.before, self.after).to_canonical_form()

    def multiply(self, X: Array) -> Array:
        codes = matmul(self.left, (dense(X, self.right.dtype) * self.before).T)
        out = matmul(codes.T, self.right)
        out *= self.after
        return out


@dataclass(eq=False)
class Affine(Map):
    """x ↦ x·W + bias, where W is a sum of terms, each a dense or a `LowRank` matrix."""

    terms: Sequence[Array | LowRank]
    bias: Array

    @property
    def weights(self) -> Array:
        """W as one dense matrix."""
        # An expansion is a new array, so the other terms can be added to it in place.
        terms: list[Array] = sorted(self.terms, key=lambda term: not isinstance(term, LowRank))
        first, *others = terms
        if not isinstance(first, LowRank):
            return sum(others, first)
        total = first.expand()
        for term in others:
            matrix = term.expand() if isinstance(term, LowRank) else term
            total = total.astype(np.promote_types(total.dtype, matrix.dtype), copy=False)
            total += matrix
        return total

    def __call__(self, X: Array) -> Array:
        out = self._product(X)
        out += self.bias
        return out

    def apply_without_promotion(self, X: Array) -> Array:
        """self(X), with the product in X's precision, so that a large X is not converted."""
        return matmul(X, self.weights.astype(X.dtype)) + self.bias

    def _product(self, X: Array) -> Array:
        low_rank_terms = [term for term in self.terms if isinstance(term, LowRank)]
        if not low_rank_terms and len(self.terms) == 1:
            return matmul(X, self.terms[0])
        dense_flops = X.shape[0] * estimate_row_flops(X) * len(self.bias)
        expansion_flops = sum(term.estimate_expansion_flops() for term in low_rank_terms)
        factored_flops = sum(term.estimate_flops(X) for term in low_rank_terms)
        factored_flops += dense_flops * (len(self.terms) - len(low_rank_terms))
        if expansion_flops + dense_flops < factored_flops:
            return matmul(X, self.weights)
        products = (t.multiply(X) if isinstance(t, LowRank) else matmul(X, t) for t in self.terms)
        out = next(products)
        for product in products:
            out += product
        return out

    def __add__(self, other: "Affine") -> "Affine":
        return Affine([*self.terms, *other.terms], self.bias + other.bias)

    def __sub__(self, other: "Affine") -> "Affine":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Affine":
        terms = [
            replace(term, after=term.after * factor) if isinstance(term, LowRank) else term * factor
            for term in self.terms
        ]
        return Affine(terms, self.bias * factor)

    @classmethod
    def mean(cls, maps: Iterable["Affine"]) -> "Affine":
        """The average, as one dense matrix once that is smaller than the terms."""
        terms: list[Array | LowRank] = []
        biases = []
        for one in maps:
            terms += one.terms
            biases.append(one.bias)
            size = sum((t.right if isinstance(t, LowRank) else t).shape[0] for t in terms)
            if not isinstance(terms[0], LowRank) or size >= terms[0].left.shape[1]:
                terms = [cls(terms, one.bias).weights]
        return cls(terms, sum(biases)) * (1 / len(biases))

    def optimize_for_inference(self) -> "Affine":
        """The same map, for applying many times: dense, unless its factors are much smaller."""
        low_rank_terms = [term for term in self.terms if isinstance(term, LowRank)]
        rank = sum(len(term.right) for term in low_rank_terms)
        if len(low_rank_terms) < len(self.terms) or 2 * rank > low_rank_terms[0].left.shape[1]:
            return Affine([self.weights], self.bias)
        return Affine([term.to_canonical_form() for term in low_rank_terms], self.bias)

    def left_product(self, vector: Array) -> Array:
        """vector·W."""
        return self._product(vector[None])[0]

    def __matmul__(self, vector: Array) -> "Affine":
        """x ↦ self(x)·vector, as a map with one output."""
        vector = vector.astype(self.bias.dtype)
        parts = (
            matmul(t.left.T, matmul(t.right, vector * t.after)) * t.before
            if isinstance(t, LowRank)
            else matmul(t, vector)
            for t in self.terms
        )
        return Affine([sum(parts, next(parts))[:, None]], matmul(self.bias[None], vector))

    def outer(self, row: Array) -> "Affine":
        """For a map with one output: x ↦ self(x)·row, which has rank one."""
        row = row.astype(self.bias.dtype)
        return Affine([LowRank(self.weights.T, row[None])], self.bias * row)


@dataclass(eq=False)
class Activation(Map):
    """An elementwise function of gain·x, applied in place: it must follow a map that copies."""

    function: Literal["tanh", "relu", "sigmoid"] = "tanh"
    gain: float = 1.0

    def __call__(self, X: Array) -> Array:
        map_row_chunks(lambda chunk: self._apply(X[chunk]), X)
        return X

    def _apply(self, X: Array) -> None:
        xp = namespace(X)
        if self.function == "relu":
            xp.maximum(X, 0, out=X)
        # σ(x) = (1 + tanh(x/2))/2, which cannot overflow.
        gain = self.gain / 2 if self.function == "sigmoid" else self.gain
        if gain != 1:
            X *= gain
        if self.function != "relu":
            xp.tanh(X, out=X)
        if self.function == "sigmoid":
            X += 1
            X /= 2


@dataclass(eq=False)
class Normalize(Map):
    """(x − centre)∘scale, scaled to length 1."""

    centre: Array
    scale: Array | None = None

    def __call__(self, X: Array) -> Array:
        xp = namespace(self.centre)
        out = empty(X.shape, self.centre)

        def fill(chunk: slice) -> None:
            rows = xp.subtract(dense(X[chunk], out.dtype), self.centre, out=out[chunk])
            if self.scale is not None:
                rows *= self.scale
            rows /= xp.sqrt(squared_norms(rows)).clip(1e-12, None)[:, None]

        map_row_chunks(fill, out)
        return out


@dataclass(eq=False)
class Scale(Map):
    factor: float

    def __call__(self, X: Array) -> Array:
        return X * self.factor


@dataclass(eq=False)
class ColumnRange(Map):
    start: int
    stop: int

    def __call__(self, X: Array) -> Array:
        part = X[:, self.start : self.stop]
        return part if sp.issparse(part) else namespace(part).ascontiguousarray(part)


@dataclass(eq=False)
class Chain(Map):
    """The composition of maps, in order. With none, the identity."""

    maps: Sequence[Map] = ()

    def __call__(self, X: Array) -> Array:
        for step in self.maps:
            X = step(X)
        return X
