"""Progress callbacks of a leaderboard, at a bounded cost."""

from collections.abc import Callable
from math import isclose
from time import monotonic

from mda.evaluation.results import Results
from mda.evaluation.store import Store

#: Called with the results so far, and the fraction of this run's work that is done.
Watch = Callable[[Results, float], None]

#: Rebuilding and displaying the results takes at most this fraction of a run's time.
MAX_OVERHEAD = 0.02


class ProgressReporter:
    """Calls `watch`, with the previous results between two refreshes.

    A refresh is linear in the number of cells, so one after every cell would be quadratic.
    """

    def __init__(self, store: Store, watch: Watch) -> None:
        self._store = store
        self._watch = watch
        self._results: Results | None = None
        self._refresh_time = 0.0

    def report_progress(self, fraction: float) -> None:
        start = monotonic()
        if self._results is not None and start < self._refresh_time and not isclose(fraction, 1):
            self._watch(self._results, fraction)
            return
        self._results = self._store.results()
        self._watch(self._results, fraction)
        if len(self._results.table):
            self._refresh_time = start + (monotonic() - start) / MAX_OVERHEAD
