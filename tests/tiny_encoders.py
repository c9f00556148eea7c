"""Builders of tiny encoders with random weights. Their tokens are the words w0, w1, …"""

import json

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from mda.features.model_loading import import_sentence_transformers

library = import_sentence_transformers()
modules = library.sentence_transformer.modules

N_FEATURES = 16
MAX_TOKENS = 64
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{i}" for i in range(300))]
CHAT_TEMPLATE = (
    "{% for message in messages %}w290 {{ message['content'] }} w291 {% endfor %}"
    "{% if add_generation_prompt %}w292{% endif %}"
)


def make_tokenizer(template="[CLS] $A [SEP]", **options):
    token_ids = {token: index for index, token in enumerate(VOCABULARY)}
    backend = Tokenizer(models.WordLevel(token_ids, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    special_tokens = {"pad_token": "[PAD]", "unk_token": "[UNK]", "eos_token": "[SEP]"}
    return transformers.TokenizersBackend(tokenizer_object=backend, **special_tokens | options)


def save_checkpoint(directory, architecture="BertModel", seed=0, **tokenizer_options):
    """Save a plain transformers checkpoint, with weights large enough that context matters."""
    model_class = getattr(transformers, architecture)
    config = model_class.config_class(
        vocab_size=len(VOCABULARY),
        hidden_size=N_FEATURES,
        intermediate_size=32,
        max_position_embeddings=MAX_TOKENS,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,
        bos_token_id=2,
        eos_token_id=3,
    )
    torch.manual_seed(seed)
    model_class(config).save_pretrained(directory)
    make_tokenizer(**tokenizer_options).save_pretrained(directory)
    return directory


def make_transformer(directory, pooling="mean", include_prompt=True, seed=0, **module_options):
    checkpoint = save_checkpoint(directory.with_name(f"base-{seed}"), seed=seed)
    transformer = modules.Transformer(str(checkpoint), **module_options)
    return [transformer, modules.Pooling(N_FEATURES, pooling, include_prompt=include_prompt)]


def make_static_embedding():
    torch.manual_seed(0)
    return modules.StaticEmbedding(make_tokenizer(), embedding_dim=N_FEATURES)


def save_modules(directory, module_list, **options):
    model = library.SentenceTransformer(modules=module_list, device="cpu", **options)
    model.save(str(directory), create_model_card=False)


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def remove_weights(path, substring):
    weights = {name: value for name, value in load_file(path).items() if substring not in name}
    save_file({name: value.clone() for name, value in weights.items()}, path, {"format": "pt"})


def save_chat_model(directory, **module_options):
    base = save_checkpoint(directory.with_name("base"), "LlamaModel", chat_template=CHAT_TEMPLATE)
    transformer = modules.Transformer(str(base), **module_options)
    pooling = modules.Pooling(N_FEATURES, "lasttoken")
    save_modules(directory, [transformer, pooling], **PROMPT_OPTIONS)


def save_router(directory, make_document_modules, **options):
    routes = {"query": make_transformer(directory, seed=1), "document": make_document_modules()}
    save_modules(directory, [modules.Router(routes, **options)])


def save_nested_modules(directory):
    transformer, pooling = make_transformer(directory)
    heads = modules.Router.for_query_document([modules.Dense(16, 8)], [modules.Dense(16, 8)])
    save_modules(directory, [transformer, pooling, heads])


def save_lowercasing_model(directory):
    save_modules(directory, make_transformer(directory))
    update_json(directory / "sentence_bert_config.json", do_lower_case=True)


PROMPT_OPTIONS = {"prompts": {"task": "w280 w281 "}, "default_prompt_name": "task"}
FIXED_PADDING = {"text": {"padding": "max_length", "max_length": 48}}
GENERATION_PROMPT = {"chat_template": {"add_generation_prompt": True}}

#: Each function saves one kind of encoder in the directory that it is passed.
BUILDERS = {
    "plain": save_checkpoint,
    "masked-lm-without-pooler": lambda path: save_checkpoint(path, "BertForMaskedLM"),
    "classifier-head": lambda path: save_checkpoint(path, "BertForSequenceClassification"),
    "token-types": lambda path: save_checkpoint(
        path,
        template="[CLS]:0 $A:1 [SEP]:1",
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
    ),
    "left-padding": lambda path: save_checkpoint(path, padding_side="left"),
    "causal-lm": lambda path: save_checkpoint(path, "LlamaForCausalLM", padding_side="left"),
    "chat-template": lambda path: save_checkpoint(path, "LlamaModel", chat_template=CHAT_TEMPLATE),
    "chat-template-with-prompt": lambda path: save_chat_model(
        path, processing_kwargs=GENERATION_PROMPT
    ),
    "truncate-dim": lambda path: save_modules(path, make_transformer(path), truncate_dim=8),
    "default-prompt": lambda path: save_modules(path, make_transformer(path), **PROMPT_OPTIONS),
    "prompt-excluded": lambda path: save_modules(
        path, make_transformer(path, include_prompt=False), **PROMPT_OPTIONS
    ),
    "dense-normalize": lambda path: save_modules(
        path, [*make_transformer(path, "cls"), modules.Dense(16, 8), modules.Normalize()]
    ),
    "lowercase": save_lowercasing_model,
    "fixed-padding": lambda path: save_modules(
        path, make_transformer(path, processing_kwargs=FIXED_PADDING)
    ),
    "static": lambda path: save_modules(path, [make_static_embedding()], **PROMPT_OPTIONS),
    "router": lambda path: save_router(
        path, lambda: make_transformer(path, "cls"), default_route="document"
    ),
    "router-to-static": lambda path: save_router(
        path, lambda: [make_static_embedding()], default_route="document"
    ),
    "nested-modules": save_nested_modules,
}
