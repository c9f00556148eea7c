"""Term weighting: raw counts, binary indicators or tf-idf."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mda.errors import InputError, check_choice
from mda.linalg import Array, Map, squared_norms
from mda.linalg.moments import document_frequency
from mda.registry import WEIGHTINGS


@dataclass(eq=False)
class Weighting(Map):
    """The identity, a 0/1 indicator, or (1 + ln count)·idf with rows of unit L2 norm."""

    kind: str
    idf: Array | None = None

    @classmethod
    def fit(cls, kind: str, X: Array) -> "Weighting":
        check_choice("weighting", kind, WEIGHTINGS)
        if kind != "tf-idf":
            return cls(kind)
        inverse_frequency = (1 + X.shape[0]) / (1 + document_frequency(X))
        return cls(kind, (1 + np.log(inverse_frequency)).astype(np.float32))

    def __call__(self, X: Array) -> Array:
        if self.kind in ("counts", "none"):
            return X
        weighted = sp.csr_matrix(X, dtype=np.float32, copy=True)
        weighted.eliminate_zeros()
        if (weighted.data < 0).any():
            raise InputError(
                f"weighting={self.kind!r} requires term counts, but some are negative (minimum "
                f"{weighted.data.min():g}). For signed features, set weighting=none."
            )
        if self.idf is None:
            weighted.data[:] = 1
        else:
            sublinear_tf = np.where(weighted.data > 1, 1 + np.log(weighted.data), weighted.data)
            weighted.data = sublinear_tf * self.idf[weighted.indices]
            weighted.data /= np.repeat(np.sqrt(squared_norms(weighted)), np.diff(weighted.indptr))
        return weighted if sp.issparse(X) else weighted.toarray()
