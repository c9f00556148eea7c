"""Does SDA stop too soon? Its accuracy when it is trained far past its stopping rule.

    python -m benchmarks.reports.sda_epochs --features 1000 --epochs 160
    python -m benchmarks.reports.sda_epochs --features 5000 --epochs 100 --fits 1

The rows are those of tuning.py, from the Amazon train files alone. Each fit adds its rows to
reports/tuning/sda-epochs.csv, and a fit that is already there is not made again.
"""

import argparse
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from benchmarks.reports.pages import REPORTS, publish
from benchmarks.reports.tuning import development_corpora
from mda import AdaptedClassifier
from mda.data.corpus import concatenate
from mda.linalg import Affine
from mda_baselines import SDA

RESULTS = REPORTS / "tuning" / "sda-epochs.csv"
SCORED = (4, 8, 10, 12, 16, 20, 30, 40, 60, 80, 100, 160)


def trained_on(X, n_epochs):
    """One long fit: its losses, and its layers by epoch and by which weights are kept."""
    layers, curve = {}, []

    class Watched(SDA):
        def _check_loss(self, loss, untrained, epoch):
            super()._check_loss(loss, untrained, epoch)
            curve.append(loss / untrained)

        def _update_kept(self, kept, model, losses):
            super()._update_kept(kept, model, losses)
            if len(losses) in SCORED:
                last = [parameter.value for parameter in model.parameters]
                for name, (W, bias, *_) in {"last": last, "average": kept}.items():
                    layers[len(losses), name] = Affine([W.copy()], bias.copy())

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        Watched(keep="average", patience=n_epochs, max_epochs=n_epochs).fit(X)
    return curve, layers


def accuracy(layer, source, target):
    class Fitted(SDA):
        def fit_layer(self, X, rows):
            return layer

    X, n = concatenate([source.documents, target.documents[:1]]).sign(), len(source)
    model = AdaptedClassifier(Fitted()).fit(X, np.r_[source.labels, 0], np.r_[np.ones(n), -1])
    return model.score(target.documents.sign(), target.labels)


def measure(corpus, n_epochs):
    """A row for each epoch and direction. The loss is a share of the untrained model's."""
    X = concatenate([domain.train.documents for domain in corpus.domains.values()]).sign()
    curve, layers = trained_on(X, n_epochs)
    for (source, a), (target, b) in permutations(corpus.domains.items()):
        for epoch, loss in enumerate(curve, 1):
            row = {"features": X.shape[1], "source": source, "target": target, "epoch": epoch}
            scores = {
                name: accuracy(layers[epoch, name], a.train, b.test) if epoch in SCORED else np.nan
                for name in ("last", "average")
            }
            yield row | {"loss": loss} | scores


def summary(results):
    """Means over the pairs, in %, with a column for each epoch that was scored."""
    names = {"loss": "held-out loss", "last": "accuracy", "average": "accuracy, averaged weights"}
    means = results.dropna().groupby(["features", "epoch"])[list(names)].mean()
    return 100 * means.rename(columns=names).rename_axis(columns="").stack().unstack("epoch")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=5000)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--fits", type=int, help="only the first so many of the 6")
    args = parser.parse_args()
    for corpus in list(development_corpora("amazon", args.features))[: args.fits]:
        stored = pd.read_csv(RESULTS) if RESULTS.exists() else pd.DataFrame()
        if [args.features, *corpus.domains] not in stored.iloc[:, :3].to_numpy().tolist():
            table = pd.concat([stored, pd.DataFrame(measure(corpus, args.epochs))])
            table.to_csv(RESULTS, index=False, float_format="%.5f")
    publish(RESULTS.with_name("README.md"), "epochs", summary(pd.read_csv(RESULTS)))


if __name__ == "__main__":
    main()
