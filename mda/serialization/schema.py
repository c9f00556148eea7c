"""The stored name and type of every class and field that a model file can hold.

The keys of `SCHEMA` and of each `fields` are the file format, and changing one needs a migration.
`python_class` and `attribute` are the Python side: edit them to rename or move a class or field.
"""

from dataclasses import dataclass
from math import isfinite
from typing import Any, Literal, get_args, get_origin

import numpy as np

from mda.base.network import Concatenation, Copies, Network, Stage, Sum
from mda.base.predictor import HiddenLayerHead, LinearHead
from mda.data.schema import ColumnKind, InputColumn, InputSchema
from mda.features.bag_of_words import WeightedTerms
from mda.features.embedding import Embedding
from mda.features.encoder import EncodedTexts
from mda.features.per_domain_vocabulary import TargetSpaceFeatures
from mda.features.summary_statistics import TargetStatistics, ViewStatistics
from mda.features.table import TableFeatures
from mda.features.tabular import CategoryEncoder, NumberScaler
from mda.features.term_weighting import Weighting
from mda.features.union import UnionFeatures
from mda.linalg import Activation, Affine, Chain, ColumnRange, LowRank, Map
from mda.linalg.kernels import Kernel
from mda.linalg.maps import Normalize, Scale
from mda.linalg.quantization import QuantizedAffine
from mda.serialization.model import Model

#: An object in stored form: its stored class name under "type", and its fields by stored name.
type Node = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """The Python attribute of a stored field, and the type of its value."""

    attribute: str
    value_type: Any


class StoredClass:
    """A Python class, and its constructor's arguments by stored name."""

    def __init__(self, python_class: type, /, **fields: Field) -> None:
        self.python_class = python_class
        self.fields = fields


_Array = np.ndarray
_ArrayOrScalar = np.ndarray | float

SCHEMA = {
    "Model": StoredClass(
        Model,
        network=Field("network", Network),
        head=Field("head", LinearHead),
        features=Field("features", Map),
        sharpness=Field("inverse_temperature", float | None),
        classes=Field("classes", list[str | float | bool]),
        schema=Field("layout", InputSchema),
        coverage=Field("coverage", float),
        usual=Field("default_class_index", int | None),
        quick=Field("cascade_head", LinearHead | None),
        margin=Field("cascade_margin", float),
        target_statistics=Field("target_statistics", TargetStatistics | None),
        adapt_arguments=Field("adapt_arguments", list[str]),
    ),
    "TargetStatistics": StoredClass(
        TargetStatistics,
        views=Field("views", list[ViewStatistics]),
        row_count=Field("row_count", int),
        is_discrete=Field("is_discrete", bool),
        rejected_fraction=Field("rejected_fraction", float),
    ),
    "ViewStatistics": StoredClass(
        ViewStatistics,
        counts=Field("counts", _Array),
        thresholds=Field("thresholds", _Array | None),
    ),
    "InputSchema": StoredClass(
        InputSchema,
        columns=Field("columns", list[InputColumn]),
        width=Field("width", int),
        is_svmlight=Field("is_svmlight", bool),
    ),
    "InputColumn": StoredClass(
        InputColumn,
        kind=Field("kind", ColumnKind),
        name=Field("name", str),
        length=Field("length", int),
        is_nullable=Field("is_nullable", bool),
    ),
    # Feature extractors.
    "WeightedTerms": StoredClass(
        WeightedTerms,
        terms=Field("terms", list[str] | None),
        weighting=Field("weighting", Weighting),
        columns=Field("columns", _Array | None),
        text_count=Field("text_count", int),
        decodes_entities=Field("decodes_entities", bool),
    ),
    "Weighting": StoredClass(
        Weighting,
        kind=Field("kind", Literal["none", "counts", "binary", "tf-idf"]),
        idf=Field("idf", _Array | None),
    ),
    "TargetSide": StoredClass(
        TargetSpaceFeatures,
        features=Field("features", WeightedTerms),
        width=Field("width", int),
    ),
    "UnionFeatures": StoredClass(
        UnionFeatures,
        terms=Field("terms", WeightedTerms),
        embedding=Field("embedding", EncodedTexts),
    ),
    "TableFeatures": StoredClass(
        TableFeatures,
        text=Field("text", WeightedTerms | EncodedTexts | UnionFeatures | None),
        numbers=Field("numbers", NumberScaler | None),
        categories=Field("categories", CategoryEncoder | None),
        weight=Field("weight", float),
    ),
    "NumberScaler": StoredClass(
        NumberScaler,
        lower=Field("lower", _Array),
        upper=Field("upper", _Array),
        mean=Field("mean", _Array),
        scale=Field("scale", _Array),
        code_columns=Field("code_columns", _Array),
        codes=Field("codes", _Array),
        indicator_columns=Field("indicator_columns", _Array),
    ),
    "CategoryEncoder": StoredClass(
        CategoryEncoder, categories=Field("categories", list[list[str]])
    ),
    "EncodedTexts": StoredClass(
        EncodedTexts,
        embedding=Field("embedding", Embedding),
        normalize=Field("normalize", Normalize),
    ),
    "Embedding": StoredClass(
        Embedding,
        model=Field("model", str),
        revision=Field("revision", str),
        prompt=Field("prompt", str),
        n_tokens=Field("n_tokens", int),
        precision=Field("precision", str),
        version=Field("version", Literal[1, 2]),
        decodes_entities=Field("decodes_entities", bool),
    ),
    # Networks and heads.
    "Network": StoredClass(Network, stages=Field("stages", list[Stage])),
    "Stage": StoredClass(
        Stage,
        step=Field("step", Map),
        readout=Field("readout", Map | None),
    ),
    "Sum": StoredClass(Sum, network=Field("network", Network)),
    "Concatenation": StoredClass(Concatenation, networks=Field("networks", list[Network])),
    "LinearHead": StoredClass(
        LinearHead,
        weights=Field("weights", list[_Array]),
        bias=Field("bias", _Array),
    ),
    "HiddenLayerHead": StoredClass(
        HiddenLayerHead,
        weights=Field("weights", list[_Array]),
        bias=Field("bias", _Array),
        top=Field("top", Map),
    ),
    # Maps.
    "Activation": StoredClass(
        Activation,
        function=Field("function", Literal["tanh", "relu", "sigmoid"]),
        gain=Field("gain", float),
    ),
    "Affine": StoredClass(
        Affine,
        terms=Field("terms", list[_Array | LowRank]),
        bias=Field("bias", _ArrayOrScalar),
    ),
    "LowRank": StoredClass(
        LowRank,
        left=Field("left", _Array),
        right=Field("right", _Array),
        before=Field("before", _ArrayOrScalar),
        after=Field("after", _ArrayOrScalar),
    ),
    "Rounded": StoredClass(
        QuantizedAffine,
        codes=Field("codes", _Array),
        rows=Field("row_scale", _Array),
        columns=Field("column_scale", _Array),
        bias=Field("bias", _Array),
    ),
    "Chain": StoredClass(Chain, maps=Field("maps", list[Map])),
    "ColumnRange": StoredClass(
        ColumnRange,
        start=Field("start", int),
        stop=Field("stop", int),
    ),
    "Copies": StoredClass(Copies, target=Field("target", bool)),
    "Kernel": StoredClass(
        Kernel,
        name=Field("name", Literal["linear", "rbf", "poly"]),
        landmarks=Field("landmarks", _Array),
        gamma=Field("gamma", float),
    ),
    "Normalize": StoredClass(
        Normalize,
        centre=Field("centre", _Array),
        scale=Field("scale", _ArrayOrScalar | None),
    ),
    "Scale": StoredClass(Scale, factor=Field("factor", _ArrayOrScalar)),
}


def check_types(value: Any) -> None:
    """Raise `ValueError` if a node within `value` has a missing field or one of the wrong type."""
    if isinstance(value, list):
        for item in value:
            check_types(item)
    elif isinstance(value, dict):
        class_name = value.get("type")
        if class_name not in SCHEMA:
            raise ValueError(f"unknown class {class_name!r:.40}")
        for name, field in SCHEMA[class_name].fields.items():
            if name not in value:
                raise ValueError(f"{class_name}.{name} is missing")
            check_types(value[name])
            if not _has_type(value[name], field.value_type):
                raise ValueError(f"{class_name}.{name} has an invalid type or value")


def _has_type(value: Any, expected: Any) -> bool:
    origin, arguments = get_origin(expected), get_args(expected)
    if origin is Literal:
        return type(value) in (str, int) and value in arguments
    if origin is list:
        return isinstance(value, list) and all(_has_type(item, *arguments) for item in value)
    if arguments:
        return any(_has_type(value, member) for member in arguments)
    if isinstance(value, dict):
        return issubclass(SCHEMA[value["type"]].python_class, expected)
    if isinstance(value, np.ndarray):
        return expected is np.ndarray and value.dtype.kind in "biuf"
    if expected is float:
        return type(value) in (int, float) and isfinite(value)
    return type(value) is expected
