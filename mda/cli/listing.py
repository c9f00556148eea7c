"""`mda methods` and `mda datasets`."""

from collections.abc import Iterable

from mda.cli import options
from mda.cli.console import console


def methods(plugins: options.Plugins = None) -> None:
    """List the methods, with their groups, origin and credit."""
    from mda import registry

    registry.load_plugins(plugins or ())
    rows = []
    for m in sorted(registry.methods.values(), key=lambda method: method.cost):
        facts = {
            "groups": ", ".join(m.groups),
            "weighting": "none" if "text" in m.needs else m.weighting,
            "needs": ", ".join(m.needs),
        }
        notes = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
        rows.append((m.name, m.summary, f"{notes}; from {m.origin}", m.citation))
    _print(rows)


def datasets(plugins: options.Plugins = None) -> None:
    """List the datasets, with their origin and credit, and whether they are downloaded."""
    from mda import registry
    from mda.data.download import get_cache_directory, is_cached

    registry.load_plugins(plugins or ())
    _print(
        (
            name,
            d.summary,
            f"{'available' if is_cached(name) else 'not downloaded'}; from {d.origin}",
            d.citation,
        )
        for name, d in sorted(registry.datasets.items())
    )
    console().print(f"Download cache (MDA_DATA): {get_cache_directory()}", soft_wrap=True)


def _print(rows: Iterable[tuple[str, ...]]) -> None:
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2, 1, 0))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, summary, *notes in rows:
        lines = [Text(summary), *(Text(note, "dim") for note in notes)]
        table.add_row(Text(name), Text("\n").join(line for line in lines if line))
    console().print(table)
