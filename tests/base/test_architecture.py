"""Only one module inspects an estimator's type. import-linter checks the import order."""

import ast
from pathlib import Path

import mda

ROOT = Path(mda.__file__).parent
FILES = [path for path in sorted(ROOT.rglob("*.py")) if not path.match("mda/__*__.py")]


def find_nodes(path, node_type):
    return [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, node_type)]


def test_only_the_wrapper_inspects_estimator_types():
    estimators = {"BaseEstimator", "Pipeline", "Layers", "Head"}
    classes = [node for path in FILES for node in find_nodes(path, ast.ClassDef)]
    for _ in range(6):
        estimators |= {c.name for c in classes if {*map(ast.unparse, c.bases)} & estimators}
    inspecting_modules = set()
    for path in FILES:
        calls = find_nodes(path, ast.Call)
        checks = [c for c in calls if ast.unparse(c.func) in ("isinstance", "issubclass")]
        checks += [c for c in find_nodes(path, ast.Compare) if ast.unparse(c).startswith("type(")]
        if {n.id for c in checks for n in ast.walk(c) if isinstance(n, ast.Name)} & estimators:
            inspecting_modules.add(path.name)
    assert inspecting_modules == {"estimator_wrapper.py"}
