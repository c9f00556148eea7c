"""Tasks under other conditions than a dataset's own: all rows at once, fewer, or other shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mda.data.corpus import Corpus, Domain, Split
from mda.errors import InputError
from mda.evaluation.pairs import Pair
from mda.quantification.prevalence_parser import PrevalenceSpec, format_prevalence, parse_prevalence


def all_rows(corpus: Corpus) -> Corpus:
    """Each domain's labelled rows as both its train rows and its test rows."""
    domains = {
        name: Domain(rows := domain.labelled, rows, domain.unlabelled)
        for name, domain in corpus.domains.items()
    }
    return replace(corpus, domains=domains)


@dataclass(frozen=True)
class Resampling:
    """Rows are only ever left out, never repeated, and as few as the shares allow."""

    source_rows: int | None = None
    source_shares: PrevalenceSpec = None
    target_shares: PrevalenceSpec = None

    def __post_init__(self) -> None:
        if self.source_rows is not None and self.source_rows < 2:
            raise InputError(f"A source needs 2 rows or more, not {self.source_rows}.")

    def __bool__(self) -> bool:
        return bool(self.options())

    def options(self) -> dict[str, str]:
        """The command-line options that say the same, without their dashes."""
        given = {
            "source-rows": str(self.source_rows or ""),
            "source-shares": format_prevalence(self.source_shares),
            "target-shares": format_prevalence(self.target_shares),
        }
        return {name: value for name, value in given.items() if value}

    def within(self, corpus: Corpus, pairs: Sequence[Pair]) -> "Resampling":
        """Without a limit on rows that no source reaches, and which so changes nothing."""
        most = max(len(corpus.domains[name].train) for pair in pairs for name in pair.sources)
        return replace(self, source_rows=None) if (self.source_rows or 0) >= most else self

    def __call__(self, corpus: Corpus, pair: Pair, seed: int) -> Corpus:
        def resample(name: str, split: Split, shares: PrevalenceSpec, limit: int | None) -> Split:
            try:
                return resampled(split, shares, limit, seed)
            except InputError as error:
                raise InputError(f"Cannot resample the domain {name!r}: {error}") from error

        domains = dict(corpus.domains)
        for name in () if pair.is_in_domain else pair.sources:
            train = resample(name, domains[name].train, self.source_shares, self.source_rows)
            domains[name] = replace(domains[name], train=train)
        if self.target_shares is not None:
            # The same seed, so that under all-rows the two stay the same rows. Unlabelled rows
            # are left out, since their shares cannot be set.
            target = domains[pair.target]
            domains[pair.target] = Domain(
                resample(pair.target, target.train, self.target_shares, None),
                resample(pair.target, target.test, self.target_shares, None),
            )
        return replace(corpus, domains=domains)


def resampled(split: Split, shares: PrevalenceSpec, limit: int | None, seed: int) -> Split:
    """Return at most `limit` random rows, with these class shares or else those of the split.

    For one seed, the rows of a smaller `limit` are a subset of those of a larger one.
    """
    if not len(split):
        return split
    classes, codes, counts = np.unique(split.labels, return_inverse=True, return_counts=True)
    prevalence = counts / len(split)
    if shares is not None:
        prevalence = parse_prevalence(shares, classes.tolist())
    included_codes = np.flatnonzero(prevalence > 0)
    max_row_count = int(min(counts[included_codes] / prevalence[included_codes]) + 1e-6)
    row_count = min(limit or len(split), max_row_count)
    # Sainte-Laguë apportionment: every prefix of the rows, sorted by quotient, is stratified.
    order = np.random.default_rng(seed).permutation(len(split))
    quotients = np.full(len(split), np.inf)
    for code in included_codes:
        indices = order[codes[order] == code]
        quotients[indices] = (np.arange(len(indices)) + 0.5) / prevalence[code]
    return split[np.sort(np.argsort(quotients, kind="stable")[:row_count])]
