"""Accuracy estimation on an unlabelled target, and temperature scaling."""

from mda.calibration.accuracy_estimation import ShiftAwareAccuracyEstimator
from mda.calibration.interfaces import AccuracyEstimator, AccuracyInput, Trust

__all__ = ["AccuracyEstimator", "AccuracyInput", "ShiftAwareAccuracyEstimator", "Trust"]
