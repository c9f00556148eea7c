"""Pang and Lee's three corpora about films, as NLTK distributes them: lower case, and tokenised."""

from mda.data import Corpus
from mda.data.download import Download, requires
from mda.registry import register_dataset

from .manifest import downloads, read_zip_texts
from .one_domain import labelled, one_domain

[SENTENCES], [REVIEWS], [SUBJECTIVITY] = (
    downloads(name).values() for name in ("sentence-polarity", "movie-polarity", "subjectivity")
)


@register_dataset("sentence-polarity", citation="Pang and Lee 2005")
@requires([SENTENCES])
def sentence_polarity() -> Corpus:
    """10,662 positive and negative sentences from Rotten Tomatoes. One domain."""
    names = {"neg": "rt-polarity.neg", "pos": "rt-polarity.pos"}
    return _load_sentences("sentence-polarity", SENTENCES, names)


@register_dataset("movie-polarity", citation="Pang and Lee 2004")
@requires([REVIEWS])
def movie_polarity() -> Corpus:
    """2,000 positive and negative film reviews, in full. One domain."""
    files = read_zip_texts(REVIEWS).items()
    rows = ((path.partition("/")[0], text) for path, text in files if "/" in path)
    return one_domain("movie-polarity", labelled(rows))


@register_dataset("subjectivity", citation="Pang and Lee 2004")
@requires([SUBJECTIVITY])
def subjectivity() -> Corpus:
    """10,000 sentences, from plot summaries (objective) and reviews (subjective). One domain."""
    names = {"objective": "plot.tok.gt9.5000", "subjective": "quote.tok.gt9.5000"}
    return _load_sentences("subjectivity", SUBJECTIVITY, names)


def _load_sentences(name: str, archive: Download, paths: dict[str, str]) -> Corpus:
    """Read one file per class, with one sentence per line. `paths` maps class to file."""
    files = read_zip_texts(archive)
    rows = ((label, line) for label, path in paths.items() for line in files[path].splitlines())
    return one_domain(name, labelled(rows))
