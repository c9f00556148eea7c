"""Train on labelled source files, adapt to a target file, and label it."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mda import registry
from mda.base.metadata import SampleMetadata
from mda.data.columns import Columns
from mda.data.schema import Documents
from mda.errors import InputError
from mda.features.options import FeatureOptions
from mda.features.union import FeatureUnion
from mda.files import expand_user
from mda.heads.source_weighting import compute_sample_weight
from mda.inference.active_learning import (
    add_empty_label_column,
    exclude_duplicates,
    select_query_samples,
)
from mda.inference.adapt_command import build_adapt_arguments
from mda.inference.adaptation import Adaptation
from mda.inference.classification_report import estimate_report
from mda.inference.fitting import FittedMethod
from mda.inference.method_setup import build_pipeline, check_metric, find_method
from mda.inference.output_columns import (
    QUERY_MARK,
    build_output_columns,
    drop_columns,
    find_generated_columns,
    unescape_output,
)
from mda.inference.output_file import OverwriteGuard
from mda.inference.output_transaction import check_paths, write_outputs
from mda.inference.refinement import MAX_REFINEMENT_ROWS
from mda.inference.target_labels import TargetLabels
from mda.inference.training_data import concatenate_tables, extract_features
from mda.io.column_screening import count_missing_values
from mda.io.column_selection import complete_unused_columns
from mda.io.documents import Source
from mda.io.read_options import PerFile, ReadOptions
from mda.io.tables import DEFAULT_COLUMNS, pin_label_column, read_task
from mda.linalg.backend import open_device
from mda.quantification.prevalence_parser import PrevalenceSpec, parse_prevalence

PathLike = str | Path


def adapt(
    source: Source | Sequence[Source],
    target: Source,
    *,
    out: PathLike | None = None,
    method: str = registry.DEFAULT_METHOD,
    save: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    n_terms: int | None = None,
    encoder: PathLike | None = None,
    shares: PrevalenceSpec = None,
    metric: str | None = None,
    ask: int = 0,
    use_labels: bool = False,
    explain: bool = False,
    compact: bool = False,
    keep_layers: bool = False,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: PerFile = None,
    sheet: PerFile = None,
    unlabelled: Any = (),
    classes: Sequence[Any] = (),
    verbatim: bool = False,
    plugins: Iterable[PathLike] = (),
    device: str = "cpu",
) -> Adaptation:
    """Label a target file, given one or more labelled source files.

    Parameters
    ----------
    source : path or DataFrame, or a list of them
    target : path or DataFrame
        Without `use_labels`, its labels are used only for evaluation.
    out : path, optional
        Where to write the labelled target. Its suffix gives the format. An existing file is
        replaced only if it is empty, or is an earlier output with no label that `target` lacks.
    method : str
        A registered method.
    save : path, optional
        Where to write the model. An existing file is replaced only if it is empty or a model.
    settings : dict, optional
        The method's parameters, or "weighting".
    n_terms : int, optional
        How many terms to keep. By default 5,000 of a text's, and all of a sparse matrix's.
    encoder : str or path, optional
        A pretrained encoder, whose vectors are added to the terms. They replace the terms if the
        domains share too few words, or if the method does not take views, as msda-st does.
    shares : dict or str, optional
        The target's class prevalence, if it is known. The method must accept it, as msda-st does.
    metric : {"accuracy", "balanced-accuracy", "macro-f1"}, optional
        What the class thresholds optimise, by default accuracy. The method must accept it, as
        msda-st does.
    ask : int
        The number of rows to mark for labelling, in the column `ask`.
    use_labels : bool
        Train on the target's labels too, and keep them as they are given.
    explain : bool
        Add the column `explanation`, with the terms and columns that contribute most to each
        prediction.
    compact : bool
        Distil the adapted model into a linear model over the terms, and return that.
    keep_layers : bool
        Keep msda-st's layers where a linear model would reproduce their scores on the target.
    columns : mda.data.columns.Columns, optional
        Names of the columns, where they differ from the defaults: any number of text, numeric and
        categorical ones.
    encoding, sheet : str or dict, optional
        For every file, or by file. See `mda.io.read_options.ReadOptions`.
    unlabelled : label or list of labels, optional
        Labels that mean no label.
    classes : list of labels, optional
        The classes, where the labels are ambiguous.
    verbatim : bool
        In CSV and TSV, do not escape texts that a spreadsheet would evaluate as formulas.
    plugins : list of paths
    device : {"cpu", "cuda"}
    """
    source_list = source if isinstance(source, list | tuple) else [source]
    sources = [_expand_table_path(table) for table in source_list]
    target = _expand_table_path(target)
    output_path = expand_user(out) if out else None
    model_path = expand_user(save) if save else None
    plugins = registry.plugin_paths(plugins)
    settings = dict(settings or {})
    if shares is not None:
        settings["shares"] = shares
    check_paths([*sources, target, *plugins], output_path, model_path)
    open_device(device)
    if plugins or method != registry.DEFAULT_METHOD:
        registry.load_plugins(plugins)
    saves_layers = bool(save) and not compact
    registered_method = find_method(method, settings, saves_layers, use_labels)
    if metric is not None:
        check_metric(metric, registered_method)
        settings["metric"] = metric
    if not isinstance(ask, Integral) or ask < 0:
        raise InputError(f"--ask takes a number of rows, not {ask!r}.")

    read_options = ReadOptions(columns, encoding, sheet, unlabelled, classes)
    source_tables, table = read_task(sources, target, read_options)
    read_options = pin_label_column(read_options, source_tables[0])
    columns = read_options.columns
    table = unescape_output(table, verbatim)
    guard = OverwriteGuard(output_path, table.schema.text, columns.label)
    guard.add_input(table.frame)
    guard.check_entered_values()
    documents, metadata = concatenate_tables(source_tables, table)
    if explain and not (table.schema.is_text or table.schema.has_named_columns):
        raise InputError("--explain names words and columns, and these files have only features.")
    if shares is not None:
        parse_prevalence(shares, metadata.classes)  # Validate them before the layers are fitted.
    labels = TargetLabels(table, metadata.classes, use_labels, read_options.classes)
    metadata = labels.add_training_labels(metadata)

    feature_options = FeatureOptions.from_arguments(n_terms, encoder, device)
    estimator, extractor = build_pipeline(
        registered_method, settings, feature_options, table.schema, metadata, device
    )

    def fit_method(documents: Documents, metadata: SampleMetadata) -> FittedMethod:
        data = extract_features(extractor, documents, table.schema, metadata)
        try:
            return FittedMethod(estimator, *data, table.documents, device, saves_layers)
        except ValueError as error:
            raise InputError(f"{method} cannot be fitted on these files: {error}") from error

    fitted = fit_method(documents, metadata)
    source_weights = fitted.source_weights
    if 0 in source_weights:  # An ignored source must not shape the vocabulary or the layers.
        is_used = compute_sample_weight(metadata, np.array(source_weights)) > 0
        fitted = fit_method(documents[is_used], metadata[is_used])
    text_extractor = getattr(extractor, "text", extractor)
    if isinstance(text_extractor, FeatureUnion) and fitted.data is fitted.baseline_data:
        extractor = text_extractor.encoder

    # Label with the model that is saved, so that `predict` reproduces the output.
    model = fitted.build_model(keep_layers)
    target_predictions = fitted.predict_target(model, explain)
    prediction, is_rejected = target_predictions.prediction, target_predictions.is_rejected
    model.default_class_index = int(
        np.bincount(prediction.class_indices[~is_rejected], minlength=1).argmax()
    )
    prediction = prediction.assign_default_class(is_rejected, model.default_class_index)
    model.adapt_arguments = build_adapt_arguments(
        sources,
        read_options,
        settings,
        method=method,
        terms=n_terms,
        encoder=encoder,
        compact=compact,
        keep_layers=keep_layers,
        plugin=plugins,
    )
    exported_model = fitted.export_model(model, compact, float(is_rejected.mean()))

    new_columns = build_output_columns(model, prediction, is_rejected)
    if explain:
        explanations = np.array(target_predictions.explanations, object)
        new_columns["explanation"] = np.where(is_rejected, "", explanations)
    new_columns = labels.override_predictions(new_columns, model.classes)
    stale_columns = find_generated_columns(table, model.classes) if use_labels else []
    is_candidate = ~is_rejected & ~labels.is_labelled
    is_queried = np.zeros(len(table), bool)
    if ask:
        is_labelled = np.r_[metadata.y[metadata.source] >= 0, labels.is_labelled]
        is_distinct = exclude_duplicates(is_candidate, documents, is_labelled, ask)
        is_queried = select_query_samples(prediction, is_distinct, ask)
        new_columns["ask"] = np.where(is_queried, QUERY_MARK, "")
        if not labels.is_labelled.any() and table.schema.has_named_columns:
            table = add_empty_label_column(table, columns)
    frame = drop_columns(table, stale_columns).with_columns(**new_columns)
    guard.add_output(frame)
    guard.check_predictions()
    escaped_count = write_outputs(frame, output_path, exported_model, model_path, verbatim)

    is_counted = ~is_rejected | is_rejected.all()
    counted_labels = new_columns["prediction"][is_counted]
    baseline_indices = target_predictions.source_only_class_indices
    baseline_evaluation = labels.evaluate_predictions(baseline_indices, model.classes)
    report = None
    if labels.are_scored:
        report = labels.measure_report(model.classes, prediction.class_indices, baseline_indices)
    elif is_candidate.any():
        report = estimate_report(
            model,
            fitted.fit.trust,
            prediction.select_samples(is_candidate),
            baseline_indices[is_candidate],
        )
    return Adaptation(
        table=frame,
        model=exported_model,
        layout=complete_unused_columns(source_tables[0], table, columns),
        missing_counts=count_missing_values([*source_tables, table]),
        weighting=extractor.name,
        trust=None if use_labels and labels.is_labelled.all() else fitted.fit.trust,
        shares={label: float(np.mean(counted_labels == label)) for label in model.classes},
        agreement=float(np.mean((prediction.class_indices == baseline_indices)[is_counted])),
        self_trained=fitted.is_self_trained,
        held_back=fitted.held_back,
        source_weights=source_weights,
        report=report,
        scored=labels.evaluate_predictions(prediction.class_indices, model.classes),
        source_only_accuracy=baseline_evaluation.accuracy if baseline_evaluation else None,
        fitted_rows=int(fitted.data.metadata.target.sum()),
        refined_rows=min(len(table), MAX_REFINEMENT_ROWS) if fitted.is_refined else 0,
        open_rows=int(is_candidate.sum()),
        learned_terms=fitted.find_learned_terms() if explain else None,
        compact_agreement=fitted.distilled.agreement if compact else None,
        asked=int(is_queried.sum()),
        replaced=stale_columns,
        guarded=escaped_count,
        unread=int(is_rejected.sum()),
        unknown_classes=labels.find_unknown_classes(model.classes),
        ignored_classes=fitted.ignored_classes,
    )


def _expand_table_path(table: Any) -> Source:
    if not isinstance(table, Source.__value__):
        raise InputError("adapt takes paths and DataFrames. For arrays, use SelfTrainedMSDA.")
    return table if isinstance(table, pd.DataFrame) else expand_user(table)
