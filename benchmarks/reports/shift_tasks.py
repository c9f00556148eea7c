"""Small tasks from every corpus: domain pairs as they are, and with resampled prevalence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle, permutations
from zlib import crc32

import numpy as np

import mda
from mda.data import Corpus, Split
from mda.data.splitting import hash_documents
from mda.evaluation.resampling import resampled

ENCODER, N_TOKENS = "intfloat/e5-small-v2", 96
N_TERMS, N_SAMPLES = 2000, 1000
#: Source sizes of resampled tasks.
SOURCE_SIZES = (300, 1000, 1000)
#: Rows of the commonest class for each row of the rarest. With two classes, 50/50 to 90/10.
IMBALANCE_RATIOS = (1, 7 / 3, 4, 9)
#: The draws of fresh tasks start here.
FIRST_FRESH_DRAW = 100
#: The corpora that give fresh pairs and draws.
NATURAL_CORPORA = (
    *("crisis", "crisis-types", "issue-reports", "sarcasm"),
    *("emotion", "short-spam", "gas-drift"),
)

#: (corpus, domain)
type DomainKey = tuple[str, str]
type DomainPair = tuple[DomainKey, DomainKey]

#: The domains that are embedded, and how many rows of each. Their tasks use those rows only.
ENCODED_ROW_COUNTS: dict[DomainKey, int] = {
    ("crisis", "oklahoma-tornado"): 1000,
    ("crisis", "boston-bombings"): 1000,
    ("crisis", "queensland-floods"): 1000,
    ("short-spam", "sms"): 1000,
    ("short-spam", "youtube"): 1000,
    ("crisis-types", "colorado-wildfires"): 800,
    ("crisis-types", "savar-building-collapse"): 800,
    ("crisis-types", "typhoon-yolanda"): 800,
    ("snippets", "finance"): 800,
    ("snippets", "products"): 800,
    ("snippets", "tweets"): 800,
    ("sarcasm", "general"): 600,
    ("sarcasm", "hyperbole"): 600,
    ("amazon-text", "books"): 600,
    ("amazon-text", "kitchen"): 600,
    ("emotion", "isear"): 800,
    ("emotion", "stimulus"): 800,
    ("issue-reports", "react"): 600,
    ("issue-reports", "opencv"): 600,
}


@dataclass(frozen=True)
class Task:
    """`draw` 0 keeps the prevalence of both domains, and each other value resamples both."""

    group: str
    source: DomainKey
    target: DomainKey
    draw: int = 0
    drops_neutral: bool = False
    is_fresh: bool = False

    @property
    def name(self) -> str:
        return f"{self.group} {self.source[1]}:{self.target[1]} {self.draw}"

    @property
    def is_encoded(self) -> bool:
        return {self.source, self.target} <= ENCODED_ROW_COUNTS.keys()

    def sample_splits(self) -> tuple[Split, Split]:
        """Return the source and target rows. Sizes and prevalence are seeded by `name`."""
        random = np.random.default_rng(crc32(self.name.encode()))
        source_size = int(random.choice(SOURCE_SIZES)) if self.draw else N_SAMPLES
        source = self._sample_split(self.source, source_size, random)
        return source, self._sample_split(self.target, N_SAMPLES, random)

    def _sample_split(self, key: DomainKey, size: int, random: np.random.Generator) -> Split:
        rows = load_rows(key)
        if self.is_encoded:
            rows = rows[: ENCODED_ROW_COUNTS[key]]
        if self.drops_neutral:
            rows = rows[rows.labels != "neutral"]
        prevalence = None
        if self.draw:
            weights = np.geomspace(1, random.choice(IMBALANCE_RATIOS), len(set(rows.labels)))
            prevalence = random.permutation(weights / weights.sum())
        return resampled(rows, prevalence, size, int(random.integers(2**31)))


@cache
def load_corpus(name: str) -> Corpus:
    return mda.load_dataset(name)


@cache
def load_rows(key: DomainKey) -> Split:
    """Return a domain's rows in hash order, without the test rows of `amazon`."""
    corpus_name, domain_name = key
    domain = load_corpus(corpus_name).domains[domain_name]
    rows = domain.train if corpus_name == "amazon" else domain.labelled
    rows = rows[np.argsort(hash_documents(rows.documents), kind="stable")]
    classes, class_indices = np.unique(rows.labels, return_inverse=True)
    if load_corpus(corpus_name).is_text and len(classes) == 2:
        # Common class names, so that a task can go from one corpus to another.
        return Split(rows.documents, np.array(["negative", "positive"])[class_indices])
    return rows


def list_pairs(corpus_name: str, *domain_names: str) -> list[DomainPair]:
    """Return the pairs of `domain_names`, or by default the corpus's own pairs."""
    pairs = list(permutations(domain_names, 2)) or load_corpus(corpus_name).default_pairs
    return [((corpus_name, source), (corpus_name, target)) for source, target in pairs]


def list_cross_pairs(corpus_name: str, domain_names: str, other: DomainKey) -> list[DomainPair]:
    """Return both directions between `other` and each of the space-separated `domain_names`."""
    keys = [(corpus_name, name) for name in domain_names.split()]
    return [pair for key in keys for pair in ((key, other), (other, key))]


def generate_group(
    group: str,
    pairs: list[DomainPair],
    natural_count: int,
    resampled_count: int,
    drops_neutral: bool = False,
) -> Iterator[Task]:
    """Yield tasks from shuffled `pairs`, the encoded pairs first."""
    tasks = [Task(group, *pair, 0, drops_neutral) for pair in pairs]
    tasks.sort(key=lambda task: (not task.is_encoded, crc32(task.name.encode())))
    yield from tasks[:natural_count]
    for draw, task in zip(range(1, resampled_count + 1), cycle(tasks)):
        yield Task(group, task.source, task.target, draw, drops_neutral)


def generate_development_tasks() -> Iterator[Task]:
    for name, natural_count, resampled_count in (
        ("crisis", 22, 8),
        ("crisis-types", 20, 0),
        ("short-spam", 2, 6),
        ("sarcasm", 6, 4),
        ("snippets", 12, 4),
        ("amazon-text", 6, 8),
        ("movies", 2, 4),
        ("newsgroups", 4, 4),
        ("ecml-spam", 4, 4),
        ("gas-drift", 14, 0),
        ("office-caltech", 8, 2),
        ("mushrooms", 2, 2),
        ("emotion", 2, 6),
        ("issue-reports", 16, 4),
        ("reuters", 3, 3),
    ):
        yield from generate_group(name, list_pairs(name), natural_count, resampled_count)
    yield from generate_group("snippets-polar", list_pairs("snippets"), 8, 4, drops_neutral=True)
    pairs = list_cross_pairs("snippets", "tweets products", ("semeval2013", "semeval2013"))
    yield from generate_group("semeval2013", pairs, 4, 2)
    pairs = list_cross_pairs("snippets", "tweets products", ("amazon-text", "kitchen"))
    yield from generate_group("long-short", pairs, 4, 2, drops_neutral=True)
    pairs = list_pairs("webis-cls", "books-de", "music-de")
    pairs += list_pairs("webis-cls", "dvd-ja", "music-ja")
    yield from generate_group("webis-cls", pairs, 4, 4)


def generate_fresh_tasks() -> Iterator[Task]:
    """Yield tasks on which no constant was chosen."""
    new_pairs = {
        "heart": list_pairs("heart"),
        "webis-cls-fr": list_pairs("webis-cls", "books-fr", "dvd-fr", "music-fr"),
        "umich": list_cross_pairs("snippets", "movies tweets", ("umich", "umich")),
        "film-product": list_cross_pairs(
            "amazon-text", "dvd electronics", ("sentence-polarity", "sentence-polarity")
        ),
    }
    for group, pairs in new_pairs.items():
        for task in generate_group(group, pairs, len(pairs), 4, drops_neutral=group == "umich"):
            yield replace(task, is_fresh=True)

    seen = {(task.source, task.target) for task in generate_development_tasks() if not task.draw}
    for name in NATURAL_CORPORA:
        pairs = list_pairs(name)
        for pair in [pair for pair in pairs if pair not in seen][:6]:
            yield Task(name, *pair, is_fresh=True)
        for task in generate_group(name, pairs, 0, 5):
            yield replace(task, draw=task.draw + FIRST_FRESH_DRAW, is_fresh=True)
