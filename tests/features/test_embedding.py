import json
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatch
from types import SimpleNamespace

import numpy as np
import pytest

from mda.errors import InputError
from mda.features import embedding
from mda.features.embedding import Embedding
from mda.features.model_loading import import_sentence_transformers
from tests.encoders import StubTransformer, count_encoded_texts, install_stub_encoder

INSTRUCTION = "Instruct: Classify the given text\nQuery: "


@pytest.fixture
def model(monkeypatch, tmp_path):
    return install_stub_encoder(monkeypatch, tmp_path)


@pytest.fixture
def hub(monkeypatch, model):
    """A mock of huggingface_hub with one public model, maker/model, and one gated model."""
    not_found_error = type("RepositoryNotFoundError", (OSError,), {})
    errors = SimpleNamespace(
        HFValidationError=ValueError,
        RepositoryNotFoundError=not_found_error,
        GatedRepoError=type("GatedRepoError", (not_found_error,), {}),
        OfflineModeIsEnabled=type("OfflineModeIsEnabled", (ConnectionError,), {}),
    )
    hub = SimpleNamespace(errors=errors, online=True, main="a1", snapshots={})
    hub.is_offline_mode = lambda: False

    def snapshot_download(name, revision, local_files_only, allow_patterns, ignore_patterns):
        hub.allow_patterns = allow_patterns
        if local_files_only:
            if revision not in hub.snapshots:
                raise FileNotFoundError
        elif not hub.online:
            raise ConnectionError
        elif name == "maker/gated":
            raise errors.GatedRepoError
        elif name != "maker/model":
            raise not_found_error
        else:
            commit = revision or hub.main
            directory = model / commit
            directory.mkdir(exist_ok=True)
            (directory / "model.safetensors").touch()
            hub.snapshots |= {revision: directory, commit: directory}
        return str(hub.snapshots[revision])

    hub.snapshot_download = snapshot_download
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    return hub


def test_cache_key_includes_settings_and_weights_but_not_path(model, monkeypatch):
    monkeypatch.setattr(embedding, "_select_precision", lambda device: "bfloat16")
    first = Embedding.of(model)
    for change in ({}, {}, {"prompt": "q: "}, {"n_tokens": 64}, {"precision": "float32"}):
        replace(first, **change)(["a"])
    assert count_encoded_texts() == 4
    moved = model.rename(model.with_name("moved"))
    Embedding.of(moved)(["a"])
    assert count_encoded_texts() == 4
    (moved / "model.safetensors").write_bytes(b"other weights")
    Embedding.of(moved)(["a"])
    assert count_encoded_texts() == 5


def test_bfloat16_falls_back_to_float32_without_cpu_support(model, monkeypatch):
    monkeypatch.setattr(embedding, "_select_precision", lambda device: "float32")
    replace(Embedding.of(model), precision="bfloat16")(["a"])
    assert StubTransformer.calls == [({"precision": "float32", "device": "cpu"}, ["a"])]


def test_changed_or_missing_weights_raise_for_cached_texts(model):
    first = Embedding.of(model)
    first(["a"])
    (model / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InputError, match="has changed"):
        first(["a"])
    model.rename(model.with_name("moved"))
    with pytest.raises(InputError, match="does not exist"):
        first(["a"])


@pytest.mark.parametrize(
    ("name", "config", "prompt"),
    [
        ("plain", {}, ""),
        ("e5-small-v2", {}, "query: "),
        ("multilingual-e5-large", {"prompts": {"query": ""}}, "query: "),
        ("intfloat_e5-base-v2", {}, "query: "),
        ("models--intfloat--e5-base/snapshots/a1", {}, "query: "),
        ("multilingual-e5-large-instruct", {}, INSTRUCTION),
        ("e5-mistral-7b-instruct", {"prompts": {"sts_query": "similar: "}}, INSTRUCTION),
        ("nomic-embed-text-v1.5", {}, "classification: "),
        ("modernbert-embed-base", {}, "classification: "),
        ("e5-base", {"prompts": {"own": "own: "}, "default_prompt_name": "own"}, "own: "),
        ("tasks", {"prompts": {"query": "find: ", "Classification": "sort: "}}, "sort: "),
    ],
)
def test_prompt_comes_from_config_or_model_name(model, name, config, prompt):
    (model / "config_sentence_transformers.json").write_text(json.dumps(config))
    directory = model.parent / name
    directory.parent.mkdir(parents=True, exist_ok=True)
    assert Embedding.of(model.rename(directory)).prompt == prompt


@pytest.mark.parametrize("name", ["chat_template.jinja", "2_Router/query_0_Dense/config.json"])
def test_revision_covers_templates_and_nested_modules_from_version_2(model, name):
    first = Embedding.of(model)
    (model / name).parent.mkdir(parents=True, exist_ok=True)
    (model / name).write_text("changed")
    with pytest.raises(InputError, match="has changed"):
        first(["a"])
    assert replace(first, version=1)(["a"]).any()


def test_weights_may_be_in_module_directories_only(model):
    (model / "0_StaticEmbedding").mkdir()
    (model / "model.safetensors").rename(model / "0_StaticEmbedding" / "model.safetensors")
    assert Embedding.of(model)(["a"]).any()


@pytest.mark.parametrize("subdirectory", [".", "2_Dense", "2_Router/query_0_Dense"])
def test_pickled_weights_are_rejected(model, subdirectory):
    (model / subdirectory).mkdir(parents=True, exist_ok=True)
    (model / subdirectory / "model.safetensors").unlink(missing_ok=True)
    (model / subdirectory / "pytorch_model.bin").touch()
    with pytest.raises(InputError, match="safetensors"):
        Embedding.of(model)


def test_cached_snapshot_loads_offline_at_same_revision(hub):
    first = Embedding.of("maker/model")
    hub.online, hub.main = False, "b2"
    assert (first.revision, Embedding.of("maker/model")) == ("a1", first)
    hub.online, hub.snapshots = True, {}
    first(["a"])
    assert list(hub.snapshots) == ["a1"]


def test_missing_model_network_or_extra_error_names_cause(hub, monkeypatch):
    with pytest.raises(InputError, match=r"neither a directory nor.*Check the name"):
        Embedding.of("maker/typo")
    hub.online = False
    with pytest.raises(InputError, match=r"connection to huggingface\.co, or pass the model's dir"):
        Embedding.of("maker/model")
    for library in ("huggingface_hub", "sentence_transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    for call in (lambda: Embedding.of("maker/model"), import_sentence_transformers):
        with pytest.raises(InputError, match=r"pip install 'mda-bench\[encoders\]'"):
            call()


def test_gated_model_error_explains_access(hub):
    with pytest.raises(InputError, match=r"maker/gated is gated.*HF_TOKEN"):
        Embedding.of("maker/gated")


def test_offline_mode_error_names_environment_variable(hub):
    hub.online = False
    hub.is_offline_mode = lambda: True
    with pytest.raises(InputError, match=r"offline mode is enabled.*HF_HUB_OFFLINE"):
        Embedding.of("maker/model")


def test_download_includes_chat_templates(hub):
    Embedding.of("maker/model")
    assert any(fnmatch("chat_template.jinja", pattern) for pattern in hub.allow_patterns)


@pytest.mark.parametrize("rows", ["one text", np.ones((2, 3)), ["a", None]])
def test_non_text_input_is_rejected(model, rows):
    with pytest.raises(InputError, match="needs raw text"):
        Embedding.of(model)(rows)


def test_method_listing_and_cached_run_do_not_import_pytorch(model):
    Embedding.of(model)(["a"])
    script = f"""
import sys
import mda_baselines.fine_tune
from mda.features.embedding import Embedding
from mda.registry import methods
methods["fine-tune"].make()
assert Embedding.of({str(model)!r})(["a"]).any()
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
