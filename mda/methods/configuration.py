"""A registered method as an estimator, with the user's settings applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn import config_context
from sklearn.base import clone

from mda.base.estimator_wrapper import get_nested_estimators, is_classifier, is_estimator
from mda.data.schema import InputSchema
from mda.errors import InputError, check_choice
from mda.features.extractor import FeatureExtractor
from mda.features.options import FeatureOptions
from mda.features.views import FeatureView, Views
from mda.methods import source_only
from mda.methods.adapted_classifier import AdaptedClassifier
from mda.registry import WEIGHTINGS, Method


@dataclass(frozen=True)
class ConfiguredMethod:
    """An unfitted estimator and its feature extractor."""

    estimator: Any
    features: FeatureExtractor
    #: The user's settings, which model selection does not search.
    pinned: Mapping[str, Any]


def build_estimator(method: Method) -> Any:
    """Return the method's classifier. A transformer gets the SVM head."""
    with config_context(enable_metadata_routing=True):  # skada's constructors require it.
        estimator = method.make()
    if is_estimator(estimator) and is_classifier(estimator):
        return clone(estimator)
    if is_estimator(estimator) and hasattr(estimator, "transform"):
        return AdaptedClassifier(clone(estimator))
    raise InputError(
        f"{method.name} must return a scikit-learn transformer or classifier, not {estimator!r}."
    )


def apply_settings(estimator: Any, settings: Mapping[str, Any]) -> Any:
    """Return a clone with these settings. A short name also matches nested parameters."""
    estimator = clone(estimator)
    # A nested parameter's full name takes precedence over a short name that also matches it.
    for name in sorted(settings, key=len):
        keys = [key for key in estimator.get_params(deep=True) if f"__{key}".endswith(f"__{name}")]
        if name in keys and name not in ("device", "random_state"):
            keys = [name]
        estimator.set_params(**dict.fromkeys(keys, settings[name]))
    return estimator


def takes_views(estimator: Any) -> bool:
    return "feature_views" in estimator.get_params(deep=False)


def apply_views(estimator: Any, views: Views) -> Any:
    """Return a clone with `feature_views` set, or `estimator` if it has no such parameter.

    Nested estimators are not set, because their input may be other features.
    """
    if not takes_views(estimator):
        return estimator
    unnamed_views = tuple(FeatureView(view.kind, view.width) for view in views)
    return clone(estimator).set_params(feature_views=unnamed_views)


def get_scalar_params(estimator: Any) -> dict[str, Any]:
    """Return the parameters that `--set` can express, under the shortest names that it accepts."""
    return {
        name.removeprefix("transformer__"): value
        for name, value in estimator.get_params(deep=True).items()
        if isinstance(value, str | int | float | tuple)
    }


def get_setting_names(estimator: Any) -> set[str]:
    paths = [key.split("__") for key in estimator.get_params(deep=True)]
    suffixes = {"__".join(path[start:]) for path in paths for start in range(len(path))}
    return (suffixes - {"feature_views"}) | {"weighting"}


def check_settings(settings: Mapping[str, Any], names_by_method: Mapping[str, set[str]]) -> None:
    """Raise `InputError` for a setting that none of the methods has."""
    for key in settings:
        method, separator, name = key.rpartition(".")
        if separator:
            check_choice("method in --set", method, names_by_method)
        else:
            check_choice("setting", name, sorted(set().union(*names_by_method.values())))


def configure_method(
    method: Method,
    settings: Mapping[str, Any],
    feature_options: FeatureOptions,
    schema: InputSchema,
    device: str,
    n_terms: int | None = None,
) -> ConfiguredMethod:
    """Apply the "NAME" and "METHOD.NAME" settings that this method has."""
    is_baseline = method.name == source_only.NAME
    estimator = source_only.build_baseline(schema) if is_baseline else build_estimator(method)
    names, prefix = get_setting_names(estimator), f"{method.name}."
    pinned = {name: value for name, value in settings.items() if name in names}
    for key, value in settings.items():
        if key.startswith(prefix):
            check_choice(f"setting of {method.name}", key.removeprefix(prefix), sorted(names))
            pinned[key.removeprefix(prefix)] = value
    weighting = pinned.pop("weighting", method.weighting if schema.has_counts else "none")
    check_choice("weighting", weighting, WEIGHTINGS)
    run_settings = {"device": device} if device != "cpu" else {}
    if feature_options.encoder and "encoder" in method.needs:
        run_settings["encoder"] = feature_options.encoder.embedding.model
    estimator = apply_settings(estimator, run_settings | pinned)
    if pinned:
        for nested in get_nested_estimators(estimator):
            if hasattr(nested, "check_params"):
                nested.check_params()
    extractor = feature_options.build_extractor(method.needs, weighting, n_terms, schema)
    return ConfiguredMethod(estimator, extractor, pinned)
