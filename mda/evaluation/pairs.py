"""Source→target pairs, and how a user writes them: "books:kitchen,books+dvd:kitchen"."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from mda.data.corpus import Corpus
from mda.errors import InputError, check_choice

Written = str | Iterable[str] | None

LEAVE_ONE_OUT = "leave-one-out"


@dataclass(frozen=True)
class Pair:
    sources: tuple[str, ...]
    target: str

    @property
    def source(self) -> str:
        return "+".join(self.sources)

    @property
    def is_in_domain(self) -> bool:
        return self.sources == (self.target,)

    def __str__(self) -> str:
        return self.target if self.is_in_domain else f"{self.source}:{self.target}"


class _Item(NamedTuple):
    """One comma-separated item of `--pairs`."""

    names: list[str]
    #: The "+" and ":" between the names.
    separators: str

    def __str__(self) -> str:
        return "".join(map("".join, zip(self.names, [*self.separators, ""], strict=True)))


def parse_pairs(corpora: Sequence[Corpus], text: Written, is_in_domain: bool) -> list[list[Pair]]:
    """Return each corpus's pairs: those of `text` whose domains it has, or else its defaults."""
    for corpus in () if is_in_domain else corpora:
        _check_several_domains(corpus)
    domains = list(dict.fromkeys(name for corpus in corpora for name in corpus.domains))
    items = [] if text is None else list(_tokenize(domains, text))
    if text is not None and not items:
        raise InputError(f"--pairs is empty. Name at least one of the domains {domains}.")
    pairs: list[list[Pair]] = [[] for _ in corpora]
    for item in items:
        if not is_in_domain and item.names == [LEAVE_ONE_OUT]:
            for corpus, corpus_pairs in zip(corpora, pairs, strict=True):
                corpus_pairs += _list_leave_one_out_pairs(corpus)
            continue
        _check_item(item, domains, is_in_domain)
        indices = [i for i, corpus in enumerate(corpora) if {*item.names} <= {*corpus.domains}]
        if not indices:
            raise InputError(f"No single dataset has all the domains of the pair {str(item)!r}.")
        for index in indices:
            build_pair = _build_in_domain_pair if is_in_domain else _build_pair
            pairs[index].append(build_pair(corpora[index], item))
    return [
        list(dict.fromkeys(corpus_pairs)) or _require_default_pairs(corpus, is_in_domain)
        for corpus, corpus_pairs in zip(corpora, pairs, strict=True)
    ]


def list_default_pairs(corpus: Corpus, is_in_domain: bool) -> list[Pair]:
    """Return the corpus's own pairs, or in-domain each labelled domain with itself."""
    if not is_in_domain:
        return [Pair((source,), target) for source, target in corpus.default_pairs]
    domains = corpus.domains.items()
    return [Pair((name,), name) for name, domain in domains if domain.train or domain.test]


def _require_default_pairs(corpus: Corpus, is_in_domain: bool) -> list[Pair]:
    for name in () if is_in_domain else chain.from_iterable(corpus.pairs):
        check_choice("domain in the dataset's pairs", name, corpus.domains)
    if pairs := list_default_pairs(corpus, is_in_domain):
        return pairs
    if is_in_domain:
        raise InputError(f"Name at least one domain of {corpus.name} that has labelled rows.")
    raise InputError(
        f"{corpus.name} has no pair to run: that takes a domain with labelled train rows and "
        "another with labelled test rows."
    )


def _check_several_domains(corpus: Corpus) -> None:
    if len(corpus.domains) == 1:
        raise InputError(
            f"{corpus.name} has only one domain, so there is none to adapt to. To cross-validate "
            "on it, use mda leaderboard --protocol in-domain. If it is a table of several, name "
            "its domain column with --domain."
        )


def _list_leave_one_out_pairs(corpus: Corpus) -> list[Pair]:
    """Return each domain that has test rows as the target of all others that have train rows."""
    if corpus.only_pairs:
        return list_default_pairs(corpus, is_in_domain=False)
    sources = [name for name, domain in corpus.domains.items() if domain.train]
    targets = [name for name, domain in corpus.domains.items() if domain.test]
    pairs = [Pair(tuple(name for name in sources if name != target), target) for target in targets]
    return [pair for pair in pairs if pair.sources]


def spell_pairs(corpus: Corpus, pairs: Sequence[Pair]) -> str:
    """What parses to these pairs. If any domain's name could be misread, all are in quotes."""
    if all(re.fullmatch(r"[\w.-]+", name) for name in corpus.domains):
        return ",".join(map(str, pairs))
    quoted = {name: json.dumps(name, ensure_ascii=False) for name in corpus.domains}
    return ",".join(
        str(Pair(tuple(map(quoted.__getitem__, p.sources)), quoted[p.target])) for p in pairs
    )


def _tokenize(domains: Sequence[str], given: str | Iterable[str]) -> Iterator[_Item]:
    """Yield each item of the list.

    A name is in double quotes, or else the longest domain that fits, so it may hold any mark.
    """
    known = "|".join(map(re.escape, sorted(domains, key=len, reverse=True)))
    quoted = r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
    token = re.compile(rf"\s*(?:({quoted})|({known}|[^,:+]*?))\s*([,:+]|\Z)")
    for text in [given] if isinstance(given, str) else given:
        if not isinstance(text, str):
            raise InputError(f'A pair is written as "books:kitchen", not {text!r}.')
        names, marks = [], ""
        for in_quotes, bare, mark in token.findall(text):
            names.append(json.loads(in_quotes, strict=False) if in_quotes else bare)
            if mark in (":", "+"):
                marks += mark
                continue
            if names != [""]:
                yield _Item(names, marks)
            names, marks = [], ""


def _check_item(item: _Item, domains: Sequence[str], is_in_domain: bool) -> None:
    if is_in_domain and item.separators:
        raise InputError(
            f"Under --protocol in-domain, --pairs takes domains, such as {domains[0]!r}, and "
            f"not the pair {str(item)!r}."
        )
    if not is_in_domain and item.separators.lstrip("+") != ":":
        raise InputError(
            f"Write a pair as SOURCE:TARGET or SOURCE+SOURCE:TARGET, not {str(item)!r}, or pass "
            f"{LEAVE_ONE_OUT}. A domain by itself takes --protocol in-domain."
        )
    for name in item.names:
        check_choice("domain", name, domains)


def _build_in_domain_pair(corpus: Corpus, item: _Item) -> Pair:
    [name] = item.names
    pair = Pair((name,), name)
    if pair not in list_default_pairs(corpus, is_in_domain=True):
        raise InputError(f"The domain {name!r} has no labelled rows.")
    return pair


def _build_pair(corpus: Corpus, item: _Item) -> Pair:
    *sources, target = item.names
    if target in sources:
        raise InputError(f"In {str(item)!r}, the target is also a source.")
    if corpus.only_pairs and (*sources, target) not in corpus.pairs:
        own = ", ".join(map(":".join, corpus.pairs))
        raise InputError(f"{corpus.name} has no task {item}. It has only {own}.")
    if not len(corpus.domains[target].test):
        raise InputError(f"The domain {target!r} has no labelled test rows to score.")
    return Pair(tuple(name for name in corpus.domains if name in sources), target)
