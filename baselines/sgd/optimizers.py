"""Update rules. Each works in place, and leaves the gradient ready for the next batch to add to."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from mda.linalg import Array, namespace
from mda.linalg.blas import map_row_chunks

MOMENTUM, SQUARES_MOMENTUM, EPSILON = 0.9, 0.999, 1e-8
#: Stands in for a gradient of zero, under which the moments would decay into slow subnormals.
NEGLIGIBLE = 1e-18


class Parameter:
    """An array to be learnt, and the gradient that a model adds to."""

    def __init__(self, value: Array) -> None:
        self.value, self.gradient = value, namespace(value).zeros_like(value)


def joined(parameters: Sequence[Parameter]) -> Parameter:
    """One parameter, of which these become views. On a GPU an update costs by the array."""
    values = [parameter.value.reshape(-1) for parameter in parameters]
    whole, stop = Parameter(namespace(values[0]).concatenate(values)), 0
    for part in parameters:
        own, shape = slice(stop, stop := stop + part.value.size), part.value.shape
        part.value, part.gradient = (a[own].reshape(shape) for a in (whole.value, whole.gradient))
    return whole


class Optimizer(ABC):
    """The updates of one parameter."""

    #: How many arrays of the parameter's size the rule keeps.
    n_moments: ClassVar[int]

    def __init__(self, parameter: Parameter, rate: float) -> None:
        self.rate, self.steps = rate, 0
        zeros = namespace(parameter.value).zeros_like
        moments = [zeros(parameter.value) for _ in range(self.n_moments)]
        self._columns = [a.reshape(-1, 1) for a in (parameter.value, parameter.gradient, *moments)]

    def step(self) -> None:
        self.steps += 1
        # Runs that stay in cache take all of a rule's passes in one trip through memory.
        map_row_chunks(lambda run: self.update(*(a[run] for a in self._columns)), self._columns[0])

    @abstractmethod
    def update(self, value: Array, gradient: Array, *moments: Array) -> None: ...


class Momentum(Optimizer):
    """Heavy-ball SGD. The gradient is never cleared, so it doubles as the velocity."""

    n_moments = 0

    def update(self, value: Array, gradient: Array, *moments: Array) -> None:
        value -= self.rate * gradient
        gradient *= MOMENTUM
        gradient += NEGLIGIBLE


class Adam(Optimizer):
    """Kingma and Ba's rule. The moments are kept as decayed sums, which saves two passes."""

    n_moments = 2

    def update(self, value: Array, gradient: Array, *moments: Array) -> None:
        xp, (sums, squares) = namespace(value), moments
        sums *= MOMENTUM
        sums += gradient
        gradient *= gradient
        squares *= SQUARES_MOMENTUM
        squares += gradient
        root_count = self._count(SQUARES_MOMENTUM) ** 0.5
        step = xp.sqrt(squares, out=gradient)
        step += EPSILON * root_count
        xp.divide(sums, step, out=step)
        step *= self.rate * root_count / self._count(MOMENTUM)
        value -= step
        gradient.fill(NEGLIGIBLE)

    def _count(self, decay: float) -> float:
        """What turns a decayed sum into a mean."""
        return (1 - decay**self.steps) / (1 - decay)


OPTIMIZERS: dict[str, type[Optimizer]] = {"adam": Adam, "momentum": Momentum}
