"""Measure each selector's regret against `oracle`, on reduced tasks of Amazon and `natural`.

python -m benchmarks.reports.selection
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import mda
from benchmarks.reports.pages import REPORTS, markdown
from mda import registry
from mda.data import Corpus, Domain, Split
from mda.evaluation.cross_validation import SELECTIONS
from mda.report.regret import compute_regret

METHODS = "msda,msda-st"
N_TERMS, N_TRAIN_SAMPLES, N_TEST_SAMPLES = 750, 500, 2000
RESULT_COLUMNS = ["dataset", "selection", "method", "source", "target", "status", "accuracy"]

PAGE = """# Regret of each model selection

Made by `make report-selection`, on reduced tasks. Each domain has at most {n_train} train rows and
{n_test:,} test rows, and a text has {n_terms} terms. Amazon has 4 pairs, and each dataset of
`natural` has 2: two domains, in both directions. No constant of a selector was chosen on these
pairs. [results.csv](results.csv) has every cell.

Regret is the accuracy of `oracle` minus that of the selection, in points, so lower is better.
With so few pairs, a difference of a point or two on one dataset is within noise.

## Means

{means}

## By dataset

{by_dataset}
"""


def subsample_split(split: Split, n_samples: int) -> Split:
    return split[np.sort(np.random.default_rng(0).permutation(len(split))[:n_samples])]


def load_reduced_corpus(name: str) -> Corpus:
    corpus = mda.load_dataset(name)
    domains = {
        domain_name: Domain(
            subsample_split(domain.train, N_TRAIN_SAMPLES),
            subsample_split(domain.test, N_TEST_SAMPLES),
        )
        for domain_name, domain in corpus.domains.items()
    }
    return replace(corpus, domains=domains)


def list_pairs(corpus: Corpus, n_couples: int) -> list[str]:
    """Pair the first domains with those half the list away, in both directions."""
    names = list(corpus.domains)
    couples = list(zip(names[:n_couples], names[len(names) // 2 :], strict=False))
    return [pair for a, b in couples for pair in (f"{a}:{b}", f"{b}:{a}")]


def run_selections(name: str, n_couples: int) -> pd.DataFrame:
    corpus = load_reduced_corpus(name)
    options = {"pairs": list_pairs(corpus, n_couples), "n_terms": N_TERMS}
    tables = [mda.leaderboard(corpus, METHODS, select=each, **options) for each in SELECTIONS]
    return pd.concat(tables, ignore_index=True)


def write_report(results: pd.DataFrame) -> None:
    selections = [name for name in SELECTIONS if name != "oracle"]
    regret = 100 * compute_regret(results)[selections]
    datasets = regret.index.get_level_values("dataset")
    groups = pd.Index(np.where(datasets == "amazon", "amazon", "natural"), name="group")
    by_method = regret.groupby([groups, "method"]).mean()
    overall = regret.groupby(groups).mean().assign(method="both").set_index("method", append=True)
    page = PAGE.format(
        n_train=N_TRAIN_SAMPLES,
        n_test=N_TEST_SAMPLES,
        n_terms=N_TERMS,
        means=markdown(pd.concat([overall, by_method]).sort_index()),
        by_dataset=markdown(regret),
    )
    output_directory = REPORTS / "selection"
    output_directory.mkdir(exist_ok=True)
    (output_directory / "README.md").write_text(page, encoding="utf-8")
    results[[*RESULT_COLUMNS, "params"]].to_csv(output_directory / "results.csv", index=False)
    print(page)


def main() -> None:
    couple_counts = {"amazon": 2} | dict.fromkeys(registry.datasets.group("natural"), 1)
    tables = [run_selections(name, count) for name, count in couple_counts.items()]
    write_report(pd.concat(tables, ignore_index=True))


if __name__ == "__main__":
    main()
