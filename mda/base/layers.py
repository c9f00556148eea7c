"""The interface of what lies between the extracted features and a head."""

from collections.abc import Callable, Iterator
from typing import Any

from mda.base.metadata import SampleMetadata
from mda.base.network import Network
from mda.linalg import Array, ComputePolicy, Map


class Layers:
    """A fit that yields blocks of features. This base class yields its input as the only block."""

    #: Whether the fit reads `rows.target`.
    needs_domains = False
    #: Whether the fit reads `rows.y`.
    needs_labels = False
    #: Whether swapping source and target gives the same fit.
    symmetric = False
    #: Whether the features have a large common offset, which the SVM's C must not depend on.
    has_offset = False
    #: Whether a model file can hold the fitted network.
    serializable = True
    #: Called with each layer of a stack once it is fitted. It can raise to stop the fit early.
    layer_callback: Callable[[Map], None] | None = None
    device: Any

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.network_ = Network()

    @property
    def policy(self) -> ComputePolicy:
        return ComputePolicy(self.device, getattr(self, "dtype", "float32"))

    @property
    def transformer(self) -> Any:
        """The scikit-learn transformer behind these layers, if any."""
        return self if hasattr(self, "transform") else None

    @property
    def needs_target(self) -> bool:
        return self.needs_domains or self.needs_labels

    def get_nested_depth(self) -> int:
        """Return `n_layers` if dropping the top block equals fitting one layer fewer, else 0."""
        return 0

    def check_memory(self, n_samples: int, n_features: int, output_bytes: int) -> None:
        """Raise `TooLargeError` if the fit would run out of memory."""

    def generate_blocks(self, X: Array, metadata: SampleMetadata) -> Iterator[Array]:
        """Fit, yield the blocks of X, and set `network_`. A block is valid until the next one."""
        yield self.policy.move_to_device(X)
