"""The usual way to use a pretrained encoder: train all its weights on the source's labels."""

from collections.abc import Iterable, Sequence
from typing import Any

from mda.base.parameters import Count, Positive, Weight
from mda.features.checkpoint import find_checkpoint
from mda.features.embedding import N_TOKENS, Embedding
from mda.features.transformer import Transformer
from mda.registry import register

from .pytorch.classifier import Tokens, TorchClassifier
from .sgd.training import Fraction


class FineTunedEncoder(TorchClassifier):
    """A pretrained encoder and a softmax head, trained together by AdamW on labelled texts.

    The prompt, the truncation and the pooling are those of the frozen encoder.

    Parameters
    ----------
    encoder : str, default="intfloat/e5-small-v2"
        A Hugging Face name or a folder.
    n_tokens : int, default=256
        A longer text keeps half of this from each end.
    learning_rate : float, default=5e-5
        The encoder's peak rate. It rises from 0 and then falls in a line, to 0 at `max_epochs`.
    head_learning_rate : float, default=1e-3
        The peak rate of the head, which starts from nothing.
    warm_up : float, default=0.1
        The share of the steps over which the rates rise.
    weight_decay : float, default=0.01
        Of the matrices; biases and normalisation gains have none.
    batch_size : int, default=16
    validation_fraction : float, default=0.1
        The share of distinct texts that is held out. The epoch that labels them best is kept. With
        0, training runs for `max_epochs`.
    patience : int, default=2
        Training stops after this many epochs in a row with no gain on the held-out rows.
    max_epochs : int, default=10
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    embedding_ : Embedding
        The weights that training started from, and the settings.
    validation_scores_ : list of float
        Accuracy on the held-out rows after each epoch.
    n_iter_ : int
        Epochs run.
    """

    encoder: str = "intfloat/e5-small-v2"
    n_tokens: Count = N_TOKENS
    learning_rate: Positive = 5e-5
    head_learning_rate: Positive = 1e-3
    warm_up: Fraction = 0.1
    weight_decay: Weight = 0.01

    #: Their versions are part of a cell's key.
    libraries = ("torch", "transformers")

    def _load(self, texts: list[str]) -> None:
        self.embedding_ = start = Embedding.of(self.encoder, self.device, self.n_tokens)
        checkpoint = find_checkpoint(start.model, start.revision)
        self.body_ = Transformer(checkpoint, start.prompt, self.n_tokens, "float32", self.device)

    def _build(self, n_classes: int) -> list[Any]:
        import torch

        self.head_ = torch.nn.Linear(self.body_.n_features, n_classes)
        for parameter in self.head_.parameters():
            torch.nn.init.zeros_(parameter)
        return [self.body_.network, self.head_]

    def _tokenise(self, texts: Sequence[str]) -> Tokens:
        return self.body_.make_samples(texts)

    def _passes(self, rows: Tokens) -> Iterable[list[int]]:
        return self.body_.split_batches(rows)

    def _optimizer(self, model: Any, n_steps: int) -> tuple[Any, Any]:
        import torch
        from transformers import get_linear_schedule_with_warmup

        weights = list(self.body_.network.parameters())
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": self.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1]},
            {"params": list(self.head_.parameters()), "lr": self.head_learning_rate},
        ]
        optimizer = torch.optim.AdamW(groups, self.learning_rate, weight_decay=0, fused=True)
        rising = int(self.warm_up * n_steps)
        return optimizer, get_linear_schedule_with_warmup(optimizer, rising, n_steps)

    def _forward(self, rows: Tokens) -> Any:
        import torch

        with torch.autocast(self.device, torch.bfloat16, self.embedding_.precision == "bfloat16"):
            vectors = self.body_.embed_batch(rows)
        # Some encoders scale their output to length 1 and others do not. One rate must suit both.
        vectors = torch.nn.functional.layer_norm(vectors.float(), [self.body_.n_features])
        return self.head_(vectors).log_softmax(dim=1)


@register(
    "fine-tune",
    citation="Devlin, Chang, Lee and Toutanova, BERT: Pre-training of Deep Bidirectional "
    "Transformers for Language Understanding, NAACL 2019",
    grid={"learning_rate": [2e-5, 5e-5, 1e-4], "batch_size": [16, 32]},
    needs=("text", "encoder"),
    groups=("encoders",),
    cost=500,
)
def fine_tune() -> FineTunedEncoder:
    """The encoder itself, trained on the source's labels by gradient descent."""
    return FineTunedEncoder()
