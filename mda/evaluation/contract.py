"""What the runner assumes of a method, tested on a small made-up problem."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

from mda.base.estimator_wrapper import get_components
from mda.base.metadata import SampleMetadata, encode_domains
from mda.base.training import FittedLayers
from mda.data.illustrated import IllustratedText
from mda.data.schema import infer_schema
from mda.errors import InputError
from mda.features.extractor import get_views
from mda.features.options import FeatureOptions
from mda.linalg import dense, to_host
from mda.methods.configuration import apply_views, configure_method, get_setting_names
from mda.registry import Method

N_ROWS, N_NEW, N_WORDS = 240, 40, 300


class _Trial:
    def __init__(self, method: Method, choice: FeatureOptions) -> None:
        random = np.random.default_rng(0)
        n = N_ROWS + N_NEW
        y, target = random.integers(2, size=n), np.arange(n) >= N_ROWS // 2
        # Some words go with a class, some with a domain, and the rest with neither.
        kind = np.arange(N_WORDS) % 10
        rates = 0.1 + 0.2 * (kind == y[:, None]) + 0.2 * (kind == 2 + target[:, None])
        words = np.array([f"w{i} " for i in range(N_WORDS)])
        texts = np.array(["".join(words.repeat(row)) for row in random.poisson(rates)], object)
        if "images" in method.needs:
            texts = np.array([IllustratedText(text, pixels=128) for text in texts], object)
        self.method, self.y, self.target = method, y[:N_ROWS], target[:N_ROWS]
        self.schema = infer_schema(texts)
        if reason := choice.find_unmet_requirement(method.needs, self.schema):
            raise InputError(f"{method.name} {reason}.")
        self.choice, step = choice, choice.build_extractor(method.needs, method.weighting, N_WORDS)
        features, self.X = step.fit(texts[:N_ROWS], self.schema, self.target)
        self.views = get_views(features, self.schema)
        self.new = features(texts[N_ROWS:])

    def estimator(self) -> Any:
        setup = configure_method(self.method, {"random_state": 0}, self.choice, self.schema, "cpu")
        return apply_views(setup.estimator, self.views)

    def fitted(self, X: Any = None) -> Any:
        roles = SampleMetadata(~self.target, self.target, np.where(self.target, -1, self.y))
        training = FittedLayers(
            get_components(self.estimator()), self.X if X is None else X, [roles]
        )
        return training.fit_predictor(roles)

    def outputs(self, predictor: Any, X: Any = None) -> NDArray[Any]:
        codes, scores = predictor.classify(self.new if X is None else X)
        return np.asarray(codes if scores is None else scores, float)


def _cloning(trial: _Trial) -> bool:
    """It can be cloned, and has the parameters in its grid.

    Return a scikit-learn transformer or classifier whose __init__ only stores its arguments,
    under their own names. Name in the grid only parameters that it has.
    """
    return set(trial.method.grid) <= get_setting_names(trial.estimator())


def _texts(trial: _Trial) -> bool:
    """It fits texts, and gives finite scores.

    A method that needs text gets a one-dimensional array of strings, in fit and in predict.
    """
    return _sparse(trial)


def _sparse(trial: _Trial) -> bool:
    """It fits sparse rows, and gives finite scores.

    Term counts come as a CSR matrix. Use mda.linalg's matmul, column_sums and take, which accept
    either kind, or mda.linalg.dense(X). Some columns are empty, so do not divide by their sums.
    """
    return bool(np.isfinite(trial.outputs(trial.fitted())).all())


def _dense(trial: _Trial) -> bool:
    """It fits dense rows.

    Embeddings, and every layer above the first, are dense. Use mda.linalg.dense(X) in place of
    X.toarray().
    """
    return bool(np.isfinite(trial.outputs(trial.fitted(dense(trial.X)), dense(trial.new))).all())


def _determinism(trial: _Trial) -> bool:
    """The same seed gives the same result.

    Add a random_state parameter, and draw every random number from it; in fit_layer, that is
    rows.random. The runner sets it.
    """
    return _same(trial.outputs(trial.fitted()), trial.outputs(trial.fitted()), 1e-6)


def _new_rows(trial: _Trial) -> bool:
    """It labels new rows, each by itself.

    Compute means, scales and neighbours in fit and store them. transform and predict must not
    look at the other rows that they are given.
    """
    model = trial.fitted()
    apart = [
        trial.outputs(model, trial.new[rows]) for rows in (slice(1), slice(1, 9), slice(9, None))
    ]
    return _same(np.concatenate(apart), trial.outputs(model), 1e-3)


def _target_labels(trial: _Trial) -> bool:
    """It does not read the target's labels.

    Read y only where `labelled` is true, or by default where sample_domain >= 0. Other entries
    are placeholders, even if they look like labels.
    """
    if not has_fit_parameter(trial.estimator(), "sample_domain"):
        return True  # It is given the labelled rows, or is a pipeline that is fitted step by step.
    outputs = []
    for hidden in (trial.y, 1 - trial.y):
        model, y = trial.estimator(), np.where(trial.target, hidden, trial.y)
        model.fit(trial.X, y, sample_domain=encode_domains(trial.target))
        outputs.append(to_host(getattr(model, "decision_function", model.predict)(trial.new)))
    return _same(outputs[0], outputs[1], 1e-6)


def check_method(method: Method, encoder: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield each check's title, and what went wrong with its remedy, or "" if it passed."""
    trial = _Trial(method, FeatureOptions.from_arguments(None, encoder, "cpu"))
    fits = [_texts] if not trial.views else [_dense] if encoder else [_sparse, _dense]
    # Each check's docstring is its title and then its remedy. Beside it, the one that it builds on.
    checks: dict[Callable[[_Trial], bool], Any] = {
        _cloning: None,
        **dict.fromkeys(fits, _cloning),
        _determinism: fits[0],
        _new_rows: fits[0],
        _target_labels: _determinism,
    }
    passed: dict[Any, bool] = {None: True}
    for check, premise in checks.items():
        if not passed.get(premise):
            continue
        title, _, remedy = (check.__doc__ or "").partition("\n")
        try:
            ok, cause = check(trial), ""
        except Exception as error:
            ok, cause = False, f"{type(error).__name__}: {error}".rstrip(".") + ". "
        passed[check] = ok
        yield title, "" if ok else cause + " ".join(remedy.split())


def _same(a: NDArray[Any], b: NDArray[Any], tolerance: float) -> bool:
    return a.shape == b.shape and bool(abs(a - b).max() <= tolerance * max(abs(b).max(), 1))
