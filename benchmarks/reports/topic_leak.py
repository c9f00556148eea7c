"""Would a leak of the labels explain 99% on Amazon? An experiment, and never a method.

    python -m benchmarks.reports.topic_leak [--corpus kitchen] [--topics 100]

Each way of making the features is scored over the in-domain folds, on the true labels and on
shuffled ones. Shuffled labels say nothing of a text, so whatever beats 50% on them is a leak.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from benchmarks.reports.pages import markdown
from benchmarks.reports.topic_common import OUT, count, folds_of, publish
from mda_baselines.topics import ClassSDA, Topics

#: The power of the topic proportions, and the SDAs.
SYSTEMS = {
    "as published": (1.0, ClassSDA(reads="own", n_layers=2)),
    "tuned": (Topics().power, ClassSDA()),
}


def own_topics(topics, y):
    """Each row's topics under the model of its true class, given to both SDAs."""
    negative, positive = np.hsplit(topics, 2)
    return np.where(y[:, None], positive, negative)


def forms(texts, y, train, n_topics):
    """Each form's name, its features, and the rows that its SDAs are fitted on."""
    everything = np.ones(len(y), bool)
    inside, before = (
        Topics(n_topics=n_topics, power=1.0).fit(X[rows], y[rows]).transform(X)
        for rows in (train, everything)
        for X in [count(texts, rows)]
    )
    yield "no leak", inside, train
    yield "LDAs before the folds", before, train
    yield "LDAs and SDAs before the folds", before, everything
    yield "true class picks the LDA", own_topics(inside, y), train
    yield "true class picks, LDAs before the folds", own_topics(before, y), train


def predictions(X, y, train, fitted_on, sda):
    """What each decider makes of every row. It learns from the train rows alone."""
    model = clone(sda).fit(X[fitted_on], y[fitted_on])
    errors = model.errors(X)
    yield "smallest", errors.argmin(axis=1)
    yield "fisher", model.decider_.fit(errors[train], y[train]).predict(errors)
    yield "tm-lr", LogisticRegression(max_iter=1000).fit(X[train], y[train]).predict(X)


def experiment(texts, y, folds, n_topics):
    """Accuracy by form, system and decider."""
    right = {}
    for fold in np.unique(folds):
        train = folds != fold
        for form, X, fitted_on in forms(texts, y, train, n_topics):
            for system, (power, sda) in SYSTEMS.items():
                if X.shape[1] == n_topics:  # There is one block of topics, which both SDAs read.
                    sda = clone(sda).set_params(reads="all")
                for decider, guess in predictions(X**power, y, train, fitted_on, sda):
                    right.setdefault((form, system, decider), []).extend((guess == y)[~train])
    return pd.Series({key: 100 * np.mean(hits) for key, hits in right.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="kitchen", help="of two classes")
    parser.add_argument("--topics", type=int, default=100)
    args = parser.parse_args()
    folds = folds_of(args.corpus)
    y = np.unique(folds.rows.labels, return_inverse=True)[1]
    labellings = {"true": y, "shuffled": np.random.default_rng(0).permutation(y)}
    table = pd.DataFrame(
        {
            name: experiment(folds.rows.documents, labels, folds.numbers, args.topics)
            for name, labels in labellings.items()
        }
    ).rename_axis(["form", "system", "decider"])
    cells = table.true.map("{:.1f} / ".format) + table.shuffled.map("{:.1f}".format)
    cells = cells.unstack().reindex(cells.index.droplevel("decider").unique())
    if args == parser.parse_args([]):  # The report describes the default run.
        table.round(2).to_csv(OUT / "leak.csv")
        publish("leak", cells)
    else:
        print(markdown(cells))


if __name__ == "__main__":
    main()
