"""What a worker is told of a cell, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.estimator_wrapper import get_components
from mda.base.predictor import Prediction
from mda.features.extractor import FeatureExtractor

Settings = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to know of a method."""

    estimator: Any
    features: FeatureExtractor
    grid: Mapping[str, Sequence[Any]]
    selection: str
    seed: int
    device: str
    tf32: bool


@dataclass
class Candidate:
    """A setting that was fitted in full, and what it predicts."""

    settings: Settings
    distance: float | None
    #: The mean score of all the heads on its layers.
    validation: float | None = None
    output: Prediction = field(default_factory=lambda: Prediction(np.empty(0, int), None))
    #: Under `ensemble`, its class indices for target samples of the fit.
    votes: NDArray[Any] = field(default_factory=lambda: np.empty(0, int))


@dataclass
class Outcome:
    """One cell's result: one candidate, or under `oracle` all of them, for the scorer to pick."""

    candidates: list[Candidate] = field(default_factory=list)
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    #: What scikit-learn's `ConvergenceWarning` said of any fit that it rests on.
    unconverged: list[str] = field(default_factory=list)
    #: The number of columns of the method's input, or 0 for raw text.
    n_features: int = 0


def full_grid(
    estimator: Any, grid: Mapping[str, Sequence[Any]], pinned: Mapping[str, Any]
) -> dict[str, Sequence[Any]]:
    """The method's own grid, plus what one fit can search: the head's C, and the depth."""
    parts = get_components(estimator)
    every = {**(parts.inner_grid if parts.shareable else {}), **grid}
    return {name: list(map(unwrap_scalar, every[name])) for name in every if name not in pinned}


def unwrap_scalar(value: Any) -> Any:
    """Return a NumPy scalar as a Python scalar, which JSON can store, and other values as is."""
    return value.item() if isinstance(value, np.generic) else value
