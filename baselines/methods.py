"""The baselines as registered methods."""

from functools import partial

from mda.methods.msda import REVIEW, msda
from mda.registry import register

from . import (
    CBOW,
    DANN,
    SBDA,
    SDA,
    SDADSS,
    Bagged,
    BilingualAE,
    CompositeDA,
    DAEFusion,
    FineTunedSAE,
    ScheDA,
    TextImage,
)

GANIN = (
    "Ganin, Ustinova, Ajakan, Germain, Larochelle, Laviolette, Marchand and Lempitsky, "
    "Domain-Adversarial Training of Neural Networks, JMLR 2016"
)
DANN_GRID = {"strength": [1.0, 3.0, 10.0, 30.0]}
NOISE_GRID = {"noise": [0.7, 0.8, 0.9]}
LEVELS_GRID = {"lowest_noise": [0.3, 0.5, 0.7]}
GROUPS = ("default", "sgd")


@register(
    "sda",
    citation="Glorot, Bordes and Bengio, Domain Adaptation for Large-Scale Sentiment "
    "Classification: A Deep Learning Approach, ICML 2011",
    grid=NOISE_GRID,
    weighting="binary",
    groups=GROUPS,
    cost=4,
)
def sda() -> SDA:
    """Stacked denoising autoencoder, trained by gradient descent."""
    return SDA()


@register(
    "sda-dss",
    citation=f"Liu et al., as described in {REVIEW}",
    grid={"supervision": ["domain", "sentiment", "both"], "strength": [0.3, 1.0]},
    weighting="binary",
    groups=GROUPS,
    cost=4,
)
def sda_dss() -> SDADSS:
    """SDA whose last layer also predicts the domain and the sentiment."""
    return SDADSS()


@register("dann", citation=GANIN, grid=DANN_GRID, groups=GROUPS, cost=0.5)
def dann() -> DANN:
    """Domain-adversarial neural network."""
    return DANN()


@register("dann-control", citation=GANIN, groups=("sgd",), cost=0.4)
def dann_control() -> DANN:
    """DANN's network and training, with no adversary."""
    return DANN(strength=0.0)


@register("dann-msda", citation=GANIN, grid=DANN_GRID, weighting="tf-idf", groups=GROUPS, cost=2.5)
def dann_msda() -> DANN:
    """DANN on mSDA's features."""
    return DANN(msda(), strength=1.0, validation_fraction=0.1, patience=10)


_reviewed = partial(
    register, citation=f"As described in {REVIEW}", weighting="binary", groups=("sgd",)
)


@_reviewed("ae", grid={"width": [0.1, 0.25]}, cost=4)
def ae() -> SDA:
    """Plain autoencoder: one narrow layer, and no noise."""
    return SDA(noise=0.0, upper_noise=0.0, width=0.1)


@_reviewed("dae", grid=NOISE_GRID, cost=2)
def dae() -> SDA:
    """Denoising autoencoder: one narrow layer."""
    return SDA(width=0.25)


@_reviewed("scheda", grid=LEVELS_GRID, cost=3)
def scheda() -> ScheDA:
    """Denoising autoencoder whose noise falls during training."""
    return ScheDA()


@_reviewed("composite-da", grid=LEVELS_GRID, cost=2.5)
def composite_da() -> CompositeDA:
    """Denoising autoencoder whose groups of units each have their own noise."""
    return CompositeDA()


@_reviewed(
    "sbda",
    citation=f"Zhai and Zhang, as described in {REVIEW}",
    grid={"variance": [1.0, 30.0, 1000.0]},
    cost=2.5,
)
def sbda() -> SBDA:
    """Autoencoder whose loss comes from a linear classifier."""
    return SBDA()


@_reviewed("sparse-sae", grid={"sparsity": [0.01, 0.03, 0.1]}, cost=3)
def sparse_sae() -> FineTunedSAE:
    """Stacked sparse autoencoders, fine-tuned on the labels."""
    return FineTunedSAE()


@_reviewed("sparse-sae-control", grid={"width": [0.1, 0.25]}, cost=0.3)
def sparse_sae_control() -> FineTunedSAE:
    """The network and training of sparse-sae, from random weights."""
    return FineTunedSAE(pretrain=False)


@_reviewed(
    "bagged-sae",
    citation=f"Rong et al., as described in {REVIEW}",
    grid={"sparsity": [0.03, 0.1]},
    cost=15,
)
def bagged_sae() -> Bagged:
    """A majority vote of stacked autoencoders, each on a bootstrap sample."""
    return Bagged(sparse_sae())


@_reviewed("dae-fusion", grid={"noise": [0.5, 0.8]}, weighting="tf-idf", needs=("pairs",), cost=4)
def dae_fusion() -> DAEFusion:
    """A denoising autoencoder in each language, on text and translation, with fused decisions."""
    return DAEFusion(dae())


@_reviewed(
    "bilingual-ae", grid={"noise": [0.2, 0.5, 0.8]}, weighting="tf-idf", needs=("pairs",), cost=4
)
def bilingual_ae() -> BilingualAE:
    """One code for two languages, with a decoder for each."""
    return BilingualAE()


@register(
    "text-image",
    citation=f"Baecchi et al., as described in {REVIEW}",
    grid={"n_dimensions": [30, 100, 300]},
    needs=("text", "images"),
    groups=(),
    cost=2,
)
def text_image() -> TextImage:
    """CBOW features of a text and a denoising autoencoder's of its image, under one classifier."""
    return TextImage(CBOW(), SDA(noise=0.3, width=0.03, batch_size=64, learning_rate=1e-3))
