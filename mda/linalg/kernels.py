"""Kernels against landmark rows, and the Nyström features that they give."""

from dataclasses import dataclass
from typing import Literal, Self

from mda.linalg import blas
from mda.linalg.backend import Array, dense, namespace
from mda.linalg.maps import Affine, Chain, Map
from mda.linalg.moments import squared_norms

KernelName = Literal["linear", "rbf", "poly"]


@dataclass(eq=False)
class Kernel(Map):
    """x ↦ k(x, z) for each landmark z: γx·z, exp(−γ‖x − z‖²) or (1 + γx·z)²."""

    name: KernelName
    landmarks: Array
    gamma: float

    @classmethod
    def against(cls, name: KernelName, landmarks: Array, width: float) -> Self:
        """`width` is 1/γ, in units of the landmarks' mean squared length."""
        landmarks = dense(landmarks)
        return cls(name, landmarks, 1 / (width * (float(squared_norms(landmarks).mean()) or 1.0)))

    def __call__(self, X: Array) -> Array:
        K = blas.matmul(X, self.landmarks.T)
        if self.name == "rbf":
            K *= 2
            K -= squared_norms(X)[:, None]
            K -= squared_norms(self.landmarks)
        K *= self.gamma
        if self.name == "poly":
            K += 1
            K *= K
        return namespace(K).exp(K, out=K) if self.name == "rbf" else K


class Nystrom:
    """Features φ with φ(x)·φ(z) = k(x, z), exactly so where z is a landmark."""

    #: Added to the landmarks' kernel, in units of its diagonal, since rows may repeat.
    JITTER = 1e-4

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, landmarks = kernel, kernel.landmarks
        K = self.kernel(landmarks).astype(float)
        #: The mean of k(x, x).
        self.size = float(K.diagonal().mean()) or 1.0
        jitter = self.JITTER * self.size
        self.factor = blas.cholesky(blas.add_to_diagonal(K, jitter)).astype(landmarks.dtype)

    def features(self, X: Array) -> Array:
        return blas.solve_triangular(self.factor, blas.copy(self.kernel(X).T)).T

    def then(self, on_features: Affine) -> Map:
        """x ↦ on_features(φ(x)), with φ's triangular solve folded into the weights."""
        W = on_features.weights.astype(self.factor.dtype)
        return Chain(
            [self.kernel, Affine([blas.solve_triangular(self.factor, W, True)], on_features.bias)]
        )
