"""What the reports claim: gains, standard deviations, other metrics, regret and paired tests."""

import json
import re
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

from mda.errors import InputError
from mda.report import tables, wording
from mda.report.metrics import Metric
from mda.report.options import ReportOptions
from mda.report.paired_tests import compute_p_value
from mda.report.regret import build_regret_tables, compute_regret
from mda.report.suite import describe_closed_form_losses
from mda.report.summary import summarise

from .test_report import PAIRS, make_results, make_table, only_board, printed, written
from .test_report_suite import overall_boards

pytestmark = pytest.mark.filterwarnings("error")

ONE_PAIR = PAIRS[:1]


def make_row(method, accuracy, control=0.5, **columns):
    return make_table(
        {method: 0}, ONE_PAIR, accuracy=accuracy, baseline_accuracy=control, **columns
    )


def make_record(truth, predictions, split_seed=0):
    return {
        "n_test": len(truth),
        "split_seed": split_seed,
        "predictions": list(predictions),
        "right": "".join(str(int(a == b)) for a, b in zip(truth, predictions, strict=True)),
        "class_counts": [[label, list(truth).count(label)] for label in set(truth)],
    }


def list_texts(table):
    return [[cell.text for cell in row] for rows in table.groups.values() for row in rows]


def test_gain_and_its_test_are_against_the_shown_baseline_and_not_the_control():
    truth = "a" * 200
    correct_counts = {"shown": 117, "control": 103, "method": 102}
    records = {k: make_record(truth, "a" * n + "b" * (200 - n)) for k, n in correct_counts.items()}
    results = make_results(
        make_row("source-only", 0.585, 0.585, cell="shown", baseline_cell="shown"),
        make_row("dnfc", 0.51, 0.515, cell="method", baseline_cell="control", p_value=1.0),
    )
    [board] = summarise(replace(results, records=records))
    assert board.methods.at["dnfc", "gain"] == pytest.approx(-0.075)
    assert board.methods.at["dnfc", "losses"] == 1
    assert "−7.5" in printed(results)


def test_baseline_is_shown_once_where_source_only_was_not_requested():
    board = only_board(make_row("dnfc", 0.7, 0.55, weighting="binary"), make_row("msda", 0.8, 0.6))
    shown = tables.leaderboard(board, ["rank", "method", "score", "gain"])
    assert list_texts(shown)[:3] == [
        ["1", "msda", "80.0", "+20.0"],
        ["2", "dnfc", "70.0", "+10.0"],
        ["", "source-only", "60.0", "0.0"],
    ]


def test_incomplete_method_has_no_gain():
    board = only_board(make_table(), make_table({"slow": 0.01}, ONE_PAIR))
    assert np.isnan(board.methods.at["slow", "gain"])


def test_swept_row_is_compared_with_source_only_at_the_same_setting():
    rows = [
        make_row(method, accuracy + C / 10, sweep=json.dumps({"C": C}))
        for (method, accuracy), C in product([("source-only", 0.6), ("msda", 0.65)], [1, 2])
    ]
    gains = only_board(*rows).methods["gain"]
    assert list(gains[["msda C=1", "msda C=2"]]) == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize(("split_seed", "is_ranked"), [(0, True), (1, False)])
def test_method_with_fewer_seeds_is_ranked_only_on_the_same_test_rows(split_seed, is_ranked):
    second_seed = make_table(seed=1, split_seed=split_seed)
    board = only_board(make_table(), second_seed, make_table({"sda": 0.01}))
    assert ("sda" in board.ranked.index) == is_ranked
    assert "1/2 seeds" in tables.method_cell(board, "sda").detail


def test_baseline_row_has_only_the_splits_of_its_section():
    baselines = [make_row("source-only", 0.6 + s / 10, seed=s, split_seed=s) for s in (0, 1)]
    swept = make_row("msda", 0.8, sweep=json.dumps({"noise": 0.5}))
    _, board = summarise(make_results(*baselines, swept))
    assert board.ranked.at["msda noise=0.5", "gain"] == pytest.approx(0.2)


def test_no_standard_deviation_is_shown_where_seeds_agree(tmp_path):
    results = make_results(make_table(pairs=ONE_PAIR, seeds=3))
    texts = [printed(results), *written(results, tmp_path).values()]
    texts += [path.read_text() for path in (tmp_path / "tables").iterdir()]
    assert not re.search(r"±|\\pm", "".join(texts))


def test_standard_deviation_is_shown_only_for_methods_that_vary(tmp_path):
    board = only_board(make_table(pairs=ONE_PAIR, seeds=3, noise=0.01))
    stds = {
        row[0].text: [c.std for c in row[1:]] for row in tables.per_pair(board).groups["ranked"]
    }
    assert not any(stds["source-only"])
    assert all(float(std) > 0 for std in stds["msda"])
    written(make_results(make_table(pairs=ONE_PAIR, seeds=3, noise=0.01)), tmp_path)
    lines = (tmp_path / "tables" / "scores.tex").read_text().splitlines()
    assert [r"\pm" in line for line in lines if line.startswith(("msda", "source"))] == [
        True,
        False,
    ]
    assert wording.format_std(0.00004) == "0.004"


def test_metric_decides_the_ranking_and_every_label(tmp_path):
    rows = [
        make_row("source-only", 0.8, balanced_accuracy=0.55, in_domain_balanced_accuracy=0.9),
        make_row("majority", 0.9, balanced_accuracy=0.5, in_domain_balanced_accuracy=0.9),
        make_row("msda", 0.7, balanced_accuracy=0.75, in_domain_balanced_accuracy=0.9),
    ]
    results = make_results(*rows)
    results = replace(results, run=replace(results.run, metric="balanced-accuracy"))
    [board] = summarise(results)
    assert list(board.ranked.index) == ["msda", "source-only", "majority"]
    assert list(board.methods.loc["msda", ["gain", "transfer_loss"]]) == pytest.approx([0.2, 0.15])
    assert board.methods["wins"].isna().all()  # The stored p-values are about accuracy.
    for text in written(results, tmp_path).values():
        assert "Balanced accuracy (%) by pair" in text.replace("\\%", "%")
        assert not re.search(r"Accuracy (\(|in|against)|Mean accuracy|Wilson|McNemar", text)


def test_metric_that_was_not_stored_is_rejected():
    with pytest.raises(InputError, match="no balanced accuracy"):
        summarise(make_results(make_table()), ReportOptions(metric="balanced-accuracy"))


@pytest.mark.parametrize("metric", ["balanced-accuracy", "macro-f1"])
def test_permutation_test_matches_enumeration(metric):
    truth, first, second = list("aaaaabbbcc"), list("aaaaabbacc"), list("aaaabcdaab")

    def score(labels):
        if metric == "macro-f1":
            return f1_score(truth, labels, average="macro")
        return recall_score(truth, labels, labels=list("abc"), average="macro")

    choices = [dict.fromkeys([(a, b), (b, a)]) for a, b in zip(first, second, strict=True)]
    differences = np.abs(
        [np.subtract(*map(score, zip(*rows, strict=True))) for rows in product(*choices)]
    )
    expected = np.mean(differences >= differences[0] - 1e-12)
    records = make_record(truth, first), make_record(truth, second)
    assert compute_p_value(*records, Metric(metric)) == pytest.approx(expected, abs=0.025)
    assert np.isnan(compute_p_value(records[0], make_record(truth, second, 1), Metric(metric)))


def test_learning_curve_has_a_numeric_axis_and_a_source_only_line(tmp_path):
    rows = [
        make_row("msda", 0.7 + i / 20, 0.6 + i / 10, sweep=json.dumps({"source-rows": size}))
        for i, size in enumerate([10, 100, 10_000])
    ]
    results = make_results(*rows)
    [board] = summarise(results)
    assert not board.warning
    assert board.methods.at["msda source-rows=100", "gain"] == pytest.approx(0.05)
    written(results, tmp_path)
    svg = ElementTree.parse(tmp_path / "figures" / "sweep-source-rows.svg")
    x = {text.text: float(text.get("x", 0)) for text in svg.findall(".//{*}text")}
    assert {"source-only", "Labelled rows of each source"} <= x.keys()
    assert x["10,000"] - x["100"] == pytest.approx(2 * (x["100"] - x["10"]))
    assert "caption{" not in (tmp_path / "tables" / "sweep.tex").read_text()


def test_sweep_of_target_labels_is_one_marked_section():
    rows = [
        make_row("msda", 0.7, target_labels=count, sweep=json.dumps({"target-labels": count}))
        for count in (0, 10)
    ]
    assert "uses target labels" in only_board(*rows).warning


def test_regret_covers_the_cells_that_every_selection_finished():
    selections = [
        make_table({"msda": 0.05, "dnfc": 0.03}, selection="oracle"),
        make_table({"msda": 0.02, "dnfc": 0.02}, PAIRS[:3], selection="ensemble"),
        make_table({"msda": 0.01, "dnfc": 0.03}),
    ]
    regret = compute_regret(pd.concat(selections))
    assert regret.loc["toy", "msda"].to_dict() == pytest.approx({"default": 0.04, "ensemble": 0.03})
    results = make_results(*selections)
    [table] = build_regret_tables(summarise(results))
    assert [column.title for column in table.columns] == ["Method", "oracle", "default", "ensemble"]
    assert list_texts(table) == [
        ["dnfc", "74.0", "0.0", "1.0"],
        ["msda", "76.0", "4.0", "3.0"],
        ["Mean", "75.0", "2.0", "2.0"],
    ]
    assert "Regret against oracle" in printed(results)


def test_overall_report_names_the_datasets_where_closed_form_methods_lose():
    results = [
        make_results(make_table({"msda": 0.03, "dann": gain}, ONE_PAIR, dataset=name), dataset=name)
        for name, gain in [("won", 0.01), ("lost", 0.05), ("tied", 0.03)]
    ]
    [board] = overall_boards(results)
    assert describe_closed_form_losses(board).endswith(
        "loses on 1 of 3 datasets: lost (dann 75.0 against msda 73.0)."
    )
