"""Reviews in four languages, with no translations to link them."""

import numpy as np

from mda.data import Corpus, Domain, Split
from mda.data.download import requires
from mda.data.splitting import hash_documents
from mda.registry import register_dataset

from .manifest import downloads
from .one_domain import labelled

FILES = downloads("webis-cls")
PRODUCTS = ("books", "dvd", "music")
#: Each language's ISO code, and its directory.
DIRECTORIES = {"en": "en", "de": "de", "fr": "fr", "ja": "jp"}


@register_dataset("webis-cls", citation="Prettenhofer and Stein 2010")
@requires(FILES.values())
def webis_cls() -> Corpus:
    """Reviews labelled in English, to be classified in German, French and Japanese."""
    domains = {}
    languages = {}
    pairs = []
    for language, directory in DIRECTORIES.items():
        for product in PRODUCTS:
            name = f"{product}-{language}"
            domains[name] = _read_domain(f"{directory}/{product}")
            languages[name] = language
            if language != "en":
                pairs.append((f"{product}-en", name))
    return Corpus("webis-cls", domains, pairs, languages=languages)


def _read_domain(directory: str) -> Domain:
    train, test = (_read_split(f"{directory}/{split}.txt") for split in ("train", "test"))
    # Duplicates are removed from train, because published results use the complete test split.
    is_duplicate = np.isin(hash_documents(train.documents), hash_documents(test.documents))
    return Domain(train[~is_duplicate], test)


def _read_split(name: str) -> Split:
    # Split as bytes: str.splitlines would also break at separators inside a review.
    lines = FILES[name].fetch().read_bytes().splitlines()
    fields = (line.decode().partition("\t") for line in lines)
    rows = labelled((int(label), text) for label, _, text in fields)
    return rows[np.argsort(hash_documents(rows.documents), kind="stable")]
