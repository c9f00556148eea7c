"""mSDA: each layer is the linear map that best undoes feature dropout, in expectation."""

from typing import Any, Self

from mda.base.streaming import OnlineStack
from mda.linalg import Array
from mda.registry import register

CITATION = (
    "Chen, Xu, Weinberger and Sha, Marginalized Denoising Autoencoders for Domain Adaptation, "
    "ICML 2012"
)
REVIEW = "Sagha, Cummins and Schuller, Stacked Denoising Autoencoders for Sentiment Analysis, 2017"
NOISE_GRID = [0.5, 0.6, 0.7, 0.8, 0.9]


class MSDA(OnlineStack):
    """Marginalised stacked denoising autoencoder.

    Each layer is tanh(xW + b), where W and b minimise E‖X − X̃W − b‖² over the masks that drop
    each feature with probability `noise`. It needs neither labels nor domains.

    Parameters
    ----------
    noise : float, default=0.5
        The probability that a feature is dropped, between 0 and 1.
    n_layers : int, default=5
    ridge : float, default=1e-5
        A small penalty on W.
    intercept : bool, default=True
        Whether to fit b.
    output : {"all", "hidden", "last"}, default="all"
        The features: the input and every layer, every layer, or the last one.
    device : {"cpu", "cuda"}, default="cpu"
        Where the work is done. Features go back to the device that the input came from.
    dtype : {"float32", "float64"}, default="float32"
        Type of the features, and the lowest precision to compute in.

    Attributes
    ----------
    network_ : Network
        The fitted layers.
    solver_ : {"primal", "dual"}
        The form in which the last layer was solved.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).poisson(0.3, (100, 20))
    >>> MSDA(noise=0.7, n_layers=3).fit_transform(X).shape
    (100, 80)
    """

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_domain: Any = None,
        labelled: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit on the rows of X, each counted `sample_weight` times. Labels are not read."""
        return self._fit(X, y, sample_domain, labelled, sample_weight)

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        sample_domain: Any = None,
        labelled: Any = None,
        sample_weight: Any = None,
    ) -> Array:
        """Fit, and return the features of X. Faster than `fit` and then `transform`."""
        return self._fit_transform(X, y, sample_domain, labelled, sample_weight)


@register(
    "msda",
    citation=CITATION,
    grid={"noise": NOISE_GRID},
    weighting="tf-idf",
    groups=("default", "closed-form"),
)
def msda() -> MSDA:
    """Marginalised stacked denoising autoencoder."""
    return MSDA(noise=0.7)
