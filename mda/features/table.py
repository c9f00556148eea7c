"""The features of a table: its text's views, then one view of its numbers and categories."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.records import Fields, get_texts
from mda.data.schema import Documents, InputSchema
from mda.data.splitting import hash_documents
from mda.errors import InputError
from mda.features.extractor import FeatureExtractor, FeatureMap, Parallel, get_views
from mda.features.summary_statistics import MIN_GROUP_SIZE
from mda.features.tabular import CategoryEncoder, NumberScaler
from mda.features.views import FeatureView, Views
from mda.linalg import Array, Map, dense, squared_norms
from mda.linalg.moments import compute_robust_mean

#: The output is sparse if there are more one-hot columns, or if there is a text.
MAX_DENSE_CATEGORIES = 200


@dataclass(eq=False)
class TableFeatures(FeatureMap):
    """Maps documents to [text | weight·numbers | weight·categories]. An encoder uses `device`."""

    text: Map | None
    numbers: NumberScaler | None
    categories: CategoryEncoder | None
    weight: float = 1.0
    device: str = field(default="cpu", repr=False)

    @classmethod
    def fit(
        cls, documents: Documents, text: Map | None = None, text_X: Array = None
    ) -> tuple["TableFeatures", Array]:
        """Fit the tabular view, beside the fitted `text` features whose output is `text_X`."""
        _, numbers, categories = fields = Fields.from_documents(documents)
        features = cls(
            text,
            NumberScaler.fit(numbers) if numbers.shape[1] else None,
            CategoryEncoder.fit(_select_category_rows(documents)) if categories.shape[1] else None,
            device=getattr(text, "device", "cpu"),
        )
        if text is None and not features.tabular_width:
            raise InputError("No category occurs in two rows, so there is nothing to learn from.")
        X = features._encode_columns(fields)
        if text is not None:
            # Equal mean norms, so that a method's one penalty suits both the text and the columns.
            text_size, size = (
                compute_robust_mean(squared_norms(part)) or 1.0 for part in (text_X, X)
            )
            features.weight = (text_size / size) ** 0.5
        return features, features._stack_views(text_X, X)

    @property
    def tabular_width(self) -> int:
        return sum(part.width for part in (self.numbers, self.categories) if part)

    def get_views(self, schema: InputSchema) -> Views:
        views = () if self.text is None else get_views(self.text, schema.select_texts())
        if not self.tabular_width:
            return views
        return (*views, FeatureView("tabular", self.tabular_width, self._list_names(schema)))

    def __call__(self, documents: Documents) -> Array:
        fields = Fields.from_documents(documents)
        text: Any = self.text
        if hasattr(text, "device"):
            text = replace(text, device=self.device)
        text_X = None if text is None else text(fields.texts)
        return self._stack_views(text_X, self._encode_columns(fields))

    def _encode_columns(self, fields: Fields) -> Array:
        if self.categories is None:
            assert self.numbers is not None
            return self.numbers(fields.numbers)
        blocks = [self.categories(fields.categories)]
        if self.numbers:
            blocks.insert(0, self.numbers(fields.numbers))
        if self.categories.width <= MAX_DENSE_CATEGORIES:
            return np.hstack([dense(block) for block in blocks])
        return sp.hstack([sp.csr_matrix(block) for block in blocks], format="csr")

    def _stack_views(self, text_X: Array, X: Array) -> Array:
        if text_X is None:
            return X
        blocks = [sp.csr_matrix(text_X), sp.csr_matrix(X * self.weight)]
        return sp.hstack(blocks, format="csr", dtype=np.float32)

    def _list_names(self, schema: InputSchema) -> list[str]:
        """Return "price" for a number, and "price=missing" or "colour=red" for an indicator."""
        names, column_names = [], []
        for column in schema.get_columns("numeric", "vector"):
            element_names = [f"{column.name}[{index}]" for index in range(column.length)]
            names += element_names or [column.name]
            column_names += [column.name] * (column.length or 1)
        if not schema.has_named_columns or len(names) != schema.width:
            return []
        if self.numbers:
            names += [f"{column_names[index]}=missing" for index in self.numbers.indicator_columns]
        if self.categories:
            for name, values in zip(schema.categorical, self.categories.categories, strict=True):
                names += [f"{name}={value or 'missing'}" for value in values]
        return names


def _select_category_rows(records: Documents) -> NDArray[np.object_]:
    """Return the categories, with a row's duplicates counted once so that its id is not stored."""
    texts, numbers, categories = Fields.from_documents(records)
    if texts is None and not numbers.shape[1]:  # Rows of categories alone are equal by chance.
        return categories
    groups = np.unique_all(hash_documents(records))
    is_counted = groups.counts[groups.inverse_indices] >= MIN_GROUP_SIZE
    is_counted[groups.indices] = True
    return categories[is_counted]


@dataclass(frozen=True)
class TableExtractor(FeatureExtractor):
    """Standardises numbers and one-hot encodes categories. `text` extracts the text's features."""

    text: FeatureExtractor | None = None

    @property
    def name(self) -> str:
        return self.text.name if self.text else "none"

    @property
    def settings(self) -> dict[str, Any]:
        return self.text.settings if self.text else {"weighting": "none"}

    def resize_vocabulary(self, n_terms: int) -> FeatureExtractor:
        return TableExtractor(self.text and self.text.resize_vocabulary(n_terms))

    def warm_cache(self, documents: Documents) -> None:
        if self.text:
            self.text.warm_cache(get_texts(documents))

    def fit(
        self,
        documents: Documents,
        schema: InputSchema,
        is_target: Any = None,
        parallel: Parallel = None,
    ) -> tuple[Map, Array]:
        if self.text is None:
            return TableFeatures.fit(documents)
        text, text_X = self.text.fit(get_texts(documents), schema.select_texts())
        return TableFeatures.fit(documents, text, text_X)
