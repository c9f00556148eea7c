"""Locate a pretrained encoder's files, identify their revision and read the encoder's prompt."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import file_digest, sha256
from pathlib import Path

from mda.errors import InputError

#: Increment when equal settings produce different vectors. Version 1, which model files may
#: request, tracks fewer files and ignores chat templates, token types and `truncate_dim`.
ENCODING_VERSION = 2
MISSING_EXTRA_MESSAGE = "Encoders require sentence-transformers: pip install 'mda-bench[encoders]'."

#: Files that are downloaded and hashed, by encoding version. None holds Python code or pickles.
_FILE_PATTERNS = {1: ["*.json", "*.txt", "*.model", "*.safetensors"]}
_FILE_PATTERNS[2] = [*_FILE_PATTERNS[1], "*.jinja", "*.codes", "*.spm", "*.tiktoken"]
#: Subdirectory levels that are searched, by encoding version. A router nests its modules.
_MAX_DEPTH = {1: 1, 2: 3}
_EXPORT_PATTERNS = ["onnx/*", "openvino/*"]
#: Prompts of the model families that state them only in their model cards. The first match applies.
_PROMPTS_BY_NAME = {
    r"(?<![a-z0-9])e5-.*instruct": "Instruct: Classify the given text\nQuery: ",
    r"(?<![a-z0-9])e5-(small|base|large)": "query: ",
    r"nomic-embed-text|modernbert-embed": "classification: ",
}


@dataclass(frozen=True)
class Checkpoint:
    """`model` is a Hugging Face name or an absolute path, and `revision` a commit or a digest."""

    model: str
    revision: str
    directory: Path

    def read_prompt(self) -> str:
        """Return the prefix that the model expects for classification, or an empty string."""
        path = self.directory / "config_sentence_transformers.json"
        try:
            config = json.loads(path.read_bytes()) if path.is_file() else {}
            prompts = config.get("prompts") or {}
            names = [name for name in prompts if name.lower() == "classification"]
            for name in (*names, config.get("default_prompt_name")):
                if prompts.get(name):
                    return str(prompts[name])
        except (OSError, ValueError, AttributeError, TypeError) as error:
            message = f"Cannot read the prompts of the encoder {self.model} from {path.name}"
            raise InputError(f"{message}: {error}.") from error
        return _get_prompt_by_name(Path(self.model))


def find_checkpoint(
    model: str | Path, revision: str | None = None, version: int = ENCODING_VERSION
) -> Checkpoint:
    """Resolve a directory or a Hugging Face name. Raise if its files are not at `revision`."""
    path = Path(model).expanduser()
    # A saved model's Hugging Face name must not resolve to a local directory of the same name.
    if path.is_absolute() or (revision is None and model and path.is_dir()):
        if not path.is_dir():
            raise InputError(f"The encoder directory {path} does not exist.")
        directory = path.resolve()
        checkpoint = Checkpoint(str(directory), _hash_directory(directory, version), directory)
    else:
        directory = _download_snapshot(str(model), revision, version)
        checkpoint = Checkpoint(str(model), directory.name, directory)
    if revision not in (None, checkpoint.revision):
        raise InputError(
            f"The encoder {model} has changed since this model was fitted: expected revision "
            f"{revision}, got {checkpoint.revision}. Restore its files, or fit again."
        )
    _check_weight_format(checkpoint, version)
    return checkpoint


def _get_prompt_by_name(path: Path) -> str:
    # Hugging Face's cache stores a model in models--OWNER--NAME/snapshots/COMMIT.
    name = path.parent.parent.name if path.match("models--*/snapshots/*") else path.name
    for pattern, prompt in _PROMPTS_BY_NAME.items():
        if re.search(pattern, name, re.IGNORECASE):
            return prompt
    return ""


def _check_weight_format(checkpoint: Checkpoint, version: int) -> None:
    # A module without safetensors would load its pickle, whatever `use_safetensors` says.
    pickles = _list_files(checkpoint.directory, ["pytorch_model.bin"], version)
    needs_pickle = any(not any(file.parent.glob("model*.safetensors")) for file in pickles)
    if needs_pickle or not _list_files(checkpoint.directory, ["*.safetensors"], version):
        raise InputError(
            f"The encoder {checkpoint.model} lacks weights in the safetensors format, and pickles "
            "are never loaded. Choose another model, or convert this one."
        )


def _download_snapshot(name: str, revision: str | None, version: int) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise InputError(MISSING_EXTRA_MESSAGE) from error

    download = partial(
        snapshot_download,
        name,
        revision=revision,
        allow_patterns=_FILE_PATTERNS[version],
        ignore_patterns=_EXPORT_PATTERNS,
    )
    try:
        # Prefer the cached snapshot: it needs no network, and a rerun gets the same weights.
        with suppress(OSError):
            directory = Path(download(local_files_only=True))
            if _list_files(directory, ["*.safetensors"], version):
                return directory
        return Path(download(local_files_only=False))
    except Exception as error:  # The HTTP client's errors share no base class with the Hub's.
        raise InputError(_describe_download_error(name, error)) from error


def _describe_download_error(name: str, error: Exception) -> str:
    from huggingface_hub import errors, is_offline_mode

    # GatedRepoError is a subclass of RepositoryNotFoundError.
    if isinstance(error, errors.GatedRepoError):
        return (
            f"The encoder {name} is gated. Request access at https://huggingface.co/{name}, then "
            "set HF_TOKEN or run `hf auth login`."
        )
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return (
            f"The encoder {name!r} is neither a directory nor an accessible Hugging Face model. "
            "Check the name, such as intfloat/e5-small-v2, or set HF_TOKEN for a private model."
        )
    if is_offline_mode() or isinstance(error, errors.OfflineModeIsEnabled):
        return (
            f"The encoder {name} is not in the Hugging Face cache, and offline mode is enabled. "
            "Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or pass the model's directory."
        )
    cause = getattr(error, "strerror", None) or type(error).__name__
    return (
        f"Cannot download the encoder {name} ({cause}). Check its name and the connection to "
        "huggingface.co, or pass the model's directory."
    )


def _list_files(directory: Path, patterns: Iterable[str], version: int) -> list[Path]:
    return [
        file
        for pattern in patterns
        for depth in range(_MAX_DEPTH[version] + 1)
        for file in directory.glob("*/" * depth + pattern)
    ]


def _hash_directory(directory: Path, version: int) -> str:
    files = _list_files(directory, _FILE_PATTERNS[version], version)
    digests = {}
    try:
        for name in sorted(file.relative_to(directory).as_posix() for file in files):
            status = (directory / name).stat()
            digests[name] = _hash_file(directory / name, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return sha256(json.dumps(digests).encode()).hexdigest()[:40]


@cache
def _hash_file(path: Path, size: int, change_time: int) -> str:
    """`size` and `change_time` only invalidate the cached digest of a modified file."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
