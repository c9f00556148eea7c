"""Leaderboards on users' own corpora, arguments and plugins."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import MaxAbsScaler

import mda
from mda.cli.options import parse_sweep
from mda.data import Domain, Split
from mda.errors import InputError

METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "auroc", "f1"]


def map_labels(corpus, convert):
    def convert_split(split):
        return Split(split.documents, convert(split.labels == "good"))

    domains = {
        name: Domain(convert_split(domain.train), convert_split(domain.test))
        for name, domain in corpus.domains.items()
    }
    return replace(corpus, domains=domains)


@pytest.mark.parametrize("convert", [lambda y: y + 0.5, lambda y: y.astype(int).astype(object)])
def test_scores_do_not_depend_on_label_dtype(corpus, convert):
    expected = mda.leaderboard(corpus, "source-only", pairs="a:b")
    table = mda.leaderboard(map_labels(corpus, convert), "source-only", pairs="a:b")
    assert table[METRICS].equals(expected[METRICS])


def test_numpy_scalars_are_stored_as_numbers(corpus):
    mda.register("ridge", grid={"alpha": np.array([2, 3])})(lambda: RidgeClassifier())
    count = np.int64(8)
    options = {"target_labels": count, "n_terms": count, "settings": {"max_iter": count}}
    table = mda.leaderboard(corpus, "ridge", pairs="a:b", select="source-cv", **options)
    params = json.loads(table.params[0])
    assert (table.target_labels[0], params["max_iter"]) == (8, 8)
    assert params["alpha"] in (2, 3)


def test_repeated_sweep_options_give_one_row_for_each_value(corpus):
    table = mda.leaderboard(corpus, "source-only", pairs="a:b", sweep=parse_sweep(["C=1,2", "C=2"]))
    assert table.sweep.tolist() == ['{"C": 1}', '{"C": 2}']


def test_terms_on_a_dense_table_warns():
    table = pd.DataFrame({"x": np.arange(40) % 7, "label": [0, 1] * 20, "domain": [*"aabb"] * 10})
    with pytest.warns(UserWarning, match="--terms has no effect on frame"):
        mda.leaderboard(table, "source-only", pairs="a:b", n_terms=1)


class FileScaler(MaxAbsScaler):
    def __init__(self, path=""):
        super().__init__()
        self.path = path


def test_cache_key_depends_on_a_file_that_a_parameter_names(corpus, tmp_path):
    path = tmp_path / "vectors.txt"
    keys = []
    for content in ["1", "22"]:
        path.write_text(content)
        for _ in range(2):
            table = mda.leaderboard(corpus, {"scaler": FileScaler(str(path))}, pairs="a:b")
            keys.append(table.cell[0])
    assert keys[0] == keys[1] != keys[2] == keys[3]


def test_unknown_domain_in_default_pairs_is_named(corpus):
    with pytest.raises(InputError, match="Unknown domain in the dataset's pairs 'z'"):
        mda.leaderboard(replace(corpus, pairs=[("a", "z")]), "source-only")


def test_resampling_error_names_the_domain(corpus):
    with pytest.raises(InputError, match="domain 'b': Unknown class 'neutral'"):
        mda.leaderboard(corpus, "source-only", pairs="a:b", target_shares="neutral=0.5")


def test_cache_key_depends_on_the_domains_in_the_fit(corpus):
    options = {"pairs": "a:b", "protocol": "transductive"}
    corpora = corpus, replace(corpus, languages={"a": "en", "b": "en", "c": "de"})
    keys = {mda.leaderboard(each, "source-only", **options).cell[0] for each in corpora}
    assert len(keys) == 2


def test_register_accepts_one_name_and_rejects_a_scalar_grid(corpus):
    mda.register("ridge", groups="linear", needs="text")(lambda: RidgeClassifier())
    table = mda.leaderboard(corpus, "linear", pairs="a:b")
    assert table.reason[0].startswith("needs raw text")
    with pytest.raises(InputError, match=r"grid\['alpha'\] must be a non-empty list, got 1"):
        mda.register("other", grid={"alpha": 1})


def test_plugin_imports_a_module_in_its_directory(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "plugin_sibling.py").write_text("from sklearn.svm import LinearSVC")
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "import mda, plugin_sibling\nmda.register('mine')(lambda: plugin_sibling.LinearSVC())"
    )
    assert mda.leaderboard(corpus, "mine", pairs="a:b", plugins=[plugin]).status[0] == "ok"
