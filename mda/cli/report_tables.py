"""The tables of a `ClassificationReport`, as the summary prints them."""

import math
from collections.abc import Sequence

from rich.cells import cell_len

from mda.inference.classification_report import ClassificationReport
from mda.wording import plural


def summarize_report(report: ClassificationReport) -> dict[str, str]:
    """Return the summary's entries by heading."""
    row_count = int(report.per_class.predicted.sum())
    if report.basis == "unknown":
        rows = [[name, f"{count:,}"] for name, count in report.per_class.predicted.items()]
        table = _format_table(["class", "predicted"], rows)
        return {"By class": f"precision and recall are unknown without labels\n{table}"}
    if report.basis == "measured":
        class_basis = overall_basis = f"measured on {plural(row_count, 'label')}"
    else:
        class_basis = f"estimated for {plural(row_count, 'unlabelled row')}"
        overall_basis = "estimated from the adapted model's probabilities, so biased in its favour"
    return {
        "By class": f"{class_basis}; source-only in brackets\n{_format_class_table(report)}",
        "Against baselines": f"{overall_basis}\n{_format_overall_table(report)}",
    }


def _format_class_table(report: ClassificationReport) -> str:
    rows = [
        [
            name,
            f"{row.actual:,.0f}",
            f"{row.predicted:,.0f}",
            _format_ratios(row.precision, row.source_only_precision),
            _format_ratios(row.recall, row.source_only_recall),
        ]
        for name, row in report.per_class.iterrows()
    ]
    return _format_table(["class", "actual", "predicted", "precision", "recall"], rows)


def _format_overall_table(report: ClassificationReport) -> str:
    overall = report.overall.rename(index={"majority": f"always {report.majority_class}"})
    rows = [[name, *map(_format_ratio, row)] for name, row in overall.iterrows()]
    return _format_table(["model", "accuracy", "balanced", "macro-F1"], rows)


def _format_ratio(ratio: float) -> str:
    return "-" if math.isnan(ratio) else f"{ratio:.0%}"


def _format_ratios(adapted: float, source_only: float) -> str:
    bracketed = f"({_format_ratio(source_only)})"
    return f"{_format_ratio(adapted)} {bracketed:>6}"


def _format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Align the first column left, by its width on a terminal, and the others right."""
    cells = [[" ".join(str(cell).splitlines()) for cell in row] for row in (header, *rows)]
    name_width, *widths = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    lines = []
    for name, *values in cells:
        padded_name = name + " " * (name_width - cell_len(name))
        lines.append("  ".join([padded_name, *map(str.rjust, values, widths)]))
    return "\n".join(lines)
