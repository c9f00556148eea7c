"""Closed-form domain adaptation, and a benchmark to compare it."""

from importlib import import_module
from time import time
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"
imported_at = time()

# Names load on first use, so that `mda --help` does not wait for scikit-learn.
_HOMES = {
    "mda.inference.adapting": "adapt",
    "mda.inference.predicting": "predict",
    "mda.serialization.model_file": "load_model save_model",
    "mda.io.loading": "load_dataset",
    "mda.benchmarking": "leaderboard",
    "mda.report.building": "build_report",
    "mda.profiling.measuring": "profile",
    "mda.methods": "AdaptedClassifier BlockMSDA BMFL CanonicalMSDA DNFC EasyAdaptMSDA GraphMSDA "
    "HHTL InstanceWiseSDA MSDA NarrowingMSDA RobustSRA SelfTrainedMSDA TargetRegularizedMSDA",
    "mda.registry": "register register_dataset",
}
__all__ = " ".join(_HOMES.values()).split()

if TYPE_CHECKING:
    from mda.benchmarking import leaderboard as leaderboard
    from mda.inference.adapting import adapt as adapt
    from mda.inference.predicting import predict as predict
    from mda.io.loading import load_dataset as load_dataset
    from mda.methods import *  # noqa: F403
    from mda.profiling.measuring import profile as profile
    from mda.registry import register as register
    from mda.registry import register_dataset as register_dataset
    from mda.report.building import build_report as build_report
    from mda.serialization.model_file import load_model as load_model
    from mda.serialization.model_file import save_model as save_model


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'mda' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
