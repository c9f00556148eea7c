"""Active learning: selection of the rows to label, and the column for their labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.base.predictor import Prediction
from mda.data.columns import Columns
from mda.data.records import Fields
from mda.data.schema import Documents
from mda.data.splitting import hash_documents
from mda.data.text import tokenize
from mda.io.table import Table
from mda.quantification.scores import compute_margins


def select_query_samples(
    prediction: Prediction, is_candidate: NDArray[np.bool_], query_size: int
) -> NDArray[np.bool_]:
    """Return the mask of `query_size` candidates, by systematic sampling along each class's margin.

    Low margins are sampled three times as densely as high ones. They are the most informative for
    training, but the prevalence and accuracy estimates need high margins too.
    """
    n_samples = len(is_candidate)
    if prediction.scores is None:
        margins = np.random.default_rng(0).random(n_samples)
    else:
        margins = compute_margins(prediction.scores)
    candidates = np.flatnonzero(is_candidate)
    margins = margins[candidates]
    margin_ranks = margins.argsort().argsort()
    weights = 1.5 - margin_ranks / max(len(candidates), 1)
    order = np.lexsort((margins, prediction.class_indices[candidates]))

    query_size = min(query_size, len(candidates))
    steps = np.arange(query_size)
    thresholds = (steps + 0.5) * weights.sum() / max(query_size, 1)
    indices = np.cumsum(weights[order]).searchsorted(thresholds)
    # If nearly all candidates are queried, two thresholds can select one row. Shift the second.
    offsets = np.maximum.accumulate(indices - steps).clip(max=len(candidates) - query_size)
    return np.isin(np.arange(n_samples), candidates[order[steps + offsets]])


def exclude_duplicates(
    is_candidate: NDArray[np.bool_],
    documents: Documents,
    is_labelled: NDArray[np.bool_],
    query_size: int,
) -> NDArray[np.bool_]:
    """Return `is_candidate` without the copies of a labelled row or of an earlier candidate.

    `documents` and `is_labelled` cover the source rows and then the target rows, and
    `is_candidate` only the latter. Texts are copies if they have the same words. Rows of features
    can be equal by chance, so their copies remain if there are fewer than `query_size` others.
    """
    fields = Fields.from_documents(documents)
    if fields.texts is not None:
        words = [" ".join(tokenize(text)) or text for text in fields.texts]
        documents = fields._replace(texts=np.array(words, object)).to_documents()
    hashes = hash_documents(documents)
    target_hashes = hashes[-len(is_candidate) :]
    indices = np.flatnonzero(is_candidate & ~np.isin(target_hashes, hashes[is_labelled]))
    _, first_copies = np.unique(target_hashes[indices], return_index=True)
    if fields.texts is None and len(first_copies) < query_size:
        return is_candidate
    return np.isin(np.arange(len(is_candidate)), indices[first_copies])


def add_empty_label_column(table: Table, columns: Columns) -> Table:
    """Add an empty label column. An existing one that has values is renamed to `old_label`."""
    name = columns.find("label", table.path, list(table.frame)) or columns.label or "label"
    if name in table.frame and not (table.labelled.any() or table.class_names):
        return table
    backup_name = name
    while backup_name in table.frame:
        backup_name = f"old_{backup_name}"
    frame = table.frame.rename(columns={name: backup_name})
    frame[name] = pd.Series([None] * len(table), table.frame.index, object)
    column_labels = table.original_columns
    if column_labels is not None:
        renamed_labels = column_labels.where(table.frame.columns != name, backup_name)
        column_labels = pd.Index([*renamed_labels, name])
    return replace(table, frame=frame, original_columns=column_labels)
