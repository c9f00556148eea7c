"""The one place that imports skada."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sklearn import config_context

from mda.errors import InputError


def require_skada() -> None:
    if find_spec("skada") is None:
        raise InputError("This method needs an extra: pip install 'mda-bench[skada]'")


def skada() -> Any:
    require_skada()
    # Its import switches on metadata routing for good, which its adapters alone do not need.
    with config_context():
        return import_module("skada")
