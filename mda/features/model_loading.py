"""Load a checkpoint with sentence-transformers, and reject one that loads incompletely."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mda.errors import DeviceError, InputError, TooLargeError
from mda.features.checkpoint import MISSING_EXTRA_MESSAGE, Checkpoint

_MAX_CAUSE_LENGTH = 300
_MAX_LISTED_WEIGHTS = 3


def load_network(checkpoint: Checkpoint, precision: str, device: str) -> Any:
    """Return the SentenceTransformer in evaluation mode. Call `check_weights` before using it."""
    library = import_sentence_transformers()
    import torch

    model_kwargs = {
        "use_safetensors": True,
        "dtype": getattr(torch, precision),
        # Otherwise the error refers to a suppressed report. `check_weights` names these weights.
        "ignore_mismatched_sizes": True,
    }
    with _suppress_load_report():
        network = library.SentenceTransformer(
            str(checkpoint.directory),
            device=device,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs=model_kwargs,
        )
    return network.eval()


def check_weights(network: Any, output: Any) -> None:
    """Raise if the tensor `output` depends on a parameter that was initialised randomly.

    Many checkpoints omit parameters that embeddings do not use, such as BERT's pooler. Modules
    other than transformers need no check, since they raise on a missing parameter.
    """
    import torch
    from transformers import PreTrainedModel

    # transformers sets this flag on each parameter that it reads from the checkpoint.
    unloaded = {
        name: parameter
        for name, parameter in _list_parameters(network, PreTrainedModel)
        if not getattr(parameter, "_is_hf_initialized", False) and parameter.requires_grad
    }
    if not unloaded:
        return
    gradients = torch.autograd.grad(output.sum(), unloaded, allow_unused=True)
    names = [name for name, gradient in gradients.items() if gradient is not None]
    if names:
        raise ValueError(
            f"{len(names)} of its weights are missing or do not have the shape in config.json, "
            f"and would be random: {', '.join(names[:_MAX_LISTED_WEIGHTS])}"
        )


def _list_parameters(network: Any, module_type: type[Any]) -> Iterator[tuple[str, Any]]:
    """Yield the named parameters of the outermost submodules of type `module_type`."""
    for name, module in network.named_children():
        if isinstance(module, module_type):
            parameters = module.named_parameters()
        else:
            parameters = _list_parameters(module, module_type)
        for parameter_name, parameter in parameters:
            yield f"{name}.{parameter_name}", parameter


def check_device(device: str) -> None:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceError("PyTorch finds no GPU: install its CUDA build, or use device='cpu'.")


def import_sentence_transformers() -> Any:
    # The library would import any directory named `datasets` on sys.path as Hugging Face's package.
    spec = None if "datasets" in sys.modules else find_spec("datasets")
    directories = (spec and spec.submodule_search_locations) or ()
    is_hugging_face = any(Path(path, "arrow_dataset.py").exists() for path in directories)
    is_shadowed = spec is not None and not is_hugging_face
    if is_shadowed:
        sys.modules["datasets"] = None  # type: ignore[assignment]
    try:
        import sentence_transformers
    except ImportError as error:
        raise InputError(MISSING_EXTRA_MESSAGE) from error
    finally:
        if is_shadowed:
            del sys.modules["datasets"]
    return sentence_transformers


@contextmanager
def translate_load_errors(model: str) -> Iterator[None]:
    """Raise any failure to load `model` as a one-line InputError that gives the cause."""
    try:
        with translate_memory_errors():
            yield
    except MemoryError:
        raise
    except Exception as error:  # Each corrupt file raises a different type.
        message = " ".join(str(error).split()) or type(error).__name__
        if "trust_remote_code" in message:
            cause = "it requires custom code, which is never run"
        else:
            first_sentence = message.partition(". ")[0]
            cause = first_sentence[:_MAX_CAUSE_LENGTH].rstrip(".")
        raise InputError(f"Cannot load the encoder {model}: {cause}.") from error


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TooLargeError(
            "The encoder ran out of memory. Use a smaller model, fewer jobs, or device='cpu'."
        ) from error


@contextmanager
def _suppress_load_report() -> Iterator[None]:
    """Hide transformers' progress bar, and its report, which also lists harmless unused weights."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    shows_progress = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_progress:
            logging.enable_progress_bar()
