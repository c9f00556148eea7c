"""Dataset types: a corpus of domains, each with labelled train and test splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import permutations
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.records import is_record_array, serialize_records
from mda.data.schema import Documents, InputSchema, infer_schema
from mda.errors import InputError


def concatenate(parts: Sequence[Documents]) -> Documents:
    if any(map(sp.issparse, parts)):
        return sp.vstack(parts, format="csr")
    return np.concatenate(parts)


def _convert_documents(documents: Any) -> Documents:
    """Return any sparse matrix as CSR, and a list, a Series or a DataFrame as an array."""
    if sp.issparse(documents):
        return documents.tocsr()
    if isinstance(documents, np.ndarray):
        return np.asarray(documents)
    values = np.asarray(documents, object)
    if values.ndim == 1 and all(isinstance(text, str) for text in values):
        return values
    X = np.asarray(documents)
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"documents must be strings or a 2-D matrix of numbers, got shape {X.shape} and dtype "
            f"{X.dtype}. Pass any other table to mda.load_dataset."
        )
    return X


@dataclass(frozen=True)
class Split:
    """Documents and their labels, which may be of any one type."""

    documents: Documents
    labels: NDArray[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "documents", _convert_documents(self.documents))
        object.__setattr__(self, "labels", np.asarray(self.labels))
        if self.labels.shape != self.documents.shape[:1]:
            raise InputError(
                f"labels must have shape {self.documents.shape[:1]}, one for each document, got "
                f"{self.labels.shape}."
            )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> "Split":
        return Split(self.documents[rows], self.labels[rows])


@dataclass(frozen=True)
class Domain:
    """Samples from one distribution, such as a product category. Either split may be empty.

    `is_split_random` states that `train` and `test` are an arbitrary partition, which a
    leaderboard redraws for each seed other than 0.
    """

    train: Split
    test: Split
    unlabelled: Documents | None = None
    is_split_random: bool = False

    def __post_init__(self) -> None:
        if self.unlabelled is not None:
            object.__setattr__(self, "unlabelled", _convert_documents(self.unlabelled))

    @property
    def labelled(self) -> Split:
        """The concatenation of `train` and `test`."""
        splits = [split for split in (self.train, self.test) if len(split)] or [self.train]
        documents = concatenate([split.documents for split in splits])
        return Split(documents, np.concatenate([split.labels for split in splits]))


@dataclass(frozen=True)
class Corpus:
    """Domains that share a set of classes.

    Parameters
    ----------
    name : str
    domains : dict of Domain
    pairs : list of (source, target), optional
        The default tasks. By default, each domain with train labels to each other one with
        test labels.
    parallel : dict, optional
        For a (source, target) in two languages: the same unlabelled documents in each.
    n_terms : int
        Size of the vocabulary that is built for text.
    only_pairs : bool
        Whether `pairs` are the only valid tasks, as when domains overlap or each task has a
        separate feature space. A task then uses no other domain, even as unlabelled data.
    languages : dict, optional
        Each domain's language, where they differ. Domains in two languages share no terms, so a
        task between them needs `parallel` documents or a multilingual encoder.
    schema : InputSchema, optional
        The types of the documents' columns. By default, or if it has another width than the
        documents, it is inferred from them.
    """

    name: str
    domains: Mapping[str, Domain]
    pairs: Sequence[tuple[str, str]] = ()
    parallel: Mapping[tuple[str, str], tuple[Documents, Documents]] = field(default_factory=dict)
    n_terms: int = 5000
    only_pairs: bool = False
    languages: Mapping[str, str] = field(default_factory=dict)
    schema: InputSchema = field(default_factory=InputSchema)

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) for name in self.domains):
            raise InputError(f"Domain names must be strings, got {list(self.domains)}.")
        parts = [domain.train.documents for domain in self.domains.values()]
        # `dataclasses.replace` passes the old schema along with new documents.
        if parts and not self.schema.describes(parts[0]):
            object.__setattr__(self, "schema", infer_schema(*parts))

    @property
    def default_pairs(self) -> list[tuple[str, str]]:
        return list(self.pairs) or [
            (source, target)
            for source, target in permutations(self.domains, 2)
            if len(self.domains[source].train) and len(self.domains[target].test)
        ]

    @property
    def is_text(self) -> bool:
        return self.schema.is_text

    @cached_property
    def fingerprint(self) -> str:
        """A content hash, which distinguishes datasets that have the same name."""
        parts: list[Any] = [self.n_terms]
        for name, domain in self.domains.items():
            parts += [name, domain.unlabelled]
            for split in (domain.train, domain.test):
                parts += [split.documents, split.labels]
        for pair, documents in self.parallel.items():
            parts += [pair, *documents]
        return sha256(b"".join(map(_compute_digest, parts))).hexdigest()[:16]


def _compute_digest(value: Any) -> bytes:
    if sp.issparse(value):
        parts = value.shape, value.indptr.astype("i8"), value.indices.astype("i8"), value.data
        return b"".join(map(_compute_digest, parts))
    if is_record_array(value):
        return sha256(b"".join(sha256(row).digest() for row in serialize_records(value))).digest()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biuf":
            content = np.ascontiguousarray(value, "f8").tobytes()
            return _compute_digest(value.shape) + sha256(content).digest()
        value = value.tolist()
    return sha256(repr(value).encode()).digest()
