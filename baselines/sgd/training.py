"""The one training loop: minibatches, the update rule, and when to stop."""

import warnings
from collections.abc import Sequence
from math import ceil, inf
from numbers import Real
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from mda import progress
from mda.base.estimator import Estimator
from mda.base.parameters import Constraint, Count, Positive, Precision, Seed, Weight
from mda.errors import MdaError
from mda.linalg import Array
from mda.linalg.backend import open_device

from .optimizers import OPTIMIZERS, Optimizer, Parameter, joined

#: NumPy's or CuPy's `random.Generator`.
type Generator = Any
Fraction = Annotated[
    float, Constraint("at least 0 and below 1", lambda v: isinstance(v, Real) and 0 <= float(v) < 1)
]

#: A loss this many times that of the untrained model has diverged.
BLOW_UP = 100
#: Momentum carries on for about ten steps, so a shorter stall says nothing of convergence.
SHORTEST_STALL = 16


class DivergenceError(MdaError, ArithmeticError):
    """The loss grew without bound."""


def generator_on(device: str, random: np.random.RandomState) -> Generator:
    """A source of random numbers on the device."""
    return open_device(device).random.default_rng(random.randint(2**31))


class Trainable(Protocol):
    """A loss and its gradient. The model holds its data, and the loop picks the rows."""

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    def loss(self, batch: Array, generator: Generator, learn: bool) -> Array:
        """The mean loss of the rows with these indices, as a scalar on the device.

        With `learn`, also add its gradient to each parameter's.
        """


class Trainer(Estimator):
    """An estimator that is fitted by stochastic gradient descent.

    Training stops once `patience` epochs in a row, and at least 16 steps, fail to lower the loss
    by `tol` times that of the untrained model. The loss is that of the held-out rows, under the
    same noise each time, or else that of the training rows. The weights that are kept are those of
    the best epoch, or an average in which epoch t counts t times.
    """

    optimizer: Literal["adam", "momentum"] = "adam"
    learning_rate: Positive = 1e-3
    batch_size: Count = 512
    validation_fraction: Fraction = 0.05
    tol: Weight = 1e-3
    patience: Count = 2
    max_epochs: Count = 1000
    keep: Literal["best", "average"] = "best"
    random_state: Seed = 0
    device: Literal["cpu", "cuda"] = "cpu"
    dtype: Precision = "float32"

    def training_copies(self) -> int:
        """Arrays of each parameter's size that training adds: gradient, kept value and moments."""
        return 2 + OPTIMIZERS[self.optimizer].n_moments

    def train(
        self, model: Trainable, may_hold_out: NDArray[np.bool_], random: np.random.RandomState
    ) -> list[float]:
        """Fit the model to its rows, and return the loss after each epoch."""
        pool = np.flatnonzero(may_hold_out)
        held_out = random.permutation(pool)[: int(self.validation_fraction * len(pool))]
        training = np.setdiff1d(np.arange(len(may_hold_out)), held_out)
        generator, seed = generator_on(self.device, random), random.randint(2**31)
        optimizers = self.optimizers(model)
        kept = [parameter.value.copy() for parameter in model.parameters]

        def measure(rows: NDArray[Any]) -> float:
            return self.epoch(model, rows, generator_on(self.device, np.random.RandomState(seed)))

        untrained = measure(held_out if len(held_out) else training)
        patience = max(self.patience, ceil(SHORTEST_STALL / self._n_batches(training)))
        losses: list[float] = []
        to_beat, stalled = inf, 0
        while stalled < patience and len(losses) < self.max_epochs:
            progress.report("Training epochs", len(losses))
            loss = self.epoch(model, random.permutation(training), generator, optimizers)
            loss = measure(held_out) if len(held_out) else loss
            self._check_loss(loss, untrained, len(losses) + 1)
            losses.append(loss)
            self._update_kept(kept, model, losses)
            stalled += 1
            if loss < to_beat:
                to_beat, stalled = loss - self.tol * untrained, 0
        if stalled < patience:
            message = f"{type(self).__name__} was stopped by max_epochs={self.max_epochs}."
            warnings.warn(f"{message} Raise it to converge.", ConvergenceWarning, stacklevel=2)
        for value, parameter in zip(kept, model.parameters, strict=True):
            parameter.value[...] = value
        return losses

    def optimizers(self, model: Trainable) -> list[Optimizer]:
        return [OPTIMIZERS[self.optimizer](joined(model.parameters), float(self.learning_rate))]

    def epoch(
        self,
        model: Trainable,
        rows: NDArray[Any],
        generator: Generator,
        optimizers: Sequence[Optimizer] = (),
    ) -> float:
        """One pass, which learns if it has optimizers. Only its ends touch the host."""
        xp, total = open_device(self.device), 0.0
        with np.errstate(over="ignore", invalid="ignore"):  # `_check_loss` has more to say.
            for batch in xp.array_split(xp.asarray(rows), self._n_batches(rows)):
                total += model.loss(batch, generator, bool(optimizers)) * len(batch)
                for optimizer in optimizers:
                    optimizer.step()
        return float(total) / len(rows)

    def _update_kept(
        self, kept: Sequence[Array], model: Trainable, losses: Sequence[float]
    ) -> None:
        for value, parameter in zip(kept, model.parameters, strict=True):
            if self.keep == "average":
                value += (parameter.value - value) * (2 / (len(losses) + 1))
            elif losses[-1] == min(losses):
                value[...] = parameter.value

    def _n_batches(self, rows: NDArray[Any]) -> int:
        return ceil(len(rows) / self.batch_size)

    def _check_loss(self, loss: float, untrained: float, epoch: int) -> None:
        if not loss < BLOW_UP * max(untrained, 1):  # NaN fails this too.
            raise DivergenceError(
                f"{type(self).__name__} diverged: its loss went from {untrained:.3g} to {loss:.3g} "
                f"by epoch {epoch}. Lower learning_rate from {self.learning_rate:g} to "
                f"{self.learning_rate / 10:g}, or scale the input down to about 1."
            )
