"""Shallow methods from outside the mSDA family. Importing this does not import skada."""

from .alignment import CORAL, SubspaceAlignment
from .label_shift import BBSE, EM
from .reweighting import KLIEP
from .tca import TCA
from .transport import EntropicOT, LinearOT

__all__ = ["BBSE", "CORAL", "EM", "KLIEP", "TCA", "EntropicOT", "LinearOT", "SubspaceAlignment"]
