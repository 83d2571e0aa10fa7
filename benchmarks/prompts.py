"""Fresh prompts of an exact length, so that no run is served from a cache."""

import random

from engine import Model
from engine.training import translation, world

# For the benchmarks that roam: one of each kind that fits a small server.
MODELS = ("tiny", "tiny-encoder", "tiny-translator", "gpt2", "distilgpt2", "bert", "smollm2")


def fresh_prompt(model: Model, tokens: int) -> str:
    seed = random.randrange(2**32)
    if model.objective == "translate":
        sentences = [english for english, _ in translation.pairs(tokens, seed=seed)]
    else:
        sentences = world.sentences(tokens, seed=seed)
    words = " ".join(sentences).split()
    words = [word for word in words if len(model.tokenizer.encode(f" {word}")) == 1]
    own = tokens - len(model.tokenizer.framed([]))
    return " " + " ".join(words[random.randrange(8) :][:own])
