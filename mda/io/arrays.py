"""Reader for NumPy .npz and MATLAB .mat files: a feature matrix and per-row arrays."""

import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mda.data.columns import Columns, normalize_name
from mda.data.schema import Documents
from mda.errors import InputError, TooLargeError, unknown
from mda.io.limits import MAX_FEATURES, check_archive_size, check_size
from mda.io.lines import build_row_error

SUFFIXES = (".npz", ".mat")
_MATRIX_NAMES = ("x", "fts", "fea", "feas", "features", "data")
_LABEL_NAMES = ("y", "label", "labels", "gnd", "class", "target")
#: The keys that `scipy.sparse.save_npz` always writes, and those that depend on the format.
_SPARSE_KEYS = {"format", "shape", "data"}
_SPARSE_FORMAT_KEYS = {"indices", "indptr", "row", "col", "coords", "offsets", "_is_array"}
_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED_TYPE = 15


def read_arrays(path: Path, columns: Columns) -> tuple[pd.DataFrame, Documents]:
    """Return the per-row arrays as a DataFrame, and the feature matrix as float32."""
    arrays = _load_arrays(path)
    matrix_name = _select_matrix(path, arrays, columns)
    X = arrays.pop(matrix_name)
    candidates = [name for name in arrays if normalize_name(name) in _LABEL_NAMES]
    label_name = _select_array(path, arrays, "label", columns.label, candidates)
    # MATLAB files often store one sample per column. Only the label count reveals it.
    if label_name and X.shape[0] != arrays[label_name].size == X.shape[1]:
        X = X.T
    _check_shape(path, matrix_name, X)

    n_rows = X.shape[0]
    frame = pd.DataFrame(index=range(1, n_rows + 1))
    for name, array in arrays.items():
        if n_rows == np.prod(array.shape) == max(array.shape, default=0):
            frame[name] = pd.Series(_to_scalars(array), frame.index, object)
        elif name == label_name or normalize_name(name) in ("domain", "split"):
            raise InputError(
                f"{path}: {name!r} has the shape {array.shape}, but needs one value for each of "
                f"the {n_rows:,} rows of {matrix_name!r}."
            )
    if label_name and not columns.label:
        frame = frame.rename(columns={label_name: "label"})
    return frame, _convert_matrix(path, matrix_name, X)


def load_mat(path: Path) -> dict[str, Any]:
    """Return the variables of a MATLAB file by name. Sparse variables are sparse arrays."""
    from scipy.io import loadmat

    check_size(path, n_bytes=_compute_mat_size(path))
    variables = loadmat(path, spmatrix=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _compute_mat_size(path: Path) -> int:
    """Return the uncompressed size from the element tags. `whosmat` omits sparse and cell sizes."""
    n_bytes = path.stat().st_size
    with path.open("rb") as file:
        byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(_MAT_HEADER_BYTES)[-2:])
        if byte_order is None:  # Version 4 has no compression.
            return n_bytes
        tag_format = struct.Struct(f"{byte_order}II")
        while len(tag := file.read(tag_format.size)) == tag_format.size:
            element_type, stored_bytes = tag_format.unpack(tag)
            if element_type != _MAT_COMPRESSED_TYPE:
                if not stored_bytes:
                    break
                file.seek(stored_bytes, os.SEEK_CUR)
                continue
            prefix = file.read(min(stored_bytes, 4096))
            inner_tag = zlib.decompressobj().decompress(prefix, tag_format.size)
            n_bytes += tag_format.unpack(inner_tag)[1] - stored_bytes
            file.seek(stored_bytes - len(prefix), os.SEEK_CUR)
    return n_bytes


def _load_npz(path: Path) -> dict[str, Any]:
    check_archive_size(path)
    with np.load(path, allow_pickle=False) as file:
        if not set(file) >= _SPARSE_KEYS:
            return dict(file)
        arrays = {
            name: file[name] for name in file if name not in _SPARSE_KEYS | _SPARSE_FORMAT_KEYS
        }
    return arrays | {"X": sp.load_npz(path)}


def _load_arrays(path: Path) -> dict[str, Any]:
    try:
        return load_mat(path) if path.suffix.lower() == ".mat" else _load_npz(path)
    except MemoryError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{path} is in MATLAB's HDF5 format. Save it with -v7.") from error
    except Exception as error:  # The parsers raise arbitrary exception types for a corrupt file.
        message = f"{path} is not a readable {path.suffix} file: {error}."
        if "pickle" in str(error):
            message += " Pickles are never loaded: save numeric or string arrays."
        raise InputError(message) from error


def _select_matrix(path: Path, arrays: dict[str, Any], columns: Columns) -> str:
    if len(columns.features) > 1:
        raise InputError(f"{path}: --features takes the name of one matrix in this file.")
    explicit_name = columns.features[0] if columns.features else None
    if explicit_name and explicit_name not in arrays:
        raise InputError(f"{path}: {unknown('array', explicit_name, arrays)}")
    matrices = {name: X for name, X in arrays.items() if X.ndim == 2 and X.dtype.kind in "biuf"}
    candidates = [name for name in matrices if normalize_name(name) in _MATRIX_NAMES]
    if not candidates:
        candidates = [name for name, X in matrices.items() if min(X.shape) > 1]
    name = _select_array(path, arrays, "features", explicit_name, candidates)
    if name is None or name not in matrices:
        raise InputError(f"{path} has no numeric matrix. Its arrays are: {_format_shapes(arrays)}.")
    return name


def _select_array(
    path: Path, arrays: dict[str, Any], role: str, explicit_name: str | None, candidates: list[str]
) -> str | None:
    if explicit_name:
        return explicit_name if explicit_name in arrays else None  # A target needs no labels.
    if len(candidates) > 1:
        shapes = _format_shapes({name: arrays[name] for name in candidates})
        raise InputError(f"{path}: the {role} could be {shapes}. Name one with --{role}.")
    return candidates[0] if candidates else None


def _format_shapes(arrays: dict[str, Any]) -> str:
    return ", ".join(f"{name!r} {array.shape}" for name, array in arrays.items()) or "none"


def _check_shape(path: Path, name: str, X: Any) -> None:
    n_rows, n_features = X.shape
    check_size(path, n_rows=n_rows)
    if n_features > MAX_FEATURES:
        raise TooLargeError(
            f"{path}: {name!r} has {n_features:,} columns, which exceeds the limit of "
            f"{MAX_FEATURES:,}. Remove the unused columns, or hash to fewer."
        )
    if not (n_rows and n_features):
        raise InputError(f"{path} has no rows.")


def _to_scalars(array: Any) -> list[Any]:
    """Flatten `array`. MATLAB stores integers as floats, pads strings and wraps cells in arrays."""
    if sp.issparse(array):
        array = array.toarray()
    values = []
    for value in array.ravel().tolist():
        if isinstance(value, np.ndarray) and value.size < 2:
            value = value.item() if value.size else None
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        if isinstance(value, str):
            value = value.rstrip()
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        values.append(value)
    return values


def _convert_matrix(path: Path, name: str, X: Any) -> Documents:
    """Convert `X` to float32, C-contiguous or CSR, and reject non-finite values."""
    if hasattr(X, "check_format"):  # An out-of-range sparse index would corrupt memory.
        try:
            X.check_format()
        except ValueError as error:
            raise InputError(f"{path}: the matrix {name!r} is corrupt ({error}).") from error
    with np.errstate(over="ignore"):
        if sp.issparse(X):
            X = sp.csr_matrix(X, dtype=np.float32)
            X.sum_duplicates()
            invalid_entries = np.flatnonzero(~np.isfinite(X.data))
            invalid_rows = np.searchsorted(X.indptr, invalid_entries, "right") - 1
        else:
            X = np.ascontiguousarray(X, np.float32)
            invalid_rows = np.flatnonzero(~np.isfinite(X).all(axis=1))
    if len(invalid_rows):
        cause = f"{name!r} holds a value that is not a finite number."
        raise build_row_error(path, invalid_rows[0] + 1, cause)
    return X
