"""No adaptation: the baseline that every method is compared with."""

from mda.base.estimator_wrapper import wrap_transformer
from mda.base.training import Components
from mda.data.schema import InputSchema
from mda.heads.logistic import Logistic
from mda.methods.adapted_classifier import AdaptedClassifier
from mda.registry import register

NAME = "source-only"


class TabularBaseline(AdaptedClassifier):
    """Logistic regression on columns that are standardised on the labelled samples.

    The SVM's default penalty suits terms. It underfits standardised columns, which would credit
    other methods with a gain that is not due to adaptation.
    """

    def build_components(self) -> Components:
        return Components(wrap_transformer(None, self.device), Logistic(self.C))


@register(NAME, weighting="tf-idf", groups=("default", "closed-form"), cost=0.05)
def source_only() -> AdaptedClassifier:
    """A linear SVM on the source's terms, or logistic regression on its numbers. No adaptation."""
    return AdaptedClassifier()


def build_baseline(schema: InputSchema) -> AdaptedClassifier:
    """Return the estimator of `source-only` for these input columns."""
    return TabularBaseline() if schema.is_tabular else source_only()
