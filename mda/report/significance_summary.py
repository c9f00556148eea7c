"""The outcome of the tests across a leaderboard's pairs, in words."""

import numpy as np

from mda.report import wording
from mda.report.summary import Leaderboard
from mda.wording import plural


def summarize_significance(board: Leaderboard) -> str:
    ranking = board.ranking
    if ranking is None:
        return ""
    names, test = ranking.mean_ranks.index, "Holm-corrected Wilcoxon tests at the 5% level"
    if not ranking.has_enough_pairs:
        count = plural(len(board.pairs), board.unit)
        sentence = f"{count} are too few for {test} to separate {len(names)} methods."
    elif ranking.runs:
        groups = ", ".join(
            f"({', '.join(names[first : last + 1])})" for first, last in ranking.runs
        )
        sentence = f"{test} do not separate the methods within these groups: {groups}."
    else:
        sentence = f"{test} separate each method from the next in mean rank."
    if np.isnan(ranking.friedman):
        return sentence
    return f"Friedman test of equal ranks: {wording.p_statement(ranking.friedman)}. {sentence}"
