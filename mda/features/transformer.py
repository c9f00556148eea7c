"""Compute text embeddings with a sentence-transformers model in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from mda.errors import InputError, check_choice
from mda.features.checkpoint import ENCODING_VERSION, Checkpoint
from mda.features.collation import BATCH_TOKENS, TextCollator, TokenCollator
from mda.features.embedding_cache import Vectors
from mda.features.model_loading import (
    check_device,
    check_weights,
    import_sentence_transformers,
    load_network,
    translate_load_errors,
    translate_memory_errors,
)

#: Texts whose tokens are in memory at one time.
_CHUNK_SIZE = 4096
#: Encoded once after loading. Their lengths differ, which exercises padding.
_PROBE_TEXTS = (".", "A short text.")


class Transformer:
    """The steps of `SentenceTransformer.encode`, with middle truncation and optional gradients.

    `network` is the SentenceTransformer. PyTorch is imported when the first instance is created.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        prompt: str,
        n_tokens: int,
        precision: str,
        device: str,
        version: int = ENCODING_VERSION,
    ) -> None:
        check_choice("device", device, BATCH_TOKENS)
        self.name = checkpoint.model
        self.device = device
        import_sentence_transformers()
        import torch
        from sentence_transformers.base import modules

        check_device(device)
        # `check_weights` requires gradients, even if the caller has disabled them.
        with translate_load_errors(self.name), torch.inference_mode(False):
            self.network = load_network(checkpoint, precision, device)
            module = _find_input_module(self.network)
            self.collator: Any = TextCollator(self.network, prompt)
            if isinstance(module, modules.Transformer):
                if "text" not in module.modalities and "message" not in module.modalities:
                    raise ValueError(f"it accepts {module.modalities}, not text")
                if version == 1:
                    _configure_version_1(self.network, module)
                self.collator = TokenCollator(self.network, module, prompt, n_tokens, device)
            output = self.embed_batch(self.make_samples(_PROBE_TEXTS))
            check_weights(self.network, output)
        self.n_features = int(output.shape[1])

    def make_samples(self, texts: Iterable[str]) -> list[Any]:
        """Return one input of `embed_batch` for each text."""
        # Tokenizers reject lone surrogates.
        valid_texts = [text.encode(errors="replace").decode() for text in texts]
        return list(self.collator.make_samples(valid_texts))

    def split_batches(self, samples: Sequence[Any]) -> Iterable[list[int]]:
        """Return the sample indices of each batch."""
        return list(self.collator.split_batches(samples))

    def embed_batch(self, samples: Sequence[Any]) -> Any:
        """Return a tensor of shape (n_samples, n_features)."""
        from sentence_transformers.util import batch_to_device

        features = batch_to_device(self.collator.collate(samples), self.device)
        embeddings = self.network(features)["sentence_embedding"]
        return embeddings[:, : self.network.truncate_dim]

    def encode(self, texts: Sequence[str]) -> Iterator[tuple[list[str], Vectors]]:
        """Yield batches of `texts`, in any order, each with its vectors."""
        import torch

        for chunk in batched(texts, _CHUNK_SIZE):
            samples = self.make_samples(chunk)
            for indices in self.split_batches(samples):
                with torch.inference_mode(), translate_memory_errors():
                    embeddings = self.embed_batch([samples[index] for index in indices])
                    vectors = embeddings.float().cpu()
                if not vectors.isfinite().all():
                    raise InputError(
                        f"The encoder {self.name} returned NaN or infinity. Choose another model."
                    )
                yield [chunk[index] for index in indices], vectors.numpy()


def _find_input_module(network: Any) -> Any:
    """Return the first module on the route that `encode` selects for a text."""
    from sentence_transformers.base.modules import Router

    module = network[0]
    while isinstance(module, Router):
        try:
            route = module._resolve_route(modality="text")
        except ValueError as error:
            routes = list(module.sub_modules)
            raise ValueError(f"its router has no default route for text among {routes}") from error
        module = module.sub_modules[route][0]
    return module


def _configure_version_1(network: Any, module: Any) -> None:
    """Reproduce the vectors that a saved model with encoding version 1 was fitted on."""
    network.truncate_dim = None
    module.modality_config.pop("message", None)
    module.processing_kwargs = {}
    module.tokenizer.model_input_names = ["input_ids", "attention_mask"]
