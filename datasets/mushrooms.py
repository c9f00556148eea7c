"""The UCI mushrooms, split into domains by stalk shape, as in skada-bench."""

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.schema import InputSchema
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

[FILE] = downloads("mushrooms").values()
STALK_SHAPE_COLUMN = 10
SHAPES = {"enlarging": "e", "tapering": "t"}


@register_dataset("mushrooms", citation="Schlimmer 1987, UCI repository", groups=["suite"])
@requires([FILE])
def mushrooms() -> Corpus:
    """Edible and poisonous mushrooms with two shapes of stalk, as 22 one-hot attributes."""
    table = np.loadtxt(FILE.fetch(), str, delimiter=",")
    one_hot = np.hstack([column[:, None] == np.unique(column) for column in table.T[1:]])
    labels = np.where(table[:, 0] == "e", "edible", "poisonous")
    rows = Split(one_hot.astype(np.float32), labels)
    domains = {name: rows[table[:, STALK_SHAPE_COLUMN] == code] for name, code in SHAPES.items()}
    schema = InputSchema.from_kind("preprocessed", one_hot.shape[1])
    return Corpus("mushrooms", split_stratified(domains), schema=schema)
