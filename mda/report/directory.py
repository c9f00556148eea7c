"""Writing the reports of a results directory and of its datasets' subdirectories."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mda.evaluation.results import TASK_SWEEPS
from mda.evaluation.store import DATASETS_FILE, REPORT_FILES, RUN_FILE, Store
from mda.report.adoption import adopt_reports
from mda.report.documents import add_figure_suffixes, render_reports
from mda.report.wording import format_sweep_name

if TYPE_CHECKING:  # `mda report` does not import the estimators.
    from mda.evaluation.plan import Row


def check_run_outputs(root: Store, plans: Mapping[Store, list["Row"]], inputs: list[Path]) -> None:
    """Raise `InputError` if running `plans` would change a user's file or one of `inputs`."""
    for store in dict.fromkeys([root, *plans]):
        adopt_reports(store)
    for store, rows in plans.items():
        store.check_cells_writable()
        output_files = _list_output_files(rows, is_suite=False)
        store.outputs.check_replaceable([RUN_FILE, *REPORT_FILES, *output_files], inputs)
    if len(plans) > 1:
        output_files = _list_output_files(next(iter(plans.values())), is_suite=True)
        root.outputs.check_replaceable([*REPORT_FILES, *output_files], inputs)
    if len(plans) > 1 or root.read_datasets():
        root.outputs.check_replaceable([DATASETS_FILE], inputs)


@contextmanager
def lock_stores(stores: Sequence[Store]) -> Iterator[None]:
    """Lock `stores`, and record the files that they have adopted."""
    with ExitStack() as stack:
        for store in dict.fromkeys(stores):
            stack.enter_context(store.lock())
            store.outputs.save_adopted_files()
        yield


def write_all_reports(root: Store, stores: Sequence[Store]) -> None:
    """Write the reports of each of `stores`, and the ranking over them if there are several."""
    reports = render_reports([store.results() for store in stores])
    for store, report in zip([*stores, root], reports, strict=False):
        report.write_files(store.outputs)


def _list_output_files(rows: Sequence["Row"], is_suite: bool) -> list[str]:
    """Return the figures and tables that a report of `rows` can have once all have ended."""
    swept_settings = {setting for row in rows for setting in row.swept}
    figures = sorted(map(format_sweep_name, swept_settings))
    figures += ["frontier"] if swept_settings.isdisjoint(TASK_SWEEPS) else []
    tables = ["ranking", "scores", *(["fit-time"] if is_suite else [])]
    if unswept_rows := [row for row in rows if not row.swept]:
        if swept_settings:
            figures.append("frontier-2")
            tables += [f"{name}-2" for name in tables]
        has_in_domain = not is_suite and any(row.in_domain for row in unswept_rows)
        figures += ["transfer-loss"] if has_in_domain else []
        if is_suite or len({row.cell.pair for row in unswept_rows}) > 1:
            figures += ["ranking"] if has_in_domain else ["ranking", "gain"]
            figures += [] if is_suite else ["heat-maps"]
    tables += ["sweep"] if swept_settings else []
    figure_files = add_figure_suffixes(f"figures/{name}" for name in figures)
    return [*figure_files, *(f"tables/{name}.tex" for name in tables)]
