from dataclasses import replace

from mda.data.download import Download
from mda.evaluation.pairs import Pair
from mda.evaluation.tasks import parts_for
from mda_datasets import webis_cls
from tests.data.test_datasets import assert_splits_are_disjoint, get_split_sizes, load_or_skip


def test_pairs_map_english_to_same_product_in_other_language():
    corpus = load_or_skip("webis-cls")
    assert len(set(corpus.default_pairs)) == 9
    for source, target in corpus.default_pairs:
        assert source.partition("-")[0] == target.partition("-")[0]
        assert corpus.languages[source] == "en" != corpus.languages[target]
    assert not corpus.parallel
    assert all(train > 1800 and test == 2000 for train, test in get_split_sizes(corpus).values())
    assert_splits_are_disjoint(corpus)


def test_duplicate_review_is_removed_from_train(monkeypatch, tmp_path):
    contents = {"train": '0\tSame  text\n1\t"gut\tso\u2028ja\n', "test": "0\tsame text\n1\tneu\n"}
    for split, text in contents.items():
        (tmp_path / f"{split}.txt").write_text(text, encoding="utf-8")
    monkeypatch.setattr(Download, "fetch", lambda self: tmp_path / self.file.rpartition("/")[2])
    domain = webis_cls.webis_cls().domains["dvd-de"]
    assert domain.train.documents.tolist() == ['"gut\tso\u2028ja']
    assert domain.train.labels.tolist() == [1]
    assert sorted(domain.test.documents) == ["neu", "same text"]


def test_fingerprint_ignores_languages(corpus):
    assert replace(corpus, languages={"a": "en", "b": "de"}).fingerprint == corpus.fingerprint


def test_cross_lingual_transductive_fit_uses_only_pair_domains(corpus):
    corpus = replace(corpus, languages={"a": "en", "b": "de", "c": "de"})
    assert len(corpus.domains) > 2
    assert {name for name, _ in parts_for(corpus, Pair(("a",), "b"), "transductive")} == {"a", "b"}
