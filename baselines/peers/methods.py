"""The peers as registered methods. Each grid spans the method's main settings and the penalty."""

from functools import partial

from mda.registry import register

from . import BBSE, CORAL, EM, KLIEP, TCA, EntropicOT, LinearOT, SubspaceAlignment
from .library import require_skada

PENALTY = {"C": [0.05, 0.2, 1.0]}

_peer = partial(register, weighting="tf-idf", groups=("peers", "skada"), cost=1)


@_peer(
    "coral",
    citation="Sun, Feng and Saenko, Return of Frustratingly Easy Domain Adaptation, AAAI 2016; "
    "through skada",
    grid={"shrinkage": [0.1, 0.5, 0.9], **PENALTY},
)
def coral() -> CORAL:
    """Correlation alignment: transforms the source to have the target's covariance."""
    require_skada()
    return CORAL()


@_peer(
    "linear-ot",
    citation="Flamary, Lounici and Ferrari, Concentration Bounds for Linear Monge Mapping "
    "Estimation and Optimal Transport Domain Adaptation, 2019; through skada",
    grid={"reg": [0.1, 1.0, 10.0], **PENALTY},
)
def linear_ot() -> LinearOT:
    """Optimal transport between two Gaussians."""
    require_skada()
    return LinearOT()


@_peer(
    "subspace-alignment",
    citation="Fernando, Habrard, Sebban and Tuytelaars, Unsupervised Visual Domain Adaptation "
    "Using Subspace Alignment, ICCV 2013; through skada",
    grid={"n_components": [10, 30, 60, 200], **PENALTY},
)
def subspace_alignment() -> SubspaceAlignment:
    """Aligns the source's principal subspace with the target's."""
    require_skada()
    return SubspaceAlignment()


@_peer(
    "tca",
    citation="Pan, Tsang, Kwok and Yang, Domain Adaptation via Transfer Component Analysis, "
    "IEEE Transactions on Neural Networks 2011",
    grid={"kernel": ["rbf", "cosine"], "mu": [10.0, 1000.0], "C": [0.3, 3.0, 10.0]},
    cost=2,
)
def tca() -> TCA:
    """Kernel components in which the domains' means are near."""
    return TCA()


@_peer(
    "entropic-ot",
    citation="Courty, Flamary, Tuia and Rakotomamonjy, Optimal Transport for Domain Adaptation, "
    "IEEE TPAMI 2017; through skada",
    grid={"reg": [1.0, 2.0, 5.0], "C": [0.03, 0.1, 0.5]},
    cost=2,
)
def entropic_ot() -> EntropicOT:
    """Maps the source to the target by entropy-regularised optimal transport."""
    require_skada()
    return EntropicOT()


@_peer(
    "kliep",
    citation="Sugiyama, Nakajima, Kashima, von Bünau and Kawanabe, Direct Importance Estimation "
    "with Model Selection and Its Application to Covariate Shift Adaptation, NIPS 2007",
    grid={"gamma": [0.3, 1.0, 3.0], "classifier": ["logistic", "rbf"], "C": [0.2, 1.0]},
)
def kliep() -> KLIEP:
    """The source's rows, weighted by how likely they are in the target."""
    return KLIEP()


@_peer(
    "em",
    citation="Saerens, Latinne and Decaestecker, Adjusting the Outputs of a Classifier to New a "
    "Priori Probabilities, Neural Computation 2002; calibrated as in Alexandari, Kundaje and "
    "Shrikumar, ICML 2020",
    grid={"C": [0.3, 1.0, 3.0, 10.0]},
    groups=("peers",),
)
def em() -> EM:
    """Calibrated logistic regression, adjusted to the target's most likely class prevalence."""
    return EM()


@_peer(
    "bbse",
    citation="Lipton, Wang and Smola, Detecting and Correcting for Label Shift with Black Box "
    "Predictors, ICML 2018",
    grid={"C": [1.0, 3.0, 10.0, 30.0]},
    groups=("peers",),
)
def bbse() -> BBSE:
    """Logistic regression, with class weights from the inverse of its confusion matrix."""
    return BBSE()
