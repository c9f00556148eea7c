"""The files of a report: its sections, rendered by a template for each format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mda.evaluation.results import IN_DOMAIN, Results, Run
from mda.evaluation.store import Store, make_directory_names
from mda.io.writing import write_table
from mda.output_directory import OutputDirectory
from mda.report import escaping
from mda.report.merging import MergedResults, list_merge_notes
from mda.report.options import DEFAULT_OPTIONS, ReportOptions
from mda.report.published import published_figures
from mda.report.regret import build_regret_tables
from mda.report.suite import combine_leaderboards
from mda.report.summary import Leaderboard, summarise
from mda.report.tables import ReportTable
from mda.wording import plural

if TYPE_CHECKING:
    from mda.report.figures import Figure
    from mda.report.style import Drawing


@dataclass(frozen=True)
class Report:
    """The rendered files of a report, by relative path."""

    #: The dataset's name, or "Overall".
    name: str
    boards: list[Leaderboard]
    documents: dict[str, bytes]
    #: Each table's bare `tabular` environment.
    tabulars: dict[str, bytes]
    #: The paths have no suffix: each drawing is written as PDF and as SVG.
    drawings: dict[str, "Drawing"]

    @property
    def file_names(self) -> list[str]:
        return [*self.documents, *self.tabulars, *add_figure_suffixes(self.drawings)]

    def write_files(self, outputs: OutputDirectory) -> None:
        """Write each file atomically, and delete the figures and tables of earlier runs."""
        outputs.check_replaceable(self.tabulars)
        contents = dict(self.documents)
        for name, drawing in self.drawings.items():
            pdf_name, svg_name = add_figure_suffixes([name])
            svg = drawing.svg.encode()
            # Embedding a font is most of a report's time, so an unchanged plot keeps its PDF.
            is_unchanged = outputs.read_file(svg_name) == svg and outputs.is_current(pdf_name)
            contents[pdf_name] = outputs.read_file(pdf_name) if is_unchanged else drawing.pdf()
            contents[svg_name] = svg
        outputs.write_files(contents, prune="figures")
        outputs.write_files(self.tabulars, prune="tables")


def add_figure_suffixes(names: Iterable[str]) -> list[str]:
    return [f"{name}.{suffix}" for name in names for suffix in ("pdf", "svg")]


def write_reports(results: Results, directory: Path) -> None:
    """Write results.csv, report.md, table.tex, report.html, tables/ and figures/."""
    render_reports([results])[0].write_files(Store(directory).outputs)


def render_reports(
    results: Sequence[Results], options: ReportOptions = DEFAULT_OPTIONS
) -> list[Report]:
    """Return a report for each dataset and then, if there are several, one over them all."""
    reports = [_render_report([part], summarise(part, options), options) for part in results]
    if len(results) > 1:
        boards = combine_leaderboards({report.name: report.boards for report in reports})
        reports.append(_render_report(results, boards, options))
    return reports


def render_csv(tables: Iterable[pd.DataFrame]) -> bytes:
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        write_table(tables, path)
        return path.read_bytes()


def _render_report(
    results: Sequence[Results], boards: list[Leaderboard], options: ReportOptions
) -> Report:
    # The terminal table shares this package, and must not wait for matplotlib.
    from mda.report.sections import Section

    runs = [part.run for part in results]
    datasets = [run.dataset for run in runs] if len(runs) > 1 else []
    subject = plural(len(datasets), "dataset") if datasets else runs[0].dataset
    sections = [
        Section.from_leaderboard(b, None if datasets else published_figures(runs[0].fingerprint, b))
        for b in boards
    ]
    regret_tables = build_regret_tables(boards)
    is_in_domain = all(run.protocol == IN_DOMAIN for run in runs)
    task = "In-domain classification" if is_in_domain else "Domain adaptation"
    context = {
        "title": f"{task} on {subject}",
        "subject": subject,
        "datasets": dict(zip(datasets, make_directory_names(datasets), strict=True)),
        "sections": sections,
        "regret_tables": regret_tables,
        "facts": _facts(results),
        "commands": _list_commands(runs, options),
        "citations": _list_citations(runs, options),
    }
    tables = [part.table for part in results]
    # Beside its stored cells, results.csv keeps every row under its stored name.
    is_merged = isinstance(results[0], MergedResults)
    documents = {"results.csv": render_csv(map(options.apply, tables) if is_merged else tables)}
    for name in ["report.md", "table.tex", "report.html"]:
        documents[name] = _render_template(name, context)
    tables_by_section = [[section.leaderboard, *section.details] for section in sections]
    named_tables = _assign_names(tables_by_section)
    named_tables |= _assign_names([table] for table in regret_tables)
    tabulars = {
        f"tables/{name}.tex": _render_template("tabular.tex", {"table": table})
        for name, table in named_tables.items()
    }
    figures = _assign_names(section.figures for section in sections)
    drawings = {f"figures/{name}": figure.drawing for name, figure in figures.items()}
    return Report("Overall" if datasets else subject, boards, documents, tabulars, drawings)


def _assign_names[Item: ("Figure", ReportTable)](
    sections: Iterable[Sequence[Item]],
) -> dict[str, Item]:
    """Return the items by name, with the section's number if an earlier section has that name."""
    items: dict[str, Item] = {}
    for number, section in enumerate(sections, start=1):
        for item in section:
            items[f"{item.name}-{number}" if item.name in items else item.name] = item
    return items


def _list_commands(runs: Sequence[Run], options: ReportOptions) -> list[str]:
    commands = [command for run in runs for command in run.command.split("\n")]
    return list(dict.fromkeys(filter(None, [*commands, options.command])))


def _list_citations(runs: Sequence[Run], options: ReportOptions) -> dict[str, str]:
    return {
        options.get_name(name): citation
        for run in runs
        for name, citation in run.citations.items()
        if name == run.dataset or options.includes(name)
    }


def _facts(results: Sequence[Results]) -> dict[str, str]:
    runs = [part.run for part in results]

    def every(condition: str) -> str:
        # A table may hold rows from other conditions than the run's own.
        values = {getattr(run, condition) for run in runs}
        values.update(*(part.table.get(condition, []) for part in results))
        return ", ".join(map(str, sorted(values)))

    def listed(field: str, form: str) -> str:
        items = (item for run in runs for item in getattr(run, field).items())
        return ", ".join(dict.fromkeys(form.format(*item) for item in items))

    facts = {
        "Dataset": ", ".join(run.dataset for run in runs),
        "Fingerprint": ", ".join(run.fingerprint for run in runs),
        "Protocol": every("protocol"),
        "Conditions": listed("conditions", "{}: {}"),
        "Selection": every("selection").replace("oracle", "oracle (uses target labels)"),
        "Labelled target rows": "" if every("protocol") == IN_DOMAIN else every("target_labels"),
        "Versions": listed("versions", "{} {}"),
        "Hardware": listed("hardware", "{}: {}"),
        "Merging": " ".join(list_merge_notes(results)),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _render_template(name: str, context: dict[str, Any]) -> bytes:
    template = _create_environment(Path(name).suffix).get_template(f"{name}.jinja")
    return template.render(context).encode(errors="replace")


@cache
def _create_environment(suffix: str) -> Environment:
    formats: dict[str, dict[str, Any]] = {
        ".html": {"autoescape": True},
        ".md": {"finalize": _unless_safe(escaping.markdown)},
        # LaTeX needs the braces for itself.
        ".tex": {
            "finalize": _unless_safe(escaping.latex),
            "variable_start_string": "<<",
            "variable_end_string": ">>",
            "block_start_string": "<%",
            "block_end_string": "%>",
            "comment_start_string": "<#",
            "comment_end_string": "#>",
        },
    }
    return Environment(
        loader=PackageLoader("mda.report", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **formats[suffix],
    )


def _unless_safe(escape: Callable[[object], str]) -> Callable[[object], str]:
    return lambda value: value if isinstance(value, Markup) else escape(value)
