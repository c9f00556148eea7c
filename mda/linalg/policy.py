"""Where arrays are placed, and in which precision they are stored and multiplied."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mda.linalg.backend import Array, device_of, to_device

#: Up to this many elements, float32 saves no time.
MAX_FLOAT64_ELEMENTS = 10_000
#: Above this mean square, one column's rounding errors in float32 exceed the other columns' terms.
MAX_FLOAT32_MEAN_SQUARE = 1e4
#: Range of the data-to-penalty ratio, (1 − noise)/noise for mSDA, in which float32 is accurate.
#: Below it, I − H⁻¹ cancels. Above it, H is ill-conditioned.
FLOAT32_PENALTY_RATIOS = (0.1, 100)


@dataclass(frozen=True)
class ComputePolicy:
    """The device and precision of a fit. Layers and heads take every such decision from it.

    Parameters
    ----------
    device : {"cpu", "cuda"} or None
        With None, an array stays on its device.
    storage_type : {"float32", "float64"}
        Type of the features, and the lowest precision to solve in.
    """

    device: str | None = "cpu"
    storage_type: Any = "float32"

    @classmethod
    def from_array(cls, X: Array) -> Self:
        return cls(device_of(X), X.dtype)

    def move_to_device(self, X: Array) -> Array:
        return to_device(X, self.device) if self.device else X

    def select_gram_type(self, max_mean_square: float) -> np.dtype[Any]:
        """Return the compute type of a Gram matrix, given the largest mean square of a column."""
        is_accurate = max_mean_square <= MAX_FLOAT32_MEAN_SQUARE
        return np.dtype(self.storage_type if is_accurate else np.float64)

    def select_solver_type(
        self, n_elements: int, max_mean_square: float, penalty_ratio: float
    ) -> np.dtype[Any]:
        """Return the compute type in which to factorise a ridge system."""
        lower, upper = FLOAT32_PENALTY_RATIOS
        if n_elements > MAX_FLOAT64_ELEMENTS and lower <= penalty_ratio <= upper:
            return self.select_gram_type(max_mean_square)
        return np.dtype(np.float64)


def uses_tf32(device: str) -> bool:
    """Return whether CUPY_TF32 makes CuPy round the operands of its products to 10 bits."""
    return device == "cuda" and os.environ.get("CUPY_TF32", "0").strip() not in ("", "0")
