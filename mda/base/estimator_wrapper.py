"""Any estimator as layers and a head. This is the only module that inspects an estimator's type.

A third-party estimator receives copies of the samples, and no withheld label.
"""

__lazy_modules__ = ["sklearn.pipeline"]

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.base
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from mda.base.classifier import DomainClassifier, LayeredClassifier
from mda.base.context import Rows
from mda.base.feature_cache import FeatureCache
from mda.base.head import Head, HeadInput, HeadRequirements, HeadResult
from mda.base.layers import Layers
from mda.base.metadata import SampleMetadata, encode_domains
from mda.base.network import Network, Stage
from mda.base.predictor import Prediction, Predictor
from mda.base.training import Components
from mda.errors import InputError
from mda.linalg import Array, Chain, Map, dense, take, to_host

_PREDICTION_METHODS = ("predict", "decision_function")


def is_estimator(value: Any) -> bool:
    return isinstance(value, BaseEstimator)


def is_classifier(estimator: Any) -> bool:
    if _is_skada_estimator(estimator):  # Its tags do not say.
        return hasattr(estimator, "predict")
    return bool(sklearn.base.is_classifier(estimator))


def accepts_text(estimator: Any) -> bool:
    first = _get_steps(estimator)[0] if isinstance(estimator, Pipeline) else estimator
    return is_estimator(first) and not get_tags(first).input_tags.two_d_array


def get_nested_estimators(estimator: Any) -> list[Any]:
    """Return the estimator and every estimator among its parameters, at any depth."""
    return [estimator, *filter(is_estimator, estimator.get_params(deep=True).values())]


def get_components(classifier: Any) -> Components:
    """Return the classifier's own components, or wrap it if it has none or bypasses them."""
    is_layered = _inherits(classifier, LayeredClassifier, "fit", "fit_rows", *_PREDICTION_METHODS)
    if is_layered and not hasattr(classifier, "scores"):
        components: Components = classifier.build_components()
        return components
    return wrap_classifier(classifier)


def wrap_classifier(classifier: Any) -> Components:
    """Return components with no layers, and the whole classifier as the head."""
    return Components(Layers(), _ClassifierHead(classifier))


def wrap_transformer(transformer: Any, device: str) -> Layers:
    if transformer is None:
        return Layers(device)
    transformer = clone(transformer)
    return transformer if isinstance(transformer, Layers) else _ThirdPartyLayers(transformer)


def _inherits(estimator: Any, base: type, *method_names: str) -> bool:
    """Return whether the estimator is a `base` that overrides none of these methods."""
    cls = type(estimator)
    return issubclass(cls, base) and all(
        getattr(cls, name) is getattr(base, name) for name in method_names
    )


class _ThirdPartyLayers(Layers):
    serializable = False

    def __init__(self, transformer: Any) -> None:
        super().__init__("cpu")
        self.wrapped = transformer
        self.needs_labels = _uses_labels(transformer)
        self.needs_domains = _uses_domains(transformer)
        source_network = Network([Stage(_Transform(transformer, domain=1), Chain())])
        target_stage = Stage(_Transform(transformer, domain=-1), Chain())
        self.network_ = Network([target_stage], source_network if self.needs_domains else None)

    @property
    def transformer(self) -> Any:
        return self.wrapped

    @property
    def needs_target(self) -> bool:
        return self.needs_domains and getattr(self.wrapped, "needs_target", True)

    def generate_blocks(self, X: Array, metadata: SampleMetadata) -> Iterator[Array]:
        if self.needs_labels or self.needs_domains:
            _fit_third_party(self.wrapped, X, metadata, self.needs_labels)
            yield _to_block(_call_method(self.wrapped, "transform", X, metadata.sample_domain))
        else:
            yield _to_block(self.wrapped.fit_transform(_copy_to_host(X), None))


@dataclass(eq=False)
class _Transform(Map):
    transformer: Any
    domain: int

    def __call__(self, X: Array) -> Array:
        domains = np.full(X.shape[0], self.domain)
        return _to_block(_call_method(self.transformer, "transform", X, domains))


class _ClassifierHead(Head):
    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier
        self.has_predictor = _inherits(classifier, DomainClassifier, *_PREDICTION_METHODS)
        self.requirements = HeadRequirements(
            inputs="input",
            needs_target=_uses_domains(classifier) and getattr(classifier, "needs_target", True),
            serializable=self.has_predictor and not hasattr(classifier, "scores"),
        )

    def fit(self, features: HeadInput, metadata: SampleMetadata) -> HeadResult:
        classifier = clone(self.classifier)
        if _inherits(classifier, DomainClassifier, "fit"):
            # `fit` itself would reject a fold with no target sample.
            X = classifier.check_rows(features.X, fitting=True)
            seed = getattr(classifier, "random_state", 0)
            context = Rows.from_encoded(X, metadata.target, metadata.y, seed, metadata.source_ids)
            classifier.fit_validated(context)
        else:
            _fit_third_party(classifier, features.X, metadata)
        head = _ThirdPartyHead(classifier, metadata.n_classes)
        predictor = classifier.predictor_ if self.has_predictor else Predictor(Network(), head)
        return _ClassifierResult(predictor.head, classifier, predictor)


@dataclass(frozen=True)
class _ClassifierResult(HeadResult):
    classifier: Any
    predictor: Predictor

    def build_predictor(self, network: Network, device: str | None) -> Predictor:
        return self.predictor

    def compute_representation(
        self, features: HeadInput, indices: NDArray[Any], metadata: SampleMetadata
    ) -> FeatureCache | None:
        if not hasattr(self.classifier, "transform"):
            return None
        domains = metadata.sample_domain[indices]
        transformed = _call_method(self.classifier, "transform", features.X[indices], domains)
        cache = FeatureCache(np.arange(len(indices)))
        cache.add_block(_to_block(transformed))
        return cache


@dataclass(eq=False)
class _ThirdPartyHead:
    """Labels come from `predict`, and scores from `decision_function` or else `predict_proba`."""

    classifier: Any
    n_classes: int

    def classify(self, blocks: Iterable[Array], is_target: Array) -> Prediction:
        [X] = blocks
        domains = encode_domains(is_target)
        labels = _call_method(self.classifier, "predict", X, domains)
        class_indices = np.asarray(to_host(labels), int)
        if class_indices.min() < 0:
            raise InputError(
                f"{type(self.classifier).__name__} predicts −1, which marks a row without a label. "
                "Train it on the rows where y >= 0."
            )
        return Prediction(class_indices, self._compute_scores(X, domains))

    def _compute_scores(self, X: Array, domains: NDArray[Any]) -> Array | None:
        is_one_vs_one = self.n_classes > 2 and any(
            getattr(nested, "decision_function_shape", "") == "ovo"
            for nested in get_nested_estimators(self.classifier)
        )
        names = ["predict_proba"] if is_one_vs_one else ["decision_function", "predict_proba"]
        for name in names:
            if not hasattr(self.classifier, name):
                continue
            try:
                scores = to_host(_call_method(self.classifier, name, X, domains))
            except ValueError as error:  # A subclass may inherit a method for other columns.
                class_name = type(self.classifier).__name__
                warnings.warn(f"{class_name}.{name} gives no scores: {error}", stacklevel=3)
                continue
            scores = np.reshape(scores, (len(domains), -1))
            if max(scores.shape[1], 2) == self.n_classes:
                return scores
        return None


def _fit_third_party(
    estimator: Any, X: Array, metadata: SampleMetadata, supervised: bool = True
) -> None:
    """A supervised estimator gets only the labelled samples, unless it takes `sample_domain`."""
    if _is_skada_estimator(estimator) and supervised and not isinstance(estimator, Pipeline):
        # Outside its pipelines, skada assumes that every source sample is labelled.
        is_used = metadata.target | (metadata.y >= 0)
        X, metadata = take(X, is_used), metadata[is_used]
    X, domains = _copy_to_host(X), metadata.sample_domain
    y = metadata.y.copy() if supervised else None
    if _is_skada_estimator(estimator):  # skada also masks a label with −1.
        with config_context(enable_metadata_routing=True):
            estimator.fit(dense(X, float), y, sample_domain=domains)
    elif _is_domain_pipeline(estimator):
        # Pipeline.fit would pass the unlabelled samples' placeholders to every step.
        *transformers, final_step = _get_steps(estimator)
        for step in transformers:
            _fit_third_party(step, X, metadata, supervised and _uses_labels(step))
            X = _call_method(step, "transform", X, domains)
        _fit_third_party(final_step, X, metadata, supervised)
    elif _uses_domains(estimator):
        fit_params = {"sample_domain": domains}
        if supervised and has_fit_parameter(estimator, "labelled"):
            fit_params["labelled"] = metadata.y >= 0
        estimator.fit(X, y, **fit_params)
    elif supervised:
        estimator.fit(X[metadata.labelled], metadata.y[metadata.labelled])
    else:
        estimator.fit(X, None)


def _call_method(estimator: Any, name: str, X: Array, domains: NDArray[Any]) -> Any:
    """Call a method such as `transform` or `predict`, with `sample_domain` if it takes that."""
    if _is_domain_pipeline(estimator):
        *transformers, estimator = _get_steps(estimator)
        for step in transformers:
            X = _call_method(step, "transform", X, domains)
    method, X = getattr(estimator, name), _copy_to_host(X)
    domain_params = {"sample_domain": domains, "allow_source": True}
    accepted = signature(method).parameters
    params = {key: value for key, value in domain_params.items() if key in accepted}
    if not _is_skada_estimator(estimator):
        return method(X, **params)
    if isinstance(estimator, Pipeline):
        params = domain_params if (domains > 0).any() else {}
    with config_context(enable_metadata_routing=True):
        return method(dense(X, float), **params)


def _is_skada_estimator(estimator: Any) -> bool:
    """Return whether it is one of skada's estimators, or a pipeline that skada built."""
    final_step = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    is_from_skada = any(cls.__module__.startswith("skada.") for cls in type(final_step).__mro__)
    return is_from_skada and (final_step is estimator or hasattr(final_step, "get_estimator"))


def _uses_labels(transformer: Any) -> bool:
    if isinstance(transformer, Layers):
        return transformer.needs_labels
    return any(map(_requires_y, get_nested_estimators(transformer)))


def _requires_y(estimator: Any) -> bool:
    y = signature(estimator.fit).parameters.get("y")
    has_required_y = y is not None and y.default is y.empty
    # Univariate feature selectors declare it neither in their tags nor in their signature.
    is_feature_selector = hasattr(estimator, "score_func")
    return get_tags(estimator).target_tags.required or is_feature_selector or has_required_y


def _uses_domains(estimator: Any) -> bool:
    if isinstance(estimator, Layers):
        return estimator.needs_domains or estimator.needs_labels
    if isinstance(estimator, Pipeline):
        return _is_skada_estimator(estimator) or any(map(_uses_domains, _get_steps(estimator)))
    return bool(has_fit_parameter(estimator, "sample_domain"))


def _is_domain_pipeline(estimator: Any) -> bool:
    """Return whether it is a pipeline to whose steps this module routes `sample_domain`."""
    is_plain_pipeline = isinstance(estimator, Pipeline) and not _is_skada_estimator(estimator)
    return is_plain_pipeline and _uses_domains(estimator)


def _get_steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _copy_to_host(X: Array) -> Array:
    """An estimator may modify its input, and libsvm requires 32-bit sparse indices."""
    X = to_host(X)
    if sp.issparse(X):
        X = X.tocsr()
        return sp.csr_matrix((X.data, X.indices, X.indptr), X.shape, copy=True)
    return X.copy()


def _to_block(features: Any) -> Array:
    block = sp.csr_matrix(features) if sp.issparse(features) else np.asarray(features)
    return block if block.dtype == np.float32 else block.astype(float, copy=False)
