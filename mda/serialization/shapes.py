"""Shape inference over stored nodes, which rejects an inconsistent model without running it.

Only stored names appear here. A width is a number of columns, or None for raw text.
"""

from typing import Any

import numpy as np

from mda.serialization.schema import Node


def check_shapes(model: Node) -> None:
    """Raise `ValueError` unless each part of `model` accepts the output of the one before it."""
    schema = model["schema"]
    n_classes = len(model["classes"])
    _require(n_classes >= 2, model, "classes")
    _require(model["usual"] is None or 0 <= model["usual"] < n_classes, model, "usual")

    _require(schema["columns"], schema, "columns")
    n_features = _infer_feature_width(model["features"], schema)
    n_scores = 1 if n_classes == 2 else n_classes
    block_widths = _infer_block_widths(model["network"], n_features)
    _require(_infer_score_width(model["head"], block_widths) == n_scores, model, "head")
    if model["quick"]:
        _require(_infer_score_width(model["quick"], [n_features]) == n_scores, model, "quick")
    if model["target_statistics"]:
        _check_target_statistics(model["target_statistics"], n_features)


def _check_target_statistics(node: Node, n_features: int) -> None:
    for view in node["views"]:
        counts, thresholds = view["counts"], view["thresholds"]
        _require(counts.ndim == 2 and counts.size, view, "counts")
        _require(((counts > 0) & (counts < node["row_count"])).all(), view, "counts")
        _require(thresholds is None or thresholds.shape == counts.shape, view, "thresholds")
    widths = [view["counts"].shape[1] for view in node["views"]]
    _require(not widths or sum(widths) == n_features, node, "views")
    _require(0 <= node["rejected_fraction"] <= 1, node, "rejected_fraction")


def _infer_feature_width(features: Node, schema: Node) -> Any:
    kinds = [column["kind"] for column in schema["columns"]]
    width = schema["width"]
    if features["type"] != "TableFeatures":
        _require("categorical" not in kinds and not ("text" in kinds and width), schema, "columns")
        return _infer_width(features, None if "text" in kinds else width)
    text, numbers, encoder = features["text"], features["numbers"], features["categories"]
    categories = encoder["categories"] if encoder else []
    _require(bool(text) == ("text" in kinds), features, "text")
    _require(bool(numbers) == (width > 0) and (numbers or categories), features, "numbers")
    _require(len(categories) == kinds.count("categorical"), features, "categories")
    _require(all(len(set(each)) == len(each) for each in categories), features, "categories")
    if numbers:
        for name in ("lower", "upper", "mean", "scale"):
            _require(numbers[name].shape == (width,), numbers, name)
        _check_indices(numbers, width, "code_columns", "indicator_columns")
        _require(numbers["codes"].shape == numbers["code_columns"].shape, numbers, "codes")
        width += len(numbers["indicator_columns"])
    return width + sum(map(len, categories)) + (_infer_width(text, None) if text else 0)


def _infer_width(node: Node, width: Any) -> Any:
    """Return the output width of a map whose input has `width` columns."""
    match node["type"]:
        case "Chain":
            for step in node["maps"]:
                width = _infer_width(step, width)
            return width
        case "WeightedTerms":
            return _infer_term_width(node, width)
        case "TargetSide":
            _require(_infer_width(node["features"], width) <= node["width"], node, "width")
            return 2 * node["width"]
        case "UnionFeatures":
            return _infer_width(node["terms"], width) + _infer_width(node["embedding"], width)
        case "EncodedTexts":
            _require(width is None, node, "embedding")
            return _infer_width(node["normalize"], node["normalize"]["centre"].size)
    if width is None:
        raise ValueError(f"{node['type']} cannot take raw text")
    return _infer_numeric_width(node, width)


def _infer_numeric_width(node: Node, width: int) -> int:
    match node["type"]:
        case "Affine":
            term_widths = {_infer_product_width(node, term, width) for term in node["terms"]}
            _require(len(term_widths) == 1, node, "terms")
            width = term_widths.pop()
            _check_vectors(node, width, "bias")
        case "Rounded":
            _require(_is_matrix(node["codes"], n_rows=width), node, "codes")
            _require(node["rows"].shape == (width, 1), node, "rows")
            width = node["codes"].shape[1]
            _check_vectors(node, width, "columns", "bias")
        case "Kernel":
            _require(_is_matrix(node["landmarks"].T, n_rows=width), node, "landmarks")
            width = len(node["landmarks"])
        case "Sum":
            block_widths = set(_infer_block_widths(node["network"], width))
            _require(len(block_widths) == 1, node, "network")
            width = block_widths.pop()
        case "Concatenation":
            width = sum(sum(_infer_block_widths(network, width)) for network in node["networks"])
        case "ColumnRange":
            width = len(range(width)[node["start"] : node["stop"]])
        case "Copies":
            width *= 3
        case "Normalize":
            _check_vectors(node, width, "centre", "scale")
        case "Scale":
            _check_vectors(node, width, "factor")
        case "Weighting":
            _require((node["idf"] is not None) == (node["kind"] == "tf-idf"), node, "idf")
            _require(node["idf"] is None or node["idf"].shape == (width,), node, "idf")
    return width


def _infer_term_width(node: Node, width: Any) -> int:
    terms, columns = node["terms"], node["columns"]
    _require(bool(terms) if width is None else terms is None, node, "terms")
    text_count = node["text_count"]
    _require(
        text_count == 1 or (text_count > 1 and terms and columns is not None), node, "text_count"
    )
    width = len(terms) * text_count if terms else width
    if columns is not None:
        _check_indices(node, width, "columns")
        width = len(columns)
    return _infer_numeric_width(node["weighting"], width)


def _infer_product_width(affine: Node, term: Any, width: int) -> int:
    if isinstance(term, np.ndarray):
        _require(_is_matrix(term, n_rows=width), affine, "terms")
        return int(term.shape[1])
    _require(_is_matrix(term["left"].T, n_rows=width), term, "left")
    _require(_is_matrix(term["right"], n_rows=len(term["left"])), term, "right")
    output_width = int(term["right"].shape[1])
    _check_vectors(term, width, "before")
    _check_vectors(term, output_width, "after")
    return output_width


def _infer_block_widths(network: Node, width: Any) -> list[Any]:
    block_widths = []
    for stage in network["stages"]:
        width = _infer_width(stage["step"], width)
        if stage["readout"]:
            block_widths.append(_infer_width(stage["readout"], width))
    return block_widths


def _infer_score_width(head: Node, block_widths: list[Any]) -> Any:
    _require(head["bias"].ndim == 1, head, "bias")
    _require(0 < len(head["weights"]) <= len(block_widths), head, "weights")
    width = len(head["bias"])
    for weights, block_width in zip(head["weights"], block_widths, strict=False):
        _require(weights.shape == (block_width, width), head, "weights")
    return _infer_width(head["top"], width) if head["type"] == "HiddenLayerHead" else width


def _is_matrix(array: Any, n_rows: int) -> bool:
    return array.ndim == 2 and len(array) == n_rows


def _check_indices(node: Node, width: int, *names: str) -> None:
    for name in names:
        indices = node[name]
        _require(indices.ndim == 1 and indices.dtype.kind in "iu", node, name)
        _require(((indices >= 0) & (indices < width)).all(), node, name)


def _check_vectors(node: Node, width: int, *names: str) -> None:
    """Each named field must be a scalar or None, or have one value for each column."""
    for name in names:
        _require(np.shape(node[name]) in ((), (width,), (1, width)), node, name)


def _require(condition: Any, node: Node, name: str) -> None:
    if not condition:
        raise ValueError(f"{node['type']}.{name} has an inconsistent shape or size")
