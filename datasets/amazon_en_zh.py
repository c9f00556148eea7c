"""English to Chinese: two feature spaces, linked by translated reviews."""

import json

import numpy as np

from mda.data import Corpus, Domain, Split
from mda.data.download import requires
from mda.data.schema import Documents
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("amazon-en-zh")
PRODUCTS = (("books", "book", "music"), ("music", "music", "book"))


@register_dataset("amazon-en-zh", citation="NLP&CC 2013 cross-lingual sentiment task")
@requires(FILES.values())
def amazon_en_zh() -> Corpus:
    """Reviews of books and music: labelled in English, to be classified in Chinese."""
    # "train" was written in English and "test" in Chinese. The other language is a translation.
    files = {name: _read_split(name) for name in FILES}

    def get_texts(stem: str, language: str) -> Documents:
        splits = (files[f"{stem}_{split}_{language}"] for split in ("train", "test"))
        return np.concatenate([split.documents for split in splits])

    domains = {}
    parallel = {}
    for product, stem, other_stem in PRODUCTS:
        source, target = f"{product}-en", f"{product}-zh"
        english = files[f"{stem}_train_en"]
        domains[source] = Domain(english, english[:0])
        domains |= split_stratified({target: files[f"{stem}_test_cn"]})
        # Parallel texts come from the other product, so none translates a test review.
        parallel[source, target] = get_texts(other_stem, "en"), get_texts(other_stem, "cn")
    return Corpus("amazon-en-zh", domains, list(parallel), parallel, n_terms=2000)


def _read_split(name: str) -> Split:
    # A header line, then concatenated JSON objects.
    _, _, body = FILES[name].fetch().read_text(encoding="utf-8").partition("\n")
    reviews = json.loads("[" + body.replace("}\n{", "},{") + "]")
    texts = [f"{review['summary']}\n{review['text']}" for review in reviews]
    labels = [1 if review["polarity"] == "P" else -1 for review in reviews]
    return Split(np.array(texts, object), np.array(labels))
