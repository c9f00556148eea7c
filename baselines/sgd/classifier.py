"""What the networks that end in a label head share."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mda.base.classifier import DomainClassifier
from mda.base.input_validation import get_target_mask
from mda.base.network import Network
from mda.base.predictor import LinearHead, Predictor
from mda.linalg import Affine, Array, like, to_device

from .training import Trainer


def scores_of(logits: Affine) -> Affine:
    """Two classes have one score between them."""
    W, bias = logits.weights, logits.bias
    return Affine([W[:, 1:] - W[:, :1]], bias[1:] - bias[:1]) if len(bias) == 2 else logits


class NetworkClassifier(TransformerMixin, Trainer, DomainClassifier):
    """A subclass's fit sets `hidden_`, as `predictor` does."""

    def predictor(self, hidden: Network, head: Affine) -> Predictor:
        """`hidden` has one block, and `head` gives a logit for each class."""
        self.head_: Any = head
        self.hidden_, scores = hidden, scores_of(head)
        return Predictor(hidden, LinearHead([scores.weights], scores.bias), self.device)

    def transform(self, X: Any, sample_domain: Any = None) -> Array:
        """The last hidden layer, on the device that X is on."""
        check_is_fitted(self, "classes_")
        X = self.check_rows(X, fitting=False)
        [code] = self.hidden_.compute_blocks(
            to_device(X, self.device), get_target_mask(sample_domain, X.shape[0])
        )
        return like(code, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [np.dtype(self.dtype).name]
        return tags
