"""Methods and datasets by name: built in, from entry points, or from a plugin file."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from inspect import getdoc
from pathlib import Path
from typing import Any

from mda.errors import InputError, check_choice, unknown
from mda.files import expand_user

#: What `adapt` uses unless it is told otherwise.
DEFAULT_METHOD = "msda-st"
WEIGHTINGS = ("counts", "binary", "tf-idf", "none")
NEEDS = ("text", "terms", "pairs", "encoder", "target-labels", "images")
OWN_PACKAGES = ("mda", "mda_baselines", "mda_datasets")


@dataclass(frozen=True)
class Entry:
    """A name, the function that makes the thing, and whom to credit for it."""

    name: str
    make: Callable[[], Any]
    citation: str = ""
    #: Names that select several entries at once.
    groups: Sequence[str] = field(default=(), kw_only=True)

    @property
    def summary(self) -> str:
        return (getdoc(self.make) or "").partition("\n")[0]

    @property
    def origin(self) -> str:
        """The package or the plugin file that holds the factory."""
        package = self.make.__module__.partition(".")[0]
        return str(plugin_files.get(package, package))


@dataclass(frozen=True)
class Method(Entry):
    """An estimator and how to benchmark it. See `register` for the fields."""

    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    weighting: str = "counts"
    needs: Sequence[str] = ()
    groups: Sequence[str] = field(default=("default",), kw_only=True)
    cost: float = 1.0


class Registry[E: Entry](Mapping[str, E]):
    """A table of entries that loads its entry-point group when it is first read."""

    def __init__(self, kind: str, entry: type[E], built_in: str | None = None) -> None:
        self.kind, self._entry, self._built_in = kind, entry, built_in
        self._entries: dict[str, E] = {}
        self._waiting: list[EntryPoint] | None = None
        self.broken: dict[str, str] = {}

    def add(self, entry: E) -> None:
        # Ours go first, so that a collision is the plugin's error.
        if entry.origin not in OWN_PACKAGES:
            self._load(strangers=False)
        old = self._entries.get(entry.name)
        # The same definition may run twice, as a notebook cell does.
        if old and _definition(old) != _definition(entry):
            raise InputError(f"The {self.kind} {entry.name!r} is already defined by {old.origin}.")
        self._entries[entry.name] = entry

    def forget(self, module: str) -> None:
        """Drop what an earlier run of a plugin file registered."""
        self._entries = {n: e for n, e in self._entries.items() if e.make.__module__ != module}

    def find(self, name: str) -> E:
        """Look up a name that a user typed."""
        if name in self:
            return self[name]
        if name in self.broken:
            raise InputError(f"The plugin {name!r} is broken: {self.broken[name]}")
        raise unknown(self.kind, name, self)

    def group(self, name: str) -> list[str]:
        """The names of a group's members; none if there is no such group."""
        return [entry.name for entry in self.values() if name in entry.groups]

    def problems(self) -> dict[str, str]:
        """The plugins that failed to load, with the cause."""
        self._load()
        return self.broken

    def __getitem__(self, name: str) -> E:
        # A name cannot be redefined, so a known one needs no entry point to be imported.
        return self._entries.get(name) or self._load()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())

    def _load(self, strangers: bool = True) -> dict[str, E]:
        if self._waiting is None:
            self._waiting = sorted(entry_points(group=f"mda.{self.kind}s"), key=_is_strangers)
            if self._built_in:
                import_module(self._built_in)
        while self._waiting and (strangers or not _is_strangers(self._waiting[0])):
            point = self._waiting.pop(0)
            try:
                made = point.load()
                if callable(made) and all(e.make is not made for e in self._entries.values()):
                    self.add(self._entry(point.name, made))
            except (Exception, SystemExit) as error:
                self.broken[point.name] = f"{type(error).__name__}: {error}"
        return self._entries


def _is_strangers(point: EntryPoint) -> bool:
    return point.module.partition(".")[0] not in OWN_PACKAGES


def _definition(entry: Entry) -> tuple[str, str]:
    return entry.make.__module__, getattr(entry.make, "__qualname__", "")


methods = Registry("method", Method, built_in="mda.methods")
datasets = Registry("dataset", Entry)
plugin_files: dict[str, Path] = {}
#: The source that each plugin module was executed from. Its file may have changed since.
plugin_sources: dict[str, bytes] = {}


def register[Factory: Callable[..., Any]](
    name: str,
    *,
    citation: str = "",
    grid: Mapping[str, Sequence[Any]] | None = None,
    weighting: str = "counts",
    needs: Sequence[str] = (),
    groups: Sequence[str] = ("default",),
    cost: float = 1.0,
) -> Callable[[Factory], Factory]:
    """Register a function that returns a scikit-learn estimator as a method.

    Parameters
    ----------
    name : str
        What `--methods` calls it.
    citation : str
        Shown by `mda methods` and in reports.
    grid : dict of lists
        The settings that model selection tries.
    weighting : {"counts", "binary", "tf-idf", "none"}
        How term counts are weighted before the estimator sees them.
    needs : list of {"text", "terms", "pairs", "encoder", "target-labels", "images"}
        Raw text in place of features; sparse columns that stand for terms; two feature spaces
        linked by document pairs; `--encoder`, as the parameter `encoder`; some labelled target
        rows; texts that have images. Where a need cannot be met the method is skipped.
    groups : list of str
        Names that select several methods at once. "default" runs when none is asked for.
    cost : float
        Rough fit time in units of mSDA's. Cheap methods run first.
    """
    if not isinstance(name, str) or not name or set(name) & set(",.= "):
        raise InputError('Name the method, without , . = or spaces: @mda.register("my-method").')
    check_choice("weighting", weighting, WEIGHTINGS)
    needs, groups = _list_names(needs), _list_names(groups)
    for need in needs:
        check_choice("need", need, NEEDS)
    for parameter, values in (grid or {}).items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise InputError(f"grid[{parameter!r}] must be a non-empty list, got {values!r}.")

    def decorate(make: Factory) -> Factory:
        methods.add(Method(name, make, citation, grid or {}, weighting, needs, cost, groups=groups))
        return make

    return decorate


def register_dataset[Factory: Callable[..., Any]](
    name: str, *, citation: str = "", groups: Sequence[str] = ()
) -> Callable[[Factory], Factory]:
    """Register a function that returns a `mda.data.Corpus` as a dataset.

    `groups` are names that select several datasets at once, such as "suite".
    """

    def decorate(make: Factory) -> Factory:
        datasets.add(Entry(name, make, citation, groups=_list_names(groups)))
        return make

    return decorate


def _list_names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def plugin_paths(paths: Iterable[str | Path]) -> list[Path]:
    paths = [paths] if isinstance(paths, str | Path) else paths
    return [expand_user(path) for path in paths]


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Run Python files for the sake of their decorators. A broken one is only warned of."""
    for path in plugin_paths(paths):
        _load_file(path)
    for registry in (methods, datasets):
        for name, cause in registry.problems().items():
            warnings.warn(f"The plugin {name} is broken, and is left out: {cause}", stacklevel=2)


def _load_file(path: Path) -> None:
    name = f"mda_plugin_{sha256(bytes(path.resolve())).hexdigest()[:8]}"
    spec = spec_from_file_location(name, path)
    if spec is None or not path.is_file():
        raise InputError(f"The plugin {path} is not a Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    plugin_files[name] = path
    # As a script does, it imports the modules in its directory. They shadow no installed module.
    if (directory := str(path.resolve().parent)) not in sys.path:
        sys.path.append(directory)
    methods.broken.pop(str(path), None)
    for registry in (methods, datasets):
        registry.forget(name)
    try:
        # From the source, as cached bytecode misses an edit made within the same second.
        source = plugin_sources[name] = path.read_bytes()
        exec(compile(source, path.resolve(), "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        methods.broken[str(path)] = f"{type(error).__name__}: {error}"
