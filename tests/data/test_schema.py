"""The kind of a matrix that states none."""

import numpy as np
import pytest
import scipy.sparse as sp

import mda
from mda.data.schema import infer_schema


def make_counts(rate, n_columns=200):
    return np.random.default_rng(0).poisson(rate, (120, n_columns)).astype(np.float32)


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (sp.csr_matrix(make_counts(0.1)), "term_counts"),
        (sp.csr_matrix(make_counts(0.1) / 3), "term_weights"),
        (make_counts(0.1), "term_weights"),
        (-make_counts(0.1), "vector"),
        (make_counts(0.1, n_columns=20), "vector"),
        (make_counts(2.0), "vector"),
    ],
)
def test_matrix_kind(X, expected):
    assert [column.kind for column in infer_schema(X).columns] == [expected]


@pytest.mark.parametrize("target_rate", [0.1, 0.5])
def test_dense_term_files_are_labelled_at_any_target_density(target_rate, tmp_path):
    y = np.arange(120) % 2
    for name, rate in (("source", 0.1), ("target", target_rate)):
        X = make_counts(rate)
        X[np.arange(120), y] += 5
        np.savez(tmp_path / f"{name}.npz", X=X, y=y)
    source, target, model = (tmp_path / name for name in ("source.npz", "target.npz", "model"))
    result = mda.adapt(source, target, save=model)
    assert result.unread == 0
    assert result.target_accuracy > 0.8
    assert mda.predict(model, target, tmp_path / "out.csv") == 120
