"""Deterministic splits and folds that never separate duplicate documents."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from hashlib import blake2b
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.corpus import Domain, Split
from mda.data.records import is_record_array, serialize_records
from mda.data.schema import Documents, get_width


def hash_documents(documents: Documents) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each document. Sorting by it is a deterministic shuffle."""
    if is_record_array(documents):
        rows = serialize_records(documents)
    elif not get_width(documents):
        normalized_texts = (" ".join(text.casefold().split()) for text in documents)
        rows = (text.encode(errors="replace") for text in normalized_texts)
    elif sp.issparse(documents):
        indices = documents.indices.astype("i8")
        row_slices = map(slice, documents.indptr, documents.indptr[1:])
        rows = (indices[row].tobytes() + documents.data[row].tobytes() for row in row_slices)
    else:
        rows = (row.tobytes() for row in documents)
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<u8")


def shuffle_hashes(hashes: NDArray[np.uint64], seed: int) -> NDArray[np.uint64]:
    """Permute the distinct values, so that each seed has its own sort order. Seed 0 keeps them."""
    if not seed:
        return hashes
    distinct_hashes, inverse = np.unique(hashes, return_inverse=True)
    return np.random.default_rng(seed).permutation(distinct_hashes)[inverse]


def sample_groups(
    hashes: NDArray[np.uint64], strata: Iterable[Hashable], size: int | None = None
) -> NDArray[np.bool_]:
    """Return a mask of `size` rows per stratum (default: half) that keeps equal hashes together."""
    strata = list(strata)
    quotas = {stratum: size or (count + 1) // 2 for stratum, count in Counter(strata).items()}
    return _fill_quotas(hashes, strata, quotas)


def _fill_quotas(
    hashes: NDArray[np.uint64], strata: Iterable[Hashable], quotas: Mapping[Any, int]
) -> NDArray[np.bool_]:
    """Select groups of equal hashes in ascending order, up to each stratum's quota of rows."""
    groups = defaultdict(list)
    for group_hash, stratum in zip(hashes.tolist(), strata, strict=True):
        groups[group_hash].append(stratum)
    remaining = dict(quotas)
    selected_hashes = []
    for group_hash, group in sorted(groups.items()):
        if all(remaining[stratum] >= group.count(stratum) for stratum in set(group)):
            selected_hashes.append(group_hash)
            for stratum in group:
                remaining[stratum] -= 1
    return np.isin(hashes, np.array(selected_hashes, np.uint64))


def assign_folds(
    hashes: NDArray[np.uint64], labels: NDArray[Any], n_folds: int
) -> NDArray[np.intp]:
    """Return each row's fold index, stratified by `labels` and grouped by `hashes`."""
    _, group_indices = np.unique(hashes, return_inverse=True)
    _, class_indices = np.unique(labels, return_inverse=True)
    ones = np.ones(len(hashes), int)
    group_counts = sp.coo_matrix((ones, (group_indices, class_indices))).toarray()
    n_groups, n_classes = group_counts.shape
    group_folds = np.zeros(n_groups, np.intp)
    fold_counts = np.zeros((n_folds, n_classes), int)
    # Greedy, largest group first: choose the fold with the fewest samples of the group's classes,
    # and break ties by fold size.
    for group in np.argsort(-group_counts.sum(axis=1), kind="stable"):
        fold = np.lexsort((fold_counts.sum(axis=1), fold_counts @ group_counts[group]))[0]
        group_folds[group] = fold
        fold_counts[fold] += group_counts[group]
    return group_folds[group_indices]


def split_stratified(
    domains: Mapping[str, Split], n_train: int | None = None, n_test: int | None = None
) -> dict[str, Domain]:
    """Shuffle and split each domain. `n_train` and `n_test` are per class, by default half each."""
    split_domains = {}
    for name, samples in domains.items():
        hashes = hash_documents(samples.documents)
        order = np.argsort(hashes, kind="stable")
        samples = samples[order]
        hashes = hashes[order]
        is_train = sample_groups(hashes, samples.labels, n_train)
        test = samples[~is_train]
        if n_test:
            test = test[sample_groups(hashes[~is_train], test.labels, n_test)]
        split_domains[name] = Domain(samples[is_train], test, is_split_random=True)
    return split_domains


def draw_train_masks(domains: Mapping[str, Domain], seed: int) -> dict[str, NDArray[np.bool_]]:
    """Return a new train mask over `labelled` for each domain with `is_split_random`.

    No label is read. Split sizes are kept as far as possible without separating equal documents,
    within or across domains.
    """
    hashes_by_domain = {
        name: hash_documents(domain.labelled.documents)
        for name, domain in domains.items()
        if domain.is_split_random
    }
    names = np.repeat(list(hashes_by_domain), list(map(len, hashes_by_domain.values())))
    hashes = np.concatenate(list(hashes_by_domain.values()))
    # Methods train on every unlabelled row, so a duplicate of one cannot be a test row.
    is_train = np.zeros(len(hashes), bool)
    for domain in domains.values():
        if domain.unlabelled is not None:
            is_train |= np.isin(hashes, hash_documents(domain.unlabelled))
    quotas = {
        name: len(domains[name].train) - int(is_train[names == name].sum())
        for name in hashes_by_domain
    }
    is_free = ~is_train
    shuffled_hashes = shuffle_hashes(hashes[is_free], seed)
    is_train[is_free] = _fill_quotas(shuffled_hashes, names[is_free].tolist(), quotas)
    return {name: is_train[names == name] for name in hashes_by_domain}
