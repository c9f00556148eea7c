"""Turn texts into batches of network inputs, through the model's own `preprocess`.

A collator converts each text to a sample once, then groups samples and builds each group's tensors.
"""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

#: Padded tokens in a batch. On a CPU, a larger batch exceeds the processor's cache and is slower.
BATCH_TOKENS = {"cpu": 1024, "cuda": 32768}
#: Texts in a batch, for a model without attention.
_BATCH_TEXTS = 256
_UNPADDED_LISTS = {
    "text": {"padding": False, "truncation": False, "verbose": False},
    "common": {"return_tensors": None},
}

type Features = dict[str, Any]


class TextCollator:
    """For static embeddings and other models with no length limit. A sample is the whole text."""

    def __init__(self, network: Any, prompt: str) -> None:
        self.network = network
        self.prompt = prompt

    def make_samples(self, texts: list[str]) -> list[str]:
        return texts

    def split_batches(self, samples: Sequence[str]) -> Iterator[list[int]]:
        return map(list, batched(range(len(samples)), _BATCH_TEXTS))

    def collate(self, samples: Sequence[str]) -> Features:
        return dict(self.network.preprocess(list(samples), prompt=self.prompt))


class TokenCollator:
    """For transformers. A sample holds a text's features, with its middle tokens removed.

    The library can truncate only one end, so truncation and padding are done here.
    """

    def __init__(self, network: Any, module: Any, prompt: str, n_tokens: int, device: str) -> None:
        self.network = network
        self.prompt = prompt
        self.batch_tokens = BATCH_TOKENS[device]
        self.tokenizer = module.tokenizer
        _check_vocabulary(self.tokenizer)
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
        # Left padding shifts absolute positions, so a vector would depend on the rest of its batch.
        if module.transformer_task == "feature-extraction":
            self.tokenizer.padding_side = "right"
        length_options = _pop_length_options(module.processing_kwargs)
        max_length = length_options.get("max_length") or module.max_seq_length
        self.n_tokens = min(n_tokens, max_length)
        self.padding: dict[str, Any] = {"padding": True}
        if length_options.get("padding") == "max_length":
            self.padding = {"padding": "max_length", "max_length": max_length}

    def make_samples(self, texts: list[str]) -> list[Features]:
        features = self.network.preprocess(
            texts, prompt=self.prompt, processing_kwargs=_UNPADDED_LISTS
        )
        # A list has a token sequence for each text. Other values apply to all texts.
        return [
            {
                key: truncate_middle(value[index], self.n_tokens)
                if isinstance(value, list)
                else value
                for key, value in features.items()
            }
            for index in range(len(texts))
        ]

    def split_batches(self, samples: Sequence[Features]) -> Iterator[list[int]]:
        """Yield sample indices, longest first, in batches of at most `batch_tokens` when padded."""
        lengths = [len(sample["input_ids"]) for sample in samples]
        order = sorted(range(len(samples)), key=lengths.__getitem__, reverse=True)
        start = 0
        while start < len(order):
            padded_length = max(1, lengths[order[start]])
            batch_size = max(1, self.batch_tokens // padded_length)
            yield order[start : start + batch_size]
            start += batch_size

    def collate(self, samples: Sequence[Features]) -> Features:
        keys = [key for key, value in samples[0].items() if isinstance(value, list)]
        sequences = {key: [sample[key] for sample in samples] for key in keys}
        tensors = self.tokenizer.pad(sequences, return_tensors="pt", verbose=False, **self.padding)
        return {**samples[0], **tensors}


def truncate_middle(tokens: list[int], n_tokens: int) -> list[int]:
    """Return at most `n_tokens` tokens, half from each end."""
    tail_length = n_tokens // 2
    head_length = n_tokens - tail_length
    tail_start = max(head_length, len(tokens) - tail_length)
    return tokens[:head_length] + tokens[tail_start:]


def _pop_length_options(processing_kwargs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Remove and return the padding and truncation options that were saved with a model."""
    options = {}
    for section_name in ("text", "common", "chat_template"):
        section = processing_kwargs.get(section_name) or {}
        for key in section.keys() & {"padding", "truncation", "max_length", "pad_to_multiple_of"}:
            options[key] = section.pop(key)
    return options


def _check_vocabulary(tokenizer: Any) -> None:
    # Without its files, a tokenizer loads with only special tokens and, at most, a word separator.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise ValueError("its tokenizer has no vocabulary, so tokenizer.json is missing or empty")
