"""Reports over several datasets, of sweeps, and without in-domain scores; and LaTeX output."""

import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from mda.evaluation import statistics
from mda.evaluation.store import Store
from mda.report import sweeps, wording
from mda.report.documents import render_reports
from mda.report.heat_maps import heat_maps
from mda.report.suite import combine_leaderboards
from mda.report.summary import summarise
from mda.report.terminal import render_results

from .test_report import (
    AWKWARD,
    DOCUMENTS,
    PAIRS,
    Page,
    awkward_results,
    make_results,
    make_table,
    only_board,
    printed,
    stopped,
    written,
)

pytestmark = pytest.mark.filterwarnings("error")

NO_IN_DOMAIN = {"in_domain_accuracy": np.nan, "transfer_loss": np.nan}


def dataset(name, steady, erratic, pairs=PAIRS[:2], **options):
    gains = {"source-only": 0.0, "steady": steady, "erratic": erratic}
    return make_results(make_table(gains, pairs, dataset=name, **options), dataset=name)


def three_datasets(**options):
    """`erratic` wins most pairs, and has the best mean, but wins only one dataset."""
    return [
        dataset("big", 0.01, 0.15, PAIRS, **options),
        dataset("small", 0.02, -0.03, **options),
        dataset("tiny", 0.03, 0.01, **options),
    ]


def overall_boards(results):
    return combine_leaderboards({part.run.dataset: summarise(part) for part in results})


def sweep_table(grid, method="msda", **options):
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return pd.concat(
        make_table({method: 0.01 * i}, sweep=json.dumps(point), **options)
        for i, point in enumerate(points, start=1)
    )


def suite_text(results, folder):
    console = Console(file=io.StringIO(), width=80)
    console.print(render_results(results)[-1])
    render_reports(results)[-1].write_files(Store(folder).outputs)
    documents = {name: (folder / name).read_text(encoding="utf-8") for name in DOCUMENTS}
    return documents | {"terminal": console.file.getvalue()}


def figures(folder):
    return {path.name for path in (folder / "figures").iterdir()}


def test_each_dataset_counts_once_and_places_go_by_rank():
    (board,) = overall_boards(three_datasets())
    methods = board.methods
    assert list(methods.index) == ["steady", "erratic", "source-only"]
    assert list(methods["mean_rank"]) == pytest.approx([4 / 3, 2, 8 / 3])
    assert methods.at["erratic", "gain"] == pytest.approx((0.15 - 0.03 + 0.01) / 3)
    assert methods["score"].idxmax() == "erratic"
    gains = np.array([[0, 0.01, 0.15], [0, 0.02, -0.03], [0, 0.03, 0.01]])
    assert board.ranking.friedman == pytest.approx(statistics.friedman(gains))


def test_the_worst_loss_says_where_it_is():
    results = three_datasets()
    results[0].table.loc[len(results[0].table) - 1, "accuracy"] -= 0.25
    (board,) = overall_boards(results)
    erratic = board.methods.loc["erratic"]
    assert list(erratic[["worst_dataset", "worst_pair"]]) == pytest.approx([-0.03, -0.10])
    assert list(erratic[["worst_dataset_at", "worst_pair_at"]]) == ["small", "big, K→E"]
    assert np.isnan(board.methods.at["source-only", "worst_dataset"])


def test_a_method_that_lacks_one_pair_of_one_dataset_is_not_ranked():
    big, *others = three_datasets()
    crash = stopped("erratic", "failed", "boom", PAIRS[-1:])
    for last in ([], [crash]):
        partial = make_results(big.table.iloc[:-1], *last, dataset="big")
        (board,) = overall_boards([partial, *others])
        assert list(board.ranked.index) == ["steady", "source-only"]
        assert board.methods.at["erratic", "n_pairs"] == 2
    assert board.problems == ["erratic failed on 1 dataset: boom"]


def test_a_suite_is_written_in_every_format(tmp_path):
    results = three_datasets(seeds=2)
    texts = suite_text(results, tmp_path)
    for text in texts.values():
        for fact in ["3 datasets", "Friedman", "1.33", "tiny", "90.5", "3.0", "4.5 s"]:
            assert fact in text
        assert not re.search(r"\b(nan|None)\b", text)
    assert max(map(cell_len, texts["terminal"].splitlines())) <= 80
    combined = pd.read_csv(tmp_path / "results.csv")
    assert combined.groupby("dataset").size().to_dict() == {"big": 72, "small": 12, "tiny": 12}
    assert {"ranking.pdf", "frontier.svg", "gain.pdf"} <= figures(tmp_path)


@pytest.mark.parametrize(
    "table", [make_table().iloc[:0], stopped("hhtl", "skipped", ""), make_table({"source-only": 0})]
)
def test_a_suite_with_little_in_it_is_reported(table, tmp_path):
    results = [make_results(table, dataset=name) for name in "ab"]
    for text in suite_text(results, tmp_path).values():
        assert not re.search(r"\b(nan|None)\b", text)


def test_a_sweep_is_marked_and_ranked_apart(tmp_path):
    swept = sweep_table({"noise": [0.7, 0.3], "n_layers": [1, 3, 10]})
    results = make_results(swept, make_table({"source-only": 0.0}, sweep=""))
    plain, marked = summarise(results)
    assert (list(plain.methods.index), plain.warning) == (["source-only"], "")
    assert marked.warning == "uses target labels: a sweep of noise, n_layers"
    curves = sweeps.compute_curves(marked, "noise").scores
    assert list(curves.columns) == ["0.3", "0.7"]
    assert list(curves.loc["msda n_layers=3"]) == pytest.approx([0.805, 0.775])
    assert list(curves.loc["source-only"]) == pytest.approx([0.755, 0.755])
    documents = written(results, tmp_path)
    for text in [printed(results), *documents.values()]:
        assert "uses target labels: a sweep of noise" in text
        assert "noise=0.3" in text
    for name in ["sweep-noise", "sweep-n_layers", "frontier-2"]:
        svg = (tmp_path / "figures" / f"{name}.svg").read_text()
        assert "target labels" not in svg
        assert ("source-only" in svg) == name.startswith("sweep")
    both = [replace(results, run=replace(results.run, dataset=name)) for name in "ab"]
    assert [board.warning for board in overall_boards(both)] == ["", marked.warning]


def test_a_setting_that_failed_leaves_a_gap_in_its_curve():
    failed = stopped("msda", "failed", "boom").assign(sweep='{"noise": 1}')
    board = only_board(sweep_table({"noise": [0.5]}), failed)
    assert [cell.text for cell in sweeps.build_table(board).groups["ranked"][0]] == [
        "msda",
        "76.5",
        "",
    ]
    assert board.problems == ["msda noise=1 failed on 12 pairs: boom"]


def test_reports_omit_missing_in_domain_scores(tmp_path):
    written(make_results(make_table()), tmp_path)
    (tmp_path / "figures" / "mine.pdf").touch()
    results = make_results(make_table(protocol="all-rows", **NO_IN_DOMAIN))
    for text in [printed(results), *written(results, tmp_path).values()]:
        assert not re.search(r"(?i)in-domain|transfer loss|\bnan\b", text)
    assert {"gain.svg", "mine.pdf"} <= figures(tmp_path)
    assert "transfer-loss.svg" not in figures(tmp_path)


def test_mean_loss_requires_in_domain_scores_on_every_pair():
    board = only_board(make_table(pairs=PAIRS[:2]), make_table(pairs=PAIRS[2:3], **NO_IN_DOMAIN))
    assert board.methods[["transfer_loss", "transfer_ratio"]].isna().all(axis=None)


def test_conditions_and_warnings_are_shown_and_unrank_nothing(tmp_path):
    slow = make_table({"slow": 0.1}, warning="the head did not converge")
    results = make_results(make_table(), slow, conditions={"source rows": "200"})
    assert summarise(results)[0].ranked.index[0] == "slow"
    for text in [printed(results), *written(results, tmp_path).values()]:
        assert "source rows: 200" in text
        assert "slow warned on 12 pairs: the head did not converge" in text


def test_separate_tasks_get_short_names_and_no_heat_map():
    pairs = [(f"{task}-a", f"{task}-b") for task in ("comp-sci", "rec-talk")]
    assert wording.pair_names(pairs) == ["comp-sci-a→b", "rec-talk-a→b"]
    assert heat_maps(only_board(make_table(pairs=pairs))) is None


def test_every_figure_is_a_pdf_and_an_svg_file_that_keeps_names_as_text(tmp_path):
    written(awkward_results(), tmp_path)
    names = ["frontier", "ranking", "transfer-loss", "heat-maps"]
    assert figures(tmp_path) == {f"{name}.{kind}" for name in names for kind in ("pdf", "svg")}
    for name in names:
        pdf = (tmp_path / "figures" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
        assert b"/FontFile2" in pdf
        texts = ElementTree.parse(tmp_path / "figures" / f"{name}.svg").getroot().itertext()
        assert set(AWKWARD) <= {text.strip() for text in texts}


def test_a_pdf_is_drawn_again_only_if_its_plot_changed(tmp_path):
    pdf = tmp_path / "figures" / "frontier.pdf"
    versions = []
    for gain in (0.1, 0.1, 0.2):
        written(make_results(make_table({"msda": gain}, PAIRS[:1])), tmp_path)
        versions.append((pdf.stat().st_mtime_ns, pdf.read_bytes()))
    assert versions[0] == versions[1]
    assert versions[1][1] != versions[2][1]


def test_a_float_holds_only_a_caption_and_a_table_with_deviations_over_seeds(tmp_path):
    results = make_results(make_table({"msda": 0.06}), make_table({"msda": 0.02}, seed=1))
    floats = re.findall(r"(?s)begin{table}.*?end{table}", written(results, tmp_path)["table.tex"])
    assert len(floats) == 2
    for text in floats:
        assert text.count(r"$\pm$2.8") == 7
        assert text.endswith("\\end{tabular}}}\n\\end{table}")


def test_awkward_names_stay_text_in_a_suite_of_sweeps(tmp_path):
    names = [AWKWARD[0], "Toys, Games"]
    table = sweep_table({AWKWARD[1]: AWKWARD[:2]}, AWKWARD[0], pairs=PAIRS[:2])
    plain = make_table(pairs=PAIRS[:2])
    changes = {"target shares": AWKWARD[0]}
    results = [make_results(table, plain, dataset=name, conditions=changes) for name in names]
    texts = suite_text(results, tmp_path)
    page = Page(texts["report.html"])
    assert "b" not in page.tags
    assert set(names) <= set(page.texts)
    assert ("href", "./Toys_%20Games/report.html") in page.attributes
    assert "<b>" not in texts["report.md"]
    assert "[red]" in texts["terminal"]
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "table.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout


def make_results_with_skips(is_skipped, name="toy"):
    table = make_table(pairs=PAIRS[:3], seeds=2, noise=0.01, dataset=name)
    table["split_seed"] = table["seed"]
    mask = is_skipped(table)
    table.loc[mask, "accuracy":] = np.nan
    table.loc[mask, ["status", "reason"]] = "skipped", "needs two classes"
    return make_results(table, dataset=name)


def test_pair_skipped_by_every_method_is_excluded_from_the_ranking():
    results = make_results_with_skips(lambda table: table.target == "dvd")
    [board] = summarise(results)
    assert list(board.ranked.index) == ["msda", "dann", "source-only"]
    assert board.pairs == PAIRS[1:3]
    assert board.problems == [
        "Not ranked, because every method skipped books→dvd: needs two classes"
    ]


def test_seed_skipped_by_every_method_keeps_the_dataset_score_in_the_suite():
    def is_skipped(table):
        return (table.target == "dvd") & (table.seed == 1)

    boards = {name: summarise(make_results_with_skips(is_skipped, name)) for name in "xy"}
    [overall] = combine_leaderboards(boards)
    assert overall.ranked["score"].to_dict() == pytest.approx(dict(boards["x"][0].ranked["score"]))
    assert len(overall.ranked) == 3
    assert "books→dvd with seed 1" in overall.problems[0]


def test_warning_of_every_method_is_listed_once():
    board = only_board(make_table(warning="cannot predict x"))
    assert board.problems == ["Every method warned on 12 pairs: cannot predict x"]


def test_domain_names_with_plus_are_not_split():
    pairs = [("C++", "Disney+"), ("Disney+", "C++")]
    assert wording.pair_names(pairs) == ["C++→Disney+", "Disney+→C++"]
    assert wording.explain_pair_names(pairs) == ""
