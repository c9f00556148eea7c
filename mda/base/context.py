"""The context that a method's fit receives. It holds no label outside the labelled mask."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from mda.base.input_validation import get_target_mask, select_labels, validate_labelled_mask
from mda.base.metadata import SampleMetadata, compute_source_ids, encode_domains
from mda.errors import InputError
from mda.linalg import Array, Solver, to_host


@dataclass
class Rows:
    """The context of a fit. Masks and labels are NumPy arrays on the host.

    Attributes
    ----------
    input : array
        The estimator's input, on the device.
    depth : int
        Number of layers below the one being fitted.
    weights : array or None
        `sample_weight`.
    seed : int, RandomState or None
        The estimator's `random_state`, if it has one.
    solver : Solver or None
        The current layer's last solver. The stack reuses its factorisation to apply the layer.
    """

    input: Array
    depth: int = 0
    weights: NDArray[Any] | None = None
    seed: Any = 0
    solver: Solver | None = None
    _target: NDArray[np.bool_] | None = None
    _source_ids: NDArray[Any] | None = None
    _y: NDArray[Any] | None = None
    _classes: NDArray[Any] | None = None
    _cache: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def from_encoded(
        cls,
        X: Array,
        is_target: NDArray[np.bool_],
        y: NDArray[Any],
        seed: Any = 0,
        source_ids: NDArray[Any] | None = None,
    ) -> Self:
        """Build a context without validation. `y` holds class indices, and −1 for no label."""
        classes = np.arange(y.max() + 1)
        return cls(X, seed=seed, _target=is_target, _source_ids=source_ids, _y=y, _classes=classes)

    @property
    def n_samples(self) -> int:
        return int(self.input.shape[0])

    @cached_property
    def random(self) -> np.random.RandomState:
        """A generator from `seed`. It is lazy because seeding takes as long as a small layer."""
        generator: np.random.RandomState = check_random_state(self.seed)
        return generator

    def set_domains(self, sample_domain: Any) -> None:
        n_samples = self.n_samples
        is_target = get_target_mask(sample_domain, n_samples)
        if sample_domain is None or not is_target.any():
            raise InputError(
                f"No row is a target row, of {n_samples} samples. Pass sample_domain, with 0 or "
                "more for source rows and a negative number for target rows."
            )
        if is_target.all():
            raise InputError(f"No row is a source row, of {n_samples} samples: all are negative.")
        self._target = is_target
        self._source_ids = compute_source_ids(np.asarray(to_host(sample_domain)))

    def set_labels(self, y: Any, labelled: Any) -> None:
        n_samples = self.n_samples
        if y is None:
            raise InputError("This method requires y to be passed, but the target y is None.")
        mask = validate_labelled_mask(~self.target if labelled is None else labelled, n_samples)
        labels = select_labels(y, mask)
        check_classification_targets(labels)
        classes, class_indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"The labelled rows hold only one class, {classes[0]}; two are needed."
            )
        self._classes = classes
        self._y = np.full(n_samples, -1)
        self._y[mask] = class_indices

    @property
    def target(self) -> NDArray[np.bool_]:
        """Mask of the target samples."""
        return _require(self._target, "rows.target", "needs_domains")

    @property
    def domains(self) -> NDArray[Any]:
        """`sample_domain`: 1, 2, … by source, and −1 for the target."""
        return encode_domains(self.target, self._source_ids)

    @property
    def metadata(self) -> SampleMetadata:
        classes = self.classes.tolist()
        return SampleMetadata(~self.target, self.target, self.y, classes, self._source_ids)

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """Mask of the samples whose labels may be used."""
        return self.y >= 0

    @property
    def y(self) -> NDArray[Any]:
        """Indices into `classes`, and −1 for an unlabelled sample."""
        return _require(self._y, "the rows' labels", "needs_labels")

    @property
    def classes(self) -> NDArray[Any]:
        return _require(self._classes, "the rows' labels", "needs_labels")

    def once[T](self, compute: Callable[[Array], T]) -> T:
        """Return `compute(self.input)`, cached across layers."""
        if compute not in self._cache:
            self._cache[compute] = compute(self.input)
        result: T = self._cache[compute]
        return result


def _require[T](value: T | None, name: str, flag: str) -> T:
    if value is None:
        raise InputError(f"To read {name}, set {flag} = True on the class.")
    return value
