"""What the PyTorch classifiers of texts share: the held-out rows, the loop and when it stops."""

import warnings
from collections.abc import Iterable, Sequence
from copy import deepcopy
from importlib.util import find_spec
from math import ceil, inf, isfinite
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupShuffleSplit

from mda import progress
from mda.base.parameters import Count, Positive, Seed
from mda.data.splitting import hash_documents
from mda.errors import InputError
from mda.features.embedding import validate_texts
from mda.features.model_loading import check_device, translate_memory_errors

from ..sgd.training import DivergenceError, Fraction
from ..topics.base import TextScorer, labels_of

#: Tokenised texts, in the form that the subclass's `_tokenise` returns.
Tokens = Sequence[Any]


class TorchClassifier(TextScorer):
    """A network that is trained until its accuracy on held-out rows stops rising."""

    learning_rate: Positive = 1e-3
    batch_size: Count = 16
    validation_fraction: Fraction = 0.1
    patience: Count = 2
    max_epochs: Count = 10
    random_state: Seed = 0
    device: Literal["cpu", "cuda"] = "cpu"

    def fit(self, X: Any, y: Any) -> Self:
        """Train on texts X and their labels y."""
        self.check_params()
        texts, random = np.array(validate_texts(X), object), self.random()
        labels = labels_of(texts, y)
        training, held_out = self._split(texts, random)
        if not find_spec("torch"):
            name = type(self).__name__
            raise InputError(f"{name} needs PyTorch: pip install 'mda-bench[encoders]'.")
        import torch

        check_device(self.device)
        self._load(list(texts))
        # Dropout draws from PyTorch's global generator, which the caller gets back as it was.
        with torch.random.fork_rng([0] if self.device == "cuda" else []), translate_memory_errors():
            torch.manual_seed(random.randint(2**31))
            model = torch.nn.ModuleList(self._build(len(labels.classes))).to(self.device)
            self._train(model, self._tokenise(list(texts)), labels.y, training, held_out, random)
        self.classes_ = labels.classes
        return self

    def scores(self, X: Any) -> NDArray[Any]:
        return self._log_probabilities(self._tokenise(validate_texts(X)))

    def _load(self, texts: list[str]) -> None:
        """Read what is pretrained."""
        raise NotImplementedError

    def _build(self, n_classes: int) -> list[Any]:
        """The modules that learn. `head_` is the last."""
        raise NotImplementedError

    def _tokenise(self, texts: Sequence[str]) -> Tokens:
        raise NotImplementedError

    def _passes(self, rows: Tokens) -> Iterable[list[int]]:
        """Row numbers, in the groups that go through the network together."""
        raise NotImplementedError

    def _forward(self, rows: Tokens) -> Any:
        """The tensor of these rows' log-probabilities."""
        raise NotImplementedError

    def _optimizer(self, model: Any, n_steps: int) -> tuple[Any, Any]:
        """The update rule, and the schedule of its rate."""
        raise NotImplementedError

    def _minibatches(
        self, rows: Tokens, training: NDArray[Any], random: np.random.RandomState
    ) -> list[NDArray[Any]]:
        return np.array_split(random.permutation(training), ceil(len(training) / self.batch_size))

    def _split(self, texts: NDArray[Any], random: np.random.RandomState) -> tuple[Any, Any]:
        keys = hash_documents(texts)
        if not (size := int(self.validation_fraction * len(set(keys)))):
            return np.arange(len(texts)), np.arange(0)
        splitter = GroupShuffleSplit(1, test_size=size, random_state=random)
        training, held_out = next(splitter.split(texts, groups=keys))
        return training, held_out

    def _train(
        self,
        model: Any,
        rows: Tokens,
        y: NDArray[Any],
        training: NDArray[Any],
        held_out: NDArray[Any],
        random: np.random.RandomState,
    ) -> None:
        import torch

        name, n_batches = type(self).__name__, ceil(len(training) / self.batch_size)
        optimizer, schedule = self._optimizer(model, n_batches * self.max_epochs)
        self.validation_scores_: list[float] = []
        best, kept, stalled, self.n_iter_ = (-inf, -inf), None, 0, 0
        while stalled < self.patience and self.n_iter_ < self.max_epochs:
            self.n_iter_ += 1
            model.train()
            for done, batch in enumerate(self._minibatches(rows, training, random)):
                progress.report(f"Training, epoch {self.n_iter_}", done, n_batches)
                self._add_gradient([rows[i] for i in batch], y[batch])
                if not isfinite(torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)):
                    raise DivergenceError(
                        f"{name} diverged. Lower learning_rate from {self.learning_rate:g}."
                    )
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            model.eval()
            if len(held_out):
                score = self._validate([rows[i] for i in held_out], y[held_out])
                self.validation_scores_.append(score[0])
                stalled += 1
                if score > best:
                    best, kept, stalled = score, deepcopy(model.state_dict()), 0
        if kept:
            model.load_state_dict(kept)
            if stalled < self.patience:
                message = f"{name} was stopped by max_epochs={self.max_epochs}."
                warnings.warn(f"{message} Raise it to converge.", ConvergenceWarning, stacklevel=3)

    def _add_gradient(self, rows: Tokens, y: NDArray[Any]) -> None:
        """Of the mean loss. Summing it over rows of like length spares most of the padding."""
        for part in self._passes(rows):
            logs = self._forward([rows[i] for i in part])
            (-logs[range(len(part)), y[part].tolist()].sum() / len(rows)).backward()

    def _validate(self, rows: Tokens, y: NDArray[Any]) -> tuple[float, float]:
        """Accuracy, and the log-likelihood to break its ties."""
        logs = self._log_probabilities(rows)
        return float(np.mean(logs.argmax(axis=1) == y)), float(logs[np.arange(len(y)), y].mean())

    def _log_probabilities(self, rows: Tokens) -> NDArray[Any]:
        import torch

        logs = np.empty((len(rows), self.head_.out_features))
        with torch.inference_mode(), translate_memory_errors():
            for part in self._passes(rows):
                logs[part] = self._forward([rows[i] for i in part]).cpu().numpy()
        return logs
