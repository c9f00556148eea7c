"""Progress callbacks reuse the results between refreshes."""

from itertools import count
from types import SimpleNamespace

from mda.evaluation import progress_reporter
from mda.evaluation.progress_reporter import ProgressReporter


def test_results_are_refreshed_rarely_but_first_and_last(monkeypatch):
    monkeypatch.setattr(progress_reporter, "monotonic", count().__next__)
    rows, row_counts = [], []
    store = SimpleNamespace(results=lambda: SimpleNamespace(table=list(rows)))
    reporter = ProgressReporter(store, lambda results, _: row_counts.append(len(results.table)))
    for index in range(201):
        reporter.report_progress(index / 200)
        rows.append(index)
    assert len(row_counts) == 201
    assert (row_counts[:2], row_counts[-1]) == ([0, 1], 200)
    assert 3 < len(set(row_counts)) < 10
