"""Heads: the classifiers that are fitted on the layers' features."""

from mda.base.head import Head, HeadInput, HeadRequirements, HeadResult
from mda.heads.self_training import SelfTrainedRidge
from mda.heads.svm import SVM

__all__ = ["SVM", "Head", "HeadInput", "HeadRequirements", "HeadResult", "SelfTrainedRidge"]
