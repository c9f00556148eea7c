"""The UCI gas sensor array, whose response drifts from one batch of measurements to the next."""

from itertools import combinations

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import Download, requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("gas-drift")


@register_dataset("gas-drift", citation="Vergara et al. 2012, UCI repository", groups=["natural"])
@requires(FILES.values())
def gas_drift() -> Corpus:
    """Six gases in eight batches of measurements over time, as 128 unscaled sensor features."""
    domains = {name.removesuffix(".dat"): _read_batch(file) for name, file in sorted(FILES.items())}
    # Forward in time only, and from a source that has every class of its target.
    pairs = [
        (source, target)
        for source, target in combinations(domains, 2)
        if set(domains[target].labels) <= set(domains[source].labels)
    ]
    return Corpus("gas-drift", split_stratified(domains), pairs=pairs)


def _read_batch(file: Download) -> Split:
    """Column 0 is the gas. Column 1 is its concentration, which is not a feature."""
    table = np.loadtxt(file.fetch(), str, delimiter=",")
    return Split(table[:, 2:].astype(np.float32), np.array(table[:, 0].tolist()))
