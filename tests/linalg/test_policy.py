import sys

import numpy as np
import pytest

from mda.errors import DeviceError
from mda.linalg import ComputePolicy


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gram_type_is_promoted_only_for_large_values(dtype):
    policy = ComputePolicy.from_array(np.zeros((2, 2), dtype))
    assert policy.select_gram_type(1.0) == dtype
    assert policy.select_gram_type(1e12) == "float64"


@pytest.mark.parametrize(
    ("storage_type", "n_elements", "max_mean_square", "penalty_ratio", "expected"),
    [
        pytest.param("float32", 10**6, 1, 1, "float32", id="well conditioned"),
        pytest.param("float64", 10**6, 1, 1, "float64", id="float64 storage"),
        pytest.param("float32", 100, 1, 1, "float64", id="small system"),
        pytest.param("float32", 10**6, 1e12, 1, "float64", id="large values"),
        pytest.param("float32", 10**6, 1, 1e4, "float64", id="low noise"),
        pytest.param("float32", 10**6, 1, 1e-3, "float64", id="high noise"),
    ],
)
def test_solver_type_is_promoted_where_float32_is_inaccurate(
    storage_type, n_elements, max_mean_square, penalty_ratio, expected
):
    policy = ComputePolicy("cpu", storage_type)
    assert policy.select_solver_type(n_elements, max_mean_square, penalty_ratio) == expected


@pytest.mark.parametrize("device", [None, "cpu"])
def test_host_array_is_not_copied(device):
    X = np.zeros((2, 2))
    assert np.shares_memory(ComputePolicy(device).move_to_device(X), X)


def test_move_to_cuda_requires_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(DeviceError, match="cupy"):
        ComputePolicy("cuda").move_to_device(np.zeros((2, 2)))
