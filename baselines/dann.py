"""DANN: a hidden layer that predicts the label, and hides the domain from an adversary."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.base.classifier import LayeredClassifier
from mda.base.context import Rows
from mda.base.estimator_wrapper import wrap_transformer
from mda.base.feature_cache import FeatureCache
from mda.base.head import Head, HeadInput, HeadRequirements, HeadResult
from mda.base.metadata import SampleMetadata
from mda.base.network import Network
from mda.base.parameters import Constraint, Count, Weight
from mda.base.predictor import HiddenLayerHead
from mda.base.training import Components
from mda.linalg import Activation, Affine, Array, Chain, namespace, take

from .sgd.classifier import NetworkClassifier, scores_of
from .sgd.heads import domain_head, label_head
from .sgd.inputs import SideBySide, scale_down
from .sgd.linear import Linear
from .sgd.network import HeadedEncoder
from .sgd.training import Fraction

Transformer = Annotated[
    Any,
    Constraint(
        "None or one of mda's transformers", lambda v: v is None or hasattr(v, "fit_layers")
    ),
]


class DANN(NetworkClassifier, LayeredClassifier):
    """Domain-adversarial neural network.

    A layer of sigmoid units feeds two softmax heads, for the label and for the domain. Each head
    minimises its own cross-entropy, and the layer minimises label loss − λ·domain loss.

    Parameters
    ----------
    transformer : one of mda's transformers or None, default=None
        Fitted first, on both domains. The network then takes its features in place of X.
    strength : float, default=10.0
        λ. With 0 this is a plain network, trained on the labelled rows.
    domain_decay : float, default=0.3
        Weight decay of the domain head, which damps the oscillation between it and the layer.
    n_hidden : int, default=50
    optimizer : {"adam", "momentum"}, default="adam"
    learning_rate : float, default=1e-3
    batch_size : int, default=128
    validation_fraction : float, default=0.0
        Share of the labelled rows that is held out to measure the label loss. With 0, the
        label loss of the training rows serves.
    tol : float, default=1e-3
    patience : int, default=50
        Training stops after this many epochs in a row that lower the loss by less than `tol`
        times that of the untrained model.
    keep : {"best", "average"}, default="average"
        The weights of the best epoch, or the average over epochs. The two players circle their
        equilibrium: any one epoch's layer gives the domain away, and the average does not.
    max_epochs : int, default=1000
        A safeguard. Reaching it gives a `ConvergenceWarning`.
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"
    dtype : {"float32", "float64"}, default="float32"

    Attributes
    ----------
    classes_ : ndarray
    transformer_ : estimator or None
        The fitted clone.
    encoder_, head_ : Map
        The hidden layer and the label head.
    loss_curve_ : list
        The label loss after each epoch.

    Examples
    --------
    >>> X = [[2, 0, 1], [0, 2, 1], [3, 0, 0], [0, 3, 0]]
    >>> model = DANN(learning_rate=0.01)
    >>> model.fit(X, ["good", "bad", None, None], sample_domain=[1, 1, -1, -1]).predict(X[2:])
    array(['good', 'bad'], dtype='<U4')
    """

    transformer: Transformer = field(default=None, kw_only=False)
    strength: Weight = 10.0
    domain_decay: Weight = 0.3
    n_hidden: Count = 50
    batch_size: Count = 128
    validation_fraction: Fraction = 0.0
    patience: Count = 50
    keep: Literal["best", "average"] = "average"

    def build_components(self) -> Components:
        return Components(wrap_transformer(self.transformer, self.device), _AdversarialHead(self))

    def store_result(self, result: "_AdversarialResult") -> None:
        head, sigmoid = result.head, Activation("sigmoid")
        network = Network() if self.transformer_ is None else self.transformer_.network_
        readouts = [Affine([weights], head.bias / len(head.weights)) for weights in head.weights]
        self.hidden_ = network.append_readouts(readouts).sum_blocks().append_readouts([sigmoid])
        self.encoder_ = Chain([result.encoder, sigmoid])
        self.head_ = result.label_head
        self.loss_curve_ = result.loss_curve

    def network(self, X: Array, rows: Rows) -> HeadedEncoder:
        """The untrained model."""
        encoder = Linear.random(X.shape[1], self.n_hidden, X, rows.random)
        if not sp.issparse(X):
            # GEMM is faster on a narrow layer when each unit's weights are contiguous.
            encoder = encoder.transpose_storage()
        labels, domains = label_head(encoder, rows, 1), domain_head(encoder, rows, self.strength)
        adversary = replace(domains, adversary=True, decay=self.strength * self.domain_decay)
        return HeadedEncoder(X, encoder, "sigmoid", [labels, adversary])


@dataclass(frozen=True)
class _AdversarialResult(HeadResult):
    """The network. `encoder` is its hidden layer on concatenated blocks, without the sigmoid."""

    head: HiddenLayerHead
    encoder: Affine
    label_head: Affine
    loss_curve: list[Any]
    has_transformer: bool

    def compute_representation(
        self, features: HeadInput, indices: NDArray[Any], metadata: SampleMetadata
    ) -> FeatureCache:
        if self.has_transformer:
            blocks = features.get_blocks(indices)
        else:
            blocks = [take(features.last_block, indices)]
        hidden = FeatureCache(np.arange(len(indices)))
        hidden.add_block(Activation("sigmoid")(self.head.compute_preactivations(blocks)))
        return hidden


class _AdversarialHead(Head):
    """DANN's network, as a head on its transformer's blocks."""

    def __init__(self, dann: DANN) -> None:
        self.dann = dann
        self.has_transformer = dann.transformer is not None
        self.requirements = HeadRequirements(
            inputs="cached_blocks" if self.has_transformer else "input",
            needs_target=True,
            calibration="on_request",
        )

    def request_features(self, X: Array, metadata: SampleMetadata) -> list[FeatureCache]:
        return [self._request_concatenation(X)] if self.has_transformer else []

    def fit(self, features: HeadInput, metadata: SampleMetadata) -> HeadResult:
        dann = self.dann
        dann.check_params()
        if self.has_transformer:
            cache = features.get_cache(self._request_concatenation(features.X))
            (X, scale), edges = cache.scaled, cache.edges
        else:
            X, scale = scale_down(features.last_block.astype(dann.dtype))
            edges = [0, X.shape[1]]
        rows = Rows.from_encoded(X, metadata.target, metadata.y, dann.random_state)
        model = dann.network(X, rows)
        losses = dann.train(model, rows.labelled, rows.random)

        first, last = model.encoder, model.heads[0].layer
        scaled_weights = namespace(X).ascontiguousarray(first.matrix * scale)
        parameters = scaled_weights, first.bias.value, last.matrix, last.bias.value
        W, bias, top_weights, top_bias = map(features.policy.move_to_device, parameters)
        # The layer is a sum over the blocks, so prediction need not concatenate them.
        weights = [W[start:stop] for start, stop in pairwise(edges)]
        logits = Affine([top_weights], top_bias)
        head = HiddenLayerHead(weights, bias, Chain([Activation("sigmoid"), scores_of(logits)]))
        return _AdversarialResult(head, Affine([W], bias), logits, losses, self.has_transformer)

    def _request_concatenation(self, X: Array) -> SideBySide:
        widths = self.dann.transformer.get_block_widths(X.shape[1])
        return SideBySide(X.shape[0], widths, self.dann.device, self.dann.dtype)
