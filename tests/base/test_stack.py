"""A plugin's layer, as the stack applies it during the fit."""

import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mda.methods import DenoisingStack

LAYER_BUILDERS = {
    "scaled": lambda solver, X: solver.reconstruct() * 0.5,
    "regression": lambda solver, X: solver.regress(X[:, ::-1]),
    "function": lambda solver, X: lambda batch: 0.5 * batch,
}


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)], ids=["primal", "dual"])
@pytest.mark.parametrize("kind", LAYER_BUILDERS)
def test_fit_transform_equals_transform(shape, kind):
    class Variant(DenoisingStack):
        def fit_layer(self, X, rows):
            return LAYER_BUILDERS[kind](self.solver(X, rows), X)

    X, model = np.random.default_rng(0).random(shape), Variant(n_layers=2)
    assert_allclose(model.fit_transform(X), model.transform(X), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)], ids=["primal", "dual"])
@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_factorization_is_freed_after_each_layer(shape, method):
    references = []

    class Variant(DenoisingStack):
        def fit_layer(self, X, rows):
            assert not any(reference() for reference in references)
            solver = self.solver(X, rows)
            references.append(weakref.ref(solver))
            return solver.reconstruct()

    model = Variant(n_layers=3)
    getattr(model, method)(np.random.default_rng(0).random(shape))
    assert [reference() for reference in references] == [None] * 3
