"""The model file: a NumPy .npz of arrays, and a JSON header with a tree of nodes that use them.

Loading constructs only the classes in `SCHEMA`, from data alone, so a file cannot execute code.
"""

import json
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from mda.errors import InputError, MdaError, TooLargeError
from mda.files import atomic, check_writable, expand_user, resolve_path
from mda.linalg import Map
from mda.linalg.backend import on_gpu
from mda.serialization.migrations import FORMAT, migrate_node
from mda.serialization.model import Model, copy_tree
from mda.serialization.schema import SCHEMA, Node, check_types
from mda.serialization.shapes import check_shapes

#: `save_model` does not compress, and fitted weights hardly compress. An archive is rejected if
#: it expands to more than this multiple of its size, and to more than `MIN_EXPANSION_LIMIT` bytes.
MAX_EXPANSION_RATIO = 20
MIN_EXPANSION_LIMIT = 10**7

_STORED_NAMES = {stored.python_class: name for name, stored in SCHEMA.items()}
_FORMAT_ERRORS = (
    BadZipFile,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
    zlib.error,
)


def save_model(model: Any, path: str | Path) -> None:
    """Write a model atomically.

    Parameters
    ----------
    model : Model, the result of `adapt`, or a fitted classifier of this package
    path : str or path
        No suffix is added. An existing file is replaced only if it is a model file or is empty.
    """
    model = getattr(model, "model", model)
    if model is None:
        raise InputError(
            "Cannot save the result: result.model is None because the method's estimator is not "
            "serializable. Use method='msda-st' or compact=True."
        )
    if not isinstance(model, Model):
        model = Model.from_classifier(model)
    check_model_path(Path(path))
    with atomic(Path(path)) as temporary_path:
        write_model(model, temporary_path)


def load_model(path: str | Path, device: str = "cpu") -> Model:
    """Read a model that `save_model` or `mda adapt --save` wrote, and move it to `device`."""
    try:
        with ZipFile(expand_user(path)) as archive:
            header = _read_header(archive)
            version = header["format"]
            if version > FORMAT:
                raise InputError(
                    f"{path} has format {version}, and this version reads up to {FORMAT}. "
                    "Upgrade mda-bench."
                )
            arrays = {
                name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()
            }
        node = _resolve_nodes(header["model"], arrays, version)
        _check_model(node)
    except MdaError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (*_FORMAT_ERRORS, MemoryError) as error:
        message = f"{path} is not a model of mda-bench, or it is damaged: {error}."
        raise InputError(message) from error
    model: Model = _build_objects(node)
    return model.to(device)


def check_model_path(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` unless `path` is writable and is absent, empty or a model file."""
    check_writable(path, inputs)
    destination = resolve_path(path)
    if destination.exists() and destination.stat().st_size and not _is_model_file(destination):
        raise InputError(
            f"{path} exists and is not a model of mda-bench, so it is not replaced. "
            "Choose another name, or delete the file."
        )


def write_model(model: Model, path: Path) -> None:
    """Write directly to `path`. The caller checks the path and makes the write atomic."""
    node = _to_nodes(model.to("cpu"))
    try:
        _check_model(node)
    except ValueError as error:
        raise InputError(f"Cannot save the model: {error}.") from error
    arrays: dict[str, Any] = {}

    def store_array(array: Any) -> dict[str, str]:
        # A symmetric LowRank has one array in two fields, which must stay one array.
        existing_names = (name for name, stored in arrays.items() if stored is array)
        name = next(existing_names, str(len(arrays)))
        arrays[name] = array
        return {"array": name}

    header = json.dumps({"format": FORMAT, "model": node}, default=store_array)
    with path.open("wb") as file:
        np.savez(file, **arrays, header=np.frombuffer(header.encode(), np.uint8))


def check_storable(layer: Map) -> None:
    """Raise `MdaError` if a model file cannot hold this fitted layer."""
    try:
        # `Model.from_predictor` converts the terms of an `Affine` to stored types.
        _to_nodes(copy_tree(layer, lambda X: X, lambda affine: replace(affine, terms=[])))
    except InputError as error:
        raise MdaError(f"{error} To save it, return mda.linalg's maps from fit_layer.") from error


def _is_model_file(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return {"format", "model"} <= set(_read_header(archive))
    except (*_FORMAT_ERRORS, MemoryError, OSError):
        return False


def _read_header(archive: ZipFile) -> Any:
    expanded_size = sum(member.file_size for member in archive.infolist())
    file_size = Path(str(archive.filename)).stat().st_size
    if expanded_size > max(MAX_EXPANSION_RATIO * file_size, MIN_EXPANSION_LIMIT):
        raise TooLargeError(
            f"{archive.filename} expands from {file_size:,} to {expanded_size:,} bytes. The limit "
            f"for a model file is {MAX_EXPANSION_RATIO} times its size."
        )
    return json.loads(_read_array(archive, "header.npy").tobytes())


def _read_array(archive: ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _check_model(node: Any) -> None:
    if not isinstance(node, dict) or node["type"] != "Model":
        raise ValueError("the root node is not a Model")
    check_types(node)
    check_shapes(node)


def _to_nodes(value: Any) -> Any:
    """Convert objects to nodes. Arrays are left in place."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float | np.ndarray) or on_gpu(value):
        return value
    if isinstance(value, list | tuple):
        return [_to_nodes(item) for item in value]
    class_name = _STORED_NAMES.get(type(value))
    if class_name is None:
        raise InputError(f"A model file cannot hold a {type(value).__name__}.")
    node: Node = {"type": class_name}
    for name, field in SCHEMA[class_name].fields.items():
        node[name] = _to_nodes(getattr(value, field.attribute))
    return node


def _resolve_nodes(value: Any, arrays: dict[str, Any], version: int) -> Any:
    """Convert the header's JSON to nodes of the current format, with their arrays in place."""
    if isinstance(value, list):
        return [_resolve_nodes(item, arrays, version) for item in value]
    if not isinstance(value, dict):
        return value
    if "type" not in value:
        return arrays[value["array"]]
    node = migrate_node(value, version)
    return {name: _resolve_nodes(child, arrays, version) for name, child in node.items()}


def _build_objects(value: Any) -> Any:
    if isinstance(value, list):
        return [_build_objects(item) for item in value]
    if not isinstance(value, dict):
        return value
    stored = SCHEMA[value["type"]]
    arguments = {
        field.attribute: _build_objects(value[name]) for name, field in stored.fields.items()
    }
    return stored.python_class(**arguments)
