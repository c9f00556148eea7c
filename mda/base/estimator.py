"""The base of every estimator: parameters declared as annotated fields, and input validation."""

from dataclasses import dataclass
from typing import Any, dataclass_transform

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from mda.base.parameter_validation import get_own_annotations, validate_parameters
from mda.base.parameters import Seed
from mda.errors import InputError
from mda.linalg.backend import Array, dense, on_gpu, open_device, to_device


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(BaseEstimator):
    """A scikit-learn estimator whose annotated class attributes are its parameters."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if get_own_annotations(cls) and "__init__" not in vars(cls):
            dataclass(cls, kw_only=True, eq=False, repr=False)
            # scikit-learn reads the signature, which would evaluate names that may be undefined.
            cls.__init__.__annotations__ = {}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _get_seed(self) -> Seed:
        """Return `random_state`, or 0 if there is no such parameter."""
        return getattr(self, "random_state", 0)

    def random(self) -> np.random.RandomState:
        generator: np.random.RandomState = check_random_state(self._get_seed())
        return generator

    def check_params(self) -> None:
        validate_parameters(self)

    def check_rows(self, X: Any, *, fitting: bool, device: str | None = None) -> Array:
        """Return X as finite floats, dense or CSR, moved to `device` if one is given."""
        if fitting:
            self.check_params()
            open_device(device or "cpu")
        if on_gpu(X):
            if X.ndim != 2 or 0 in X.shape:
                raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
            X = dense(X, X.dtype if X.dtype in (np.float32, np.float64) else np.float64)
            validate_data(self, X, reset=fitting, skip_check_array=True)
        else:
            X = validate_data(
                self, X, reset=fitting, accept_sparse="csr", dtype=(np.float64, np.float32)
            )
        if sp.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        values = X.data if sp.issparse(X) else X
        # The features are float32. NaN, which a CuPy array can still hold, fails the comparison.
        if values.size and not (float(values.min()) > -1e38 and float(values.max()) < 1e38):
            raise InputError("X contains NaN, infinity or a value beyond ±1e38.")
        return to_device(X, device) if device else X
