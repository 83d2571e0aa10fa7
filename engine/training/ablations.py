"""Pairs of runs that differ in one part, in settings where that part's job shows quickly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..run.edits import Edit
from . import corpora
from .datasets import Dataset
from .recipes import FAST, Recipe


@dataclass(frozen=True)
class Ablation:
    title: str
    data: Callable[[], Dataset]
    intact: Recipe
    broken: Recipe
    expect: str


def _without(recipe: Recipe, part: str) -> Recipe:
    return replace(recipe, without=frozenset({Edit(part)}))


_words = partial(corpora.from_world, "word", 32)
_characters = partial(corpora.from_world, "char", 32)
_reversing = partial(corpora.from_task, "reverse")
_adding = partial(corpora.from_task, "add")

# Muon, and blocks that start as "change nothing", hide troubles that plain Adam runs into.
_ADAM = replace(
    FAST,
    zero_outputs=False,
    steps=300,
    batch_tokens=512,
    optimiser="adam",
    learning_rate=0.004,
    warm_up=20,
    betas=(0.9, 0.98),
    weight_decay=0.0,
)
_DEEP = replace(_ADAM, n_layers=8, d_model=32, learning_rate=0.008)
_DEEP_AND_HASTY = replace(_DEEP, learning_rate=0.02)
_WIDE_HEAD = replace(_ADAM, n_layers=1, d_model=128, n_heads=1, positions="sinusoidal")
_POST_NORM = replace(
    _ADAM, n_layers=6, d_model=48, norm_position="post", learning_rate=0.006, warm_up=150
)
_ONE_BLOCK = replace(FAST, n_layers=1, steps=800)
_SINUSOIDS = replace(_ONE_BLOCK, positions="sinusoidal", steps=300, learning_rate=0.02)
# With rotary positions every last token looks alike, and an unmasked model half learns to write.
_WRITER = replace(FAST, positions="sinusoidal", steps=300)

ABLATIONS = {
    "positions": Ablation(
        "No positions",
        _reversing,
        _SINUSOIDS,
        _without(_SINUSOIDS, "positions"),
        "Without positions, one block sees which digits it was given but not their order, so it "
        "can't reverse them. A deeper model could work out some order from the causal mask.",
    ),
    "residual": Ablation(
        "No residual connections",
        _words,
        _DEEP,
        _without(_DEEP, "residual"),
        "With no path around them, eight blocks blur every token into the same vector. The model "
        "learns how common each word is, and nothing more.",
    ),
    "norm": Ablation(
        "No layer norm",
        _words,
        _DEEP_AND_HASTY,
        _without(_DEEP_AND_HASTY, "norm"),
        "Nothing holds the vectors' size, so it multiplies through eight blocks: the loss explodes "
        "within a few steps, and the run stops. A shallow model with small steps can do without.",
    ),
    "activation": Ablation(
        "No activation",
        _adding,
        _ONE_BLOCK,
        _without(_ONE_BLOCK, "activation"),
        "The feed-forward network collapses to one matrix, which can't look up the sum of two "
        "digits. The softmax and the norms are still not linear, so some sums come out right.",
    ),
    "score_scale": Ablation(
        "No √d_k",
        _reversing,
        _WIDE_HEAD,
        _without(_WIDE_HEAD, "score_scale"),
        "In a head 128 numbers wide the scores start 11 times too large, so each query locks on "
        "to one arbitrary key and gets little gradient to move it. Narrow heads suffer far less.",
    ),
    "one_head": Ablation(
        "One head instead of four",
        _characters,
        _ONE_BLOCK,
        replace(_ONE_BLOCK, n_heads=1),
        "Spelling needs several earlier letters kept apart, and one head blends them into a single "
        "average. With just as many weights it still learns, only a little less well.",
    ),
    "warm_up": Ablation(
        "No warm-up",
        _words,
        _POST_NORM,
        replace(_POST_NORM, warm_up=0),
        "Full-sized first steps push six post-norm blocks into ignoring their input, and they "
        "don't recover. Rising gently to the same learning rate works.",
    ),
    "mask": Ablation(
        "No causal mask",
        _words,
        _WRITER,
        _without(_WRITER, "mask"),
        "The loss collapses, even on held-out text, because each token can read the answer beside "
        "it. When the model has to write, there is no next word to copy, so it writes nonsense.",
    ),
}
