"""Accuracies that papers report on the public corpora, with their sources and protocols."""

from importlib.resources import files

import pandas as pd

from mda.report.summary import Leaderboard
from mda.report.tables import with_mean

#: A name proves nothing: figures apply to this content only. With each, its number of usual pairs.
CORPORA = {
    "ff8fea33ff01816b": ("amazon", 12),
    "cd6e8177a186bcf1": ("amazon-400", 12),
    "1d72b7f66ae9a5cc": ("amazon-text", 12),
    "059b936080a18e9d": ("mushrooms", 2),
    "d4a6499d917c5e41": ("newsgroups", 6),
    "6e9f0ee937710625": ("office-caltech", 12),
    "b728e94354b9713d": ("webis-cls", 9),
}
_SOURCE = ["paper", "method", "features", "protocol", "taken_from"]


def published_figures(fingerprint: str, board: Leaderboard) -> pd.DataFrame:
    """Accuracy (0 to 1): the mean, then each of the board's pairs. Empty where none compare.

    The index is (paper, method, features, protocol, taken_from), best first.
    """
    # Papers differ in their features anyway, but resampled rows make another task.
    resampled = set(board.changes) - {"terms", "encoder"}
    is_other_task = board.warning or board.swept or board.in_domain or resampled
    if fingerprint not in CORPORA or is_other_task or not board.metric.is_accuracy:
        return pd.DataFrame()
    dataset, n_pairs = CORPORA[fingerprint]
    with files("mda.report").joinpath("published.csv").open(encoding="utf-8") as file:
        rows = pd.read_csv(file, index_col=_SOURCE).fillna({"pairs": ""})
    rows = rows[rows["dataset"] == dataset]
    by_pair = [dict(item.split("=") for item in pairs.split()) for pairs in rows["pairs"]]
    names = [":".join(pair) for pair in board.pairs]
    figures = with_mean(pd.DataFrame(by_pair, rows.index).reindex(columns=names).astype(float))
    if len(names) == n_pairs and not any("+" in name for name in names):
        figures["mean"] = rows["mean"].fillna(figures["mean"])
    figures = figures.dropna(how="all") / 100
    order = figures["mean"].fillna(figures.mean(axis=1)).sort_values(ascending=False, kind="stable")
    return figures.loc[order.index]
