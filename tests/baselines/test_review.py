"""The script that judges the review's claims."""

import numpy as np
import pandas as pd

from benchmarks.reports import review


def test_a_verdict_needs_significance_and_every_pair(monkeypatch):
    def right(*counts):
        return ["1" * count + "0" * (100 - count) for count in counts]

    known = {
        "base": right(50, 50),
        "good": right(70, 60),
        "bad": right(30, 40),
        "near": right(51, 52),
        "uneven": right(90, 48),
    }
    results = pd.DataFrame(
        {"dataset": "d", "method": name, "source": "s", "target": str(i), "right": marks}
        | {"accuracy": marks.count("1") / 100}
        for name, pairs in known.items()
        for i, marks in enumerate(pairs)
    )
    monkeypatch.setattr(review, "CLAIMS", [("d", name, "base", "text") for name in [*known][1:]])
    lines = review.subset_claims(results, review.disagreements(results)).splitlines()[2:]
    found = [line.split("|")[-2].strip() for line in lines]
    assert found == ["**holds**", "**contradicted**", "not significant", "mixed"]
    assert "| +15.0 | 2 of 2 |" in lines[0]


def test_leaderboard_claims_are_those_whose_results_are_there(tmp_path):
    assert review.leaderboard_claims(tmp_path) == ""
    for dataset, n, better, worse in [
        ("amazon", 12, "dnfc", "msda"),
        ("amazon-en-zh", 2, "hhtl", "msda-cca"),
    ]:
        (tmp_path / dataset).mkdir()
        pd.DataFrame(
            {
                "method": np.repeat([better, worse], n),
                "source": "s",
                "target": [f"t{i}" for i in range(n)] * 2,
                "status": "ok",
                "accuracy": np.r_[np.linspace(0.8, 0.9, n), [0.7] * n],
            }
        ).to_csv(tmp_path / dataset / "results.csv")
    amazon, en_zh = (s for s in review.leaderboard_claims(tmp_path).splitlines() if "beats" in s)
    assert amazon.endswith("| 12 of 12 | <0.001 | **holds** |")
    assert en_zh.endswith("| too few pairs |")


def test_the_page_is_written_from_the_stored_results_and_the_published_ones():
    rows = review.page(review.REPORTS).splitlines()
    assert next(row for row in rows if row.startswith("| `msda` |")).endswith("| 77.5 |")
