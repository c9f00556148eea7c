"""The gradient-trained models on one Amazon pair: 4,000 rows of 5,000 terms."""

from timeit import repeat

import numpy as np
import pytest

import mda
from benchmarks import operations
from benchmarks.per_example import PerExampleDANN
from mda.linalg import to_device
from mda.methods import Rows
from mda_baselines import DANN, SDA
from mda_baselines.sgd.training import generator_on


@pytest.fixture
def time_epoch(timed):
    def run(group, estimator, model, *options):
        random = np.random.RandomState(0)
        rows, generator = (
            random.permutation(model.X.shape[0]),
            generator_on(estimator.device, random),
        )
        given = rows, generator, estimator.optimizers(model)
        timed(group, lambda: estimator.epoch(model, *given), *options)
        return timed.seconds

    return run


def test_sda_epoch_against_gemm(time_epoch, timed, pair, device):
    X, sda = to_device(pair.sign().astype(np.float32), device), SDA(device=device)
    time_epoch("An SDA epoch", sda, sda.autoencoder(X, Rows(X)), 4, operations.sda_epoch(X))
    assert timed.share >= 0.6 or device == "cuda"


def test_dann_epoch_against_per_example_sgd(time_epoch, notes, amazon, pair):
    y = np.unique(amazon.domains["books"].train.labels, return_inverse=True)[1]
    X, dann = pair.astype(np.float32), DANN()
    target = np.arange(X.shape[0]) >= len(y)
    rows = Rows.from_encoded(X, target, np.r_[y, np.full(target.sum(), -1)])
    seconds = time_epoch("A DANN epoch", dann, dann.network(X, rows), 20)
    plain, given = PerExampleDANN(X.shape[1]), (X[~target].toarray(), y, X[target].toarray())
    slow = min(repeat(lambda: plain.epoch(*given), number=1, repeat=3))
    notes.update({"per-example SGD": f"{slow:.2f} s", "speed-up": f"{slow / seconds:.0f}×"})
    assert (plain.predict(given[0]) == y).mean() > 0.6  # The comparison does learn.
    assert slow >= 10 * seconds


def test_danns_adversary_lowers_the_a_distance_and_the_error(amazon):
    table = mda.leaderboard(amazon, "dann,dann-control", pairs="books:kitchen")
    dann, control = (table.set_index("method").loc[name] for name in ("dann", "dann-control"))
    assert dann.a_distance < control.a_distance
    assert dann.accuracy > control.accuracy
