"""Constrained parameter types. An estimator annotates its fields with them, and `fit` validates."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np


@dataclass(frozen=True)
class Constraint:
    """A condition on a parameter, as metadata of its `Annotated` type."""

    description: str
    is_satisfied_by: Callable[[Any], bool]


def _constrain(number_type: type, description: str, condition: Callable[[Any], bool]) -> Constraint:
    return Constraint(
        description, lambda value: isinstance(value, number_type) and condition(value)
    )


def _is_seed(value: Any) -> bool:
    return value is None or isinstance(value, Integral | np.random.RandomState)


def _is_float_type(value: Any) -> bool:
    return value in ("float32", "float64", np.float32, np.float64)


def require_method(name: str, description: str) -> Constraint:
    """Return the constraint that a parameter is None or has the method `name`."""
    return Constraint(f"None or {description}", lambda value: value is None or hasattr(value, name))


Probability = Annotated[
    float, _constrain(Real, "between 0 and 1, both excluded", lambda value: 0 < value < 1)
]
Positive = Annotated[float, _constrain(Real, "a positive number", lambda value: 0 < value < inf)]
Weight = Annotated[float, _constrain(Real, "a number, 0 or more", lambda value: 0 <= value < inf)]
Count = Annotated[int, _constrain(Integral, "a whole number, 1 or more", lambda value: value > 0)]
NonNegativeInt = Annotated[
    int, _constrain(Integral, "a whole number, 0 or more", lambda value: value >= 0)
]
Seed = Annotated[int | np.random.RandomState | None, Constraint("a whole number or None", _is_seed)]
Precision = Annotated[Any, Constraint("float32 or float64", _is_float_type)]
