"""Each stage's exercises, for a seed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache

from ..errors import InputError
from . import (
    attention,
    block,
    embeddings,
    feed_forward,
    layer_norm,
    next_token,
    positions,
    tokenizer,
)
from .dice import Dice, UnsuitableError
from .kinds import Exercise

Maker = Callable[[Dice], Exercise]
MOST_SEED = 999_999
MOST_DRAWS = 20_000
# In the order that a token meets them. A maker's name is in links, and in its exercises' seeds.
STAGES: Mapping[str, Mapping[str, Maker]] = {
    stage.__name__.rpartition(".")[2]: {maker.__name__: maker for maker in stage.EXERCISES}
    for stage in (
        tokenizer,
        embeddings,
        positions,
        attention,
        feed_forward,
        layer_norm,
        block,
        next_token,
    )
}


def _drawn(maker: Maker, dice: Dice) -> Exercise:
    for _ in range(MOST_DRAWS):
        with suppress(UnsuitableError):
            return maker(dice)
    raise AssertionError(f"{maker.__name__} finds no numbers that suit it")


@lru_cache(maxsize=256)
def for_stage(stage: str, seed: int) -> Mapping[str, Exercise]:
    """By name. Each has dice of its own, so that adding an exercise changes no other."""
    if stage not in STAGES:
        raise InputError(f"There are exercises for these stages only: {', '.join(STAGES)}.")
    if seed not in range(MOST_SEED + 1):
        raise InputError(f"A set's number is a whole number from 0 to {MOST_SEED:,}.")
    makers = STAGES[stage].items()
    return {name: _drawn(maker, Dice(f"{stage}/{name}/{int(seed)}")) for name, maker in makers}
