from collections import Counter
from functools import cache

import numpy as np
import pytest

from mda import load_dataset, registry
from mda.data.download import Download, is_cached
from mda.data.splitting import hash_documents

#: Each dataset's task count, class count and the row counts of its domains.
EXPECTED_SIZES = {
    "crisis": (30, 2, [10031, 10012, 9992, 10033, 10008, 10006]),
    "crisis-types": (30, 6, [930, 913, 943, 892, 874, 924]),
    "emotion": (2, 4, [4300, 1960]),
    "gas-drift": (19, 6, [445, 1244, 1586, 161, 197, 2300, 294, 470]),
    "heart": (12, 2, [303, 294, 123, 200]),
    "issue-reports": (20, 3, [600] * 5),
    "sarcasm": (6, 2, [6520, 1164, 1702]),
    "short-spam": (2, 2, [5574, 1956]),
}


@cache
def load_cached_dataset(name):
    if not is_cached(name):
        pytest.skip(f"the dataset {name} is not in the cache")
    return load_dataset(name)


@pytest.fixture
def mock_download(tmp_path, monkeypatch):
    """Return the path whose content every download returns."""
    path = tmp_path / "download.csv"
    monkeypatch.setattr(Download, "fetch", lambda self: path)
    return path


def list_rows(domain):
    rows = domain.labelled
    return sorted(zip(rows.labels.tolist(), rows.documents, strict=True))


def test_natural_group_lists_its_datasets():
    assert sorted(registry.datasets.group("natural")) == list(EXPECTED_SIZES)


@pytest.mark.parametrize("name", EXPECTED_SIZES)
def test_dataset_has_expected_task_class_and_row_counts(name):
    corpus = load_cached_dataset(name)
    labels = [domain.labelled.labels for domain in corpus.domains.values()]
    class_count = len(np.unique(np.concatenate(labels)))
    assert (len(corpus.default_pairs), class_count, list(map(len, labels))) == EXPECTED_SIZES[name]


@pytest.mark.parametrize("name", EXPECTED_SIZES)
def test_split_is_stratified_and_keeps_duplicates_together(name):
    for domain in load_cached_dataset(name).domains.values():
        assert not set(hash_documents(domain.train.documents)) & set(
            hash_documents(domain.test.documents)
        )
        train_counts, test_counts = Counter(domain.train.labels), Counter(domain.test.labels)
        assert all(abs(count - test_counts[label]) <= 1 for label, count in train_counts.items())


def test_gas_drift_tasks_go_forward_in_time_to_known_classes():
    corpus = load_cached_dataset("gas-drift")
    for source, target in corpus.default_pairs:
        train, test = corpus.domains[source].train, corpus.domains[target].test
        assert source < target
        assert set(test.labels) <= set(train.labels)
        assert train.documents.shape[1] == 128


def test_crisis_types_drops_unlabelled_tweets_and_decodes_entities(mock_download):
    mock_download.write_text(
        "Tweet ID, Tweet Text, Information Type\n"
        '"1","fire &amp; smoke",Caution and advice\n'
        '"2","lunch",Not labeled\n'
        '"3","dinner",Not applicable\n'
        '"4","NA",Sympathy and support\n'
    )
    domain = load_dataset("crisis-types").domains["colorado-wildfires"]
    expected = [("Caution and advice", "fire & smoke"), ("Sympathy and support", "NA")]
    assert list_rows(domain) == expected


def test_emotion_merges_synonymous_labels_and_drops_other_classes(mock_download):
    mock_download.write_text("Emotion,Text\nhappy,a\njoy,b\nsad,c\nguilt,d\n")
    domain = load_dataset("emotion").domains["stimulus"]
    assert list_rows(domain) == [("joy", "a"), ("joy", "b"), ("sadness", "c")]


def test_issue_reports_joins_title_and_multiline_body(mock_download):
    mock_download.write_bytes(b'repo,label,title,body\nfacebook/react,bug,Crash,"one\ntwo"\n')
    domain = load_dataset("issue-reports").domains["react"]
    assert set(list_rows(domain)) == {("bug", "Crash\none\ntwo")}
