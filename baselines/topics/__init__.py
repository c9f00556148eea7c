"""Topic models: one LDA and one SDA for each class, and what they are compared with."""

from .class_sda import ClassSDA
from .confident import MostConfident
from .cotraining import CoTraining
from .lda import Topics
from .words import Opinions, Terms

__all__ = ["ClassSDA", "CoTraining", "MostConfident", "Opinions", "Terms", "Topics"]
