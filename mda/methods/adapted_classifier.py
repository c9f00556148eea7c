"""Any transformer under the SVM head."""

from dataclasses import field
from typing import Annotated, Any

from mda.base.classifier import LayeredClassifier
from mda.base.estimator_wrapper import wrap_transformer
from mda.base.parameters import Positive, require_method
from mda.base.training import Components
from mda.heads.svm import SVM


class AdaptedClassifier(LayeredClassifier):
    """A linear SVM, trained on the source's labels, over features fitted on both domains.

    Parameters
    ----------
    transformer : estimator or None, default=None
        Any scikit-learn transformer. With None, the SVM sees the input itself.
    C : float, default=1.0
        The SVM's C, in units of 1/mean‖row‖², so that 1 suits features of any scale.
    device : {"cpu", "cuda"}, default="cpu"
        The head's device if there is no transformer. Otherwise it uses the transformer's.

    Attributes
    ----------
    classes_ : ndarray
    trust_ : Trust or None
        The expected accuracy on the target and its class prevalence, with intervals. None if the
        transformer reads labels, or a class has under four labelled samples.
    transformer_ : estimator or None
        The fitted clone.
    head_ : LinearHead
        One weight matrix for each block of features, and the bias.

    Examples
    --------
    >>> from mda import MSDA
    >>> X = [[2, 0, 1], [0, 2, 1], [3, 0, 0], [0, 3, 0]]
    >>> model = AdaptedClassifier(MSDA(n_layers=1))
    >>> model.fit(X, ["good", "bad", None, None], sample_domain=[1, 1, -1, -1]).predict(X[2:])
    array(['good', 'bad'], dtype='<U4')
    """

    transformer: Annotated[Any, require_method("transform", "a transformer")] = field(
        default=None, kw_only=False
    )
    C: Positive = 1.0

    def build_components(self) -> Components:
        return Components(wrap_transformer(self.transformer, self.device), SVM(self.C))
