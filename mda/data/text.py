"""Raw text to counts of its most frequent unigrams and bigrams.

Each word is mapped to an integer id once, in Python. Bigrams are then counted in NumPy.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from html.entities import html5
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.errors import InputError

type Texts = Sequence[str] | NDArray[Any]
type Progress = Callable[[int], None]
type Ids = NDArray[np.int32]

_BATCH_SIZE = 4000
_LINE_BREAK = re.compile(r"<br\s*/?>")
# Only with its semicolon, unlike in `html.unescape`: "R&notes" and "?a=1&copy=2" have no entity.
# Exports often escape twice, as in "&amp;#39;".
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_UNSPACED = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
# Sentinel tokens, with ids 0 and 1. They are never counted, and no bigram spans them.
_END, _GAP = "\n", ""


class TermCounts(str):
    """A document whose terms are already counted, as in "great:2 not_bad:1"."""

    __slots__ = ()


class Vocabulary:
    """The `n_terms` most frequent words and pairs of adjacent words.

    In scripts that are written without spaces, each character is a word.

    Attributes
    ----------
    terms : list of str
        One for each column, most frequent first. A space separates the words of a pair.
    decodes_entities : bool
        Whether HTML entities count as the characters that they stand for.
    """

    terms: list[str]
    decodes_entities = True

    def __init__(self, n_terms: int = 5000) -> None:
        if n_terms < 1:
            raise InputError(f"A vocabulary needs at least one term, not {n_terms}.")
        self.n_terms = n_terms

    @classmethod
    def from_terms(cls, terms: Iterable[str], decodes_entities: bool = True) -> Self:
        terms = list(terms)
        vocabulary = cls(len(terms))
        vocabulary.terms = terms
        vocabulary.decodes_entities = decodes_entities
        return vocabulary

    def fit_transform(self, texts: Texts, progress: Progress | None = None) -> sp.csr_matrix:
        """Select the terms and count them. `progress` is called with the processed row count."""
        ids = _WordIds()
        batches = list(_encode_batches(texts, ids, progress, self.decodes_entities))
        self.terms = _select_terms(batches, ids.words, self.n_terms)
        if not self.terms:
            raise InputError("The texts hold no words.")
        return _count_terms(batches, ids, self.terms)

    def transform(self, texts: Texts, progress: Progress | None = None) -> sp.csr_matrix:
        ids = _WordIds()
        batches = _encode_batches(texts, ids, progress, self.decodes_entities)
        return _count_terms(batches, ids, self.terms)


def decode_entities(text: str) -> str:
    """Replace HTML entities, such as "&amp;" and "&#039;", by their characters."""
    return _ENTITY.sub(_decode_entity, text)


def _decode_entity(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};", f"&{name};")


def tokenize(text: str, decodes_entities: bool = True) -> list[str]:
    """Return the normalized words of `text`, as `Vocabulary` counts them."""
    words = (token.strip("'") for token in _split_tokens(text, decodes_entities)[:-1])
    return [word for word in words if word]


def compute_known_word_fractions(
    texts: Texts, terms: Iterable[str], decodes_entities: bool = True
) -> NDArray[Any]:
    """Return, for each text, the fraction of its words that are in `terms`."""
    known_words = set(terms)
    fractions = []
    for words in map(tokenize, texts, repeat(decodes_entities)):
        known_count = sum(word in known_words for word in words)
        fractions.append(known_count / max(len(words), 1))
    return np.array(fractions)


class _Spacing(dict[int, str]):
    """A table for `str.translate` that separates words by spaces, filled lazily."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        category, name = unicodedata.category(char), unicodedata.name(char, "")
        if char in "'’ʼ":
            replacement = "'"
        elif (category == "Cf" and char != "\u200b") or name.startswith("VARIATION SELECTOR"):
            replacement = ""
        elif category == "So":  # Emoji and stars.
            replacement = f" {char} "
        elif category[0] not in "LMN":
            replacement = " "
        elif name.startswith(_UNSPACED):
            # The backspace marks the space before a combining mark for removal.
            replacement = f"\b{char} " if category[0] == "M" else f" {char} "
        else:
            replacement = char
        self[code] = replacement
        return replacement


_SPACING = _Spacing()


def _split_tokens(text: str, decodes_entities: bool) -> list[str]:
    words = []
    if isinstance(text, TermCounts):
        for item in text.split():
            term, _, count = item.rpartition(":")
            words += [term, _GAP] * int(count)
    else:
        if "&" in text and decodes_entities:
            text = decode_entities(text)
        text = _LINE_BREAK.sub(" ", unicodedata.normalize("NFKC", text).casefold())
        words = text.translate(_SPACING).replace(" \b", "").split()
    words.append(_END)
    return words


class _WordIds(dict[str, int]):
    """Assigns consecutive ids to words. Apostrophes around a word are quotes, and are stripped."""

    def __init__(self) -> None:
        self.words = [_END, _GAP]
        self.update({_END: 0, _GAP: 1})

    def __missing__(self, word: str) -> int:
        if word == (unquoted := word.strip("'")):
            self[word] = len(self.words)
            self.words.append(word)
        else:
            self[word] = self[unquoted]
        return self[word]


def _encode_batches(
    texts: Texts, ids: _WordIds, progress: Progress | None, decodes_entities: bool
) -> Iterator[Ids]:
    """Yield the concatenated word ids of each batch. The id 0 ends a document."""
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = texts[start : start + _BATCH_SIZE]
        tokens = chain.from_iterable(map(_split_tokens, batch, repeat(decodes_entities)))
        yield np.fromiter(map(ids.__getitem__, tokens), np.int32)
        if progress:
            progress(start + len(batch))


def _select_terms(batches: list[Ids], words: list[str], n_terms: int) -> list[str]:
    """Return the top terms, ordered by count, then unigrams before bigrams, then by spelling."""
    counts = np.zeros(len(words), np.int64)
    for batch in batches:
        batch_counts = np.bincount(batch)
        counts[: len(batch_counts)] += batch_counts
    counts[:2] = 0
    top_ids = sorted(_find_top_indices(counts, n_terms), key=lambda i: (-counts[i], words[i]))
    top_ids = top_ids[:n_terms]
    top_words = [words[i] for i in top_ids]

    # A bigram is never more frequent than its words, so only pairs of top words are counted.
    # Every other word shares the last rank, which is then dropped.
    rank_by_id = np.full(len(words), len(top_ids))
    rank_by_id[top_ids] = range(len(top_ids))
    bigrams = sp.csr_matrix((len(top_ids) + 1, len(top_ids) + 1), dtype=np.int64)
    for batch in batches:
        ranks = rank_by_id[batch]
        bigrams += _count_pairs(ranks[:-1], ranks[1:], bigrams.shape)
    bigrams = bigrams[:-1, :-1].tocoo()

    sort_keys = [(-counts[i], 1, words[i]) for i in top_ids]
    for index in _find_top_indices(bigrams.data, n_terms):
        bigram = f"{top_words[bigrams.row[index]]} {top_words[bigrams.col[index]]}"
        sort_keys.append((-bigrams.data[index], 2, bigram))
    return [term for _, _, term in sorted(sort_keys)[:n_terms]]


def _find_top_indices(counts: NDArray[np.int64], n: int) -> NDArray[np.intp]:
    """Return the indices of the `n` largest positive counts, including ties."""
    threshold = np.partition(counts, -n)[-n] if len(counts) > n else 0
    return np.flatnonzero(counts >= max(threshold, 1))


def _count_terms(batches: Iterable[Ids], ids: _WordIds, terms: list[str]) -> sp.csr_matrix:
    # Each term is one 64-bit key of two word ids. A unigram's second id is 0.
    split_terms = (term.partition(" ") for term in terms)
    keys = np.array([ids[first] << 32 | ids[second or _END] for first, _, second in split_terms])
    key_columns = np.argsort(keys)
    keys = keys[key_columns]
    is_bigram = keys % 2**32 > 0
    blocks = [sp.csr_matrix((0, len(terms)), dtype=np.float32)]
    for batch in batches:
        token_rows = np.cumsum(batch == 0)
        column_by_id = np.full(len(ids.words), -1)
        column_by_id[keys[~is_bigram] >> 32] = key_columns[~is_bigram]
        token_columns = column_by_id[batch]
        unigram_offsets = np.flatnonzero(token_columns >= 0)

        pair_keys = batch[:-1].astype(np.int64) << 32 | batch[1:]
        key_indices = np.searchsorted(keys[:-1], pair_keys)
        bigram_offsets = np.flatnonzero((keys[key_indices] == pair_keys) & is_bigram[key_indices])

        rows = np.r_[token_rows[unigram_offsets], token_rows[bigram_offsets]]
        columns = np.r_[token_columns[unigram_offsets], key_columns[key_indices[bigram_offsets]]]
        block = _count_pairs(rows, columns, (int(token_rows[-1]), len(terms)))
        blocks.append(block.astype(np.float32))
    return sp.vstack(blocks, format="csr")


def _count_pairs(
    rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]
) -> sp.csr_matrix:
    """Count each (row, column) pair. One NumPy sort is faster than SciPy's sort of each row."""
    flat_indices, counts = np.unique(rows * shape[1] + columns, return_counts=True)
    return sp.csr_matrix((counts, np.divmod(flat_indices, shape[1])), shape)
