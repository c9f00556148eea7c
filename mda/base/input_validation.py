"""Validation of the per-sample arguments of `fit` and `score`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from mda.errors import InputError
from mda.linalg.backend import to_host


def get_target_mask(sample_domain: Any, n_samples: int) -> NDArray[np.bool_]:
    """Return the mask of target samples. With `sample_domain=None`, all are."""
    if sample_domain is None:
        return np.ones(n_samples, bool)
    domains = _validate_vector(sample_domain, "sample_domain", n_samples)
    if domains.dtype.kind not in "biuf" or not np.isfinite(domains).all():
        raise InputError(
            "sample_domain must be numbers: 0 or more for source, negative for target."
        )
    return domains < 0


def validate_labelled_mask(labelled: Any, n_samples: int) -> NDArray[np.bool_]:
    mask = _validate_vector(labelled, "labelled", n_samples)
    if mask.dtype != bool or not mask.any():
        raise InputError("labelled must be a boolean mask with at least one true entry.")
    return mask


def validate_sample_weight(sample_weight: Any, n_samples: int) -> NDArray[Any]:
    weights = _validate_vector(sample_weight, "sample_weight", n_samples).astype(float)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("sample_weight must be finite and not negative, and not all zero weights.")
    return weights


def select_labels(y: Any, mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Return y[mask], in a dtype that does not depend on the placeholders outside the mask."""
    if isinstance(y, list | tuple):  # NumPy would convert [0, 1, "?"] to three strings.
        y = np.array(y, dtype=object)
    elif pd.api.types.is_extension_array_dtype(y):  # And nullable integers to floats.
        y = y.astype(object)
    column = column_or_1d(to_host(y), warn=True)
    labels = _validate_vector(column, "y", len(mask))[mask]
    if pd.isna(labels).any():
        raise InputError("A labelled row has no label in y. Exclude it from `labelled`.")
    return np.array(labels.tolist()) if labels.dtype.kind in "OT" else labels


def find_placeholder(y: Any, labelled: NDArray[np.bool_]) -> list[Any]:
    """Return [value] if every unlabelled entry of y is that value and it is no class, else []."""
    values = list(_to_series(y)[~labelled].unique())
    if len(values) != 1 or mask_placeholders(y, values)[labelled].any():
        return []
    return values


def mask_placeholders(y: Any, placeholders: list[Any]) -> NDArray[np.bool_]:
    return np.asarray(_to_series(y).isin(placeholders))


def _to_series(y: Any) -> pd.Series:
    # pandas treats None and NaN as equal to themselves.
    return pd.Series(np.ravel(np.asarray(to_host(y), object)), dtype=object)


def _validate_vector(values: Any, name: str, n_samples: int) -> NDArray[Any]:
    vector = np.asarray(to_host(values))
    if vector.shape != (n_samples,):
        raise InputError(
            f"{name} must have one entry for each of the {n_samples} rows, not {vector.shape}."
        )
    return vector
