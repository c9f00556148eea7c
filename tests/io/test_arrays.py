"""Matrices in .npz and .mat files, and in-memory DataFrames."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import savemat

import mda
from mda.data.columns import Columns
from mda.errors import InputError
from mda.io.read_options import ReadOptions
from mda.io.tables import read_table, read_task

X = np.arange(12.0).reshape(4, 3) % 5
Y = [1, 2, 2, 1]


def write_arrays(path, **arrays):
    if path.suffix == ".mat":
        savemat(path, arrays)
    else:
        np.savez(path, **arrays)
    return path


def to_list(documents):
    return (documents.toarray() if sp.issparse(documents) else documents).tolist()


@pytest.mark.parametrize(
    ("name", "arrays", "labels"),
    [
        ("a.npz", {"X": X, "y": Y}, Y),
        ("a.npz", {"anything": X, "labels": list("abba")}, list("abba")),
        ("a.mat", {"fts": X, "labels": np.array(Y, float)[:, None]}, Y),
        ("a.mat", {"fea": sp.csc_matrix(X.T), "gnd": Y}, Y),
        ("a.mat", {"X": X, "y": ["no", "yes", "yes", "no"]}, ["no", "yes", "yes", "no"]),
        ("a.mat", {"X": X, "y": np.array(["a", "bb", "bb", "a"], object)}, ["a", "bb", "bb", "a"]),
    ],
)
def test_matrix_and_labels_are_detected(tmp_path, name, arrays, labels):
    table = read_table(write_arrays(tmp_path / name, **arrays))
    assert (to_list(table.documents), repr(table.labels.tolist())) == (X.tolist(), repr(labels))


def test_sparse_target_aligns_with_dense_source(tmp_path):
    sp.save_npz(tmp_path / "t.npz", sp.csr_array(X))
    (source,), target = read_task([write_arrays(tmp_path / "s.npz", X=X, y=Y)], tmp_path / "t.npz")
    assert source.documents.toarray().tolist() == target.documents.toarray().tolist() == X.tolist()
    assert not target.labelled.any()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"Xs": X, "Xt": X}, r"could be 'Xs' \(4, 3\), 'Xt' \(4, 3\). Name one with --features"),
        ({"X": X, "y": Y, "labels": Y}, "Name one with --label"),
        ({"X": X, "y": [1, 2]}, r"'y' has the shape \(2,\)"),
        ({"X": X, "y": np.eye(4, 2)}, r"'y' has the shape \(4, 2\)"),
        ({"X": np.where(X == 4, np.nan, X)}, "row 2: 'X' holds a value that is not a finite"),
        ({"X": X, "y": np.array(Y, object)}, "Pickles are never loaded"),
        ({"y": Y}, "no numeric matrix"),
    ],
)
def test_invalid_or_ambiguous_arrays_are_rejected(tmp_path, arrays, message):
    with pytest.raises(InputError, match=rf"a\.npz.*{message}"):
        read_table(write_arrays(tmp_path / "a.npz", **arrays))


def test_columns_select_arrays_by_name(tmp_path):
    path = write_arrays(tmp_path / "a.mat", Xs=X, Xt=2 * X, Yt=Y)
    table = read_table(path, ReadOptions(Columns(label="Yt", features=["Xt"])))
    assert (table.documents.tolist(), table.labels.tolist()) == ((2 * X).tolist(), Y)


def test_directory_loads_one_file_per_domain_or_split(tmp_path):
    write_arrays(tmp_path / "web_cam.mat", fts=sp.csc_matrix(X), labels=Y)
    write_arrays(tmp_path / "dslr_train.npz", X=X[:2], y=Y[:2])
    write_arrays(tmp_path / "dslr_test.npz", X=X[2:], y=Y[2:])
    domains = mda.load_dataset(tmp_path).domains
    assert to_list(domains["dslr"].test.documents) == X[2:].tolist()
    assert (len(domains["web_cam"].train), len(domains["web_cam"].test)) == (2, 2)
    write_arrays(tmp_path / "other.npz", X=X[:, :2], y=Y)
    with pytest.raises(InputError, match=r"other\.npz has 2 features, where 3 are expected"):
        mda.load_dataset(tmp_path)


def test_domain_and_split_arrays_are_used(tmp_path):
    path = write_arrays(
        tmp_path / "a.npz", X=X, y=Y, domain=[7, 7, 8, 8], split=["train", "test"] * 2
    )
    test = mda.load_dataset(path).domains["8"].test
    assert (test.documents.tolist(), test.labels.tolist()) == (X[3:].tolist(), [1])


def test_adapt_and_predict_accept_matrix_files(tmp_path):
    y = np.arange(60) % 2
    rows = np.random.default_rng(0).normal(size=(60, 8)) + 3 * y[:, None]
    source, target = (
        write_arrays(tmp_path / "s.mat", X=rows, y=y),
        write_arrays(tmp_path / "t.npz", X=rows),
    )
    result = mda.adapt(source, target, method="msda")
    mda.predict(result.model, target, tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")["prediction"]) == y.tolist()
    assert list(result.table["prediction"]) == y.tolist()


def test_dataframe_index_and_columns_are_preserved():
    source = pd.DataFrame(X).assign(label=pd.Categorical(["a", "b", None, "a"]))
    target = pd.DataFrame(X[:, ::-1], index=list("ppqr"), columns=[2, 1, 0])
    (first,), table = read_task([source], target)
    assert (first.labels.tolist(), table.documents.tolist()) == (["a", "b", "a"], X.tolist())
    pd.testing.assert_frame_equal(table.with_columns(prediction=Y), target.assign(prediction=Y))
    assert list(target) == [2, 1, 0]


def test_dataframe_array_cells_are_read_as_vectors():
    assert read_table(pd.DataFrame({"vector": list(X)})).documents.tolist() == X.tolist()


def test_dataframe_and_file_have_equal_fingerprints(tmp_path):
    frame = pd.DataFrame({"text": list("abcd"), "label": list("xyxy"), "domain": list("ppqq")})
    frame.to_csv(tmp_path / "r.csv", index=False)
    assert mda.load_dataset(frame).fingerprint == mda.load_dataset(tmp_path / "r.csv").fingerprint


def test_dataframe_error_cites_index_label():
    with pytest.raises(InputError, match="the DataFrame, row b: the feature 'x' is 'inf'"):
        read_table(pd.DataFrame({"x": [1, np.inf]}, index=["a", "b"]))
    with pytest.raises(InputError, match="the DataFrame has no rows"):
        read_table(pd.DataFrame({"text": []}))
