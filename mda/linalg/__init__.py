"""NumPy/CuPy primitives and the one marginalised least-squares solver."""

from mda.linalg.backend import Array, dense, like, namespace, take, to_device, to_host
from mda.linalg.blas import gram, matmul, symmetrize
from mda.linalg.maps import Activation, Affine, Chain, ColumnRange, LowRank, Map
from mda.linalg.moments import Moments, column_sums, squared_norms
from mda.linalg.policy import ComputePolicy
from mda.linalg.solver import Solver

__all__ = [
    "Activation",
    "Affine",
    "Array",
    "Chain",
    "ColumnRange",
    "ComputePolicy",
    "LowRank",
    "Map",
    "Moments",
    "Solver",
    "column_sums",
    "dense",
    "gram",
    "like",
    "matmul",
    "namespace",
    "squared_norms",
    "symmetrize",
    "take",
    "to_device",
    "to_host",
]
