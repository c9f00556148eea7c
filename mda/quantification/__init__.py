"""Class-prevalence estimators, and decision rules that turn scores and prevalence into labels."""

from mda.quantification.decision_rules import AgreementRule
from mda.quantification.expectation_maximization import MedianEMQuantifier
from mda.quantification.interfaces import (
    ClassifierScores,
    Decision,
    DecisionInput,
    DecisionRule,
    PrevalenceEstimate,
    Quantifier,
    QuantifierInput,
)

__all__ = [
    "AgreementRule",
    "ClassifierScores",
    "Decision",
    "DecisionInput",
    "DecisionRule",
    "MedianEMQuantifier",
    "PrevalenceEstimate",
    "Quantifier",
    "QuantifierInput",
]
