"""The topic-modelling paper's strongest comparison: an LSTM on pretrained word vectors."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from mda.base.parameters import Constraint, Count, Positive
from mda.errors import InputError
from mda.features.collation import truncate_middle

from ..sgd.training import Fraction
from ..topics.words import tokens
from .classifier import Tokens, TorchClassifier
from .vectors import load_vectors

Source = Annotated[
    str, Constraint("a name or a path", lambda v: isinstance(v, str | PathLike) and v != "")
]

#: Rows are sorted by length within runs of this many minibatches, which spares most padding.
RUN = 10


class GloveLSTM(TorchClassifier):
    """Frozen word vectors, an LSTM and a softmax head, trained by Adam on labelled texts.

    Parameters
    ----------
    vectors : str or path, default="en_core_web_lg"
        A file in GloVe's text format, or the name or folder of a spaCy model.
    n_hidden : int, default=64
    pooling : {"max", "last"}, default="max"
        The head reads each unit's largest value over the text, or its value at the last word.
    dropout : float, default=0.3
        Of the word vectors' entries, and of the head's input.
    n_tokens : int, default=256
        A text with more known words and marks keeps half of this from each end.
    learning_rate : float, default=3e-3
    batch_size : int, default=32
    validation_fraction : float, default=0.1
        The share of distinct texts that is held out. The epoch that labels them best is kept. With
        0, training runs for `max_epochs`.
    patience : int, default=3
        Training stops after this many epochs in a row with no gain on the held-out rows.
    max_epochs : int, default=50
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    vectors_ : WordVectors
        All of them, so a word that no training text has still counts.
    validation_scores_ : list of float
        Accuracy on the held-out rows after each epoch.
    n_iter_ : int
        Epochs run.
    """

    vectors: Source = "en_core_web_lg"
    n_hidden: Count = 64
    pooling: Literal["max", "last"] = "max"
    dropout: Fraction = 0.3
    n_tokens: Count = 256
    learning_rate: Positive = 3e-3
    batch_size: Count = 32
    patience: Count = 3
    max_epochs: Count = 50

    @property
    def libraries(self) -> tuple[str, ...]:
        """Their versions are part of a cell's key. A spaCy model is a package too."""
        return ("torch", *filter(str.isidentifier, [str(self.vectors)]))

    def _load(self, texts: list[str]) -> None:
        self.vectors_ = load_vectors(self.vectors)
        if not any(self.vectors_.rows_of(tokens(text)) for text in texts):
            raise InputError(f"No word of the texts is among the vectors of {self.vectors}.")

    def _build(self, n_classes: int) -> list[Any]:
        import torch

        self.lstm_ = torch.nn.LSTM(self.vectors_.table.shape[1], self.n_hidden)
        self.head_ = torch.nn.Linear(self.n_hidden, n_classes)
        return [self.lstm_, self.head_]

    def _tokenise(self, texts: Sequence[str]) -> Tokens:
        rows = (self.vectors_.rows_of(tokens(text)) for text in texts)
        return [truncate_middle(row, self.n_tokens) for row in rows]

    def _minibatches(
        self, rows: Tokens, training: NDArray[Any], random: np.random.RandomState
    ) -> list[NDArray[Any]]:
        drawn, batches = super()._minibatches(rows, training, random), []
        for start in range(0, len(drawn), RUN):
            run = drawn[start : start + RUN]
            by_length = sorted(np.concatenate(run), key=lambda i: len(rows[i]))
            batches += np.array_split(by_length, len(run))
        return [batches[i] for i in random.permutation(len(batches))]

    def _passes(self, rows: Tokens) -> Iterable[list[int]]:
        order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
        return (order[i : i + self.batch_size] for i in range(0, len(order), self.batch_size))

    def _optimizer(self, model: Any, n_steps: int) -> tuple[Any, Any]:
        import torch

        optimizer = torch.optim.Adam(model.parameters(), self.learning_rate, fused=True)
        return optimizer, torch.optim.lr_scheduler.ConstantLR(optimizer, 1.0)

    def _forward(self, rows: Tokens) -> Any:
        import torch

        table, lengths = self.vectors_.table, np.array([len(row) for row in rows])
        # Padding comes last, so it cannot reach the states that are read. A text with no known
        # word is one vector of zeros.
        words = np.zeros((lengths.max(initial=1), len(rows), table.shape[1]), np.float32)
        for i, row in enumerate(rows):
            words[: len(row), i] = table[row]
        # Published vectors differ tenfold in length. One rate must suit them all.
        inputs = torch.nn.functional.layer_norm(
            torch.as_tensor(words, device=self.device), [table.shape[1]]
        )
        states, _ = self.lstm_(self._dropped(inputs))
        steps, last = np.arange(len(words))[:, None], (lengths - 1).clip(0)
        read = steps <= last if self.pooling == "max" else steps == last
        unread = torch.as_tensor(~read[..., None], device=self.device)
        pooled = states.masked_fill(unread, -np.inf).max(0).values
        return self.head_(self._dropped(pooled)).log_softmax(dim=1)

    def _dropped(self, values: Any) -> Any:
        """One mask serves all of a text's words, which takes far fewer random numbers."""
        import torch

        ones = values.new_ones(values.shape[-2:])
        return values * torch.nn.functional.dropout(ones, self.dropout, self.lstm_.training)
