"""The loop: predict, draw a token, append it, predict again."""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch

from ..errors import InputError, NumbersOverflowedError
from ..gpu_lock import turn_on
from ..model import KVCache
from .edits import Edit
from .patches import Patch
from .probing import probe_for, require_reached
from .runnable import Runnable
from .sampling import Sampling, distribution, draw, seeded

RIVALS = 5


class Step(str):
    """The text that one token adds (none, if it ends mid-character), and how it was chosen."""

    id: int
    probability: float  # the model's own, before temperature and filters
    rivals: list[tuple[int, float]]  # the likeliest ids at that moment
    stop: Literal["end", "length"] | None  # why nothing follows it


def steps(
    model: Runnable,
    prompt: Sequence[int],
    count: int,
    sampling: Sampling,
    edits: frozenset[Edit] = frozenset(),
    seed: int | None = None,
    written: Sequence[int] = (),
    patches: Sequence[Patch] = (),
) -> Iterator[Step]:
    """Up to `count` tokens after `prompt` and `written`, the end token included."""
    network, tokenizer = model.network, model.tokenizer
    off, generator = edits | model.without, seeded(seed)
    for _ in written:  # use up their draws, so that going on gives what never stopping would
        draw(torch.ones(model.config.vocab_size), generator)
    translates = model.objective == "translate"
    ids = [tokenizer.roles["bos"], *written] if translates else [*prompt, *written]
    # Without the causal mask a new token changes the earlier ones, so nothing can be kept.
    cache = KVCache() if model.config.causal and Edit("mask") not in off else None
    cross, start = None, 1 if translates else 0  # a translation's text begins after BOS
    shown = len(tokenizer.decode(ids[start:]))
    for number in range(1, count + 1):
        if len(ids) > model.config.context:
            raise InputError(f"{model.name} holds {model.config.context:,} tokens, and is full.")
        # Never held across a yield: the mode would leak into the caller's code.
        with turn_on(model.device), torch.inference_mode():
            read = cache.length if cache else 0
            probe = probe_for(model.config, off, patches, first=read)
            if translates and number == 1:
                cross = network.encode(model.batch_of(prompt), probe)
            final = network(model.batch_of(ids[read:]), probe, cache=cache, cross=cross)
            require_reached(probe, patches if number == 1 else ())
            logits = network.logits(final[:, -1])[0]
            chances = logits.softmax(dim=-1)
            if chances[0].isnan():
                raise NumbersOverflowedError("The numbers overflowed, so nothing is predicted.")
            best = chances.topk(min(RIVALS, len(chances)))
            if sampling.temperature == 0:
                chosen = int(logits.argmax())
            else:
                chosen = int(draw(distribution(logits, sampling), generator))
            probability = float(chances[chosen])
            rivals = list(zip(best.indices.tolist(), best.values.tolist(), strict=True))
        ids.append(chosen)
        text = tokenizer.decode(ids[start:])
        step, shown = Step(text[shown:]), len(text)
        step.id, step.probability, step.rivals = chosen, probability, rivals
        step.stop = "length" if number == count else None
        if chosen in tokenizer.end_ids:
            step.stop = "end"
        yield step
        if step.stop:
            return
