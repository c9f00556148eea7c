"""User options that specify how files are parsed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mda.data.columns import COLUMN_ALIASES, Columns
from mda.files import expand_user
from mda.io.labels import format_comma_list
from mda.io.lines import detect_encoding

#: One value for all files, or a value per file path, name or glob pattern. "*" is the default.
type PerFile = str | Mapping[Any, str] | None


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading input files.

    Parameters
    ----------
    columns : Columns
    encoding : str or dict, optional
        The encoding of text files that are not UTF-8, or a dict from file to encoding.
    sheet : str or dict, optional
        The sheet title for all workbooks, or a dict from file to sheet title.
    unlabelled : label or list of labels
        Label values that mark a row as unlabelled.
    classes : list of labels
        The valid classes. They skip the ambiguity checks, and a source may have no other label.
    """

    columns: Columns = field(default_factory=Columns)
    encoding: PerFile = None
    sheet: PerFile = None
    unlabelled: Any = ()
    classes: Any = ()

    def __post_init__(self) -> None:
        classes = self.classes.split(",") if isinstance(self.classes, str) else self.classes
        object.__setattr__(self, "classes", _to_label_tuple(classes))
        object.__setattr__(self, "unlabelled", _to_label_tuple(self.unlabelled))

    def to_cli_options(self) -> list[tuple[str, str]]:
        """Return the equivalent command-line options as (name without dashes, value)."""
        options = [
            (role, name)
            for role in COLUMN_ALIASES
            for name in self.columns.get_explicit_names(role)
        ]
        options.append(("features", format_comma_list(self.columns.features)))
        options.append(("categorical", format_comma_list(self.columns.categorical)))
        for name, setting in (("encoding", self.encoding), ("sheet", self.sheet)):
            for pattern, value in _to_pattern_dict(setting).items():
                options.append((name, value if pattern == "*" else f"{pattern}={value}"))
        options += [("unlabelled", str(label)) for label in self.unlabelled]
        options.append(("classes", format_comma_list(self.classes)))
        return [(name, value) for name, value in options if value]

    def resolve_encoding(self, path: Path) -> str:
        default = _to_pattern_dict(self.encoding).get("*")
        return _find_file_setting(self.encoding, path) or detect_encoding(path, default)

    def resolve_sheet(self, path: Path) -> str | None:
        default = _to_pattern_dict(self.sheet).get("*")
        return _find_file_setting(self.sheet, path) or default


def _find_file_setting(setting: PerFile, path: Path) -> str | None:
    """Return the value of the first entry that matches `path`, ignoring the "*" default."""
    for pattern, value in _to_pattern_dict(setting).items():
        if pattern == "*":
            continue
        is_same_path = expand_user(pattern).resolve() == path.resolve()
        if is_same_path or pattern == path.name or fnmatchcase(path.name, pattern):
            return value
    return None


def _to_pattern_dict(setting: PerFile) -> dict[str, str]:
    if isinstance(setting, Mapping):
        return {str(pattern): value for pattern, value in setting.items()}
    return {"*": setting} if setting else {}


def _to_label_tuple(labels: Any) -> Sequence[Any]:
    if labels is None:
        return ()
    is_scalar = isinstance(labels, str) or not hasattr(labels, "__iter__")
    return (labels,) if is_scalar else tuple(labels)


DEFAULT_READ_OPTIONS = ReadOptions()
