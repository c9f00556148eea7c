"""The nearest-neighbour graph of rows, found a batch at a time."""

import numpy as np
import scipy.sparse as sp

from mda.linalg.backend import Array, batches, dense, namespace, to_host
from mda.linalg.blas import map_row_chunks, matmul
from mda.linalg.moments import squared_norms


def build_knn_laplacian(X: Array, k: int) -> sp.csr_matrix:
    """The Laplacian of the graph that joins each row to its k nearest by cosine, both ways."""
    xp, (n, d) = namespace(X), X.shape
    k = int(min(k, n - 1))  # CuPy's argpartition takes no NumPy integer.
    norms = xp.sqrt(squared_norms(X))
    norms = xp.where(norms > 0, norms, xp.inf)
    nearest = xp.empty((n, k), int)

    def search(batch: slice) -> None:
        # X goes first, where it may be sparse. A query's own norm does not change its order.
        similarity = matmul(X, dense(X[batch]).T)

        def pick(rows: slice) -> None:
            distance = xp.ascontiguousarray(similarity.T[rows]) / -norms
            own = xp.arange(len(distance))
            distance[own, own + batch.start + rows.start] = xp.inf
            nearest[batch][rows] = xp.argpartition(distance, k - 1, axis=1)[:, :k]

        map_row_chunks(pick, similarity.T)

    for batch in batches(n, max(n, d)) if k else ():
        search(batch)
    # An empty row has no direction, and so no neighbours.
    filled = np.isfinite(to_host(norms))
    start, end = np.repeat(np.arange(n), k), to_host(nearest).ravel()
    edges = sp.csr_matrix((1.0 * (filled[start] & filled[end]), (start, end)), (n, n))
    return sp.csr_matrix(sp.csgraph.laplacian(edges.maximum(edges.T)))
