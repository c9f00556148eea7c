"""Results as a terminal table, and as CSV, Markdown, HTML and LaTeX files."""

from mda.report.documents import write_reports
from mda.report.terminal import leaderboard_table

__all__ = ["leaderboard_table", "write_reports"]
