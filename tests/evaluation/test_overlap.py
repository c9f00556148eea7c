"""Scored rows that also occur with a label in the source are counted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mda
from mda.data import Corpus, Domain, Split
from mda.data.corpus import concatenate

DATASET = Path(__file__).parents[1] / "cases" / "overlap.csv"
MESSAGE = "scored rows also occur with a label in the source"


def test_overlap_is_shown_once_in_the_terminal_and_in_each_document(run):
    options = "--methods", "source-only,msda", "--protocol", "all-rows", "--out", "out"
    status, output = run("leaderboard", "--dataset", DATASET, *options)
    assert status == 0
    documents = [
        Path("out", name).read_text() for name in ("report.md", "report.html", "table.tex")
    ]
    for text in [output, *documents]:
        assert text.count(f"60 of 60 {MESSAGE}") == 1


@pytest.mark.parametrize("protocol", ["inductive", "transductive", "all-rows"])
@pytest.mark.parametrize("is_dense", [False, True])
def test_equal_numeric_rows_are_counted(corpus, protocol, is_dense):
    def convert(documents, labels, dtype):
        return Split((documents.toarray() if is_dense else documents).astype(dtype), labels)

    a, b = corpus.domains["a"], corpus.domains["b"]
    documents = concatenate([a.train.documents[:7], b.test.documents[7:]])
    source = Domain(*(convert(s.documents, s.labels, np.float32) for s in (a.train, a.test)))
    target = Domain(
        convert(b.train.documents, b.train.labels, np.float64),
        convert(documents, b.test.labels, np.float64),
    )
    dataset = Corpus("copies", {"a": source, "b": target})
    [row] = mda.leaderboard(dataset, "source-only", pairs="a:b", protocol=protocol).itertuples()
    assert row.warning == f"7 of {row.n_test} {MESSAGE}"


def test_suite_names_only_the_dataset_with_overlap(corpus, tmp_path):
    a, b = corpus.domains["a"], corpus.domains["b"]
    copies = Corpus("copies", {"a": a, "b": replace(b, test=a.train)})
    mda.leaderboard([corpus, copies], "source-only", pairs="a:b", out=tmp_path)
    [line] = [line for line in (tmp_path / "report.md").read_text().splitlines() if MESSAGE in line]
    assert f"copies: Overlap in a→b: 80 of 80 {MESSAGE}" in line
