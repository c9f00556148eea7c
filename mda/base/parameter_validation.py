"""Validation of an estimator's parameters against their annotations."""

import ast
import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, TypeAliasType, Union, get_args, get_origin

from typing_extensions import Format, evaluate_forward_ref, get_annotations

from mda.base import parameters
from mda.base.parameters import Constraint
from mda.errors import InputError, check_choice


def get_own_annotations(cls: type) -> dict[str, Any]:
    """Return the annotations in the body of `cls`. An undefined name is a `ForwardRef`."""
    return dict(get_annotations(cls, format=Format.FORWARDREF))


def validate_parameters(estimator: Any) -> None:
    """Raise `InputError` for the first parameter that violates its annotation."""
    for name, (annotation, owner) in _collect_annotations(estimator.__class__).items():
        if hasattr(estimator, name):
            _validate(name, getattr(estimator, name), annotation, owner)


@cache
def _collect_annotations(cls: type) -> dict[str, tuple[Any, type]]:
    return {
        name: (annotation, owner)
        for owner in reversed(cls.__mro__)
        for name, annotation in get_own_annotations(owner).items()
    }


def _validate(name: str, value: Any, annotation: Any, owner: type) -> None:
    annotation = _resolve(annotation, owner)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        check_choice(name, value, arguments)
    elif annotation is bool:
        check_choice(name, value, (True, False))
    elif origin is Annotated:
        for rule in arguments[1:]:
            if isinstance(rule, Constraint) and not rule.is_satisfied_by(value):
                raise InputError(f"{name} must be {rule.description}, not {value!r}.")
    elif origin in (Union, UnionType) and not (value is None and NoneType in arguments):
        members = [member for member in arguments if member is not NoneType]
        for member in members[1:]:
            with suppress(InputError):
                _validate(name, value, member, owner)
                return
        _validate(name, value, members[0], owner)


def _resolve(annotation: Any, owner: type) -> Any:
    """Evaluate strings, forward references and `type` aliases. An undefined one is `Any`."""
    try:
        if isinstance(annotation, TypeAliasType):
            return _resolve(annotation.__value__, owner)
        if isinstance(annotation, str):
            annotation = ForwardRef(annotation)
        if isinstance(annotation, ForwardRef):
            namespace = _build_namespace(owner)
            return _resolve(evaluate_forward_ref(annotation, globals=namespace, locals={}), owner)
    except NameError as error:
        if isinstance(annotation, TypeAliasType) and error.name in _build_namespace(owner):
            return _resolve(_get_alias_source(annotation), owner)
        return Any
    except (AttributeError, SyntaxError, TypeError):
        return Any
    return annotation


def _get_alias_source(alias: Any) -> Any:
    """Return the value of a `type` alias as text. Python 3.12 cannot."""
    if sys.version_info < (3, 14):
        return Any
    from annotationlib import Format, call_evaluate_function

    return call_evaluate_function(alias.evaluate_value, Format.STRING)


@cache
def _build_namespace(owner: type) -> dict[str, Any]:
    """Return the names that an annotation of `owner` can use.

    The constrained types are always defined, because a notebook has no source to find imports in.
    """
    module = sys.modules.get(owner.__module__)
    namespace = vars(typing) | vars(parameters) | dict(_find_imported_names(module))
    return namespace | getattr(module, "__dict__", {})


def _find_imported_names(module: Any) -> Iterator[tuple[str, Any]]:
    """Yield what the module imports from loaded modules, also under `if TYPE_CHECKING`."""
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, SyntaxError, TypeError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = sys.modules.get(node.module or "")
            for alias in node.names:
                if hasattr(source, alias.name):
                    yield alias.asname or alias.name, getattr(source, alias.name)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                imported = alias.name if alias.asname else alias.name.partition(".")[0]
                if imported in sys.modules:
                    yield alias.asname or imported, sys.modules[imported]
