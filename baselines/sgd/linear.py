"""The one trainable layer."""

from typing import Self

from numpy.random import RandomState

from mda.linalg import Affine, Array, matmul, namespace
from mda.linalg.backend import device_of

from .optimizers import Parameter
from .training import generator_on


class Linear:
    """x ↦ x·W + b, or x·Wᵀ + b if `transposed`, as in a decoder that shares its encoder's W."""

    def __init__(self, weights: Parameter, bias: Array, transposed: bool = False) -> None:
        self.weights, self.bias, self.transposed = weights, Parameter(bias), transposed

    @classmethod
    def random(
        cls, n_inputs: int, n_outputs: int, like: Array, random: RandomState, gain: float = 1.0
    ) -> Self:
        """`gain` times Glorot and Bengio's weights, on the device and in the type of `like`."""
        W = generator_on(device_of(like), random).random((n_inputs, n_outputs), dtype=like.dtype)
        W -= 0.5
        W *= gain * (24 / (n_inputs + n_outputs)) ** 0.5
        return cls(Parameter(W), namespace(W).zeros(n_outputs, W.dtype))

    def transpose_storage(self) -> Self:
        """Return an equivalent layer that stores a transposed copy of the weights."""
        weights = Parameter(self.weights.value.T.copy())
        return type(self)(weights, self.bias.value, not self.transposed)

    @property
    def matrix(self) -> Array:
        return self.weights.value.T if self.transposed else self.weights.value

    @property
    def map(self) -> Affine:
        """The layer without its gradients."""
        return Affine([self.matrix], self.bias.value)

    def __call__(self, X: Array) -> Array:
        out = matmul(X, self.matrix)
        out += self.bias.value
        return out

    def add_gradient(self, X: Array, delta: Array) -> None:
        """`delta` is the derivative of the loss in this layer's outputs."""
        left, right = (delta, X) if self.transposed else (X, delta)
        matmul(left.T, right, add_to=self.weights.gradient)
        self.bias.gradient += delta.sum(0)
