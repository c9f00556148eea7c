"""The UCI heart disease records of four hospitals."""

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import Download, requires
from mda.data.schema import InputColumn, InputSchema
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("heart")
#: The names of the UCI documentation, for the files' columns X1 to X13.
NAMES = (
    *("age", "sex", "cp", "trestbps", "chol", "fbs", "restecg"),
    *("thalach", "exang", "oldpeak", "slope", "ca", "thal"),
)
CATEGORICAL = {"cp", "restecg", "slope", "thal"}
MISSING_CODE = -9
SCHEMA = InputSchema.from_columns(
    InputColumn("categorical" if name in CATEGORICAL else "numeric", name, is_nullable=True)
    for name in NAMES
)


@register_dataset(
    "heart", citation="Janosi, Steinbrunn, Pfisterer and Detrano 1988", groups=["natural"]
)
@requires(FILES.values())
def heart() -> Corpus:
    """Patients of four hospitals, as 9 numeric and 4 categorical columns with missing values."""
    domains = {name.split(".")[1]: _read_hospital(file) for name, file in sorted(FILES.items())}
    return Corpus("heart", split_stratified(domains), schema=SCHEMA)


def _read_hospital(file: Download) -> Split:
    import pandas as pd

    from mda.io.cells import read_documents

    path = file.fetch()
    table = pd.read_csv(path, header=0, names=[*NAMES, "diagnosis"], na_values=[MISSING_CODE, "?"])
    table["chol"] = table["chol"].replace(0, np.nan)  # Not measured.
    labels = np.where(table["diagnosis"] > 0, "disease", "healthy")
    return Split(read_documents(path, dict(table.items()), SCHEMA), labels)
