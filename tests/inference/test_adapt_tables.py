"""`adapt`, `predict` and the leaderboard on numeric and mixed tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mda
from mda import registry
from mda.data.columns import Columns
from mda.errors import InputError
from mda.methods.configuration import build_estimator, get_setting_names
from tests.encoders import install_stub_encoder

CASES = Path(__file__).parents[1] / "cases"
COLUMNS = Columns(["title", "body"], features=["price"], categorical=["colour"])
OPTIONS = ["--text", "title", "--text", "body", "--features", "price", "--categorical", "colour"]
NUMERIC_METHODS = [name for name, method in registry.methods.items() if not method.needs]


def build_table(seed, n_rows=300):
    """Each of the body, the price and the colour agrees with the label in about 75% of the rows."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    is_good, is_red = (y ^ (rng.random(n_rows) < 0.25) for _ in range(2))
    price = np.exp(rng.normal(3 + 0.7 * y, 0.5)).round(2)
    fillers = [" ".join(f"w{index}" for index in row) for row in rng.integers(30, size=(n_rows, 4))]
    return pd.DataFrame(
        {
            "title": np.where(rng.random(n_rows) < 0.5, "", "my review"),
            "body": np.where(is_good, "good ", "bad ") + np.array(fillers),
            "price": np.where(rng.random(n_rows) < 0.05, np.nan, price),
            "colour": np.where(is_red, "dark red, or crimson", "blue"),
            "note": "none",
            "label": np.where(y, "pos", "neg"),
        }
    )


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "source.csv", tmp_path / "target.csv"
    for seed, path in enumerate(paths):
        build_table(seed).to_csv(path, index=False)
    return paths


@pytest.mark.parametrize("method", NUMERIC_METHODS)
def test_predictions_do_not_depend_on_column_unit(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 4)) + 0.7 * (np.arange(80) % 2)[:, None])
    frame = frame.add_prefix("x").assign(label=np.arange(80) % 2, domain=np.repeat(["a", "b"], 40))
    names = get_setting_names(build_estimator(registry.methods[method]))
    settings = {name: 2 for name in ("max_epochs", "n_estimators") if name in names}
    scores = []
    for factor in (1, 1000):
        table = frame.assign(x0=frame.x0 * factor)
        result = mda.adapt(table[:40], table[40:], method=method, settings=settings)
        scores.append(result.table[["prediction", "score"]].astype(float))
    assert_allclose(*scores, atol=0.01, rtol=0.01)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_source_only_matches_standardized_logistic_regression(load):
    frame = load(as_frame=True).frame.sample(frac=1, random_state=0)
    source, target = frame[:80], frame[80:]
    reference = make_pipeline(StandardScaler(), LogisticRegression())
    reference.fit(source.iloc[:, :-1], source.target)
    result = mda.adapt(source, target, method="source-only", columns=Columns(label="target"))
    assert_array_equal(result.table.prediction, reference.predict(target.iloc[:, :-1]))


@pytest.mark.parametrize("method", ["source-only", "msda-st"])
def test_mixed_table_beats_text_and_columns_alone(method):
    source, target = build_table(0), build_table(1, 600)

    def compute_accuracy(names, **options):
        tables = (table[[*names, "label"]] for table in (source, target))
        return mda.adapt(*tables, method=method, **options).target_accuracy

    best_alone = max(compute_accuracy(["body"]), compute_accuracy(["price", "colour"]))
    assert compute_accuracy(source.columns[:-1], columns=COLUMNS) > best_alone


@pytest.mark.parametrize("options", [[], ["--compact"], ["--method", "msda"]])
def test_saved_model_labels_files_and_dataframes(run, files, options):
    status, output = run("adapt", *files, "--out", "a.csv", "--save", "model", *OPTIONS, *options)
    assert status == 0
    for line in ("title, body", "Numeric column  ", "note (not named)", "Missing values"):
        assert line in output
    assert run("predict", "model", files[1], "--out", "b.csv")[0] == 0
    adapted, predicted = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert np.mean(adapted.prediction == predicted.prediction) > (0.9 if options else 0.999)
    model = mda.load_model("model")
    assert_array_equal(model.predict(build_table(1).iloc[:, ::-1]), predicted.prediction)
    with pytest.raises(InputError, match="no feature column 'price'"):
        model.predict(build_table(1).drop(columns="price"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep_layers": True}, ["terms", "embedding", "tabular"]),
        ({"method": "source-only"}, ["embedding", "tabular"]),
        ({"compact": True}, ["terms", "tabular"]),
    ],
)
def test_encoder_views_precede_tabular_view(monkeypatch, tmp_path, options, expected):
    encoder, path = install_stub_encoder(monkeypatch, tmp_path), tmp_path / "saved"
    source, target = build_table(0, 100), build_table(1, 100)
    result = mda.adapt(source, target, columns=COLUMNS, encoder=encoder, save=path, **options)
    model = mda.load_model(path)
    assert [view.kind for view in model.views] == expected
    assert np.mean(model.predict(target) == result.table.prediction) > 0.8


def test_model_stores_no_category_of_one_row(tmp_path):
    source, target = build_table(0), build_table(1)
    source.loc[0, "colour"], target.loc[0, "colour"] = "ann smith", "bob jones"
    mda.adapt(source, target, columns=COLUMNS, save=tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"blue" in content
    assert b"smith" not in content
    assert b"jones" not in content


@pytest.mark.parametrize("dropped", [[], ["title", "body"]])
def test_explanations_name_columns_and_are_replaced_in_next_run(tmp_path, dropped):
    source, target = (build_table(seed).drop(columns=dropped) for seed in (0, 1))
    options = {
        "method": "source-only",
        "explain": True,
        "columns": Columns() if dropped else COLUMNS,
    }
    for _ in range(2):
        table = mda.adapt(source, target, out=tmp_path / "out.csv", **options).table
    entries = set(", ".join(table.explanation[table.prediction == "pos"]).split(", "))
    assert {"price=high", "colour=dark red; or crimson"} <= entries
    assert "price=low" not in entries
    assert ("good" in entries) == (not dropped)
    result = mda.adapt(source, tmp_path / "out.csv", use_labels=True, **options)
    assert "explanation" in result.replaced


@pytest.mark.parametrize(
    ("name", "columns", "features", "min_accuracy"),
    [
        ("unscaled", Columns(label="clf_target"), 6, 0.85),
        ("numeric-body", Columns(label="Survived"), 4, 0.8),
        ("vector-cells", Columns(features=["embedding"]), 1, 0.85),
    ],
)
def test_numeric_case_files_are_learned(name, columns, features, min_accuracy):
    paths = CASES / f"{name}-source.csv", CASES / f"{name}-target.csv"
    result = mda.adapt(*paths, method="source-only", columns=columns)
    assert len(result.layout.features) == features
    assert result.target_accuracy >= min_accuracy
    assert result.missing_counts == ({"body": 358} if name == "numeric-body" else {})


@pytest.mark.parametrize("dropped", [[], ["title", "body"]])
def test_leaderboard_runs_on_mixed_table(dropped):
    tables = [build_table(seed).assign(domain=name) for seed, name in enumerate("ab")]
    results = mda.leaderboard(
        pd.concat(tables).drop(columns=[*dropped, "note"]),
        "source-only,msda,hhtl",
        pairs="a:b",
        select="source-cv",
        columns=Columns() if dropped else COLUMNS,
    ).set_index("method")
    assert results.status["hhtl"] == "skipped"
    assert (results.accuracy[["source-only", "msda"]] > 0.7).all()


def test_word_has_separate_weight_in_each_text_column(tmp_path):
    is_positive = np.arange(200) % 2
    frame = pd.DataFrame(
        {
            "pros": np.where(is_positive, "pay", "parking"),
            "cons": np.where(is_positive, "parking", "pay"),
            "label": is_positive,
        }
    )
    frame.loc[0, "cons"] += " 4111111111111111"
    target = frame[100:].assign(reviewer="ann")
    result = mda.adapt(frame[:100], target, columns=Columns(["pros", "cons"]), save=tmp_path / "m")
    assert result.target_accuracy == 1
    assert result.layout.unused == {"reviewer": "only in the target"}
    assert b"4111111111111111" not in (tmp_path / "m").read_bytes()
    model = mda.load_model(tmp_path / "m")
    assert_array_equal(model.predict(target), target.label)
    with pytest.raises(InputError, match="2 text columns"):
        model.predict(["pay"])


def test_default_keeps_weak_text_beside_strong_columns():
    source, target = build_table(0), build_table(2, 600)
    result = mda.adapt(source, target, columns=COLUMNS)
    assert result.target_accuracy > result.source_only_accuracy - 0.02


def test_model_stores_no_category_of_one_duplicated_row():
    source, target = build_table(0, 60), build_table(1, 60)
    source.loc[0, "colour"] = "private"
    result = mda.adapt(source, pd.concat([target, source[:1]]), columns=COLUMNS)
    assert "colour=blue" in result.model.views[-1].names
    assert "colour=private" not in result.model.views[-1].names


def test_summary_and_stored_arguments_keep_the_input_columns(run, tmp_path):
    for seed, name in enumerate(["s.csv", "t.csv"]):
        table = build_table(seed, 60).rename(columns={"price": "price, net"})
        table.assign(domain=name).to_csv(tmp_path / name, index=False)
    files = [tmp_path / "s.csv", tmp_path / "t.csv"]
    _, output = run("adapt", *files, "--out", tmp_path / "o.csv")
    assert "after --text body" in " ".join(output.split())
    result = mda.adapt(*files, columns=Columns(features=["price, net"]))
    assert result.layout.unused["domain"] == "the domain"
    assert result.model.adapt_arguments[1:] == ["--features", '"price, net"']
