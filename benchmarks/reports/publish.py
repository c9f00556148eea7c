"""Copy the small files of a finished leaderboard, or of one over several datasets, into reports/.

python benchmarks/reports/publish.py results/amazon reports/amazon
"""

import shutil
import sys
from pathlib import Path

import pandas as pd


def publish(results: Path, report: Path, figures: list[str]) -> None:
    report.mkdir(parents=True, exist_ok=True)
    shutil.copy(results / "report.md", report / "README.md")
    for name in figures:
        shutil.copy(results / "figures" / f"{name}.svg", report)


if __name__ == "__main__":
    results, report = map(Path, sys.argv[1:])
    datasets = pd.read_csv(results / "results.csv")["dataset"].unique()
    if len(datasets) > 1:
        publish(results, report, ["frontier", "ranking", "gain"])
        for dataset in datasets:
            publish(results / dataset, report / dataset, [])
    else:
        publish(results, report, ["frontier"])
    shutil.copy(results / "results.csv", report)
