"""Accuracy against settings, on the Amazon train files alone.

    python benchmarks/reports/tuning.py dnfc strength=0,1,10 noise=0.7,0.8

For each two domains, 1,500 train rows of each go into the fit and the other 500 are scored. The
held-out quarter differs from pair to pair. No test file takes part unless asked for.
"""

import argparse
from dataclasses import replace
from itertools import combinations, cycle

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

import mda
from mda.cli.options import parse_settings
from mda.data import Corpus, Domain, Split
from mda.registry import load_plugins


def development_corpora(dataset, n_features=None):
    """A corpus for each two domains that make a task, from their train rows alone."""
    corpus = mda.load_dataset(dataset)
    if n_features and corpus.is_text:
        corpus = replace(corpus, n_terms=n_features)
    elif n_features and not corpus.only_pairs:
        corpus = reduce_rank(corpus, n_features)
    if corpus.parallel:  # Only the target is split: its train half is all that may be scored.
        for source, target in corpus.pairs:
            domains = {
                source: corpus.domains[source],
                target: held_out(corpus.domains[target], 0, 2),
            }
            yield Corpus(dataset, domains, [(source, target)], corpus.parallel, corpus.n_terms)
        return
    tasks = [pair for pair in combinations(corpus.domains, 2) if pair in corpus.default_pairs]
    for fold, names in zip(cycle([0, 1, 2, 2, 1, 3]), tasks):
        domains = {name: held_out(corpus.domains[name], fold, 4) for name in names}
        two = Corpus(dataset, domains, n_terms=corpus.n_terms)
        yield reduce_rank(two, n_features) if n_features and corpus.only_pairs else two


def reduce_rank(corpus, n_features):
    """The corpus on the features that are in most of its train rows."""
    sides = {name: (domain.train, domain.test) for name, domain in corpus.domains.items()}
    frequency = sum(np.ravel((train.documents != 0).sum(axis=0)) for train, _ in sides.values())
    columns = np.argsort(-frequency, kind="stable")[:n_features]
    domains = {
        name: Domain(*(Split(split.documents[:, columns], split.labels) for split in splits))
        for name, splits in sides.items()
    }
    return Corpus(corpus.name, domains)


def skewed(corpus, share):
    """A corpus for each pair, with the target cut down until its last class has this share."""

    def cut(split):
        last = split.labels == np.unique(split.labels)[-1]
        n = min(last.sum() / share, (~last).sum() / (1 - share))
        kept = np.flatnonzero(last)[: int(n * share)], np.flatnonzero(~last)[: int(n * (1 - share))]
        return split[np.sort(np.concatenate(kept))]

    for source, target in corpus.default_pairs:
        train, test = corpus.domains[target].train, corpus.domains[target].test
        domains = {source: corpus.domains[source], target: Domain(cut(train), cut(test))}
        yield Corpus(corpus.name, domains, [(source, target)], n_terms=corpus.n_terms)


def held_out(domain, fold, n_folds):
    held = np.random.default_rng(0).permutation(len(domain.train)) % n_folds == fold
    return Domain(domain.train[~held], domain.train[held])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("settings", nargs="*", metavar="NAME=A,B")
    parser.add_argument("--dataset", default="amazon")
    parser.add_argument("--features", type=int, help="keep only this many, for speed")
    parser.add_argument("--share", type=float, help="give the target's last class this share")
    parser.add_argument("--score-test-files", action="store_true", help="for fixed settings only")
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE")
    parser.add_argument("--target-labels", type=int, default=0)
    args = parser.parse_intermixed_args()
    load_plugins(args.plugin)
    grid = {
        name: [parse_settings([f"{name}={value}"])[name] for value in values.split(",")]
        for name, values in (text.split("=") for text in args.settings)
    }
    corpora = list(development_corpora(args.dataset, args.features))
    if args.score_test_files:
        corpora = [mda.load_dataset(args.dataset)]
    if args.share:
        corpora = [pair for corpus in corpora for pair in skewed(corpus, args.share)]
    for settings in ParameterGrid(grid):
        table = pd.concat(
            mda.leaderboard(
                corpus, args.method, settings=settings, target_labels=args.target_labels
            )
            for corpus in corpora
        )
        for method, rows in table.groupby("method"):
            problems = set(rows.reason) - {""}
            print(method, settings, f"{100 * rows.accuracy.mean():.1f}", *problems, flush=True)


if __name__ == "__main__":
    main()
