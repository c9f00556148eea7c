import numpy as np
import pandas as pd
import pytest

from mda import load_dataset
from mda.data.columns import Columns
from mda.errors import InputError


def write_files(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(content)
    return path


def write_csv(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.fixture
def reviews():
    return pd.DataFrame(
        {
            "text": [f"review {i % 70}" for i in range(100)],
            "label": ["good", "bad"] * 50,
            "domain": ["books"] * 50 + ["<b>&_%"] * 50,
        }
    )


def test_unknown_dataset_error_suggests_closest_name():
    with pytest.raises(InputError, match="Did you mean 'amazon'"):
        load_dataset("amazn")


def test_missing_file_and_empty_directory_are_rejected(tmp_path):
    with pytest.raises(InputError, match=r"reviews\.csv does not exist"):
        load_dataset(tmp_path / "reviews.csv")
    with pytest.raises(InputError, match="DOMAIN_train"):
        load_dataset(tmp_path)


def test_svmlight_directory_is_padded_to_equal_width(tmp_path):
    files = {
        "a_train.svmlight": "1 0:1 4:2\n-1 2:1\n",
        "my_b_train.svmlight": "+1 1:3\n2:7\n",
        "my_b_test.svmlight": "# never uses 0, stops short\n-1 2:5\n",
    }
    corpus = load_dataset(write_files(tmp_path, files))
    domain = corpus.domains["my_b"]
    assert domain.train.documents.toarray().tolist() == [[0, 3, 0, 0, 0]]
    assert domain.test.documents.toarray().tolist() == [[0, 0, 5, 0, 0]]
    assert domain.unlabelled.toarray().tolist() == [[0, 0, 7, 0, 0]]
    assert corpus.default_pairs == [("a", "my_b")]
    assert load_dataset(corpus) is corpus


def test_blitzer_unlabeled_file_is_test_split(tmp_path):
    files = {
        f"{domain}/{label}.review": "".join(f"{label}_{i}:1 #label#:{label}\n" for i in range(4))
        for domain in ("books", "dvd")
        for label in ("positive", "negative")
    }
    files["dvd/unlabeled.review"] = "fine:2 #label#:positive\n"
    books, dvd = load_dataset(write_files(tmp_path, files)).domains.values()
    assert (len(books.train), len(books.test), len(dvd.train), len(dvd.test)) == (4, 4, 8, 1)


def test_default_split_keeps_duplicates_together(reviews, tmp_path):
    corpus = load_dataset(write_csv(reviews, tmp_path / "r.csv"))
    assert list(corpus.domains) == ["books", "<b>&_%"]
    assert all(len(d.train) == len(d.test) == 25 for d in corpus.domains.values())
    train = {text for d in corpus.domains.values() for text in d.train.documents}
    assert not any(train & set(d.test.documents) for d in corpus.domains.values())


def test_shuffled_labels_change_fingerprint_but_not_split(reviews, tmp_path):
    before = load_dataset(write_csv(reviews, tmp_path / "r.csv"))
    reviews["label"] = np.random.default_rng(0).permutation(reviews["label"].tolist())
    after = load_dataset(write_csv(reviews, tmp_path / "r.csv"))
    assert before.fingerprint != after.fingerprint
    for name, domain in before.domains.items():
        assert list(domain.train.documents) == list(after.domains[name].train.documents)


def test_split_column_is_used_and_empty_label_is_unlabelled(tmp_path):
    content = "text,label,shop,split\na,1,x,Train\nb,0,X ,test\nc,,x,test\nd,,x,\n"
    path = write_files(tmp_path, {"r.csv": content}) / "r.csv"
    (domain,) = load_dataset(path, Columns(domain="shop")).domains.values()
    assert (list(domain.train.documents), list(domain.test.documents)) == (["a"], ["b"])
    assert list(domain.unlabelled) == ["c", "d"]


def test_missing_domain_column_defaults_to_file_stem(tmp_path):
    path = write_files(tmp_path, {"inbox.csv": "text,label\na,1\n"}) / "inbox.csv"
    assert list(load_dataset(path).domains) == ["inbox"]
    with pytest.raises(InputError, match="shop"):
        load_dataset(path, Columns(domain="shop"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,domain\na,x\n", "no label column"),
        ("text,label,domain\na,1,x\nb,0,\n", "row 3: the domain is empty"),
        ("text,label,domain,split\na,1,x,spare\n", "row 2: the split is 'spare'"),
    ],
)
def test_invalid_dataset_table_is_rejected(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_files(tmp_path, {"r.csv": content}) / "r.csv")


def test_validation_rows_are_assigned_to_train(tmp_path):
    content = "text,label,split\na,1,train\nb,0,validation\nc,1,test\nd,0,dev\n"
    (domain,) = load_dataset(write_files(tmp_path, {"r.csv": content}) / "r.csv").domains.values()
    assert (list(domain.train.documents), list(domain.test.documents)) == (["a", "b", "d"], ["c"])
