"""Tests that require PyTorch, on a pretrained model and on tiny models with random weights."""

import json
import os
import shutil
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from mda import registry
from mda.errors import DeviceError, InputError
from mda.evaluation.contract import check_method
from mda.features import embedding
from mda.features.checkpoint import find_checkpoint
from mda.features.collation import BATCH_TOKENS
from mda.features.embedding import Embedding
from mda.features.model_loading import import_sentence_transformers
from mda.features.transformer import Transformer
from mda_baselines import DivergenceError, GloveLSTM
from mda_baselines.fine_tune import FineTunedEncoder

#: Set by `make test-encoders`, where a skipped test must count as a failure.
REQUIRED = bool(os.environ.get("MDA_REQUIRE_ENCODERS"))
AVAILABLE = REQUIRED or find_spec("sentence_transformers")
pytestmark = [
    pytest.mark.skipif(not AVAILABLE, reason="needs the encoders extra"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

MODEL_NAME = "intfloat/e5-small-v2"
TEXTS = ["A fine film.", "Dull, and far too long. " * 9, "Es war schön", "no"]


@pytest.fixture(autouse=True)
def use_float32_and_temporary_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MDA_EMBEDDINGS", str(tmp_path / "embeddings"))
    monkeypatch.setattr(embedding, "_select_precision", lambda device: "float32")


@pytest.fixture(scope="module")
def pretrained():
    try:
        return find_checkpoint(MODEL_NAME)
    except InputError as error:
        if REQUIRED:
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """A plain transformer checkpoint that takes 64 tokens, each of which is a word w0, w1, …"""
    import_sentence_transformers()
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    directory = tmp_path_factory.mktemp("tiny")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{i}" for i in range(300))]
    BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 64}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    BertModel(config).save_pretrained(directory)
    return directory


def join_words(numbers):
    return " ".join(f"w{i}" for i in numbers)


def make_labelled_texts(n_samples, seed=0):
    """Texts of many lengths, in which one word gives the class."""
    random = np.random.default_rng(seed)
    y = np.arange(n_samples) % 3
    texts = [join_words([k, *random.integers(3, 20, random.integers(2, 9))]) for k in y]
    return texts, np.array(["bad", "fair", "good"])[y]


def test_pretrained_model_matches_library_encode(pretrained):
    reference = import_sentence_transformers().SentenceTransformer(
        str(pretrained.directory), device="cpu"
    )
    assert_allclose(
        Embedding.of(MODEL_NAME)(TEXTS), reference.encode(TEXTS, prompt="query: "), atol=1e-5
    )


def test_bfloat16_approximates_float32(pretrained, monkeypatch):
    exact = Embedding.of(MODEL_NAME)(TEXTS[:1])
    monkeypatch.setattr(embedding, "_select_precision", lambda device: "bfloat16")
    assert 0 < np.linalg.norm(Embedding.of(MODEL_NAME)(TEXTS[:1]) - exact) < 0.05


def test_fine_tuned_pretrained_model_generalises(pretrained):
    nouns = ["film", "book", "meal", "song"]
    texts = [f"A {quality} {noun}." for noun in nouns for quality in ("terrible", "wonderful")]
    model = FineTunedEncoder(encoder=MODEL_NAME, max_epochs=6, batch_size=4).fit(texts, [0, 1] * 4)
    assert model.predict(["An awful hotel.", "A superb hotel."]).tolist() == [0, 1]


def test_plain_checkpoint_uses_mean_pooling(tiny_model):
    from transformers import AutoModel, AutoTokenizer

    texts = [join_words(range(5)), join_words(range(40)), "w1 \ud800"]
    tokens = AutoTokenizer.from_pretrained(tiny_model)(texts[:1], return_tensors="pt")
    states = AutoModel.from_pretrained(tiny_model)(**tokens).last_hidden_state.detach()
    assert_allclose(Embedding.of(tiny_model)(texts)[0], states[0].mean(0), atol=1e-5)


@pytest.mark.parametrize(("n_tokens", "end_length"), [(20, 9), (256, 31)])
def test_long_text_keeps_both_ends_within_model_limit(tiny_model, n_tokens, end_length):
    ends = [*range(end_length), *range(300 - end_length, 300)]
    texts = [join_words(range(300)), join_words(ends), join_words(ends[:-1])]
    full, truncated, shorter = Embedding.of(tiny_model, n_tokens=n_tokens)(texts)
    assert_allclose(full, truncated, atol=1e-5)
    assert abs(full - shorter).max() > 1e-3


def test_batches_partition_samples_within_token_budget(tiny_model):
    lengths = np.random.default_rng(0).integers(1, 300, 200)
    samples = [{"input_ids": [1] * length} for length in lengths]
    transformer = Transformer(find_checkpoint(tiny_model), "", 64, "float32", "cpu")
    batches = transformer.split_batches(samples)
    assert sorted(i for batch in batches for i in batch) == list(range(200))
    padded = [len(batch) * lengths[batch].max() for batch in batches]
    assert max(padded) <= BATCH_TOKENS["cpu"]
    assert sum(padded) < 1.1 * lengths.sum()


def test_custom_code_is_not_executed(tiny_model, tmp_path):
    directory = shutil.copytree(tiny_model, tmp_path / "own")
    (directory / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (directory / "modules.json").write_text(
        json.dumps([{"name": "0", "path": "", "type": "own.Own"}])
    )
    with pytest.raises(InputError, match="requires custom code"):
        Embedding.of(directory)(["w1"])
    assert not (tmp_path / "ran").exists()


def test_corrupt_weights_and_missing_gpu_raise_one_line_errors(tiny_model, tmp_path, monkeypatch):
    directory = shutil.copytree(tiny_model, tmp_path / "damaged")
    (directory / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"\ACannot load the encoder [^\n]*\Z"):
        Embedding.of(directory)(["w1"])
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(DeviceError, match="PyTorch finds no GPU"):
        Embedding.of(tiny_model, "cuda")(["w1"])


@pytest.fixture(scope="module")
def builders():
    import_sentence_transformers()
    from tests import tiny_encoders

    return tiny_encoders


@pytest.fixture
def build_encoder(builders, tmp_path):
    def build(kind):
        builders.BUILDERS[kind](tmp_path / "model")
        return tmp_path / "model"

    return build


def encode_with_library(directory, texts):
    """Use batches of one: with left padding, the library's vectors can depend on the batch."""
    model = import_sentence_transformers().SentenceTransformer(str(directory), device="cpu")
    return model.encode(texts, batch_size=1)


ENCODER_KINDS = [
    "plain",
    "masked-lm-without-pooler",
    "classifier-head",
    "token-types",
    "left-padding",
    "causal-lm",
    "chat-template",
    "chat-template-with-prompt",
    "truncate-dim",
    "default-prompt",
    "prompt-excluded",
    "dense-normalize",
    "lowercase",
    "fixed-padding",
    "static",
    "router",
    "router-to-static",
    "nested-modules",
]
#: The first two have equal character counts and different token counts, so one is padded.
TINY_TEXTS = ["w1 w2 w3 w4 w5", "w100 w200 w299", "W7 w8", "w9", join_words(range(30))]


@pytest.mark.parametrize("kind", ENCODER_KINDS)
def test_encoder_kind_matches_library_encode(build_encoder, kind):
    directory = build_encoder(kind)
    expected = encode_with_library(directory, TINY_TEXTS)
    assert_allclose(Embedding.of(directory)(TINY_TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "head_length", "tail_length"),
    [("chat-template-with-prompt", 23, 26), ("router", 27, 27), ("fixed-padding", 23, 23)],
)
def test_truncation_keeps_template_and_both_ends(build_encoder, kind, head_length, tail_length):
    directory = build_encoder(kind)
    ends = join_words([*range(head_length), *range(200 - tail_length, 200)])
    vectors = Embedding.of(directory, n_tokens=56)([join_words(range(200))])
    assert_allclose(vectors, encode_with_library(directory, [ends]), atol=1e-4)


def test_static_embedding_reads_whole_text(build_encoder):
    directory = build_encoder("static")
    texts = [join_words(range(300))]
    assert_allclose(Embedding.of(directory)(texts), encode_with_library(directory, texts))


def test_tokenizer_without_pad_token_is_supported(builders, tmp_path):
    padded = builders.save_checkpoint(tmp_path / "padded", "LlamaForCausalLM")
    unpadded = builders.save_checkpoint(tmp_path / "unpadded", "LlamaForCausalLM", pad_token=None)
    expected = encode_with_library(padded, TINY_TEXTS)
    assert_allclose(Embedding.of(unpadded)(TINY_TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "plain_architecture"),
    [("chat-template", "LlamaModel"), ("truncate-dim", "BertModel"), ("token-types", "BertModel")],
)
def test_version_1_encodes_plain_token_ids(builders, build_encoder, kind, plain_architecture):
    directory = build_encoder(kind)
    revision = find_checkpoint(directory, version=1).revision
    saved = replace(Embedding.of(directory), revision=revision, version=1)
    plain = builders.save_checkpoint(directory.with_name("plain"), plain_architecture)
    assert_allclose(saved(TINY_TEXTS), encode_with_library(plain, TINY_TEXTS), atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "subdirectory", "weight"),
    [
        ("plain", ".", "attention.self.query.weight"),
        ("causal-lm", ".", "embed_tokens.weight"),
        ("router", "document_0_Transformer", "output.LayerNorm.bias"),
        ("dense-normalize", "2_Dense", "linear.bias"),
    ],
)
def test_missing_weight_is_rejected_by_name(builders, build_encoder, kind, subdirectory, weight):
    directory = build_encoder(kind)
    builders.remove_weights(directory / subdirectory / "model.safetensors", weight)
    with pytest.raises(InputError, match=f"(?i)missing.*{weight}"):
        Embedding.of(directory)(["w1"])
    with pytest.raises(InputError, match=f"(?i)missing.*{weight}"):
        FineTunedEncoder(encoder=str(directory)).fit(*make_labelled_texts(9))


def test_missing_pooler_is_rejected_when_embedding_uses_it(builders, tmp_path):
    base = builders.save_checkpoint(tmp_path / "base")
    transformer = builders.modules.Transformer(
        str(base),
        modality_config={"text": {"method": "forward", "method_output_name": "pooler_output"}},
        module_output_name="sentence_embedding",
    )
    builders.save_modules(tmp_path / "model", [transformer])
    builders.remove_weights(tmp_path / "model" / "model.safetensors", "pooler")
    with pytest.raises(InputError, match=r"missing.*pooler\.dense"):
        Embedding.of(tmp_path / "model")(["w1"])


def test_mismatched_shape_is_rejected_with_gradients_disabled(builders, build_encoder):
    import torch

    directory = build_encoder("plain")
    builders.update_json(directory / "config.json", intermediate_size=8)
    with torch.inference_mode(), pytest.raises(InputError, match=r"shape.*intermediate\.dense"):
        Embedding.of(directory)(["w1"])


def test_missing_tokenizer_files_are_rejected(tiny_model, tmp_path):
    ignore = shutil.ignore_patterns("tokenizer*", "vocab*")
    directory = shutil.copytree(tiny_model, tmp_path / "model", ignore=ignore)
    with pytest.raises(InputError, match="tokenizer has no vocabulary"):
        Embedding.of(directory)(["w1"])


def test_router_without_default_route_is_rejected(builders, tmp_path):
    directory = tmp_path / "model"
    builders.save_router(
        directory, lambda: [builders.make_static_embedding()], allow_empty_key=False
    )
    with pytest.raises(InputError, match=r"no default route.*query.*document"):
        Embedding.of(directory)(["w1"])


@pytest.mark.parametrize("kind", ["static", "router", "truncate-dim", "chat-template"])
def test_fine_tuning_supports_encoder_kind(build_encoder, kind):
    model = FineTunedEncoder(
        encoder=str(build_encoder(kind)), learning_rate=0.03, head_learning_rate=0.03
    )
    model.fit(*make_labelled_texts(150))
    assert model.score(*make_labelled_texts(60, seed=1)) > 0.8


def test_fine_tuning_learns_without_changing_frozen_encoder(tiny_model):
    import torch

    frozen = Embedding.of(tiny_model)(["w1 w2"])
    state = torch.get_rng_state()
    model = FineTunedEncoder(encoder=str(tiny_model), learning_rate=0.01, head_learning_rate=0.01)
    assert model.fit(*make_labelled_texts(150)).score(*make_labelled_texts(60, seed=1)) > 0.95
    assert_allclose(Embedding.of(tiny_model)(["w1  w2"]), frozen, atol=1e-6)
    assert torch.get_rng_state().equal(state)


def test_fine_tuning_stops_early_and_restores_best_epoch(tiny_model, monkeypatch):
    scores = iter([0.5, 0.9, 0.6, 0.7, 1.0])
    outputs = []
    texts, y = make_labelled_texts(40)

    def validate(self, rows, y):
        outputs.append(self.scores(texts))
        return next(scores), 0.0

    monkeypatch.setattr(FineTunedEncoder, "_validate", validate)
    model = FineTunedEncoder(encoder=str(tiny_model)).fit(texts, y)
    assert model.validation_scores_ == [0.5, 0.9, 0.6, 0.7]
    assert [np.array_equal(model.scores(texts), epoch) for epoch in outputs] == [0, 1, 0, 0]


def test_fine_tuning_reports_max_epochs_and_divergence(tiny_model):
    with pytest.warns(ConvergenceWarning, match="max_epochs=1"):
        FineTunedEncoder(encoder=str(tiny_model), max_epochs=1).fit(*make_labelled_texts(40))
    with pytest.raises(DivergenceError, match="Lower learning_rate"):
        FineTunedEncoder(encoder=str(tiny_model), learning_rate=1e30).fit(*make_labelled_texts(40))


def test_fine_tune_passes_estimator_checks(tiny_model):
    method = registry.methods["fine-tune"]
    small = replace(
        method, make=lambda: method.make().set_params(encoder=str(tiny_model), max_epochs=1)
    )
    assert [problem for _, problem in check_method(small, str(tiny_model)) if problem] == []


@pytest.fixture
def lstm(tmp_path):
    """A small GloveLSTM. The word "twin" has the vector of w0."""
    table = np.random.default_rng(0).normal(size=(300, 12)).round(3)
    entries = [*((f"w{i}", row) for i, row in enumerate(table)), ("twin", table[0])]
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in entries))
    return GloveLSTM(vectors=path, n_hidden=16, learning_rate=0.03, dropout=0.1, max_epochs=12)


def make_ordered_texts(n_samples, seed=0):
    """Texts in which only the order of w0 and w1 gives the class."""
    random = np.random.default_rng(seed)
    y = np.arange(n_samples) % 2
    return [join_words([*random.integers(2, 9, random.integers(4)), k, 1 - k]) for k in y], y


@pytest.mark.parametrize("pooling", ["max", "last"])
def test_lstm_uses_word_order_and_unseen_join_words(lstm, pooling):
    lstm.set_params(pooling=pooling).fit(*make_ordered_texts(200))
    texts, y = make_ordered_texts(100, seed=1)
    assert lstm.score([text.replace("w0", "twin") for text in texts], y) > 0.95
    texts = ["w1 w0", "", "unknown", join_words(range(300))]
    assert_allclose(lstm.scores(texts), [lstm.scores([text])[0] for text in texts], atol=1e-5)


def test_lstm_scores_at_chance_on_shuffled_labels(lstm):
    texts, y = make_ordered_texts(600)
    y = np.random.default_rng(0).permutation(y)
    assert lstm.fit(texts[:200], y[:200]).score(texts[200:], y[200:]) == pytest.approx(
        0.5, abs=0.08
    )


def test_lstm_rejects_texts_outside_vocabulary(lstm):
    with pytest.raises(InputError, match="No word of the texts"):
        lstm.fit(["gut", "schlecht"], [0, 1])


def test_glove_lstm_passes_estimator_checks(lstm):
    small = replace(registry.methods["glove-lstm"], make=lambda: lstm.set_params(max_epochs=1))
    assert [problem for _, problem in check_method(small) if problem] == []
