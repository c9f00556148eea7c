from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mda.data import text
from mda.data.text import TermCounts, Vocabulary
from mda.errors import InputError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
documents = st.lists(st.lists(st.sampled_from("abcdef"), max_size=8).map(" ".join), max_size=12)


def count_reference_terms(document):
    words = document.split()
    return Counter(words + [f"{a} {b}" for a, b in pairwise(words)])


def terms_of(document):
    vocabulary = Vocabulary()
    vocabulary.fit_transform([document])
    return set(vocabulary.terms)


@seeded
@given(documents.filter(any), documents, st.integers(1, 50))
def test_counts_match_reference_counter(train, new, n_terms):
    total = sum(map(count_reference_terms, train), Counter())
    expected = sorted(total, key=lambda term: (-total[term], " " in term, term))[:n_terms]
    vocabulary = Vocabulary(n_terms)
    fitted = vocabulary.fit_transform(train)
    assert vocabulary.terms == expected
    for texts, X in (train, fitted), (new, Vocabulary.from_terms(expected).transform(new)):
        assert (X.format, X.dtype, X.shape) == ("csr", np.float32, (len(texts), len(expected)))
        assert X.toarray().tolist() == [
            [count_reference_terms(t)[term] for term in expected] for t in texts
        ]


@seeded
@given(st.lists(st.text(max_size=20), max_size=8))
def test_counts_are_invariant_to_order_and_reloading(texts):
    texts = [*texts, "word"]
    forward, backward = Vocabulary(20), Vocabulary(20)
    X = forward.fit_transform(texts).toarray()
    assert (backward.fit_transform(texts[::-1]).toarray() == X[::-1]).all()
    assert (Vocabulary.from_terms(backward.terms).transform(texts).toarray() == X).all()


def test_batch_size_affects_only_progress(monkeypatch):
    texts, done = ["a b c", "b c", "", "d b c", "e"], []
    whole = Vocabulary(4).fit_transform(texts)
    monkeypatch.setattr(text, "_BATCH_SIZE", 2)
    assert (Vocabulary(4).fit_transform(texts, done.append) != whole).nnz == 0
    assert done == [2, 4, 5]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("Don’t 'BUY'", {"don't", "buy", "don't buy"}),
        ("bad<br /><BR>film", {"bad", "film", "bad film"}),
        ("ＧＯＯＤ", {"good"}),
        ("Cafe\u0301", {"café"}),
        ("हिन्दी", {"हिन्दी"}),
        ("很好ok", {"很", "好", "ok", "很 好", "好 ok"}),
        ("すごい", {"す", "ご", "い", "す ご", "ご い"}),
        ("ที่นี่", {"ที่", "นี่", "ที่ นี่"}),
        ("좋은 책", {"좋은", "책", "좋은 책"}),
        ("ok👍", {"ok", "👍", "ok 👍"}),
    ],
)
def test_tokenizer_handles_every_script(document, expected):
    assert terms_of(document) == expected


def test_term_counts_bypass_tokenizer():
    vocabulary = Vocabulary()
    X = vocabulary.fit_transform([TermCounts("<num>:1 not_bad:3 a:b:2")])
    assert vocabulary.terms == ["not_bad", "a:b", "<num>"]
    assert X.toarray().tolist() == [[3, 2, 1]]


def test_vocabulary_rejects_texts_without_words():
    with pytest.raises(InputError, match="no words"):
        Vocabulary().fit_transform(["", "?!"])
