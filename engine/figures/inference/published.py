"""The sizes of some well-known models, as their makers published them."""

from dataclasses import replace

from ...model import Config
from ..lineage.designs import GPT2, SMOLLM2

_LLAMA = replace(
    SMOLLM2,
    vocab_size=128_256,
    context=131_072,
    d_model=4096,
    d_ff=14_336,
    n_layers=32,
    n_heads=32,
    n_kv_heads=8,
    tied_output=False,
)
PUBLISHED: dict[str, tuple[str, Config]] = {  # by their names in links, the smallest first
    "gpt2-xl": ("GPT-2 XL", replace(GPT2, d_model=1600, d_ff=6400, n_layers=48, n_heads=25)),
    "llama-8b": ("Llama 3.1 8B", _LLAMA),
    "mixtral": (
        "Mixtral 8x7B",
        replace(_LLAMA, vocab_size=32_000, context=32_768, d_ff=8 * 14_336, n_experts=8),
    ),
    "llama-70b": (
        "Llama 3.1 70B",
        replace(_LLAMA, d_model=8192, d_ff=28_672, n_layers=80, n_heads=64),
    ),
    "gpt3": (
        "GPT-3",
        replace(GPT2, context=2048, d_model=12_288, d_ff=49_152, n_layers=96, n_heads=96),
    ),
    "llama-405b": (
        "Llama 3.1 405B",
        replace(_LLAMA, d_model=16_384, d_ff=53_248, n_layers=126, n_heads=128),
    ),
}
