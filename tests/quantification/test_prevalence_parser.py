import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mda.quantification.prevalence_parser import format_prevalence, parse_prevalence


def test_series_is_matched_by_its_index():
    prevalence = pd.Series(list("bbba")).value_counts(normalize=True)
    assert_allclose(parse_prevalence(prevalence, ["a", "b"]), [0.25, 0.75])
    assert format_prevalence(prevalence) == "b=0.75,a=0.25"


@pytest.mark.parametrize("prevalence", [[0.2, 0.8], {"a": 0.8}, "A=0.2"])
def test_classes_that_differ_only_in_case_stay_distinct(prevalence):
    assert_allclose(parse_prevalence(prevalence, ["A", "a"]), [0.2, 0.8])
