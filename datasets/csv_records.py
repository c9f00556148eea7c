"""Rows of the corpora that are published as CSV files with a header."""

from typing import Any

from mda.data.download import Download


def read_records(file: Download) -> list[dict[Any, str]]:
    """Return each row by column name. Spaces after a comma are not part of a name or a value."""
    import pandas as pd

    table = pd.read_csv(file.fetch(), dtype=str, na_filter=False, skipinitialspace=True)
    return list(table.to_dict("records"))
