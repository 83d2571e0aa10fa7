"""Small models with random weights, in our own form and in the form `transformers` saves."""

from copy import copy
from dataclasses import replace
from string import ascii_lowercase

import tokenizers
import torch

from engine import Config, Model
from engine.checkpoints.assembly import assemble, skeleton
from engine.model.config import Slowing
from engine.model.probe import Plan, Probe
from engine.tokenizers import CharacterTokenizer

TEXT = "the cat chased the mouse"
TOKENIZER = CharacterTokenizer(ascii_lowercase + " ")
MASKING_TOKENIZER = CharacterTokenizer(ascii_lowercase + " ", mask=True)
_LEARNED = {"positions": "learned", "scale_embeddings": False}
DESIGNS = {
    "paper": {},
    "encoder": {"causal": False},
    "translator": {"n_encoder_layers": 2},
    "pre-norm": _LEARNED | {"norm_position": "pre", "activation": "gelu_tanh"},
    "segments": _LEARNED
    | {"causal": False, "n_segments": 2, "embedding_norm": True, "output_transform": True},
    "rotary": {
        "positions": "rotary",
        "scale_embeddings": False,
        "norm": "rms",
        "norm_position": "pre",
        "activation": "silu",
        "gated": True,
        "n_kv_heads": 2,
        "attention_bias": False,
        "feed_forward_bias": False,
        "tied_output": False,
    },
}
_ROTARY = DESIGNS["rotary"]
DESIGNS |= {
    "side by side": _ROTARY
    | {"side_by_side": True, "rotary_width": 4, "head_norms": True, "norm": "layer"}
    | {"rotary_slowing": Slowing(8.0, 1.0, 4.0, 32), "gated": False, "attention_bias": True},
    "experts": _ROTARY
    | {"n_experts": 6, "scale_embeddings": True, "embedding_factor": 3.0}
    | {"score_factor": 0.2, "logit_factor": 0.4},
    "relative": _ROTARY
    | {"n_encoder_layers": 2, "positions": "relative", "n_kv_heads": None, "score_factor": 1.0}
    | {"distance_groups": 8, "farthest_distance": 20, "tied_output": True, "logit_factor": 0.2},
    "labels": DESIGNS["segments"] | {"labels": ("sad", "calm", "glad"), "tied_output": False},
}
TASKS = {"t5": "Seq2SeqLM", **dict.fromkeys(["bert", "roberta", "distilbert"], "MaskedLM")}
OWN_SIZES = {
    "t5": {"d_model": 30, "d_kv": 7, "d_ff": 50, "num_layers": 3, "num_decoder_layers": 2}
    | {"num_heads": 3, "decoder_start_token_id": 5, "eos_token_id": None},
    "distilbert": {"dim": 30, "hidden_dim": 50, "n_layers": 2, "n_heads": 3},
    "roberta": {"pad_token_id": 3},
    "qwen2": {"num_key_value_heads": 2},
    "qwen3": {"num_key_value_heads": 2, "head_dim": 10},
    "granitemoe": {"num_local_experts": 5, "intermediate_size": 12},
}
DECODERS = ["paper", "pre-norm", "rotary", "side by side", "experts"]


def random_weights(parameters, seed=0):
    """Gains and biases are random too: left at 1 and 0, they would hide mistakes."""
    generator = torch.Generator().manual_seed(seed)
    weights = {}
    for name, parameter in parameters:
        noise = torch.randn(parameter.shape, generator=generator)
        is_gain = parameter.dim() == 1 and name.endswith(("gamma", "weight"))
        weights[name] = 1 + 0.2 * noise if is_gain else 0.2 * noise
    return weights


def small_model(design="paper", **changes):
    settings = {"context": 96, "d_model": 32, "d_ff": 48, "n_layers": 3, "n_heads": 4}
    settings |= DESIGNS[design] | changes
    tokenizer = TOKENIZER if settings.get("causal", True) else MASKING_TOKENIZER
    config = Config(vocab_size=tokenizer.vocab_size, **settings)
    objective = "translate" if config.n_encoder_layers else "next" if config.causal else "masked"
    objective = "classify" if config.labels else objective
    network = assemble(config, random_weights(skeleton(config).named_parameters()))
    return Model(design, network, tokenizer, objective)


def endless(model):
    """Random weights might otherwise draw the end token at once."""
    model = replace(model, tokenizer=copy(model.tokenizer))
    model.tokenizer.end_ids = frozenset()
    return model


def with_weights(model, change):
    """A copy of `model`, after `change` has edited its weights in place."""
    weights = {name: tensor.clone() for name, tensor in model.network.state_dict().items()}
    change(weights)
    return Model(model.name, assemble(model.config, weights), model.tokenizer, model.objective)


class Everywhere:
    def __contains__(self, _):
        return True


def recording(steps=False):
    """A probe that keeps every tensor, and may make every part run step by step."""
    return Probe(Plan(unfused=Everywhere() if steps else (), keep=None))


def assert_close(ours, expected, tolerance=2e-5):
    torch.testing.assert_close(ours, expected, atol=tolerance, rtol=tolerance)


def save_published(folder, family, dtype=torch.float32, shard="1GB", **changes):
    """Save a random `transformers` model with a byte tokenizer, and return that model."""
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"max_position_embeddings": 48, "vocab_size": 260, "pad_token_id": None}
    sizes |= {"bos_token_id": None, "eos_token_id": None}
    sizes |= {} if family == "gpt2" else {"intermediate_size": 56}
    if family in ("t5", "distilbert"):
        sizes = {"vocab_size": 260} | OWN_SIZES[family]
    sizes |= OWN_SIZES.get(family, {})
    config = transformers.AutoConfig.for_model(family, **sizes | changes)
    task = "SequenceClassification" if "num_labels" in changes else TASKS.get(family, "CausalLM")
    auto = getattr(transformers, f"AutoModelFor{task}")
    reference = auto.from_config(config, attn_implementation="eager").eval().requires_grad_(False)
    for name, weight in random_weights(reference.named_parameters()).items():
        reference.get_parameter(name).copy_(weight.to(dtype))
    stored = {name: tensor.to(dtype) for name, tensor in reference.state_dict().items()}
    state = None if dtype == torch.float32 else stored
    reference.save_pretrained(folder, max_shard_size=shard, state_dict=state)
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {spelling: id_ for id_, spelling in enumerate(alphabet)}
    tokenizers.ByteLevelBPETokenizer(vocabulary, []).save(str(folder / "tokenizer.json"))
    return reference


def save_byte_fallback_tokenizer(folder, chat_template=None):
    """Llama 2's kind, which opens with BOS and spells in bytes whatever it has no token for."""
    import transformers

    entries = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁"]
    vocabulary = {entry: id_ for id_, entry in enumerate(entries)}
    tokenizer = transformers.LlamaTokenizer(vocabulary, [], add_bos_token=True)
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder)
