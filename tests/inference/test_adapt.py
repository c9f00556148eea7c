import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB

import mda
from mda import registry
from mda.errors import InputError, TooLargeError
from mda.linalg import Solver
from mda.methods import LayerStack
from mda.methods.configuration import build_estimator
from tests.conftest import make_reviews
from tests.oracles import likeness

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLOSED_FORM = [
    name
    for name, method in registry.methods.items()
    if "closed-form" in method.groups and "target-labels" not in method.needs
]


def review_table(domain, names=("bad", "good"), n=150):
    X, y = make_reviews(n, domain, n_classes=len(names))
    words = np.array([f"w{i} " for i in range(60)])
    texts = ["".join(words.repeat(row)) for row in X.toarray().astype(int)]
    return pd.DataFrame(
        {"id": [f"{i:04}" for i in range(n)], "text": texts, "label": np.array(names)[y]}
    )


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "source.csv", tmp_path / "target.csv"
    for domain, path in enumerate(paths):
        review_table(domain).to_csv(path, index=False)
    return paths


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_adapt_command_labels_rows_in_order(run, files):
    status, output = run("adapt", *files, "--out", "out.csv", "--save", "model", "--terms", 100)
    assert status == 0
    for line in ("Expected accuracy", "Agrees with source-only", "class shares", "on 150 labels"):
        assert line in output
    out = read("out.csv")
    assert list(out) == ["id", "text", "label", "prediction", "score", "probability"]
    assert out.iloc[:, :3].equals(read(files[1]))
    assert (out.prediction == out.label).mean() > 0.85
    command = [sys.executable, "-m", "mda", "predict", "model", files[1], "--out", "again.csv"]
    subprocess.run(command, check=True)
    assert read("again.csv").prediction.equals(out.prediction)


def test_predictions_ignore_target_labels(files):
    first = mda.adapt(*files, n_terms=100)
    target = read(files[1])
    for changed in (
        target.assign(label=target.label.to_numpy()[::-1]),
        target.drop(columns="label"),
    ):
        changed.to_csv(files[1], index=False)
        again = mda.adapt(*files, n_terms=100)
        assert again.table[["prediction", "score"]].equals(first.table[["prediction", "score"]])
    assert again.target_accuracy is None
    assert first.target_accuracy > first.source_only_accuracy


@pytest.mark.parametrize("names", [(-1, 1), (False, True), ("差", "好"), ("a", "b", "c", "d")])
def test_predictions_keep_label_type(tmp_path, names):
    actual = []
    for labels in (names, range(len(names))):
        paths = [tmp_path / f"{domain}.jsonl" for domain in range(3)]
        for domain, path in enumerate(paths):
            review_table(domain, labels).to_json(path, orient="records", lines=True)
        actual.append(mda.adapt(paths[:2], paths[2], n_terms=100).table.prediction.tolist())
    assert actual[0] == [names[code] for code in actual[1]]
    assert type(actual[0][0]) is type(names[0])


def test_adapt_accepts_numeric_columns_and_omits_leak(tmp_path):
    paths = tmp_path / "source.parquet", tmp_path / "target.parquet"
    for domain, path in enumerate(paths):
        X, y = make_reviews(150, domain)
        table = pd.DataFrame(X.toarray() - 0.5).add_prefix("dim_").assign(label=y)
        table.to_parquet(path)
    assert mda.adapt(*paths).target_accuracy > 0.8
    table.assign(stars=table.label).to_parquet(paths[0])
    with pytest.warns(UserWarning, match="'stars' is a copy of the label, a leak"):
        assert "stars" not in mda.adapt(*paths).layout.features


@pytest.mark.parametrize("method", CLOSED_FORM)
def test_closed_form_method_round_trips(files, tmp_path, method):
    result = mda.adapt(*files, method=method, save=tmp_path / "model", n_terms=100)
    loaded, texts = mda.load_model(tmp_path / "model"), list(result.table.text)
    assert_array_equal(loaded.predict(texts), result.table.prediction)
    assert_allclose(abs(loaded.decision_function(texts)), result.table.score, atol=2e-4)


def test_unserializable_method_is_rejected_before_fit(files, tmp_path):
    mda.register("bayes")(lambda: MultinomialNB())
    assert mda.adapt(*files, method="bayes").trust.accuracy > 0.7
    with pytest.raises(InputError, match="cannot be saved"):
        mda.adapt("no such file.csv", files[1], method="bayes", save=tmp_path / "model")


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.sampled_from([mda.MSDA, mda.DNFC, mda.GraphMSDA, mda.RobustSRA, mda.InstanceWiseSDA]),
    st.integers(8, 60),
    st.integers(2, 200),
    st.integers(2, 4),
    st.sampled_from([np.asarray, sp.csr_matrix]),
)
def test_saved_estimator_reproduces_scores(tmp_path_factory, kind, n, d, n_classes, container):
    X = container(np.random.default_rng([n, d]).poisson(0.5, (n, d)))
    y, domains = np.arange(n) % n_classes - 1, np.where(np.arange(n) < n // 2, 1, -1)
    model = mda.AdaptedClassifier(kind(n_layers=2)).fit(X, y, domains)
    path = tmp_path_factory.mktemp("model") / "model.npz"
    mda.save_model(model, path)
    loaded = mda.load_model(path)
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-4)
    assert loaded.classes == model.classes_.tolist()


@pytest.mark.parametrize("method", sorted(set(CLOSED_FORM) - {"dnfc-kernel"}))
def test_model_file_contains_no_training_row(tmp_path, method):
    X = np.random.default_rng(0).random((20, 300))
    X[::2, ::3] += 0.4  # Without a class signal, a calibrated head can have only zeros.
    model = build_estimator(registry.methods[method]).fit(
        X, np.arange(20) % 2, np.repeat([1, -1], 10)
    )
    mda.save_model(model, tmp_path / "m")
    # A method with two feature spaces keeps each half apart.
    with np.load(tmp_path / "m") as stored:
        arrays = [array for array in stored.values() if array.ndim == 2 and array.any()]
    widths = {size for array in arrays for size in array.shape}
    parts = [part for part in (X, *np.hsplit(X, 2)) if part.shape[1] in widths]
    assert max(likeness(arrays, part) for part in parts) < 0.9


@pytest.mark.parametrize("directory", [f"models-{version}" for version in range(1, 6)])
def test_load_model_reads_every_format(directory):
    expected = json.loads((FIXTURES / directory / "expected.json").read_text())
    for name, scores in expected["scores"].items():
        model = mda.load_model(FIXTURES / directory / name)
        assert_allclose(model.decision_function(expected["texts"]), scores, atol=1e-4)
        assert model.classes == ["bad", "good"]
        if name in expected.get("probabilities", ()):
            actual = model.predict_proba(expected["texts"])[:, 1]
            assert_allclose(actual, expected["probabilities"][name], atol=1e-4)
        else:
            with pytest.raises(InputError, match="has no probabilities"):
                model.predict_proba(expected["texts"])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": 99}, "Upgrade"),
        ({"format": 1, "model": {"type": "eval", "source": "1"}}, "not a model"),
        (np.array([object()]), "not a model"),
    ],
)
def test_load_model_rejects_unknown_content(tmp_path, header, message):
    if isinstance(header, dict):
        header = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "model.npz", header=header)
    with pytest.raises(InputError, match=message):
        mda.load_model(tmp_path / "model.npz")


def test_load_model_rejects_corrupt_file(tmp_path):
    whole = (FIXTURES / "models-1" / "msda-st.npz").read_bytes()
    for content in (b"", b"text,label", whole[:-100], whole.replace(b"good", b"gold")):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            mda.load_model(tmp_path / "model")


@pytest.mark.parametrize("field", ["gain", "bias", "idf", "layout"])
def test_load_model_rejects_missing_field(tmp_path, field):
    with np.load(FIXTURES / "models-1" / "msda-st.npz") as stored:
        header = stored["header"].tobytes().replace(f'"{field}"'.encode(), b'"other"', 1)
        np.savez(tmp_path / "m.npz", **dict(stored) | {"header": np.frombuffer(header, np.uint8)})
    with pytest.raises(InputError, match="damaged"):
        mda.load_model(tmp_path / "m.npz")


def test_commands_reject_input_as_output(run, files):
    before = [path.read_bytes() for path in files]
    for outputs in (
        ["--out", files[1]],
        ["--out", "a.csv", "--save", files[0]],
        ["--out", "a.csv", "--save", "a.csv"],
    ):
        assert run("adapt", *files, *outputs)[0] == 2
    assert (
        run("predict", FIXTURES / "models-1" / "msda-st.npz", files[1], "--out", files[1])[0] == 2
    )
    assert [path.read_bytes() for path in files] == before


def test_memory_check_precedes_term_counting(files, monkeypatch):
    monkeypatch.setattr("mda.features.bag_of_words.Vocabulary", None)
    with pytest.raises(TooLargeError, match="GB"):
        mda.adapt(*files, n_terms=10**9)


def test_model_stores_text_column_name(run, files):
    for path in files:
        read(path).rename(columns={"text": "summary"}).assign(body="w1 w2").to_csv(
            path, index=False
        )
    assert run("adapt", *files, "--text", "summary", "--out", "a.csv", "--save", "model")[0] == 0
    assert run("predict", "model", files[1], "--out", "b.csv")[0] == 0
    assert read("b.csv").prediction.equals(read("a.csv").prediction)


def test_integer_columns_are_not_weighted(files):
    for seed, path in enumerate(files):
        table = pd.DataFrame(
            np.random.default_rng(seed).integers(1, 9, (99, 2)), columns=["a", "b"]
        )
        table.assign(label=table.a + table.b > 9).to_csv(path, index=False)
    result = mda.adapt(*files)
    assert (result.weighting, result.target_accuracy > 0.85) == ("none", True)


def test_model_matches_columns_by_name_or_index(tmp_path, problem):
    X, y, domains = problem
    table = pd.DataFrame(X.toarray()).add_prefix("x")
    table.to_csv(tmp_path / "new.csv", index=False)
    for rows in (X, table):
        fitted = mda.AdaptedClassifier().fit(rows, y, domains)
        mda.save_model(fitted, tmp_path / "model")
        mda.predict(tmp_path / "model", tmp_path / "new.csv", tmp_path / "out.csv")
        assert_array_equal(pd.read_csv(tmp_path / "out.csv").prediction, fitted.predict(rows))
    assert_array_equal(
        mda.load_model(tmp_path / "model").predict(table.iloc[:, ::-1]), fitted.predict(table)
    )
    with pytest.raises(InputError, match="not a DataFrame"):
        mda.predict(tmp_path / "model", table, tmp_path / "out.csv")
    with pytest.raises(InputError, match="list of one or more texts"):
        mda.load_model(FIXTURES / "models-1" / "msda-st.npz").predict("a")


def test_adapt_rejects_inconsistent_label_sets(files):
    review_table(1, (0, 1)).to_csv(files[1], index=False)
    with pytest.raises(InputError, match="Spell them alike"):
        mda.adapt(files, files[1])
    with pytest.warns(UserWarning, match="not scored"):
        assert mda.adapt(*files).target_accuracy is None


def test_adapt_rejects_source_without_text(run, files):
    assert (
        "both the text and"
        in run("adapt", *files, "--text", "label", "--label", "label", "--out", "a.csv")[1]
    )
    read(files[0]).assign(text=" ").to_csv(files[0], index=False)
    assert "has no text" in run("adapt", *files, "--out", "a.csv")[1]


def test_default_method_subclass_round_trips(files, tmp_path):
    class Mine(mda.SelfTrainedMSDA):
        pass

    mda.register("mine", weighting="tf-idf")(lambda: Mine())
    actual = mda.adapt(*files, method="mine", save=tmp_path / "model")
    assert actual.target_accuracy == mda.adapt(*files).target_accuracy
    predicted = mda.load_model(tmp_path / "model").predict(read(files[1]).text)
    assert_array_equal(predicted, actual.table.prediction)


class Shrunk(LayerStack):
    def fit_layer(self, X, rows):
        return Solver(X, penalty=10.0).reconstruct()


@pytest.mark.parametrize("method", ["shrunk", "sda", "dann", "dann-msda", "sparse-sae"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_map_based_method_round_trips(files, tmp_path, method):
    mda.register("shrunk")(lambda: Shrunk())
    settings = {} if method == "shrunk" else {"max_epochs": 3}
    result = mda.adapt(*files, method=method, save=tmp_path / "m", settings=settings)
    scores = mda.load_model(tmp_path / "m").decision_function(result.table.text)
    assert_allclose(abs(scores), result.table.score, atol=2e-4)


def test_score_is_nan_for_classifier_without_scores(files):
    mda.register("codes")(lambda: OutputCodeClassifier(MultinomialNB(), code_size=4))
    result = mda.adapt(*files, method="codes")
    assert result.table.score.isna().all()
    assert result.target_accuracy > 0.6


FOREIGN = " ".join(f"wort{i}" for i in range(25))


@pytest.mark.parametrize(
    "text", ["", " \t ", "?!", "qqq zzz", f"w1 {FOREIGN}"], ids=lambda t: t[:8]
)
@pytest.mark.parametrize("method", ["msda-st", "msda", "hhtl"])
def test_rejected_rows_score_zero_and_do_not_affect_fit(files, tmp_path, text, method):
    clean, target = mda.adapt(*files, method=method), read(files[1])
    odd = pd.DataFrame({"id": "odd", "text": text, "label": ""}, index=np.arange(0, 150, 2))
    pd.concat([target, odd]).sort_index(kind="stable").to_csv(files[1], index=False)
    actual = mda.adapt(*files, method=method)
    is_unusable, columns = actual.table.id == "odd", ["prediction", "score"]
    assert_array_equal(actual.table.prediction[~is_unusable], clean.table.prediction)
    assert_allclose(actual.table.score[~is_unusable], clean.table.score, atol=2e-4)
    assert (actual.table.score[is_unusable] == 0).all()
    assert (actual.unread, actual.shares) == (75, clean.shares)
    with pytest.warns(UserWarning, match="75 rows had no text"):
        mda.predict(actual.model, files[1], tmp_path / "again.csv")
    assert_array_equal(pd.read_csv(tmp_path / "again.csv")[columns], actual.table[columns])


def test_adapt_rejects_target_in_other_language(files):
    target = read(files[1])
    target.assign(text=target.text.str.replace("w", "v") + " w1").to_csv(files[1], index=False)
    with pytest.raises(InputError, match=r"knows only \d% of the target's words.*translate"):
        mda.adapt(*files)


def test_summary_reports_unknown_classes_and_empty_rows(run, files):
    target = review_table(1, ("bad", "good", "mixed"))
    target.assign(text=target.text.mask(target.index < 7, "")).to_csv(files[1], index=False)
    output = run("adapt", *files, "--out", "out.csv")[1]
    assert "mixed: no source has this class" in output
    assert "7 rows had no text" in output


def test_constant_target_labels_are_not_scored(files):
    read(files[1]).assign(label="good").to_csv(files[1], index=False)
    with pytest.warns(UserWarning, match="filler"):
        assert mda.adapt(*files).target_accuracy is None


def test_model_omits_unused_columns(tmp_path):
    path = tmp_path / "wide.svm"
    path.write_text(
        "".join(f"{i % 2} {1 + i % 2}:{1 + i % 3} {3 + i}:1 1048576:1\n" for i in range(40))
    )
    result = mda.adapt(path, path, save=tmp_path / "model")
    assert result.target_accuracy == 1
    assert (tmp_path / "model").stat().st_size < 10**5


def zipf_texts(n, length, seed):
    """Words as frequent as a language's. "good" and "bad" carry the label."""
    g, labels = np.random.default_rng(seed), np.resize(["bad", "good"], n)
    texts = [" ".join([own, *(f"w{k % 900}" for k in g.zipf(1.2, length))]) for own in labels]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.mark.parametrize(
    ("source_words", "rows", "target_words"), [(30, 1, 2), (30, 3, 4), (3000, 40, 5), (5, 40, 3000)]
)
def test_coverage_accepts_any_target_size_and_length(source_words, rows, target_words):
    source, target = zipf_texts(60, source_words, 0), zipf_texts(rows, target_words, 1)
    assert mda.adapt(source, target, method="source-only").unread == 0


def test_coverage_keeps_usable_row_of_two_row_target():
    target = pd.DataFrame({"text": ["good pan", "lacks style, content, class"]})
    result = mda.adapt(zipf_texts(60, 10, 0), target, method="source-only")
    assert (result.table.prediction[0], list(result.table.score > 0)) == ("good", [True, False])


@pytest.mark.parametrize("method", ["source-only", "hhtl"])
def test_coverage_ignores_padding_and_repetition(method):
    odd = pd.DataFrame({"text": ["good " * 200, "bad" + " " * 500, "good w1" + "!" * 300]})
    target = pd.concat([zipf_texts(40, 10, 1), odd])
    assert mda.adapt(zipf_texts(60, 10, 0), target, method=method, n_terms=60).unread == 0


def test_coverage_rejects_single_row_in_other_language():
    target = pd.DataFrame({"text": [f"w1 {FOREIGN}"]})
    with pytest.raises(InputError, match="knows only 4% of the target's words"):
        mda.adapt(zipf_texts(60, 30, 0), target, n_terms=30)


def test_coverage_excludes_rows_with_low_word_overlap():
    target = zipf_texts(40, 30, 1)
    foreign = target.text[:20].str.replace("w", "v").str[4:] + " w1 w2 w3 w4 w5 w6"
    target = pd.concat([target, foreign.to_frame()])
    table = mda.adapt(zipf_texts(60, 30, 0), target, method="source-only").table
    assert list(table.score == 0) == [False] * 40 + [True] * 20


def test_shares_option_sets_predicted_prevalence(run, files):
    assert run("adapt", *files, "--shares", "good=0.9,bad=0.1", "--out", "out.csv")[0] == 0
    assert (read("out.csv").prediction == "good").mean() > 0.8
    status, output = run("adapt", *files, "--shares", "god=0.9", "--out", "out.csv")
    assert (status, "Did you mean 'good'" in output) == (2, True)


def test_out_is_keyword_only(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for seed, path in enumerate(paths):
        review_table(seed).to_csv(path, index=False)
    before = paths[2].read_bytes()
    with pytest.raises(TypeError, match="positional"):
        mda.adapt(*paths)
    assert paths[2].read_bytes() == before
