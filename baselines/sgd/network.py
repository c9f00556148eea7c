"""A hidden code that feeds some heads. Most of the models differ only in the heads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mda.linalg import Activation, Array, matmul

from .corruption import Corruption
from .heads import LossHead
from .linear import Linear
from .optimizers import Parameter
from .training import Generator


@dataclass(eq=False)
class HeadedEncoder:
    """code = activation(encoder(corrupted X)), and the loss is the sum of the heads' on the code.

    An adversary's loss is not in that sum: its head descends it, and the encoder ascends it.
    """

    X: Array
    encoder: Linear
    #: With None, the code is linear.
    activation: Literal["relu", "sigmoid"] | None
    heads: Sequence[LossHead]
    corrupt: Corruption | None = None
    #: The loss also has this times a row's Σ code, which is its ℓ1 norm.
    sparsity: float = 0.0

    @property
    def layers(self) -> list[Linear]:
        return [self.encoder, *(head.layer for head in self.heads)]

    @property
    def parameters(self) -> list[Parameter]:
        return list(dict.fromkeys(p for layer in self.layers for p in (layer.weights, layer.bias)))

    def loss(self, batch: Array, generator: Generator, learn: bool) -> Array:
        code, inputs = self.encode(self.X[batch], generator)
        total: Array = self.sparsity * code.sum() / len(batch) if self.sparsity else 0.0
        code_delta: Array = None
        for head in self.heads:
            loss, delta = head.loss(code, batch)
            if not head.adversary:
                total += loss
            if learn:
                head.add_gradient(code, delta)
                delta = -delta if head.adversary else delta
                code_delta = matmul(delta, head.layer.matrix.T, add_to=code_delta)
        if learn:
            if self.sparsity:
                code_delta += self.sparsity / len(batch)
            code_delta *= self.slope(code)
            self.add_gradient(inputs, code_delta)
        return total

    def encode(self, X: Array, generator: Generator) -> tuple[Array, list[Array]]:
        """The code of a batch, and the inputs that `add_gradient` will need."""
        X = self.corrupt(X, generator) if self.corrupt else X
        return self.activate(self.encoder(X)), [X]

    def add_gradient(self, inputs: list[Array], delta: Array) -> None:
        """`delta` is the derivative of the loss in the code before its activation."""
        self.encoder.add_gradient(inputs[0], delta)

    def activate(self, sums: Array) -> Array:
        return Activation(self.activation)(sums) if self.activation else sums

    def slope(self, code: Array) -> Array:
        """The activation's derivative, from its value."""
        if not self.activation:
            return 1
        return code > 0 if self.activation == "relu" else code * (1 - code)


@dataclass(eq=False)
class DeepEncoder(HeadedEncoder):
    """The encoder reads X through more layers, which learn with it."""

    below: Sequence[Linear] = ()

    @property
    def layers(self) -> list[Linear]:
        return [*self.below, *super().layers]

    def encode(self, X: Array, generator: Generator) -> tuple[Array, list[Array]]:
        inputs = [X]
        for layer in (*self.below, self.encoder):
            inputs.append(self.activate(layer(inputs[-1])))
        return inputs.pop(), inputs

    def add_gradient(self, inputs: list[Array], delta: Array) -> None:
        for depth, layer in reversed(list(enumerate([*self.below, self.encoder]))):
            layer.add_gradient(inputs[depth], delta)
            if depth:
                delta = matmul(delta, layer.matrix.T) * self.slope(inputs[depth])


@dataclass(eq=False)
class GroupedEncoder(HeadedEncoder):
    """Each group of units reads a copy of X with a corruption of its own."""

    #: For each group, the mask of its units and its corruption.
    groups: Sequence[tuple[Array, Corruption]] = ()

    def encode(self, X: Array, generator: Generator) -> tuple[Array, list[Array]]:
        inputs = [corrupt(X, generator) for _, corrupt in self.groups]
        parts = (self.encoder(x) * units for x, (units, _) in zip(inputs, self.groups, strict=True))
        return self.activate(sum(parts)), inputs

    def add_gradient(self, inputs: list[Array], delta: Array) -> None:
        for X, (units, _) in zip(inputs, self.groups, strict=True):
            self.encoder.add_gradient(X, delta * units)
