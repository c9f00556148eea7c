"""The feature matrix of a task, without the samples that take no part in a fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.evaluation.tasks import Task
from mda.features.extractor import (
    FeatureExtractor,
    find_empty_documents,
    find_empty_rows,
    get_views,
)
from mda.features.views import Views
from mda.linalg import Array, Map


@dataclass(frozen=True)
class TaskFeatures:
    #: The fitted extractor.
    feature_map: Map
    views: Views
    X: Array
    #: The samples of `X`, for each cell of the task.
    metadata: Sequence[SampleMetadata]
    #: Each sample's index in the task, or −1 if the extractor appended it.
    task_indices: NDArray[Any]


def extract_features(extractor: FeatureExtractor, task: Task) -> TaskFeatures:
    """Fit `extractor`. A text is excluded if it is blank or has no term of the vocabulary."""
    schema = task.schema
    is_filled = ~(find_empty_documents(task.documents, schema) & schema.is_text)
    is_target = task.roles[0].target[is_filled]
    feature_map, X = extractor.fit(task.documents[is_filled], schema, is_target, task.parallel)
    is_used = ~(find_empty_rows(X) & schema.is_text)
    task_indices = np.full(len(is_used), -1)
    task_indices[: is_filled.sum()] = np.flatnonzero(is_filled)
    return TaskFeatures(
        feature_map,
        get_views(feature_map, schema),
        X if is_used.all() else X[is_used],
        [metadata[is_filled].pad_samples(len(is_used))[is_used] for metadata in task.roles],
        task_indices[is_used],
    )
