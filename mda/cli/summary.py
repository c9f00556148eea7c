"""The summary that `mda adapt` prints."""

import shlex

from mda.cli.report_tables import summarize_report
from mda.cli.summary_format import format_class_shares, join_largest_classes
from mda.data.schema import ColumnKind, InputSchema
from mda.inference.adapt_command import format_options
from mda.inference.adaptation import Adaptation
from mda.inference.predicting import format_rejection_notice
from mda.io.column_selection import NOT_NAMED, format_names, format_unused_columns
from mda.io.writing import format_escape_notice
from mda.registry import WEIGHTINGS

_COLUMN_HEADINGS: dict[str, ColumnKind] = {
    "Text column": "text",
    "Numeric column": "numeric",
    "Vector column": "vector",
    "Categorical column": "categorical",
}


def build_summary(result: Adaptation) -> dict[str, str]:
    """Return the summary's lines by heading."""
    return {
        **_summarize_columns(result),
        **_summarize_features(result),
        **_summarize_accuracy_estimate(result),
        **_summarize_prevalence(result),
        **_summarize_performance(result),
        **(summarize_report(result.report) if result.report else {}),
        **_summarize_distillation(result),
        **_summarize_notices(result),
    }


def _summarize_columns(result: Adaptation) -> dict[str, str]:
    schema = result.layout
    lines = {}
    for heading, kind in _COLUMN_HEADINGS.items():
        names = [column.name for column in schema.get_columns(kind)]
        if names := [name for name in names if name and name not in schema.unused]:
            lines[heading + "s" * (len(names) > 1)] = format_names(names)
    if schema.unused:
        lines["Columns not used"] = format_unused_columns(schema.unused)
        if NOT_NAMED in schema.unused.values():
            lines["Columns not used"] += f". {_format_column_advice(schema)}"
    if counts := [f"{name} {count:,}" for name, count in result.missing_counts.items()]:
        lines["Missing values"] = f"{format_names(counts)}: imputed, and marked as missing"
    return lines


def _format_column_advice(schema: InputSchema) -> str:
    if not schema.has_text:
        return "Add any with --text, --features or --categorical"
    # Without --text, --features replaces the text.
    text_options = shlex.join(format_options([("text", schema.texts)]))
    return f"Add any with --features, --categorical or --text, after {text_options}"


def _summarize_features(result: Adaptation) -> dict[str, str]:
    lines = {}
    weighting, _, encoder = result.weighting.partition(" + ")
    if weighting not in WEIGHTINGS:
        encoder = result.weighting
    elif result.layout.has_terms or weighting != "none":
        lines["Term weighting"] = weighting
    if encoder:
        lines["Encoder"] = encoder
    if result.fitted_rows < len(result.table) - result.unread:
        lines["Fitted on"] = (
            f"every labelled row, and {result.fitted_rows:,} of the target's {len(result.table):,}"
        )
        if result.refined_rows:
            lines["Fitted on"] += f"; a linear model then self-trained on {result.refined_rows:,}"
    return lines


def _summarize_accuracy_estimate(result: Adaptation) -> dict[str, str]:
    trust = result.trust
    if trust is None:
        text = "unknown: the estimate needs class scores, and four labels of each class"
        return {"Expected accuracy": text} if result.open_rows else {}
    if not trust.is_informative:
        text = "unknown: the domain shift is too large to estimate it without target labels"
        return {"Expected accuracy": text}
    basis = "the source's held-out rows and the target's scores"
    basis += f", and {trust.n_labels:,} held-out target labels" if trust.n_labels else " alone"
    text = f"{trust.low:.0%} to {trust.high:.0%}, about {trust.accuracy:.0%}; from {basis}"
    return {"Expected accuracy": text}


def _summarize_prevalence(result: Adaptation) -> dict[str, str]:
    lines = {}
    trust = result.trust
    if trust and (trust.share_ranges[:, 0] < trust.share_ranges[:, 1]).any():  # Not given.
        estimates = zip(result.shares, trust.shares, trust.share_ranges, strict=True)
        entries = [
            (prevalence, f"{name} {prevalence:.0%} ({low:.0%} to {high:.0%})")
            for name, prevalence, (low, high) in estimates
        ]
        lines["Estimated class shares"] = join_largest_classes(entries)
    lines["Predicted class shares"] = format_class_shares(result.shares)
    return lines


def _summarize_performance(result: Adaptation) -> dict[str, str]:
    lines = {"Agrees with source-only": f"on {result.agreement:.1%} of the rows"}
    if result.self_trained is False:
        lines["Not self-trained"] = result.held_back
    elif result.held_back:
        lines["Held back"] = f"stayed close to the unadapted classifier: {result.held_back}"
    if min(result.source_weights, default=1) < 1:
        weights = ", ".join(f"{weight:.0%}" for weight in result.source_weights)
        lines["Source weights"] = (
            f"{weights}, in the order given. A source weighs less if its labels are hard to "
            "predict, or contradict the others"
        )
    if evaluation := result.scored:
        lines["Target accuracy"] = (
            f"{evaluation.accuracy:.1%} (source-only {result.source_only_accuracy:.1%}); "
            f"{evaluation.low:.1%} to {evaluation.high:.1%} on {evaluation.n_rows:,} labels, "
            "which were not trained on"
        )
    return lines


def _summarize_distillation(result: Adaptation) -> dict[str, str]:
    learned = result.learned_terms or {}
    lines = {f"Learned for {name}": ", ".join(terms) or "none" for name, terms in learned.items()}
    if result.compact_agreement is not None:
        lines["Compact model"] = f"agrees with the adapted one on {result.compact_agreement:.1%}"
    return lines


def _summarize_notices(result: Adaptation) -> dict[str, str]:
    lines = {}
    if result.unknown_classes:
        names = ", ".join(map(str, result.unknown_classes))
        lines["Only in the target"] = (
            f"{names}: no source has this class, so no model can predict it"
        )
    if result.ignored_classes:
        names = ", ".join(map(str, result.ignored_classes))
        lines["Only one label"] = (
            f"{names}: never predicted. Correct the label if it is a typo, or label more rows"
        )
    if result.replaced:
        lines["Earlier columns"] = f"{', '.join(result.replaced)}: replaced by this run's"
    if result.unread:
        lines["Rejected rows"] = format_rejection_notice(result.unread)
    if result.guarded:
        lines["Escaped cells"] = format_escape_notice(result.guarded)
    return lines
