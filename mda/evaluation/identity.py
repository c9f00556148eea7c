"""Cache keys, computed from parameter values and from the source of their classes and functions."""

import copyreg
import json
import sys
from collections.abc import Iterator
from hashlib import sha256
from inspect import isclass, isfunction, ismodule
from operator import attrgetter
from os import PathLike
from os.path import isfile
from typing import Any

import joblib
import numpy as np

from mda.base.estimator_wrapper import is_estimator
from mda.base.training import Components
from mda.evaluation.sources import UncacheableError, compute_source_digest
from mda.files import expand_user
from mda.registry import OWN_PACKAGES, plugin_files

_PICKLE_PROTOCOL = 4


def describe(value: Any, definitions: list[Any] | None = None) -> Any:
    """Return `value` as JSON data that is the same in every process.

    Classes and functions are described by name, and appended to `definitions`.
    Raises `UncacheableError` if `value` has no such description.
    """
    try:
        return _describe_value(value, [] if definitions is None else definitions)
    except RecursionError:
        raise UncacheableError("a parameter has a circular reference") from None


def key_of(value: Any) -> str:
    return sha256(json.dumps(describe(value)).encode()).hexdigest()[:20]


def compute_code_key(factory: Any, parameters: Any) -> str:
    """Hash the source of `factory`, and of each class and function that `parameters` refers to."""
    definitions: list[Any] = []
    describe(parameters, definitions)
    return compute_source_digest(factory, definitions)


def describe_files(estimator: Any) -> list[tuple[int, int]]:
    """Return the size and modification time of each file that a parameter names."""
    values = estimator.get_params(deep=True).values()
    paths = [expand_user(value) for value in values if isinstance(value, str | PathLike)]
    # Before Python 3.14, `Path.is_file` raises for a string that is too long to be a name.
    stats = [path.stat() for path in paths if isfile(path)]  # noqa: PTH113
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]


def layers_key(parts: Components) -> str:
    """Return a key that is equal for equal layers, or "" if there are none or they have no key.

    Only this project's classes are known to depend on nothing but their parameters.
    """
    if (transformer := parts.layers.transformer) is None:
        return ""
    values = transformer, *transformer.get_params(deep=True).values()
    items = [item for value in values for item in (value if type(value) is tuple else [value])]
    packages = {
        type(value).__module__.partition(".")[0]
        for value in items
        if not isinstance(value, str | int | float | None)
    }
    return key_of(transformer) if packages <= {*OWN_PACKAGES} else ""


def _describe_value(value: Any, definitions: list[Any]) -> Any:
    value_type = type(value)
    if value is None or value_type in (str, int, float, bool):
        return value
    if value_type in (list, tuple):
        return [_describe_value(item, definitions) for item in value]
    if value_type is dict:
        return {"dict": _describe_value(list(value.items()), definitions)}
    if value_type in (set, frozenset):  # Iteration order depends on PYTHONHASHSEED.
        return {"set": sorted(_describe_value(list(value), definitions), key=repr)}
    if value_type in (bytes, complex) or (value_type is np.ndarray and not value.dtype.hasobject):
        return {"hash": joblib.hash(value)}
    if isclass(value) or isfunction(value) or ismodule(value):
        return _describe_definition(value, definitions)
    if is_estimator(value) and not _is_fitted(value):
        return _describe_value([value_type, value.get_params(deep=False)], definitions)
    state = _reduce_object(value)
    if isinstance(state, str):  # A global that is pickled by name, such as a ufunc.
        state = getattr(value, "__wrapped__", [getattr(value, "__module__", None), state])
    else:
        state = [list(part) if isinstance(part, Iterator) else part for part in state]
    return {"object": _describe_value(state, definitions)}


def _reduce_object(value: Any) -> Any:
    """Return the constructor, arguments and state that `pickle` would store for `value`."""
    try:
        if reducer := copyreg.dispatch_table.get(type(value)):
            return reducer(value)
        return value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception as error:
        raise UncacheableError(
            f"a parameter of type {type(value).__name__} cannot be pickled"
        ) from error


def _describe_definition(definition: Any, definitions: list[Any]) -> Any:
    definitions.extend(definition.__mro__ if isclass(definition) else [definition])
    if ismodule(definition):
        return {"module": definition.__name__}
    # A plugin module is named after its path, and moving the file must not change the key.
    module_name = None if definition.__module__ in plugin_files else definition.__module__
    description = {"module": module_name, "name": definition.__qualname__}
    if _is_importable(definition):
        line = getattr(definition, "__firstlineno__", None)
        return description | {"line": line, "attributes": _get_scalar_attributes(definition)}
    module = sys.modules.get(definition.__module__)
    if isclass(definition) or definition.__globals__ is not getattr(module, "__dict__", None):
        raise UncacheableError(f"{definition.__qualname__} is not defined at module level")
    if definition.__closure__:
        raise UncacheableError(f"{definition.__qualname__} is a closure")
    # Lambdas share a name, so they are distinguished by their position in the source.
    positions = list(definition.__code__.co_positions())
    state = [positions, definition.__defaults__, definition.__kwdefaults__, vars(definition)]
    return description | {"state": _describe_value(state, definitions)}


def _get_scalar_attributes(definition: Any) -> dict[str, Any]:
    """Return the public class attributes that act as parameters, and that a script may assign."""
    return {
        name: value
        for base in reversed(getattr(definition, "__mro__", [definition]))
        for name, value in vars(base).items()
        if type(value) in (str, int, float, bool) and not name.startswith("_")
    }


def _is_importable(definition: Any) -> bool:
    """Whether the qualified name identifies `definition`. A script can rebind its functions."""
    if isfunction(definition) and definition.__module__ == "__main__":
        return False
    try:
        imported = attrgetter(definition.__qualname__)(sys.modules[definition.__module__])
    except (AttributeError, KeyError):
        return False
    return definition is imported or definition is getattr(imported, "__wrapped__", None)


def _is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))
