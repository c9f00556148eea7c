"""The interfaces of a feature extractor, before and after it is fitted."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.schema import Documents, InputSchema
from mda.features.views import Views
from mda.linalg import Array, Map
from mda.linalg.moments import count_row_nonzeros

#: The same unlabelled documents in the source's language and in the target's, if there are any.
Parallel = tuple[Documents, Documents] | None


class FeatureMap(Map):
    """A fitted extractor, which maps target documents to features."""

    @abstractmethod
    def get_views(self, schema: InputSchema) -> Views:
        """Return the views of the output, for the `schema` that the extractor was fitted on."""


class FeatureExtractor(ABC):
    """An unfitted extractor. Subclasses are frozen dataclasses, whose fields enter cache keys."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The name in reports."""

    @property
    def baseline(self) -> "FeatureExtractor":
        """The extractor of the source-only baseline."""
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """The `--set` values that reproduce this extractor."""
        return {}

    def resize_vocabulary(self, n_terms: int) -> "FeatureExtractor":
        """Return an extractor with a vocabulary of `n_terms`, or this one if it has none."""
        return self

    def warm_cache(self, documents: Documents) -> None:  # noqa: B027
        """Compute the per-document results that all fits share."""

    @abstractmethod
    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: NDArray[np.bool_] | None = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        """Return the map for new target documents, and the features of `documents`."""


def get_views(features: Map, schema: InputSchema) -> Views:
    """Return the views of a fitted extractor's output. The identity map states none."""
    return features.get_views(schema) if isinstance(features, FeatureMap) else ()


def find_empty_documents(documents: Documents, schema: InputSchema) -> NDArray[np.bool_]:
    """Return the mask of blank texts, or of the empty rows of a matrix."""
    if schema.is_text:
        return np.array([not text or text.isspace() for text in documents], bool)
    return find_empty_rows(documents)


def find_empty_rows(X: Array) -> NDArray[np.bool_]:
    """Return the mask of sparse rows with no non-zero entry. In a dense row, zero is a value."""
    return count_row_nonzeros(X) == 0 if sp.issparse(X) else np.zeros(len(X), bool)
