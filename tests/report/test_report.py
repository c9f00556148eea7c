import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from mda.data.download import is_cached
from mda.evaluation.results import COLUMNS, Results, Run
from mda.io.loading import load_dataset
from mda.report import leaderboard_table, style, tables, wording, write_reports
from mda.report.published import CORPORA, published_figures
from mda.report.summary import summarise

pytestmark = pytest.mark.filterwarnings("error")

FINGERPRINTS = {name: fingerprint for fingerprint, (name, _) in CORPORA.items()}
AMAZON_FINGERPRINT = FINGERPRINTS["amazon"]
PAIRS = list(permutations(["books", "dvd", "electronics", "kitchen"], 2))
GAINS = {"source-only": 0.0, "msda": 0.05, "dann": 0.02}
AWKWARD = ["<b>&_%", "$x^$|[red]", "书籍", "_a\\b{#~"]
DOCUMENTS = ["report.md", "report.html", "table.tex"]


def make_table(gains=GAINS, pairs=PAIRS, seeds=1, noise=0.0, **overrides):
    """Each method scores its gain above a baseline that rises from 70% by a point a pair."""
    rng = np.random.default_rng(0)
    rows = []
    for m, (method, gain) in enumerate(gains.items()):
        for p, (source, target) in enumerate(pairs):
            for seed in range(seeds):
                baseline = 0.7 + p % 12 / 100
                accuracy = baseline + gain + (rng.normal(0, noise) if gain else 0)
                rows.append(
                    {
                        "dataset": "toy",
                        "protocol": "inductive",
                        "selection": "default",
                        "target_labels": 0,
                        "method": method,
                        "source": source,
                        "target": target,
                        "seed": seed,
                        "status": "ok",
                        "accuracy": accuracy,
                        "accuracy_low": accuracy - 0.012,
                        "accuracy_high": accuracy + 0.011,
                        "macro_f1": accuracy - 0.002,
                        "split_seed": 0,
                        "baseline_accuracy": baseline,
                        "p_value": 0.001 if abs(accuracy - baseline) > 0.03 else 0.5,
                        "in_domain_accuracy": 0.85,
                        "transfer_loss": 0.85 - accuracy,
                        "a_distance": 1.8 + gain,
                        "weighting": "tf-idf",
                        "fit_seconds": 0.05 * 7 ** (m % 5) + m,
                    }
                    | overrides
                )
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype({"reason": object})


def make_results(*tables, dataset="toy", fingerprint="0123abcd", conditions=None):
    run = Run(
        dataset=dataset,
        fingerprint=fingerprint,
        protocol="inductive",
        selection="default",
        target_labels=0,
        command="mda leaderboard --dataset toy",
        citations={"msda": "Chen et al., ICML 2012"},
        versions={"numpy": "2.4.6"},
        hardware={"cpu": "Abacus 9000", "cores": 2},
        conditions=conditions or {},
    )
    return Results(run, pd.concat(tables, ignore_index=True))


def stopped(method, status, reason, pairs=PAIRS):
    table = make_table({method: 0.0}, pairs, status=status, reason=reason)
    return table.loc[:, :"reason"].reindex(columns=table.columns)


def printed(results):
    console = Console(file=io.StringIO(), width=80)
    console.print(leaderboard_table(results))
    return console.file.getvalue()


def written(results, folder):
    write_reports(results, folder)
    return {name: (folder / name).read_text(encoding="utf-8") for name in DOCUMENTS}


def only_board(*tables):
    (board,) = summarise(make_results(*tables))
    return board


def awkward_results():
    gains = {"source-only": 0.0} | dict.fromkeys(AWKWARD, 0.04)
    table = make_table(gains, list(permutations(AWKWARD, 2)))
    failure = stopped("[x]", "failed", "<i>\x1b[2J\n\n\\end{table}", [tuple(AWKWARD[:2])])
    return make_results(table, failure, dataset=AWKWARD[0])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_summary_matches_figures_worked_by_hand():
    msda = only_board(make_table(pairs=PAIRS[:2])).methods.loc["msda"]
    assert msda["score"] == pytest.approx(0.755)
    assert msda["gain"] == pytest.approx(0.05)
    assert msda["transfer_loss"] == pytest.approx(0.095)
    assert msda["transfer_ratio"] == pytest.approx((0.25 / 0.15 + 0.24 / 0.15) / 2)
    assert list(msda[["rank", "mean_rank", "wins", "losses"]]) == [1, 1, 2, 0]


def test_gains_are_corrected_for_every_method_but_the_baseline():
    p_values = only_board(make_table()).methods["p_value"]
    assert p_values["msda"] == pytest.approx(2 * 2 / 2**12)
    assert np.isnan(p_values["source-only"])


def test_seeds_are_averaged_and_must_agree_on_significance():
    first, second = make_table({"msda": 0.06}), make_table({"msda": 0.02}, seed=1)
    msda = only_board(first, second).methods.loc["msda"]
    assert msda["gain"] == pytest.approx(0.04)
    assert msda["std"] == pytest.approx(np.std([0.06, 0.02], ddof=1))
    assert msda["wins"] == 0


def test_tied_methods_share_a_rank():
    methods = only_board(make_table({"a": 0.01, "b": 0.01, "c": 0.0})).ranked
    assert list(methods["rank"]) == [1, 1, 3]
    assert list(methods["mean_rank"]) == [1.5, 1.5, 3]


def test_a_method_with_a_missing_pair_or_a_failed_seed_is_not_ranked():
    crash = stopped("flaky", "failed", "boom", PAIRS[:1]).assign(seed=1)
    slow, flaky = make_table({"slow": 0.1}, PAIRS[:-1]), make_table({"flaky": 0.1})
    board = only_board(make_table(), slow, flaky, crash)
    assert list(board.ranked.index) == ["msda", "dann", "source-only"]
    assert board.methods.at["msda", "mean_rank"] == 1
    unranked = tables.per_pair(board, pd.DataFrame()).groups["unranked"]
    assert [row[0].detail for row in unranked] == [
        "1/2 seeds, incomplete",
        "11/12 pairs, 1/2 seeds",
    ]
    assert not any(cell.best for row in unranked for cell in row)


def test_each_term_weighting_has_its_own_in_domain_row():
    binary = make_table({"sda": 0.01}, weighting="binary", in_domain_accuracy=0.8)
    in_domain_means = only_board(make_table(), binary).in_domain_scores.mean(axis=1)
    assert in_domain_means.to_dict() == pytest.approx({"binary": 0.8, "tf-idf": 0.85})


@pytest.mark.parametrize("condition", [{"selection": "oracle"}, {"target_labels": 50}])
def test_rows_that_use_target_labels_are_marked_and_ranked_apart(condition, tmp_path):
    results = make_results(make_table({"peeker": 0.1}, **condition), make_table())
    plain, marked = summarise(results)
    assert "peeker" not in plain.methods.index
    assert not plain.warning
    assert list(marked.ranked.index) == ["peeker"]
    assert published_figures(AMAZON_FINGERPRINT, marked).empty
    documents = written(results, tmp_path)
    for text in [printed(results), *documents.values()]:
        assert marked.warning in text
    for svg, caption in re.findall("(?s)(<svg.*?</svg>)(.*?)</figure>", documents["report.html"]):
        assert ("peeker" in svg) == (marked.warning in caption)
        assert marked.warning not in svg


def test_published_figures_are_averaged_over_the_pairs_that_were_run():
    board = only_board(make_table(pairs=[("books", "dvd"), ("kitchen", "dvd")]))
    table = tables.per_pair(board, published_figures(AMAZON_FINGERPRINT, board))
    (dann,) = (row for row in table.groups["published"] if row[0].text == "DANN")
    assert [cell.text for cell in dann[1:]] == ["76.2", "78.4", "74.0"]
    (note,) = (note for note in table.notes if note.startswith(f"[{dann[0].note}]"))
    assert "Ganin" in note
    assert "reverse validation" in note


def test_a_published_mean_is_blank_where_a_pair_was_never_published():
    board = only_board(make_table(pairs=[("books", "dvd"), ("books+dvd", "kitchen")]))
    table = tables.per_pair(board, published_figures(AMAZON_FINGERPRINT, board))
    assert {row[1].text for row in table.groups["published"]} == {""}


@pytest.mark.parametrize("fingerprint", [AMAZON_FINGERPRINT, "another"])
def test_published_figures_follow_the_content_and_not_the_name(fingerprint, tmp_path):
    results = make_results(make_table(), dataset="amazon", fingerprint=fingerprint)
    for text in written(results, tmp_path).values():
        assert ("Ganin" in text) == (fingerprint == AMAZON_FINGERPRINT)


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_each_corpus_with_published_figures_finds_them(name):
    if not is_cached(name):
        pytest.skip(f"the {name} corpus is not in the download cache")
    corpus = load_dataset(name)
    assert CORPORA[corpus.fingerprint] == (name, len(corpus.default_pairs))
    figures = published_figures(
        corpus.fingerprint, only_board(make_table(pairs=corpus.default_pairs))
    )
    assert figures["mean"].between(0.3, 1).all()
    assert len(figures) >= 6
    by_pair = figures.drop(columns="mean").dropna(how="all")
    assert by_pair.empty == (name in ("mushrooms", "newsgroups"))
    means = figures["mean"][by_pair.index]
    # One paper prints a mean that is 0.6 points from that of its own pairs.
    np.testing.assert_allclose(by_pair.mean(axis=1, skipna=False), means, atol=0.007)


def test_a_printed_mean_stands_only_beside_all_the_usual_pairs():
    both = list(permutations(["enlarging", "tapering"]))
    fingerprint, table = FINGERPRINTS["mushrooms"], make_table(pairs=both)
    assert 0.87 in published_figures(fingerprint, only_board(table))["mean"].tolist()
    in_domain = make_table(pairs=[(name, name) for name, _ in both], protocol="in-domain")
    (resampled,) = summarise(make_results(table, conditions={"source rows": "200"}))
    for board in only_board(make_table(pairs=both[:1])), only_board(in_domain), resampled:
        assert published_figures(fingerprint, board).empty


def test_every_document_says_how_it_was_made(tmp_path):
    results = make_results(make_table(), stopped("hhtl", "skipped", "needs document pairs"))
    facts = ["0123abcd", "inductive", "default", "numpy 2.4.6", "Abacus 9000", "mda leaderboard"]
    for text in written(results, tmp_path).values():
        for fact in [*facts, "ICML 2012", "80.5", "tf-idf", "needs document pairs"]:
            assert fact in text
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        *DOCUMENTS,
        "results.csv",
        "figures",
        "tables",
    }
    stored = pd.read_csv(tmp_path / "results.csv")
    assert list(stored.columns) == list(COLUMNS)
    np.testing.assert_allclose(stored["accuracy"], results.table["accuracy"].astype(float))


def test_the_page_is_self_contained_small_and_repeatable(tmp_path):
    results = make_results(make_table(seeds=2, noise=0.01))
    html = written(results, tmp_path)["report.html"]
    page = Page(html)
    assert page.tags.count("svg") == 3
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert len(html) < 100_000
    assert html == written(results, tmp_path)["report.html"]


def test_awkward_names_stay_text(tmp_path):
    results = awkward_results()
    documents, terminal = written(results, tmp_path), printed(results)
    page = Page(documents["report.html"])
    in_plots = Page("".join(re.findall("<svg.*?</svg>", documents["report.html"]))).texts
    assert "b" not in page.tags
    for name in AWKWARD:
        assert name in page.texts
        assert in_plots.count(name) == 3
        assert name in terminal
    assert "\x1b" not in terminal
    assert "<b>" not in documents["report.md"]
    for table in re.findall(r"(?m)(?:^\|.*\n)+", documents["report.md"]):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1


def test_a_name_that_looks_like_a_formula_is_text_in_the_csv(tmp_path):
    write_reports(make_results(stopped("=1+1", "skipped", "")), tmp_path)
    assert set(pd.read_csv(tmp_path / "results.csv")["method"]) == {"'=1+1"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("main", ["table.tex", "paper.tex"])
def test_the_latex_table_compiles_alone_and_inside_a_paper(main, tmp_path):
    write_reports(awkward_results(), tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{table}\input{tables/scores}\typeout{went on}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert ("went on" in done.stdout) == (main == "paper.tex")


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(pd.DataFrame(), id="no columns"),
        pytest.param(make_table().iloc[:0], id="no rows"),
        pytest.param(stopped("hhtl", "skipped", None), id="all skipped"),
        pytest.param(make_table({"msda": 0.05}, PAIRS[:1]), id="one cell"),
        pytest.param(make_table(dict.fromkeys("abc", 0.0), PAIRS[:2]), id="all tied"),
        pytest.param(make_table(in_domain_accuracy=1.0, fit_seconds=0.0), id="zeros"),
        pytest.param(make_table().iloc[[0, 13]], id="none finished"),
        pytest.param(make_table().loc[:, :"accuracy"].reindex(columns=COLUMNS), id="bare"),
    ],
)
def test_thin_results_are_reported_without_a_nan(table, tmp_path):
    results = make_results(table)
    for text in [printed(results), *written(results, tmp_path).values()]:
        assert not re.search(r"\b(nan|inf|None)\b", text)


def test_pairs_are_abbreviated_only_where_initials_are_unambiguous():
    assert wording.pair_names([*PAIRS, ("books+dvd", "kitchen")])[-1] == "B+D→K"
    assert wording.pair_names([*PAIRS, ("books", "beauty")])[0] == "books→dvd"


def test_leave_one_out_pairs_are_named_by_their_target():
    pairs = [("a+b", "c"), ("a+c", "b"), ("b+c", "a")]
    assert wording.pair_names(pairs) == ["rest→c", "rest→b", "rest→a"]
    assert wording.pair_names([*pairs, ("a+b", "d")])[0] == "a+b→c"


def test_a_plot_is_saved_without_touching_global_settings(tmp_path):
    from matplotlib import rcParams

    before = rcParams["font.size"]
    with style.plot(1, 1) as axes:
        style.save(axes, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert rcParams["font.size"] == before


def test_the_terminal_does_not_import_matplotlib():
    check = "import sys, mda.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_terminal_wraps_long_names_and_keeps_every_figure():
    table = make_table({"source-only": 0.0, "long-" * 14: 0.05}, seeds=2, selection="oracle")
    text = printed(make_results(table, stopped("hhtl", "failed", "out of memory")))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    assert re.search(r"80\.5 +\+5\.0 +1\.00 +tf-idf +1\.\d s", text)
    assert "hhtl failed on 12 pairs: out of memory" in text


def test_the_terminal_lists_methods_best_first():
    text = printed(make_results(make_table()))
    assert text.index("msda") < text.index("dann") < text.index("source-only")
