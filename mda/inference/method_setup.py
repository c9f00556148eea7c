"""The method that `adapt` fits: its lookup, its settings and its feature extractor."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from mda import registry
from mda.base.estimator_wrapper import get_components
from mda.base.metadata import SampleMetadata
from mda.data.schema import InputSchema
from mda.data.text import Vocabulary
from mda.errors import InputError, check_choice
from mda.features.extractor import FeatureExtractor
from mda.features.options import FeatureOptions
from mda.inference.training_data import limit_unlabelled_rows
from mda.methods.configuration import (
    apply_settings,
    build_estimator,
    check_settings,
    configure_method,
    get_setting_names,
    takes_views,
)
from mda.quantification.metrics import Metric
from mda.serialization.model import check_savable


def find_method(
    name: str, settings: Mapping[str, Any], saves_layers: bool, use_labels: bool
) -> registry.Method:
    """Return the registered method, or raise `InputError` if it does not support the options."""
    method = registry.methods.find(name)
    estimator = build_estimator(method)
    parameter_names = get_setting_names(estimator)
    if "shares" in settings and "shares" not in parameter_names:
        raise InputError(f"{name} cannot use known class shares. {registry.DEFAULT_METHOD} can.")
    check_settings(settings, {name: parameter_names})
    if saves_layers:
        check_savable(estimator)
    if "target-labels" in method.needs and not use_labels:
        raise InputError(f"{name} needs some of the target's labels. Add them, and --use-labels.")
    return method


def check_metric(metric: str, method: registry.Method) -> None:
    metrics = get_args(Metric.__value__)
    check_choice("metric", metric, metrics)
    # In other estimators, a parameter of this name is a distance.
    if build_estimator(method).get_params().get("metric") not in metrics:
        raise InputError(f"{method.name} cannot optimise a metric. {registry.DEFAULT_METHOD} can.")


def build_pipeline(
    method: registry.Method,
    settings: Mapping[str, Any],
    feature_options: FeatureOptions,
    schema: InputSchema,
    metadata: SampleMetadata,
    device: str,
) -> tuple[Any, FeatureExtractor]:
    """Return the estimator and its feature extractor, after checking that they accept `schema`."""
    if feature_options.encoder and not schema.has_text:
        raise InputError("An encoder needs raw text, and these files have only features.")
    if reason := feature_options.find_unmet_requirement(method.needs, schema):
        raise InputError(f"{method.name} {reason}.")
    n_terms = feature_options.n_terms or Vocabulary().n_terms
    has_terms = not feature_options.encoder or takes_views(build_estimator(method))
    if feature_options.encoder and "text" not in method.needs:
        feature_options = replace(feature_options, n_terms=n_terms if has_terms else None)
    setup = configure_method(method, settings, feature_options, schema, device)
    estimator = apply_settings(
        setup.estimator, {"random_state": 0, "own_pairs": False, **setup.pinned}
    )
    if schema.has_text and has_terms:  # Check before the slow count of terms.
        n_samples = int(limit_unlabelled_rows(metadata).sum())
        get_components(estimator).layers.check_memory(n_samples, n_terms, 0)
    return estimator, setup.features
