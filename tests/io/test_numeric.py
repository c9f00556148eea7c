"""Numeric columns with empty cells, in each storage type."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mda.data.schema import InputColumn
from mda.errors import InputError
from mda.io.numeric import read_numbers

pa = pytest.importorskip("pyarrow")


def read_column(values, dtype):
    column = InputColumn("numeric", "price", is_nullable=True)
    return read_numbers("table", [pd.Series(values, dtype=dtype, name="price")], [column]).ravel()


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["1.5", "", None, "-2"], "str"),
        (["1.5", "NA", "", "-2"], "str"),
        (["1,5", "", "", "-2"], "str"),
        (["1.5", "", None, "-2"], "category"),
        ([1.5, "", None, -2], object),
        ([Decimal("1.5"), None, None, Decimal(-2)], pd.ArrowDtype(pa.decimal128(2, 1))),
    ],
)
def test_empty_cells_become_nan(values, dtype):
    np.testing.assert_array_equal(read_column(values, dtype), [1.5, np.nan, np.nan, -2])


def test_null_type_is_all_nan():
    assert np.isnan(read_column([None, None], pd.ArrowDtype(pa.null()))).all()


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["", "inf", "1"], "str"),
        ([None, [1.0], [2.0]], object),
        ([None, [1.0], [2.0]], pd.ArrowDtype(pa.list_(pa.float64()))),
    ],
)
def test_invalid_cell_beside_empty_cell_is_rejected(values, dtype):
    with pytest.raises(InputError, match="row 1: the feature 'price'"):
        read_column(values, dtype)
