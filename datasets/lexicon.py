"""Words of known polarity. Not a corpus, so it is not registered."""

from functools import cache

from .manifest import downloads, read_zip_texts

[FILE] = downloads("opinion-lexicon").values()


@cache
def opinion_lexicon() -> tuple[frozenset[str], frozenset[str]]:
    """The positive and the negative words of Hu and Liu (2004), in lower case."""
    files = read_zip_texts(FILE)
    return _parse_words(files["positive-words.txt"]), _parse_words(files["negative-words.txt"])


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(line for line in text.splitlines() if line and not line.startswith(";"))
