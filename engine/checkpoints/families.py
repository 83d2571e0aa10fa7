"""How each family's published settings and weight names map onto our one Transformer."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from torch import Tensor

from ..errors import InputError
from ..model.config import Activation, Config

Settings = Mapping[str, Any]
_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


def _unsupported(name: str, value: object) -> InputError:
    return InputError(f"This model uses {name} = {value!r}, which Glassformer doesn't support.")


def _require(settings: Settings, **supported: object) -> None:
    for name, value in supported.items():
        if settings.get(name) not in (None, value):
            raise _unsupported(name, settings[name])


def _activation(settings: Settings, name: str, default: str) -> Activation:
    if settings.get(name, default) not in _ACTIVATIONS:
        raise _unsupported(name, settings[name])
    return _ACTIVATIONS[settings.get(name, default)]


def _gpt2(settings: Settings) -> Config:
    _require(settings, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
    return Config(
        vocab_size=settings["vocab_size"],
        context=settings["n_positions"],
        d_model=settings["n_embd"],
        d_ff=settings.get("n_inner") or 4 * settings["n_embd"],
        n_layers=settings["n_layer"],
        n_heads=settings["n_head"],
        scale_embeddings=False,
        positions="learned",
        norm_position="pre",
        norm_eps=settings.get("layer_norm_epsilon", 1e-5),
        activation=_activation(settings, "activation_function", "gelu_new"),
        tied_output=settings.get("tie_word_embeddings", True),
    )


def _sizes(settings: Settings) -> dict[str, Any]:
    return {
        "vocab_size": settings["vocab_size"],
        "context": settings["max_position_embeddings"],
        "d_model": settings["hidden_size"],
        "d_ff": settings["intermediate_size"],
        "n_layers": settings["num_hidden_layers"],
        "n_heads": settings["num_attention_heads"],
        "scale_embeddings": False,
    }


def _bert(settings: Settings) -> Config:
    _require(settings, position_embedding_type="absolute", is_decoder=False)
    return Config(
        **_sizes(settings),
        causal=False,
        positions="learned",
        n_segments=settings.get("type_vocab_size", 2),
        embedding_norm=True,
        norm_eps=settings.get("layer_norm_eps", 1e-12),
        activation=_activation(settings, "hidden_act", "gelu"),
        tied_output=settings.get("tie_word_embeddings", True),
        output_transform=True,
    )


def _llama(settings: Settings) -> Config:
    rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {}
    if (scaling := rope.get("rope_type", rope.get("type", "default"))) != "default":
        raise _unsupported("rope scaling", scaling)
    _require({**settings, **rope}, partial_rotary_factor=1.0, rope_interleaved=False)
    return Config(
        **_sizes(settings),
        n_kv_heads=settings.get("num_key_value_heads"),
        d_head=settings.get("head_dim"),
        positions="rotary",
        position_base=float(rope.get("rope_theta") or settings.get("rope_theta") or 10_000),
        norm="rms",
        norm_position="pre",
        norm_eps=settings.get("rms_norm_eps", 1e-6),
        activation=_activation(settings, "hidden_act", "silu"),
        gated=True,
        attention_bias=settings.get("attention_bias", False),
        feed_forward_bias=settings.get("mlp_bias", False),
        tied_output=settings.get("tie_word_embeddings", False),
    )


@dataclass(frozen=True)
class Family:
    config: Callable[[Settings], Config]
    outer: Mapping[str, str]  # their name to ours
    block_prefix: str
    block: Mapping[str, str | tuple[str, ...]]  # a tuple: several of ours stored as one
    harmless: str  # a pattern for what may be stored but plays no part in a prediction
    transposed: bool = False  # block matrices are stored as (inputs, outputs)

    def rename(self, name: str, tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
        """Our names for one stored tensor. One that no rule knows keeps its name, with a mark."""
        stored, name = name, re.sub(r"^(transformer|bert|model)\.", "", name)
        if re.fullmatch(self.harmless, name):
            return
        if name in self.outer:
            yield self.outer[name], tensor
            return
        module, _, leaf = name.rpartition(".")
        inside = re.fullmatch(rf"{re.escape(self.block_prefix)}\.(\d+)\.(.+)", module)
        ours = self.block.get(inside[2], ()) if inside else self.outer.get(module, ())
        targets = (ours,) if isinstance(ours, str) else ours
        if not targets or tensor.dim() == 0:
            yield f"unknown {stored}", tensor
            return
        if inside and self.transposed and tensor.dim() == 2:
            tensor = tensor.T
        prefix = f"stack.blocks.{inside[1]}." if inside else ""
        for target, part in zip(targets, tensor.chunk(len(targets)), strict=True):
            if target.endswith("norm"):
                leaf = {"weight": "gamma", "bias": "beta"}.get(leaf, leaf)
            yield f"{prefix}{target}.{leaf}", part


FAMILIES = {
    "gpt2": Family(
        _gpt2,
        {
            "wte.weight": "embedding.table",
            "wpe.weight": "embedding.position_table",
            "ln_f": "stack.final_norm",
            "lm_head.weight": "output_table",
        },
        "h",
        {
            "ln_1": "attention_norm",
            "attn.c_attn": ("attention.query", "attention.key", "attention.value"),
            "attn.c_proj": "attention.output",
            "ln_2": "feed_forward_norm",
            "mlp.c_fc": "feed_forward.expand",
            "mlp.c_proj": "feed_forward.compress",
        },
        harmless=r"h\.\d+\.attn\.(bias|masked_bias)|multiple_choice_head\.summary\.\w+",
        transposed=True,
    ),
    "bert": Family(
        _bert,
        {
            "embeddings.word_embeddings.weight": "embedding.table",
            "embeddings.position_embeddings.weight": "embedding.position_table",
            "embeddings.token_type_embeddings.weight": "embedding.segment_table",
            "embeddings.LayerNorm": "embedding.norm",
            "cls.predictions.transform.dense": "transform",
            "cls.predictions.transform.LayerNorm": "transform_norm",
            "cls.predictions.bias": "output_bias",
            "cls.predictions.decoder.bias": "untied_output_bias",
            "cls.predictions.decoder.weight": "output_table",
        },
        "encoder.layer",
        {
            "attention.self.query": "attention.query",
            "attention.self.key": "attention.key",
            "attention.self.value": "attention.value",
            "attention.output.dense": "attention.output",
            "attention.output.LayerNorm": "attention_norm",
            "intermediate.dense": "feed_forward.expand",
            "output.dense": "feed_forward.compress",
            "output.LayerNorm": "feed_forward_norm",
        },
        harmless=r"embeddings\.(position|token_type)_ids|(pooler\.dense|cls\.seq_relationship)\.\w+",
    ),
    "llama": Family(
        _llama,
        {
            "embed_tokens.weight": "embedding.table",
            "norm": "stack.final_norm",
            "lm_head.weight": "output_table",
        },
        "layers",
        {
            "input_layernorm": "attention_norm",
            "self_attn.q_proj": "attention.query",
            "self_attn.k_proj": "attention.key",
            "self_attn.v_proj": "attention.value",
            "self_attn.o_proj": "attention.output",
            "post_attention_layernorm": "feed_forward_norm",
            "mlp.gate_proj": "feed_forward.expand",
            "mlp.up_proj": "feed_forward.gated",
            "mlp.down_proj": "feed_forward.compress",
        },
        harmless=r"(layers\.\d+\.self_attn\.)?rotary_emb\.inv_freq",
    ),
}


def describe(settings: Settings) -> tuple[Family, Config]:
    """Read a `config.json`. What we can't reproduce exactly is refused by name."""
    kind = settings.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise InputError(f"This model's type is {kind!r}. Supported: {', '.join(FAMILIES)}.")
    _require(settings, add_cross_attention=False, quantization_config=None, pruned_heads={})
    _require(settings, auto_map=None)  # remote code, which could do anything
    try:
        config = FAMILIES[kind].config(settings)
        return FAMILIES[kind], msgspec.convert(vars(config), Config)  # which checks the types
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"This model's config.json has a bad value: {error}.") from error
    except KeyError as error:
        raise InputError(f"This model's config.json has no {error}.") from error
