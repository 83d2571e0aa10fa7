"""The same tokens written with and without the KV cache, and how long each pass takes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from ...clocks import stopwatch
from ...run.reading import Reader, Start
from ...run.runnable import Runnable

# A quick pass is timed again, and the best time counts: any one may have been held up.
MOST_TRIES, SECONDS_FOR_TRIES = 5, 0.06
SHOWN_SCORES = 4
LENGTHS = (4, 16, 64, 256)


class Way(NamedTuple):
    """One pass, with the cache or without it."""

    tokens: int  # that it worked out
    seconds: float
    best: int
    scores: list[float]  # of the pass's `likeliest`


class Pass(NamedTuple):
    afresh: Way
    cached: Way
    likeliest: list[int]
    gap: float  # the largest between the two ways' scores, over the whole vocabulary
    key: Tensor  # of the prompt's last token in the last block's first head, as worked out afresh


def _timed(reader: Reader, text: Sequence[int], keep: Sequence[str] = ()) -> tuple[Tensor, float]:
    kept, times = reader.n_kept, list[float]()
    while len(times) < MOST_TRIES and len(times) * min(times, default=0) < SECONDS_FOR_TRIES:
        reader.back_to(kept)
        seconds = stopwatch(reader.device)
        logits = reader.logits([text], keep=keep)[0, 0].cpu()
        times.append(seconds())
    return logits, min(times)


def both_ways(start: Start, count: int) -> Iterator[list[Pass]]:
    """The passes so far, of `count`. It stops at an end token, once there are two to compare."""
    cached, afresh = Reader(start), Reader(start, caches=False)
    keys, text = f"{start.model.config.n_layers - 1}.attention.keys", [*start.ids]
    done = list[Pass]()
    while len(done) < count:
        new = len(text) - cached.n_kept
        quick, quick_seconds = _timed(cached, text, [keys])
        yield done
        # With nothing kept yet, the first pass is the same either way.
        slow, slow_seconds = _timed(afresh, text, [keys]) if done else (quick, quick_seconds)
        key = (afresh if done else cached).recorded[keys][0, 0, len(start.ids) - 1].cpu().clone()
        likeliest = slow.topk(min(SHOWN_SCORES, len(slow))).indices
        ways = (
            Way(tokens, seconds, int(logits.argmax()), logits[likeliest].tolist())
            for tokens, seconds, logits in (
                (len(text), slow_seconds, slow),
                (new, quick_seconds, quick),
            )
        )
        gap = float((slow - quick).abs().max())
        done = [*done, Pass(next(ways), next(ways), likeliest.tolist(), gap, key)]
        yield done
        text.append(done[-1].afresh.best)
        if len(done) > 1 and not {*text[len(start.ids) :]}.isdisjoint(
            start.model.tokenizer.end_ids
        ):
            break
    # The first pass is timed while a page is being sent and drawn, which swamps a quick one.
    if (first := done[0].afresh).seconds < SECONDS_FOR_TRIES:
        first = first._replace(seconds=min(first.seconds, _timed(Reader(start), start.ids)[1]))
        yield [done[0]._replace(afresh=first, cached=first), *done[1:]]


class Timing(NamedTuple):
    """Of one more token, after a text of this length."""

    length: int
    afresh: float
    cached: float


def lengths_up_to(most: int) -> list[int]:
    return sorted({min(length, most) for length in LENGTHS})


def by_length(model: Runnable, lengths: Sequence[int]) -> Iterator[list[Timing]]:
    """The time hardly depends on which tokens they are, so they are simply taken in order."""
    done = list[Timing]()
    for length in lengths:
        text = [at % model.config.vocab_size for at in range(length)]
        reader = Reader(Start(model, tuple(text[: LENGTHS[0]])))
        _, afresh = _timed(reader, text)
        yield done
        reader.back_to(length - 1)
        done = [*done, Timing(length, afresh, _timed(reader, text)[1])]
        yield done
