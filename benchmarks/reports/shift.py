"""Compare msda-st with logistic regression on natural and resampled shifts.

python -m benchmarks.reports.shift              score what is not yet cached, and write the page
python -m benchmarks.reports.shift --develop    leave the fresh tasks out, and only print
"""

import argparse
from pathlib import Path

import pandas as pd
from joblib import Memory

from benchmarks.reports import shift_tasks
from benchmarks.reports.shift_scoring import N_LABELS, SUBSET_PERIOD, score_task
from mda.evaluation.provenance import core_digest

ROOT = Path(__file__).parents[2]
#: A task is lost if it ends more than this many points behind its baseline.
LOSS_THRESHOLD = 3
#: Title: the column of msda-st, and that of its baseline.
COMPARISONS = {
    "No target labels": ("accuracy", "baseline"),
    "The same, baseline on standardised embeddings": ("accuracy", "embedding_baseline"),
    "Known prevalence": ("known_accuracy", "baseline"),
    f"{N_LABELS} labels": ("labelled_accuracy", "labelled_baseline"),
    f"{N_LABELS} labels, `macro-f1`": ("macro-f1", "macro-f1_baseline"),
    f"{N_LABELS} labels, `balanced-accuracy`": ("balanced-accuracy", "balanced-accuracy_baseline"),
}
GAIN_TITLES = ["Tasks", "Score", "Mean gain", "Worst", "Lost"]

PAGE = """# Natural and resampled shifts

Made by `make report-shift`, from {task_count} small tasks. A natural task is a pair of domains with
their own class prevalence. In a resampled task each domain's prevalence is drawn independently,
from balanced to 9:1. A domain has at most {n_samples:,} rows. The target's rows are in the fit,
unlabelled, and are then scored. [results.csv](results.csv) has every task.

| Features | `msda-st` reads | The baseline is scikit-learn's default logistic regression on |
|---|---|---|
| words | {n_terms:,} tf-idf terms | the same terms |
| words + encoder | those, and `{encoder}` on {n_tokens} tokens | the terms, unless stated |
| numbers | a corpus's dense columns | the same columns, standardised unless 0 or 1 |

Gains are in points, and a task is lost if it ends more than {threshold} behind. Known prevalence
and target labels are tested on about one task in {period}, without the encoder. The labels are
those of random target rows, the baseline gets them too, and the rest of the target is scored. For
`macro-f1` and `balanced-accuracy`, `msda-st` is given that `metric`, the baseline has balanced
class weights, and the score is that metric over the classes that the target has.

## Held-out tasks

No constant was chosen on these. They were scored once before two parts of the decision rule were
added: the unadapted classifier for very small numeric targets, and the class counts from the
embedding. `heart`, `webis-cls-fr`, `umich` and `film-product` have domains that no development task
has. The others are further pairs and draws from the group `natural`.

{fresh}

## Development tasks

The decision rule was designed on these, so the figures are optimistic.
[Self-training](../../docs/self-training.md#constants) has leave-one-corpus-out figures.

{development}

## Natural and resampled tasks

{by_draw}

## By corpus

`long-short` goes between Amazon reviews and snippets, and `film-product` between Amazon reviews and
sentences on films. `long-short`, `umich` and `snippets-polar` leave out the neutral rows.

{by_corpus}

## Interval coverage

The accuracy and prevalence intervals have a nominal coverage of 90%. The overshoot is the largest
amount by which a lower bound exceeds the true accuracy, and is negative if none does. An interval
is uninformative if it extends below chance level. Widths are means, in points. The split `fresh` is
the held-out tasks.

{intervals}
"""


def format_table(key_titles, value_titles, rows):
    alignment = ["---"] * len(key_titles) + ["--:"] * len(value_titles)
    lines = [[*key_titles, *value_titles], alignment, *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def format_gain(results, column="accuracy", baseline="baseline"):
    gain = 100 * (results[column] - results[baseline])
    return [
        len(gain),
        f"{100 * results[column].mean():.1f}",
        f"{gain.mean():+.1f}",
        f"{gain.min():+.1f}",
        f"{(gain < -LOSS_THRESHOLD).mean():.1%}",
    ]


def format_comparisons(results):
    rows = []
    for features, group in results.groupby("features"):
        for title, columns in COMPARISONS.items():
            scored = group.dropna(subset=list(columns))
            if len(scored):
                rows.append([features, title, *format_gain(scored, *columns)])
    return format_table(["Features", "Setting"], GAIN_TITLES, rows)


def format_groups(results, column):
    groups = results.groupby(["features", column])
    rows = [[*key, *format_gain(group)] for key, group in groups]
    return format_table(["Features", column.capitalize()], GAIN_TITLES, rows)


def format_intervals(results):
    rows = []
    groups = [*results.groupby(["features", "split"]), (("all", "all"), results)]
    for label_count, prefix in ((0, ""), (N_LABELS, "labelled_")):
        for key, group in groups:
            scored = group.dropna(subset=f"{prefix}accuracy")
            if len(scored):
                rows.append([label_count, *key, *format_coverage(scored, prefix)])
    titles = ["Tasks", "Coverage", "Width", "Overshoot", "Uninformative"]
    titles += ["Prevalence coverage", "Prevalence width"]
    return format_table(["Target labels", "Features", "Split"], titles, rows)


def format_coverage(results, prefix):
    accuracy, lower, upper = (results[prefix + name] for name in ("accuracy", "lower", "upper"))
    return [
        len(results),
        f"{accuracy.between(lower, upper).mean():.0%}",
        f"{100 * (upper - lower).mean():.1f}",
        f"{100 * (lower - accuracy).max():.1f}",
        f"{1 - results[f'{prefix}is_informative'].mean():.0%}",
        f"{results[f'{prefix}prevalence_coverage'].mean():.0%}",
        f"{100 * results[f'{prefix}prevalence_width'].mean():.1f}",
    ]


def write_report(results, output_directory):
    is_fresh = results.split == "fresh"
    page = PAGE.format(
        task_count=results.task.nunique(),
        n_samples=shift_tasks.N_SAMPLES,
        n_terms=shift_tasks.N_TERMS,
        n_tokens=shift_tasks.N_TOKENS,
        encoder=shift_tasks.ENCODER,
        threshold=LOSS_THRESHOLD,
        period=SUBSET_PERIOD,
        development=format_comparisons(results[~is_fresh]),
        fresh=format_comparisons(results[is_fresh]),
        by_draw=format_groups(results, "shares"),
        by_corpus=format_groups(results, "corpus"),
        intervals=format_intervals(results),
    )
    output_directory.mkdir(exist_ok=True)
    results.round(4).to_csv(output_directory / "results.csv", index=False)
    (output_directory / "README.md").write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--develop", action="store_true")
    is_development = parser.parse_args().develop
    score_cached = Memory(ROOT / "results" / "shift", verbose=0).cache(score_task)
    tasks = list(shift_tasks.generate_development_tasks())
    if not is_development:
        tasks = [*shift_tasks.generate_fresh_tasks(), *tasks]
    records = [record for task in tasks for record in score_cached(task, core_digest())]
    results = pd.DataFrame(records)
    if is_development:
        tables = format_comparisons(results), format_groups(results, "corpus")
        print(*tables, format_intervals(results), sep="\n\n")
    else:
        write_report(results, ROOT / "reports" / "shift")


if __name__ == "__main__":
    main()
