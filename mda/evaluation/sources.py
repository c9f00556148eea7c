"""Digests of the source code that a result depends on."""

import ast
import os
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib.util import decode_source, find_spec
from inspect import getmodule, isclass, ismodule, isroutine
from pathlib import Path
from symtable import symtable
from types import ModuleType
from typing import Any
from uuid import uuid4

import mda
from mda.evaluation.provenance import core_digest, hash_unordered
from mda.registry import plugin_files, plugin_sources

#: The key already has the version or the digest of these packages.
_VERSIONED_PACKAGES = {"mda", "numpy", "scipy", "sklearn"}
_STDLIB_DIRECTORY = Path(sysconfig.get_path("stdlib")).resolve()
#: By the id of a module's spec: the spec, which keeps the id in use, and a random token.
_import_tokens: dict[int, tuple[Any, str]] = {}


class UncacheableError(Exception):
    """Parameters and source do not determine a method's result, so it has no cache key."""


def compute_source_digest(factory: Any, definitions: Sequence[Any]) -> str:
    """Hash the core, the packages of `factory` and `definitions`, and their local imports.

    `factory` needs no source file, since the estimator that it returns is in the key.
    """
    modules = {_get_source_module(definition) for definition in definitions}
    module_names: dict[Path, str] = {}
    for module in {getmodule(factory), *modules}:
        if module and getattr(module, "__file__", None):
            _collect_files(module.__name__, module_names, follow_installed=True)
    parts = []
    for path, name in module_names.items():
        source = plugin_sources.get(name) or path.read_bytes()
        parts.append(source)
        if not _is_installed(path):
            variables = _find_environment_names(source).intersection(os.environ)
            parts += [os.fsencode(f"{variable}={os.environ[variable]}") for variable in variables]
        # A module that was edited after `mda` was imported may differ from the loaded one.
        is_edited = path.stat().st_mtime > mda.imported_at
        if is_edited and name in sys.modules and name not in plugin_files:
            spec = sys.modules[name].__spec__  # Reloading creates a new spec.
            _, token = _import_tokens.setdefault(id(spec), (spec, uuid4().hex))
            parts.append(token.encode())
    return core_digest() + hash_unordered(parts)


def _get_source_module(definition: Any) -> ModuleType | None:
    """Return the module whose source determines `definition`, or None in the standard library."""
    module = getmodule(definition)
    path = Path(getattr(module, "__file__", None) or "")
    has_stdlib_name = module and module.__name__.partition(".")[0] in sys.stdlib_module_names
    # A local module, such as code.py, may shadow one of the standard library.
    if has_stdlib_name and (not path.is_file() or _is_installed(path.resolve())):
        return None
    if not (module and path.is_file()):
        raise UncacheableError(f"{definition.__name__} has no source file")
    if module.__name__ == "__main__" and (variables := _find_script_variables(module, path)):
        raise UncacheableError(f"code in {path.name} reads the global variable {min(variables)}")
    return module


def _find_script_variables(script: ModuleType, path: Path) -> set[str]:
    """Return the global variables that a script's classes and functions read.

    A script may assign them in a loop or from its arguments, so the source does not fix them.
    """
    module_scope = symtable(decode_source(path.read_bytes()), str(path), "exec")
    scopes = list(module_scope.get_children())
    names = set()
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        names |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    names -= {symbol.get_name() for symbol in module_scope.get_symbols() if symbol.is_imported()}
    return {
        name
        for name, value in vars(script).items()
        if name in names and not (ismodule(value) or isclass(value) or isroutine(value))
    }


def _is_installed(path: Path) -> bool:
    in_site_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_site_packages or path.is_relative_to(_STDLIB_DIRECTORY)


def _collect_files(name: str, files: dict[Path, str], follow_installed: bool = False) -> None:
    """Add to `files` the whole package of the module `name`, and the local modules it imports."""
    package = name.partition(".")[0]
    if package in _VERSIONED_PACKAGES:
        return
    loaded = sys.modules.get(package)
    spec = getattr(loaded, "__spec__", None) if loaded else find_spec(package)
    directories = getattr(spec, "submodule_search_locations", None) or ()
    origin = getattr(loaded, "__file__", None) or getattr(spec, "origin", None)
    for location in filter(None, directories or [origin]):
        root = Path(location).resolve()
        is_installed = _is_installed(root)
        if (is_installed and not follow_installed) or root / "__init__.py" in files:
            continue
        for path in root.rglob("*.py") if root.is_dir() else [root]:
            if path in files or path.suffix != ".py" or not path.is_file():
                continue
            submodule = path.relative_to(root).with_suffix("").parts if root.is_dir() else ()
            files[path] = ".".join([package, *submodule]).removesuffix(".__init__")
            for imported in () if is_installed else _find_imports(path.read_bytes()):
                _collect_files(imported, files)


def _parse_nodes(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except SyntaxError:  # A package may contain a file that is never imported.
        return []


@cache
def _find_imports(source: bytes) -> set[str]:
    """Return the top-level packages that `source` imports, including inside functions."""
    names = set()
    for node in _parse_nodes(source):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


@cache
def _find_environment_names(source: bytes) -> set[str]:
    """Return the literals of `source` if it reads the environment: any may name a variable."""
    if b"environ" not in source and b"getenv" not in source:
        return set()
    literals = (node.value for node in _parse_nodes(source) if isinstance(node, ast.Constant))
    return {literal for literal in literals if isinstance(literal, str)}
