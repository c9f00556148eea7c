"""The table of reports/small-models: compact models and explanations, on Amazon's raw text.

python -m benchmarks.reports.small_models
"""

import re
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

import mda
from benchmarks.reports.pages import REPORTS, publish


def frame(split):
    return pd.DataFrame({"text": split.documents, "label": split.labels})


def words_of(text):
    return re.findall(r"[\w']+", text.lower())


def falls(result):
    """The mean fall of a label's probability without its explaining words, and without others."""
    table, random, shortened = result.table, np.random.default_rng(0), ([], [])
    for text, explanation in zip(table.text, table.explanation, strict=True):
        words, own = words_of(text), set(words_of(explanation))
        others = set(random.permutation(sorted(set(words) - own))[: len(own)])
        for texts, dropped in zip(shortened, (own, others), strict=True):
            texts.append(" ".join(word for word in words if word not in dropped))
    chosen = table.prediction.to_numpy()[:, None] == result.model.classes
    after = (result.model.predict_proba(texts)[chosen] for texts in shortened)
    return [100 * np.mean(table.probability - chances) for chances in after]


def measure(source, target, folder):
    """The models are scored on the target's test rows, which were in no fit."""
    tables, paths = (frame(source.labelled), frame(target.train)), (folder / "a", folder / "b")
    result = mda.adapt(*tables, save=paths[0], explain=True, keep_layers=True)
    mda.adapt(*tables, save=paths[1], compact=True)
    models, texts = list(map(mda.load_model, paths)), list(target.test.documents)
    full, compact = (100 * np.mean(m.predict(texts) == target.test.labels) for m in models)
    slow, fast = (min(repeat(lambda m=m: m.predict(texts), number=1, repeat=2)) for m in models)
    explaining, others = falls(result)
    return {
        "accuracy": full,
        "compact": compact,
        "MB": paths[0].stat().st_size / 1e6,
        "compact MB": paths[1].stat().st_size / 1e6,
        "speed-up": slow / fast,
        "drop, explanation words removed": explaining,
        "drop, random words removed": others,
    }


if __name__ == "__main__":
    domains, rows = mda.load_dataset("amazon-text").domains, {}
    with TemporaryDirectory() as folder:
        for source, target in permutations(domains, 2):
            rows[f"{source}→{target}"] = measure(domains[source], domains[target], Path(folder))
    table = pd.DataFrame(rows).T.rename_axis("pair")
    table.loc["mean"] = table.mean()
    publish(REPORTS / "small-models" / "README.md", "results", table)
