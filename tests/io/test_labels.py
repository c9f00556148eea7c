"""Ambiguous labels, and features that leak the label."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_iris

from mda import load_dataset
from mda.data.columns import Columns
from mda.errors import InputError
from mda.io.read_options import ReadOptions
from mda.io.tables import read_task


@pytest.fixture
def write_labels(tmp_path):
    """Return a function that writes one row per space-separated label."""

    def write(name, labels):
        if name.endswith(".csv"):
            lines = ["text,label", *(f"fine,{label}" for label in labels.split())]
        else:
            lines = [f"{label} 1:1" for label in labels.split()]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def read_feature_names(tmp_path):
    """Return a function that reads a frame as a source and returns its feature names."""

    def read(frame, features=()):
        frame.to_csv(path := tmp_path / "r.csv", index=False)
        return read_task([path], path, ReadOptions(Columns(features=features)))[1].schema.features

    return read


def test_conflicting_source_label_sets_are_rejected(write_labels):
    sources = [write_labels("a.csv", "0 1"), write_labels("b.csv", "-1 1")]
    with pytest.raises(InputError, match=r"a\.csv are \{0, 1\}.*b\.csv are \{-1, 1\}.*=-1,0,1"):
        read_task(sources, sources[0])
    tables, _ = read_task(sources, sources[0], ReadOptions(classes=[-1, 0, 1]))
    assert [table.labels.tolist() for table in tables] == [["0", "1"], ["-1", "1"]]
    with pytest.raises(InputError, match=r"b\.csv, row 2: the label '-1' is not one of --classes"):
        read_task(sources, sources[0], ReadOptions(classes=[0, 1]))


def test_nested_source_label_sets_warn(write_labels):
    sources = [write_labels("a.csv", "bad good"), write_labels("b.csv", "bad fair good")]
    with pytest.warns(UserWarning, match=r"\{bad, good\}.*\{bad, fair, good\}"):
        read_task(sources, sources[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", ["good fair", "NA NA"])
def test_single_class_sources_and_new_target_labels_are_accepted(write_labels, target):
    sources = [write_labels("a.csv", "good"), write_labels("b.csv", "bad")]
    assert read_task(sources, write_labels("t.csv", target))[1].labels.tolist() == target.split()


@pytest.mark.parametrize("role", ["domain", "split"])
def test_conflicting_domain_or_split_label_sets_are_rejected(tmp_path, role):
    path = tmp_path / "r.csv"
    path.write_text(f"text,label,{role}\na,0,test\nb,1,test\nc,-1,train\nd,1,train\n")
    with pytest.raises(InputError, match=rf"{role} 'test'.*\{{0, 1\}}.*'train'.*\{{-1, 1\}}"):
        load_dataset(path)
    domains = load_dataset(path, classes=[-1, 0, 1]).domains.values()
    assert sum(len(domain.train) + len(domain.test) for domain in domains) == 4


def test_conflicting_label_sets_in_directory_are_rejected(write_labels, tmp_path):
    write_labels("a_train.svm", "0 1")
    write_labels("b_test.svm", "-1 +1")
    with pytest.raises(InputError, match=r"\{0, 1\}.*\{-1, 1\}"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "marker", "row"),
    [
        ("r.svm", "0", 2),
        ("r.svm", "NaN", 2),
        *(("r.csv", marker, 3) for marker in ("NA", "NaN", "#N/A", "null", "inf")),
    ],
)
def test_ambiguous_label_is_resolved_by_unlabelled_or_classes(write_labels, name, marker, row):
    path, clean = write_labels(name, f"-1 {marker} 1"), write_labels(f"clean-{name}", "-1 1")
    for files in ([path], clean), ([clean], path):
        with pytest.raises(InputError, match=rf"/{name}, row {row}: .*--unlabelled .*--classes"):
            read_task(*files)
    (table,), _ = read_task([path], path, ReadOptions(unlabelled=marker))
    assert table.labelled.tolist() == [True, False, True]
    (table,), _ = read_task([path], path, ReadOptions(classes=["-1", marker, "1"]))
    assert table.labels.astype(str).tolist() == ["-1", marker, "1"]


def test_svmlight_zero_labels_in_separate_file_are_ambiguous(write_labels, tmp_path):
    write_labels("a_train.svm", "-1 1")
    write_labels("b_train.svm", "0 0")
    with pytest.raises(InputError, match=r"b_train\.svm, row 1: .*--unlabelled 0"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, unlabelled=0).domains["b"].unlabelled.shape == (2, 2)


def test_scientific_notation_label_matches_integer(write_labels):
    target = write_labels("t.csv", "1.000000000000000000e+00 0e+00")
    assert read_task([write_labels("s.csv", "0 1")], target)[1].labels.tolist() == ["1", "0"]


def test_rating_leak_is_omitted_unless_listed_by_name(read_feature_names):
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, 40)
    frame = pd.DataFrame({"x": rng.normal(size=40), "stars": stars, "label": stars > 3})
    for features in (), ["*s", "x"]:
        with pytest.warns(UserWarning, match="'stars' determines the label, a leak"):
            assert read_feature_names(frame, features) == ["x"]
    assert read_feature_names(frame, ["x", "stars"]) == ["x", "stars"]


def test_separating_continuous_feature_warns(read_feature_names):
    frame = load_iris(as_frame=True).frame[:100].rename(columns={"target": "label"})
    with pytest.warns(UserWarning, match="petal .* may be a leak"):
        assert len(read_feature_names(frame)) == 4


@pytest.mark.parametrize(("n", "copies"), [(6, 1), (20, 1), (30, 1), (12, 5)])
def test_small_random_tables_are_not_flagged_as_leaks(read_feature_names, n, copies):
    rng = np.random.default_rng(n)
    frame = pd.DataFrame(np.c_[rng.integers(1, 6, (n, 20)), rng.integers(0, 1000, (n, 20))])
    frame["label"] = np.arange(n) % 2
    with warnings.catch_warnings(action="error"):
        assert len(read_feature_names(pd.concat([frame] * copies))) == 40


def write_sparse(path, X, y):
    if path.suffix == ".svm":
        dump_svmlight_file(X, y, str(path))
    elif path.suffix == ".mat":
        savemat(path, {"X": sp.csc_array(X), "y": y})
    else:
        X = sp.csr_array(X)
        arrays = {"data": X.data, "indices": X.indices, "indptr": X.indptr}
        np.savez(path, format="csr", shape=X.shape, y=y, **arrays)
    return path


@pytest.mark.parametrize("suffix", [".svm", ".npz", ".mat"])
@pytest.mark.parametrize("class_values", [[0, 1], [1, 0], [-1, 1], [2, 0, 0.5]])
def test_sparse_label_copy_is_rejected(tmp_path, suffix, class_values):
    y = np.arange(60) % len(class_values)
    X = np.random.default_rng(0).poisson(0.5, (60, 10)).astype(float)
    X[:, 7] = np.take(class_values, y)
    path = write_sparse(tmp_path / f"a_train{suffix}", X, y)
    with pytest.raises(InputError, match="index 7 is a copy of the label"):
        read_task([path], path)
    with pytest.raises(InputError, match="index 7 is a copy of the label"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(("n_rows", "minority_count"), [(10, 5), (16, 8), (200, 1), (200, 2)])
def test_chance_match_of_sparse_term_is_accepted(tmp_path, n_rows, minority_count):
    y = (np.arange(n_rows) < minority_count).astype(int)
    density = minority_count / n_rows
    X = (np.random.default_rng(0).random((n_rows, 3000)) < density).astype(float)
    X[:, 0] = y
    path = write_sparse(tmp_path / "r.npz", X, y)
    assert len(read_task([path], path)[1]) == n_rows


@pytest.mark.parametrize(
    ("source_labels", "other_labels", "expected_labels"),
    [
        ("True False", "1.0 0.0", ["True", "False"]),
        ("True False", "TRUE 0", ["True", "False"]),
        ("1 0", "FALSE TRUE", ["0", "1"]),
    ],
)
def test_booleans_match_zero_and_one(write_labels, source_labels, other_labels, expected_labels):
    other_path = write_labels("b.csv", other_labels)
    sources, target = read_task([write_labels("a.csv", source_labels), other_path], other_path)
    assert sources[1].labels.tolist() == target.labels.tolist() == expected_labels


def test_booleans_do_not_match_three_class_codes(write_labels):
    paths = [write_labels("a.csv", "true false"), write_labels("b.csv", "0 1 2")]
    with pytest.raises(InputError, match="Spell them alike"):
        read_task(paths, paths[0])
