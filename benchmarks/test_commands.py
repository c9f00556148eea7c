"""Start-up, model selection and reports."""

from functools import partial

import pytest

import mda
from benchmarks.test_tables import build_table
from mda.evaluation.cross_validation import SELECTIONS
from mda.evaluation.store import Store
from mda.report import write_reports

START_UP = {
    "python": ("-c", "pass"),
    "import mda": ("-c", "import mda"),
    "mda --help": ("-m", "mda", "--help"),
    "import sklearn.svm": ("-c", "import sklearn.svm"),
    "from mda import MSDA": ("-c", "from mda import MSDA"),
    "mda methods": ("-m", "mda", "methods"),
}


@pytest.mark.parametrize("name", START_UP)
def test_start_up(command, name):
    command("start-up", *START_UP[name], rounds=5)


@pytest.mark.parametrize("select", SELECTIONS)
def test_selection_in_python(timed, select):
    corpus, options = mda.load_dataset("amazon-400"), {"pairs": "books:kitchen", "select": select}
    timed("model selection on amazon-400", lambda: mda.leaderboard(corpus, "msda", **options))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """12 pairs of 4 methods."""
    folder, methods = tmp_path_factory.mktemp("results"), "source-only,msda,msda-tr,dnfc"
    mda.leaderboard("amazon-400", methods, settings={"n_layers": 1}, out=folder)
    return folder


def test_report_in_python(timed, results):
    timed("reports", lambda: write_reports(Store(results).results(), results), rounds=2)


def test_report_by_command(command, results):
    command("reports", "-m", "mda", "report", results, rounds=2)


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("domain_count", [5, 15])
def test_leaderboard_overhead(timed, notes, tmp_path, domain_count, is_cached):
    """The fits are negligible, so the time per row must not grow with the number of rows."""
    table = build_table("numeric", 100 * domain_count)
    table.assign(domain=table.index % domain_count).to_csv(tmp_path / "table.csv", index=False)
    job = partial(mda.leaderboard, tmp_path / "table.csv", "source-only", out=tmp_path / "results")
    if is_cached:
        job()
    rows = timed("leaderboard overhead", job)
    notes["per row"] = f"{1000 * timed.seconds / len(rows):.0f} ms"
