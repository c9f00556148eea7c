"""Denoising autoencoders that see several levels of noise: in turn, or side by side."""

from dataclasses import replace

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Positive
from mda.linalg import Array, like

from ..sda import SDA
from ..sgd.corruption import Masking
from ..sgd.network import GroupedEncoder, HeadedEncoder
from ..sgd.training import Fraction


class _NoiseLevels(SDA):
    noise: Fraction = 0.9
    lowest_noise: Fraction = 0.7
    n_levels: Count = 2
    width: Positive = 0.25

    def maskings(self) -> list[Masking]:
        levels = np.linspace(self.noise, min(self.lowest_noise, self.noise), self.n_levels)
        return list(map(Masking, levels.tolist()))


class ScheDA(_NoiseLevels):
    """Scheduled denoising autoencoder: the noise falls as training goes on.

    The first layer is trained to convergence at each level, from the weights that the level before
    left. Any layers above it are `SDA`'s.

    Parameters
    ----------
    noise : float, default=0.9
        The first level: the probability that a feature is dropped.
    lowest_noise : float, default=0.7
        The last level. No level is above `noise`.
    n_levels : int, default=2
        They are evenly spaced.
    width : float, default=0.25
    **others
        As for `SDA`.
    """

    def descend(self, model: HeadedEncoder, rows: Rows, seed: int) -> list[float]:
        if rows.depth:
            return super().descend(model, rows, seed)
        losses = []
        for masking in self.maskings():
            losses += super().descend(replace(model, corrupt=masking), rows, seed)
        return losses


class CompositeDA(_NoiseLevels):
    """Composite denoising autoencoder: each group of units has its own level of noise.

    In the first layer, each group encodes its own corrupted copy of x, and together they
    reconstruct x. Any layers above it are `SDA`'s.

    Parameters
    ----------
    noise, lowest_noise : float, default=0.9 and 0.7
        The probability that a feature is dropped, for the first group and for the last. No level
        is above `noise`.
    n_levels : int, default=2
        The number of groups, which are of one size and evenly spaced in noise.
    width : float, default=0.25
    **others
        As for `SDA`.
    """

    def autoencoder(self, X: Array, rows: Rows) -> HeadedEncoder:
        model = super().autoencoder(X, rows)
        if rows.depth:
            return model
        n_units = len(model.encoder.bias.value)
        group = like(np.arange(n_units) * self.n_levels // n_units, X)
        groups = [(group == i, masking) for i, masking in enumerate(self.maskings())]
        return GroupedEncoder(**vars(model), groups=groups)
