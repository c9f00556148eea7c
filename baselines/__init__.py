"""Gradient-trained baselines."""

from .dann import DANN
from .pytorch.glove_lstm import GloveLSTM
from .review.bagging import Bagged
from .review.bilingual import BilingualAE
from .review.cbow import CBOW
from .review.fine_tuned import FineTunedSAE
from .review.fusion import DAEFusion
from .review.noise_levels import CompositeDA, ScheDA
from .review.sbda import SBDA
from .review.text_image import TextImage
from .sda import SDA
from .sda_dss import SDADSS
from .sgd.training import DivergenceError

__all__ = [
    "CBOW",
    "DANN",
    "SBDA",
    "SDA",
    "SDADSS",
    "Bagged",
    "BilingualAE",
    "CompositeDA",
    "DAEFusion",
    "DivergenceError",
    "FineTunedSAE",
    "GloveLSTM",
    "ScheDA",
    "TextImage",
]
