"""A strict stand-in for CuPy, backed by NumPy. It shows device discipline, not that CUDA works.

Its arrays never turn into host arrays unasked, nor mix with them. It offers only the functions
listed here, whose arguments, memory order and failures follow the source of CuPy 14.2 and 14.3.
Check a function there before adding it.
"""

from contextlib import contextmanager
from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.linalg
import scipy.sparse as sp

ATTRIBUTES = {"shape", "ndim", "size", "dtype", "nbytes", "flags"}
#: Methods whose result may be a view or keeps its order, and those that make a C-ordered array.
VIEWS = {"astype", "reshape", "diagonal", "fill"}
METHODS = {"copy", "clip", "sum", "mean", "min", "max", "argmax", "any", "all"}
FUNCTIONS = """add subtract multiply divide maximum sqrt exp log tanh sign where concatenate hstack
vstack empty zeros ones eye arange tri full outer fill_diagonal"""

_linalg_errors = ["ignore"]


def _host(value):
    """The arrays behind an argument, which must hold nothing from the host but scalars."""
    if isinstance(value, np.ndarray) or sp.issparse(value):
        raise TypeError(f"Unsupported type {type(value)}")
    if isinstance(value, list | tuple):
        return type(value)(map(_host, value))
    return value._array if isinstance(value, ndarray) else value


def _lifted(function, order="C"):
    def call(*args, **kwargs):
        result = function(*_host(args), **{name: _host(value) for name, value in kwargs.items()})
        if "out" in kwargs:
            return kwargs["out"]
        return None if result is None else ndarray(np.asarray(result, order=order))

    return call


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __module__ = "cupy"
    __slots__ = ("_array",)

    def __init__(self, array):
        self._array = array

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, out=()):
        assert method == "__call__"
        return _lifted(ufunc)(*inputs, **({"out": out[0]} if out else {}))

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return getattr(self._array, name)
        if name in VIEWS | METHODS:
            return _lifted(getattr(self._array, name), "K" if name in VIEWS else "C")
        raise AttributeError(f"The stand-in for cupy.ndarray has no {name!r}.")

    def __getitem__(self, key):
        gathers = any(isinstance(k, ndarray) for k in (key if isinstance(key, tuple) else [key]))
        return _lifted(self._array.__getitem__, "C" if gathers else "K")(key)

    def __setitem__(self, key, value):
        self._array[_host(key)] = _host(value)

    def __len__(self):
        return len(self._array)

    def __bool__(self):
        return bool(self._array)

    def __int__(self):
        return int(self._array)

    def __float__(self):
        return float(self._array)

    @property
    def T(self):
        return ndarray(self._array.T)

    def get(self):
        return self._array.copy()


class csr_matrix:
    __module__ = "cupyx.scipy.sparse._csr"
    ndim = 2

    def __init__(self, matrix):
        self._matrix = matrix.tocsr(copy=True)
        self.shape, self.dtype = matrix.shape, matrix.dtype

    def astype(self, dtype, copy=True):
        return csr_matrix(self._matrix.astype(dtype))

    def toarray(self):
        return ndarray(self._matrix.toarray())

    def __matmul__(self, other):
        return _lifted(self._matrix.__matmul__, "F")(other)


class CUSOLVERError(RuntimeError):
    __module__ = "cupy_backends.cuda.libs.cusolver"


class OutOfMemoryError(MemoryError):
    __module__ = "cupy.cuda.memory"

    def __init__(self, size, total):
        super().__init__(f"Out of memory allocating {size:,} bytes (so far: {total:,} bytes).")


class Joiner:
    """`c_` and `r_`."""

    def __init__(self, joiner):
        self._join = _lifted(joiner.__getitem__)

    def __getitem__(self, parts):
        return self._join(parts)


def asarray(values):
    array = values if isinstance(values, ndarray) else ndarray(np.array(values))
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Unsupported dtype {array.dtype}")
    return array


def argpartition(a, kth, axis):
    return _lifted(np.argpartition)(a, [kth] if isinstance(kth, int) else list(kth), axis)


@contextmanager
def errstate(*, linalg):
    _linalg_errors.append(linalg)
    try:
        yield
    finally:
        _linalg_errors.pop()


def cholesky(a):
    try:
        return _lifted(np.linalg.cholesky)(a)
    except np.linalg.LinAlgError:
        if _linalg_errors[-1] == "raise":
            raise
        return a.copy()


def eigh(a):
    return [ndarray(np.asfortranarray(part)) for part in np.linalg.eigh(_host(a))]


def qr(a, mode="reduced"):
    if mode == "r":
        return _lifted(np.linalg.qr, "F")(a, mode)
    return [ndarray(np.asfortranarray(part)) for part in np.linalg.qr(_host(a), mode)]


def lu_factor(a, check_finite):
    return tuple(map(ndarray, scipy.linalg.lu_factor(_host(a))))


def lu_solve(factors, b, check_finite):
    return _lifted(scipy.linalg.lu_solve, "F")(factors, b.astype(factors[0].dtype))


def solve_triangular(a, b, trans, lower):
    return _lifted(scipy.linalg.solve_triangular, "F")(a, b.astype(a.dtype), trans, lower)


def syrk(trans, a, out, beta):
    """Only the upper triangle, and only in Fortran order, which is all that is asked of it."""
    a, result = _host((a, out))
    assert (a.flags.f_contiguous, result.flags.f_contiguous, a.dtype) == (True, True, out.dtype)
    upper = np.triu_indices(len(result))
    result[upper] = beta * result[upper] + (a @ a.T if trans == "N" else a.T @ a)[upper]


def LinearOperator(shape, matvec, dtype):
    return sp.linalg.LinearOperator(shape, lambda v: _host(matvec(ndarray(v))), dtype=dtype)


def cg(A, b, *, rtol, M):
    solution, info = sp.linalg.cg(A, _host(b), rtol=rtol, M=M)
    return ndarray(solution), info


def default_rng(seed):
    host = np.random.default_rng(seed)
    return SimpleNamespace(
        random=_lifted(host.random), standard_normal=_lifted(host.standard_normal)
    )


def modules():
    """What to put in `sys.modules`."""
    runtime = SimpleNamespace(
        getDeviceCount=lambda: 1,
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: {"name": b"Stand-in"},
        driverGetVersion=lambda: 12090,
        runtimeGetVersion=lambda: 12090,
        deviceSynchronize=lambda: None,
        memGetInfo=lambda: (10**9, 10**9),
    )
    memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
    solve = _lifted(np.linalg.solve, "F")
    cupy = {name: _lifted(getattr(np, name)) for name in FUNCTIONS.split()} | {
        "__version__": "14.2.0",
        "ndarray": ndarray,
        "inf": np.inf,
        "finfo": np.finfo,
        "asarray": asarray,
        "argpartition": argpartition,
        "ascontiguousarray": _lifted(np.ascontiguousarray),
        "zeros_like": _lifted(np.zeros_like, "K"),
        "empty_like": _lifted(np.empty_like, "K"),
        "array_split": lambda a, count: list(map(ndarray, np.array_split(_host(a), count))),
        "c_": Joiner(np.c_),
        "r_": Joiner(np.r_),
        "linalg": SimpleNamespace(cholesky=cholesky, eigh=eigh, qr=qr, solve=solve),
        "random": SimpleNamespace(default_rng=default_rng),
        "cuda": SimpleNamespace(
            runtime=runtime, memory=memory, device=SimpleNamespace(get_cublas_handle=lambda: 1)
        ),
        "get_default_memory_pool": lambda: SimpleNamespace(free_bytes=lambda: 0),
    }
    contents = {
        "cupy": cupy,
        "cupy.cublas": {"syrk": syrk},
        "cupyx": {"errstate": errstate},
        "cupyx.scipy.sparse": {"csr_matrix": csr_matrix},
        "cupyx.scipy.sparse.linalg": {"LinearOperator": LinearOperator, "cg": cg},
        "cupyx.scipy.linalg": {f.__name__: f for f in (solve_triangular, lu_factor, lu_solve)},
    }
    made = {name: ModuleType(name) for name in contents}
    for name, module in made.items():
        vars(module).update(contents[name])
    return made
