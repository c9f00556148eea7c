import numpy as np
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from mda import MSDA
from mda.methods.pooled_msda import PooledMSDA


def test_features_are_normalized_sum_of_centered_layers(problem):
    X = problem[0]
    blocks = np.hsplit(MSDA().fit_transform(X / np.sqrt(X.power(2).sum(1).mean())), 6)
    expected = normalize(sum(normalize(block - block.mean(0)) for block in blocks))
    model = PooledMSDA()
    assert_allclose(model.fit_transform(X), expected, atol=1e-5)
    assert_allclose(model.transform(X), expected, atol=1e-5)
