"""Tables in the pages of reports/."""

from pathlib import Path

import pandas as pd

REPORTS = Path(__file__).parents[2] / "reports"


def markdown(table):
    """A DataFrame with its index as a Markdown table. Missing cells are blank."""
    table = table.reset_index()
    cells = table.map(lambda v: "" if pd.isna(v) else f"{v:.1f}" if isinstance(v, float) else v)
    lines = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, name, table):
    """Print a table, and put it between the page's two <!-- name --> marks."""
    print(text := markdown(table))
    mark = f"<!-- {name} -->"
    before, _, after = page.read_text(encoding="utf-8").split(mark)
    page.write_text(f"{before}{mark}\n{text}\n{mark}{after}", encoding="utf-8")
