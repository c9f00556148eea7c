"""The figures of reports/topics, from mda.leaderboard.

    python -m benchmarks.reports.topic_report [CORPUS ...]

Only the rows that results.csv lacks are run, so it can be stopped and started. Delete that file to
measure everything again. glove-lstm needs the extras encoders and spacy, and en_core_web_lg.
"""

import sys

import pandas as pd

import mda
from benchmarks.reports.topic_common import AMAZON, GROUP, OUT, load, publish
from mda.data import Corpus, Domain

CHEAP = ["bow-svm", "unigram-svm", "bigram-svm", "lexicon-svm"]
LSTM = "glove-lstm"
SYSTEMS = [*GROUP, LSTM]
CORPORA = [
    *AMAZON,
    *("imdb", "sentence-polarity", "movie-polarity", "subjectivity"),
    *("umich", "sms-spam", "semeval2013"),
]
#: In-domain: the corpus, the size of its sample if it is not whole, and the methods.
IN_DOMAIN = [
    ("kitchen", None, SYSTEMS),
    ("sms-spam", 2000, SYSTEMS),
    ("books", None, SYSTEMS),
    *((corpus, 5000 if corpus == "imdb" else None, CHEAP) for corpus in CORPORA),
]
#: Co-training needs unlabelled rows, so it also gets a split that has some.
FEW_LABELS = ["sentence-polarity", "semeval2013"]
N_LABELLED, N_UNLABELLED, N_SCORED = 1000, 3000, 6000
NO_ROUNDS = {"n_rounds": 0}

#: Tables 2 to 8 of the paper: accuracy, but AUROC for sms-spam. It gives one figure for its own
#: system, the best over the deciders and the numbers of topics.
PUBLISHED = pd.DataFrame.from_dict(
    {
        "imdb": [83.5, 89.4, 87.5, 88.6, 85.4, 92.3, 85.61],
        "sentence-polarity": [75.2, 79.1, 82.7, 77.3, 72.9, 83.5, 87.28],
        "movie-polarity": [86.9, 88.1, 87.5, 85.6, 86.4, 94.5, 98.05],
        "subjectivity": [90.2, 93.8, 92.5, 67.6, 88.6, 92.5, 90.72],
        "umich": [92.7, 94.6, 90.5, 88.7, 91.3, 94.5, 96.4],
        "books": [77.8, 78.5, 75.1, 78.5, 78.8, 90.8, 99.6],
        "dvd": [80.9, 81.2, 80.4, 81.6, 80.7, 92.2, 99.4],
        "electronics": [84.1, 83.3, 83.4, 84.2, 83.7, 94.5, 99.4],
        "kitchen": [84.6, 84.8, 83.9, 84.5, 84.1, 93.2, 99.45],
        "sms-spam": [85.4, 86.3, 84.7, 82.4, 84.6, 79.8, 89.9],
    },
    orient="index",
    columns=["bow-svm", "bigram-svm", "unigram-svm", "lda-svm", "lexicon-svm", LSTM, "tm-sda"],
)
KEY = ["setting", "corpus", "sample", "method"]
MEASURES = ["accuracy", "accuracy_low", "accuracy_high", "auroc", "f1", "macro_f1"]
RESULTS = OUT / "results.csv"


def stored():
    if RESULTS.exists():
        return pd.read_csv(RESULTS)
    return pd.DataFrame(columns=[*KEY, "n_test", *MEASURES])


def measure(setting, corpus, sample, methods, make, **options):
    """Add a row for each of these methods that has none, one at a time."""
    cells = OUT.parents[1] / "results" / "topics" / f"{corpus}-{sample or 0}"
    for method in methods:
        table, key = stored(), [setting, corpus, sample or 0, method]
        if key in table[KEY].to_numpy().tolist():
            continue
        found = mda.leaderboard(make(corpus, sample), method, out=cells, **options).iloc[0]
        if found.status != "ok":
            sys.exit(f"{method} on {corpus}: {found.reason}")
        table.loc[len(table)] = [*key, found.n_test, *found[MEASURES].astype(float).round(4)]
        table.sort_values(KEY).to_csv(RESULTS, index=False)
        print(*key, f"{found.accuracy:.3f}", flush=True)


def few_labels(name, n_rows):
    """One corpus as two domains: some labelled rows, and the unlabelled and the scored ones."""
    rows = load(name, n_rows).domains[name].train
    labelled, rest = rows[:N_LABELLED], rows[N_LABELLED:]
    target = Domain(rest[:N_UNLABELLED], rest[N_UNLABELLED:])
    return Corpus(name, {"few": Domain(labelled, rows[:0]), "rest": target})


def run(corpora):
    for corpus, sample, methods in IN_DOMAIN:
        if corpus in corpora:
            measure("in-domain", corpus, sample, methods, load, protocol="in-domain")
    for corpus in filter(corpora.__contains__, FEW_LABELS):
        given = corpus, N_LABELLED + N_UNLABELLED + N_SCORED
        measure("few labels", *given, [*CHEAP, "co-training"], few_labels)
        measure("few labels, no rounds", *given, ["co-training"], few_labels, settings=NO_ROUNDS)


def beside_published(row, measure):
    """Our figure, and in brackets the paper's if it has one of this measure."""
    system = "tm-sda" if row.method.startswith("tm-sda") else row.method
    theirs = PUBLISHED.stack().get((row.corpus, system))
    comparable = theirs and measure == ("auroc" if row.corpus == "sms-spam" else "accuracy")
    return f"{100 * row[measure]:.1f}" + (f" ({theirs:g})" if comparable else "")


def grid(rows, measures):
    """A row for each method, and a column for each corpus and measure."""
    columns = {
        " ".join([corpus, title]).strip(): part.set_index("method", drop=False).apply(
            beside_published, axis=1, measure=measure
        )
        for corpus, part in rows.groupby("name")
        for measure, title in measures.items()
    }
    table = pd.DataFrame(columns)
    return table.loc[[method for method in SYSTEMS if method in table.index]].rename_axis("method")


def write_tables():
    table = stored()
    table["name"] = table.corpus + table["sample"].map(lambda n: f" ({n:,})" if n else "")
    inside = table[table.setting == "in-domain"]
    with_topics = inside.name.isin(inside.name[~inside.method.isin(CHEAP)])
    unbalanced = inside.corpus.isin(["sms-spam", "semeval2013"])
    publish("systems", grid(inside[with_topics], {"accuracy": ""}))
    publish("svms", grid(inside[~with_topics], {"accuracy": ""}).T.rename_axis("corpus"))
    publish("unbalanced", grid(inside[unbalanced], {"auroc": "AUROC", "f1": "F1"}))
    few = table[table.setting != "in-domain"]
    method = few.method + few.setting.str.removeprefix("few labels")
    publish("few labels", 100 * few.pivot_table("accuracy", method.rename("method"), "corpus"))


if __name__ == "__main__":
    run(sys.argv[1:] or CORPORA)
    write_tables()
