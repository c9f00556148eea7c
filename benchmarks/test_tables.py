"""`adapt` and `predict` on tables of numbers and categories, against scikit-learn and pandas."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mda

#: The number of numeric columns, and of categories in the categorical column.
SHAPES = {"numeric": (20, 0), "mixed": (8, 40), "many categories": (8, 5000), "wide": (2000, 0)}
READERS = {
    "csv": pd.read_csv,
    "jsonl": partial(pd.read_json, lines=True),
    "parquet": pd.read_parquet,
    "xlsx": pd.read_excel,
}
WRITERS = {
    "csv": pd.DataFrame.to_csv,
    "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": pd.DataFrame.to_excel,
}


def build_table(shape, row_count, shift=0.0):
    number_count, category_count = SHAPES[shape]
    random = np.random.default_rng([row_count, bool(shift)])
    y = random.integers(2, size=row_count)
    X = random.normal(shift, size=(row_count, number_count))
    X += 0.4 * np.outer(y, np.linspace(-1, 1, number_count))
    X[random.random(row_count) < 0.05, 1] = np.nan
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    if category_count:
        noisy_y = y ^ (random.random(row_count) < 0.3)
        codes = (2 * random.zipf(1.2, row_count) + noisy_y) % category_count
        table["merchant"] = [f"shop {code}" for code in codes]
    return table.assign(label=y)


def write_table(table, path):
    WRITERS[path.suffix[1:]](table, path, index=False)
    return path


def fit_reference(source):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    pipeline = make_pipeline(columns, LogisticRegression())
    return pipeline.fit(source.drop(columns="label"), source.label)


def label_file(pipeline, path, output_path):
    table = READERS[path.suffix[1:]](path)
    write_table(table.assign(prediction=pipeline.predict(table)), output_path)


@pytest.mark.parametrize("case", ["scikit-learn", "files", "DataFrames"])
@pytest.mark.parametrize(
    ("shape", "row_count"),
    [
        ("numeric", 2000),
        ("numeric", 100_000),
        ("mixed", 2000),
        ("many categories", 100_000),
        ("wide", 300),
    ],
)
def test_adapt(timed, tmp_path, shape, row_count, case):
    tables = build_table(shape, min(row_count, 20_000)), build_table(shape, row_count, 0.2)
    source, target = map(write_table, tables, [tmp_path / "source.csv", tmp_path / "target.csv"])
    out = tmp_path / "out.csv"
    adapt = mda.adapt  # Imported before it is timed.
    jobs = {
        "scikit-learn": lambda: label_file(fit_reference(pd.read_csv(source)), target, out),
        "files": lambda: adapt(source, target, out=out),
        "DataFrames": lambda: adapt(*tables),
    }
    timed(f"adapt, {shape}, {row_count:,} target rows", jobs[case])


@pytest.mark.parametrize("case", ["no labels", "ten sources", "active learning", "half labelled"])
def test_adapt_labels(timed, case):
    source, target = build_table("numeric", 20_000), build_table("numeric", 100_000, 0.2)
    source_count = 10 if case == "ten sources" else 1
    sources = [source[start::source_count] for start in range(source_count)]
    label_count = {"active learning": 200, "half labelled": 50_000}.get(case, 0)
    target = target.assign(label=target.label[:label_count])
    options = {"use_labels": bool(label_count), "ask": 100 * (case == "active learning")}
    timed("sources and target labels", partial(mda.adapt, sources, target, **options))


@pytest.mark.parametrize("case", ["scikit-learn", "new output", "existing output"])
@pytest.mark.parametrize(
    ("suffix", "row_count"),
    [("csv", 100_000), ("jsonl", 100_000), ("parquet", 100_000), ("xlsx", 5000)],
)
def test_predict(timed, tmp_path, suffix, row_count, case):
    source, target = build_table("mixed", 2000), build_table("mixed", row_count, 0.2)
    path, out = write_table(target, tmp_path / f"new.{suffix}"), tmp_path / f"out.{suffix}"
    if case == "scikit-learn":
        job = partial(label_file, fit_reference(source), path, out)
    else:
        job = partial(mda.predict, mda.adapt(source, target[:2000]).model, path, out)
    if case == "existing output":
        job()
    timed(f"predict, {row_count:,} rows as {suffix}", job)
