"""How figures and names are written, in every format."""

import re
from collections.abc import Iterable, Mapping
from operator import itemgetter

from mda.evaluation.results import TASK_SWEEPS

PairNames = tuple[str, str]


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def points(difference: float) -> str:
    """A difference of accuracies, in percentage points."""
    return f"{100 * difference:z.1f}".replace("-", "−")


def signed_points(difference: float) -> str:
    return f"{'+' if round(100 * difference, 1) > 0 else ''}{points(difference)}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_statement(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def duration(seconds: float) -> str:
    size, unit = (1000 * seconds, "ms") if seconds < 0.1 else (seconds, "s")
    decimals = 2 if size < 1 else 1 if size < 10 else 0
    return f"{size:,.{decimals}f} {unit}"


def with_settings(method: str, settings: Mapping[str, object]) -> str:
    return " ".join([method, *(f"{name}={value}" for name, value in settings.items())])


def format_sweep_name(setting: str) -> str:
    """Return the file name, without a suffix, of the plot against `setting`."""
    return "sweep-" + (setting if setting in TASK_SWEEPS else re.sub(r"\W", "_", setting))


def format_std(std: float, decimals: int = 2) -> str:
    """Format in points, with more decimals where it would read as zero. NaN gives ""."""
    if not std > 0:
        return ""
    text = f"{100 * std:.{decimals}f}"
    return text if float(text) else format_std(std, decimals + 1)


def append_directory(method: str, directory: str) -> str:
    """Name a method that differs from one of the same name in an earlier directory."""
    return f"{method} ({directory})"


def strip_directory(name: str) -> str:
    return name.partition(" (")[0]


def one_line(text: object) -> str:
    """Without line breaks or control characters, which would break a table or drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", str(text))


def initials(pairs: list[PairNames]) -> dict[str, str]:
    """Each domain's initial, or nothing if the names are short enough or the initials ambiguous."""
    domains = _list_domains(pairs)
    short = {name: name[:1].upper() for name in domains}
    distinct = len({initial for initial in short.values() if initial.isalpha()}) == len(domains)
    return short if distinct and sum(source != target for source, target in pairs) > 4 else {}


def explain_pair_names(pairs: list[PairNames]) -> str:
    """Return the key to the abbreviations of `pair_names`, if it has any."""
    if _is_leave_one_out(pairs):
        return f"rest: the other domains among {', '.join(_list_domains(pairs))}."
    key = ", ".join(f"{initial}: {name}" for name, initial in initials(pairs).items())
    return key and f"{key}."


def sort_pairs(pairs: Iterable[PairNames]) -> list[PairNames]:
    """Sort by source, or by target where the sources are not shown."""
    by_source = sorted(pairs)
    return sorted(by_source, key=itemgetter(1)) if _is_leave_one_out(by_source) else by_source


def _list_domains(pairs: list[PairNames]) -> list[str]:
    """Return none if a domain's name contains "+", which also joins the sources of a pair."""
    names = {name for source, target in pairs for name in (*source.split("+"), target)}
    return [] if any(not name or "+" in name for name in names) else sorted(names)


def _is_leave_one_out(pairs: list[PairNames]) -> bool:
    domains = _list_domains(pairs)
    has_all_domains = all(_list_domains([pair]) == domains for pair in pairs)
    return has_all_domains and len(pairs) > 1 and len(domains) > 2


def abbreviated(side: str, short: dict[str, str]) -> str:
    return "+".join(short.get(name, name) for name in side.split("+"))


def sides(pair: PairNames) -> list[str]:
    """The source and the target, or under the in-domain protocol the one domain."""
    return list(dict.fromkeys(pair))


def pair_names(pairs: list[PairNames]) -> list[str]:
    if _is_leave_one_out(pairs):
        return [f"rest→{target}" for _, target in pairs]
    short = initials(pairs)
    return [_arrow([abbreviated(side, short) for side in sides(pair)]) for pair in pairs]


def _arrow(names: list[str]) -> str:
    """Where sides differ in a last letter only, the rest is said once: comp-sci-a→b."""
    stem = names[0][:-1]
    if stem.endswith("-") and names[-1][:-1] == stem:
        return stem + "→".join(name[-1] for name in names)
    return "→".join(names)
