"""The closed-form methods, and what a new one is built on. Importing this registers them."""

from mda.base.classifier import DomainClassifier
from mda.base.context import Rows
from mda.base.parameters import Count, Positive, Probability, Seed, Weight
from mda.base.stack import DenoisingStack, LayerStack
from mda.methods import source_only as source_only
from mda.methods.adapted_classifier import AdaptedClassifier
from mda.methods.dnfc import DNFC
from mda.methods.extra.bmfl import BMFL
from mda.methods.extra.easyadapt_msda import EasyAdaptMSDA
from mda.methods.extra.msda_block import BlockMSDA
from mda.methods.extra.msda_cca import CanonicalMSDA
from mda.methods.extra.msda_plus_plus import NarrowingMSDA
from mda.methods.gmsda import GraphMSDA
from mda.methods.hhtl import HHTL
from mda.methods.instance_wise import InstanceWiseSDA
from mda.methods.l21_sra import RobustSRA
from mda.methods.msda import MSDA
from mda.methods.msda_st import SelfTrainedMSDA
from mda.methods.msda_tr import TargetRegularizedMSDA

__all__ = [
    "BMFL",
    "DNFC",
    "HHTL",
    "MSDA",
    "AdaptedClassifier",
    "BlockMSDA",
    "CanonicalMSDA",
    "Count",
    "DenoisingStack",
    "DomainClassifier",
    "EasyAdaptMSDA",
    "GraphMSDA",
    "InstanceWiseSDA",
    "LayerStack",
    "NarrowingMSDA",
    "Positive",
    "Probability",
    "RobustSRA",
    "Rows",
    "Seed",
    "SelfTrainedMSDA",
    "TargetRegularizedMSDA",
    "Weight",
]
