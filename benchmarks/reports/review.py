"""The review's systems on a subset of the tasks, and whether its claims hold here.

    python -m benchmarks.reports.review         fit what is not yet stored, and write the report
    python -m benchmarks.reports.review --page-only  write the page again from the CSV files

Fits are kept in results/review, so a run that is stopped resumes.
"""

import argparse
from importlib.resources import files

import numpy as np
import pandas as pd

import mda
from benchmarks.reports.pages import REPORTS, markdown
from benchmarks.reports.tuning import reduce_rank
from mda.evaluation.statistics import ALPHA, can_separate, holm, mcnemar, wilcoxon
from mda.evaluation.store import Store
from mda.report.wording import p_value, percent, signed_points

AMAZON, EN_ZH = "amazon", "amazon-en-zh"
N_FEATURES = 2000
PAIRS = "books:kitchen,kitchen:books,dvd:electronics,electronics:dvd"

#: For each dataset: methods, what is added to their names, and options of `mda.leaderboard`.
RUNS = {
    AMAZON: [
        ("source-only,msda,msda++,bmfl,sda,ae,dae,scheda,composite-da,sbda", "", {}),
        ("sparse-sae,sparse-sae-control,bagged-sae", "", {}),
        ("dae", ", 3 layers", {"settings": {"n_layers": 3}}),
        ("dae", ", seed 1", {"seeds": [1]}),
        ("dae", ", seed 2", {"seeds": [2]}),
        ("msda,easyadapt-msda", ", 100 target labels", {"target_labels": 100}),
    ],
    EN_ZH: [
        ("raw-map,hhtl,dae-fusion,bilingual-ae", "", {}),
        ("dae-fusion", ", no autoencoder", {"settings": {"learner": mda.MSDA(n_layers=0)}}),
    ],
}
#: The dataset, the method that is said to win, the one that it beats, and where that is said.
CLAIMS = [
    (AMAZON, "dae", "ae", "implied"),
    (AMAZON, "sbda", "dae", "text"),
    (AMAZON, "scheda", "dae", "Figure 2"),
    (AMAZON, "composite-da", "dae", "implied"),
    (AMAZON, "dae, 3 layers", "dae", "Figure 2"),
    (AMAZON, "sparse-sae", "sparse-sae-control", "text, of IMDb"),
    (AMAZON, "bagged-sae", "sparse-sae", "implied"),
    (AMAZON, "msda++", "sda", "text"),
    (AMAZON, "bmfl", "msda", "Figure 2"),
    (AMAZON, "easyadapt-msda, 100 target labels", "msda, 100 target labels", "Figure 2"),
    (EN_ZH, "dae-fusion", "dae-fusion, no autoencoder", "implied"),
    (EN_ZH, "bilingual-ae", "dae-fusion", "text"),
]
#: Claims that are read from the full leaderboards, in reports/DATASET/results.csv.
LEADERBOARD_CLAIMS = [
    (AMAZON, "sda-dss", "sda", "text, Figure 2"),
    (AMAZON, "msda", "sda", "Figure 2"),
    (AMAZON, "gmsda", "msda", "text, Figure 2"),
    (AMAZON, "dnfc", "msda", "text, Figure 2"),
    (AMAZON, "l21-sra", "msda", "text, Figure 2"),
    (AMAZON, "msda-tr", "msda", "Figure 2"),
    (AMAZON, "dann-msda", "msda", "Figure 2"),
    (AMAZON, "dann-msda", "dann", "text"),
    (EN_ZH, "hhtl", "msda-cca", "text"),
    (EN_ZH, "hhtl-instance-wise", "hhtl", "text, Figure 2"),
]
#: Our methods' rows in the table of published figures.
PUBLISHED = {"source-only": ("Ganin 2016", "SVM"), "msda": ("Ganin 2016", "SVM on mSDA")}
COLUMNS = ["dataset", "method", "source", "target", "accuracy", "n_test", "weighting", "params"]

PAGE = """\
# The review's systems and claims

Made by `python -m benchmarks.reports.review`. The review is Sagha, Cummins and Schuller,
*Stacked Denoising Autoencoders for Sentiment Analysis* (2017), and the systems are our
[reconstructions](../../docs/autoencoders.md) from it. A claim that fails here may hold for its
authors' code. Figures are accuracy in % on the targets' test rows: inductive, at default settings,
and with seed 0 unless a row says otherwise.

## Amazon

A subset: 4 of the 12 pairs, on the {n_features:,} features that are in most train rows.

{amazon}

The review prints no accuracies. Those published are from Ganin et al. 2016, for the same pairs but
on counts of all 5,000 features. The three seeds of `dae` show the variance between seeds.

## English → Chinese

{en_zh}

## Claims

*Implied* marks a gain that the review gives as a method's purpose, and not as a result. p is from
McNemar's exact test on the test rows of all pairs, with Holm's correction. That test ignores
the variance between seeds, so a verdict also needs every pair to agree: otherwise it is *mixed*.

{claims}
"""
LEADERBOARD_SECTION = """
## Claims about the leaderboards' methods

From the full leaderboards in {links}. p is from Wilcoxon's test over the pairs, with Holm's
correction.

{claims}
"""


def measure(dataset, corpus, pairs, folder):
    """A row for each method and pair, with which of the test rows it got right."""
    tables = []
    for methods, suffix, options in RUNS[dataset]:
        print(f"{dataset}: {methods}{suffix}", flush=True)
        table = mda.leaderboard(corpus, methods, pairs=pairs, out=folder, **options)
        if len(failed := table.query("status != 'ok'")):
            raise SystemExit(failed[["method", "source", "target", "reason"]].to_string())
        right = [Store(folder).get(cell)["right"] for cell in table.cell]
        tables.append(table.assign(dataset=dataset, method=table.method + suffix, right=right))
    return pd.concat(tables)


def disagreements(results):
    """For each claim, how many test rows only its one method got right, and only its other."""
    ordered = results.sort_values(["source", "target"])
    right = ordered.groupby(["dataset", "method"]).right.agg("".join)
    rows = []
    for dataset, better, worse, _ in CLAIMS:
        a, b = (np.array(list(right[dataset, name]), int) for name in (better, worse))
        rows.append((dataset, better, worse, (a > b).sum(), (a < b).sum()))
    return pd.DataFrame(rows, columns=["dataset", "better", "worse", "only_better", "only_worse"])


def by_pair(results):
    """Accuracy, with a row for each method and a column for each pair."""
    pairs = results.source + ":" + results.target
    return results.assign(pair=pairs).pivot_table("accuracy", "method", "pair", sort=False)


def figures(results, dataset):
    accuracy = by_pair(results[results.dataset == dataset])
    table = accuracy.assign(Mean=accuracy.mean(axis=1)).sort_values("Mean", ascending=False)
    table = table.map(percent).rename(columns=lambda pair: pair.replace(":", "→"))
    if dataset == AMAZON:
        table["Published"] = pd.Series(
            {name: published_mean(*row, accuracy.columns) for name, row in PUBLISHED.items()}
        )
    return markdown(table.fillna("").rename(index=label).rename_axis("Method"))


def published_mean(paper, method, pairs):
    with files("mda.report").joinpath("published.csv").open(encoding="utf-8") as file:
        known = pd.read_csv(file, index_col=["dataset", "paper", "method"]).pairs.to_dict()
    accuracy = dict(item.split("=") for item in known[AMAZON, paper, method].split())
    return f"{np.mean([float(accuracy[pair]) for pair in pairs]):.1f}"


def subset_claims(results, counts):
    counts, found = counts.set_index(["dataset", "better", "worse"]), []
    for dataset, better, worse, where in CLAIMS:
        accuracy = by_pair(results[results.dataset == dataset])
        gains = (accuracy.loc[better] - accuracy.loc[worse]).to_numpy()
        won = np.repeat([True, False], counts.loc[dataset, better, worse])
        doubt = "" if (gains > 0).all() or (gains < 0).all() else "mixed"
        found.append((dataset, better, worse, where, gains, mcnemar(won, ~won), doubt))
    return verdicts(found)


def leaderboard_claims(reports):
    """The section on those claims whose leaderboard is there, and has both methods."""
    found = []
    for dataset, better, worse, where in LEADERBOARD_CLAIMS:
        if (path := reports / dataset / "results.csv").exists():
            accuracy = by_pair(pd.read_csv(path).query("status == 'ok'")).reindex([better, worse])
            if len(gains := (accuracy.loc[better] - accuracy.loc[worse]).dropna().to_numpy()):
                p = wilcoxon(gains) if can_separate(len(gains), 2) else np.nan
                found.append((dataset, better, worse, where, gains, p, ""))
    links = " and ".join(f"[{name}](../{name})" for name in dict.fromkeys(row[0] for row in found))
    return LEADERBOARD_SECTION.format(links=links, claims=verdicts(found)) if found else ""


def verdicts(found):
    rows = [
        {
            "Claim": f"{label(better)} beats {label(worse)}",
            "Where": where,
            "Dataset": dataset,
            "Gain": signed_points(gains.mean()),
            "Pairs won": f"{(gains > 0).sum()} of {len(gains)}",
            "p": "" if np.isnan(p) else p_value(p),
            "Here": verdict(gains, p, doubt),
        }
        for (dataset, better, worse, where, gains, _, doubt), p in zip(
            found, holm([row[5] for row in found]), strict=True
        )
    ]
    return markdown(pd.DataFrame(rows).set_index("Claim"))


def verdict(gains, p, doubt):
    if np.isnan(p):
        return "too few pairs"
    if p >= ALPHA:
        return "not significant"
    return doubt or ("**holds**" if gains.mean() > 0 else "**contradicted**")


def label(name):
    method, comma, variant = name.partition(", ")
    return f"`{method}`" + (f" ({variant})" if comma else "")


def page(reports):
    results, counts = (
        pd.read_csv(reports / "review" / name) for name in ("results.csv", "disagreements.csv")
    )
    return PAGE.format(
        n_features=N_FEATURES,
        amazon=figures(results, AMAZON),
        en_zh=figures(results, EN_ZH),
        claims=subset_claims(results, counts),
    ) + leaderboard_claims(reports)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--page-only", action="store_true", help="fit nothing")
    out, fits = REPORTS / "review", REPORTS.parent / "results" / "review"
    if not parser.parse_args().page_only:
        amazon = reduce_rank(mda.load_dataset(AMAZON), N_FEATURES)
        tasks = (AMAZON, amazon, PAIRS), (EN_ZH, EN_ZH, None)
        results = pd.concat(measure(*task, fits / task[0]) for task in tasks)
        out.mkdir(exist_ok=True)
        results[COLUMNS].to_csv(out / "results.csv", index=False, float_format="%.6f")
        disagreements(results).to_csv(out / "disagreements.csv", index=False)
    (out / "README.md").write_text(page(out.parent), encoding="utf-8")


if __name__ == "__main__":
    main()
