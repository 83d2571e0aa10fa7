"""Single pictures for notebooks and files, drawn with the story's shapes."""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from markupsafe import Markup
from torch import Tensor

from ..analysis import residual
from ..analysis.flow import window
from ..analysis.prediction import top_guesses
from ..checkpoints import catalogue
from ..language_model import model_of
from ..run.trace import Trace
from . import glosses
from .base import Table
from .film.frame import WIDE, Frame
from .film.parts import odds_row
from .film.reel import Words, reel
from .film.shapes import Area
from .film.words import chance, quoted
from .glossary import explained as say
from .saved import TabledPicture
from .story.cast import names_of

GUESSES = 10
MOST_LENS_TOKENS = 12
MOST_SMALL_CELLS = 60_000  # over all the heads of one picture


def still(
    trace: Trace,
    what: str,
    height: float,
    draw: Callable[[Frame], object],
    words: tuple[Markup, Markup],
    table: Callable[[], Table],
) -> TabledPicture:
    def beat(frame: Frame) -> Words:
        draw(frame)
        return Words(*words)

    film = reel([beat], [WIDE._replace(height=height)])
    return TabledPicture(f"{catalogue.title(trace.model.name)}: {what}", film, table=table)


def _one_head(frame: Frame, weights: Tensor, readers: list[str], read: list[str]) -> None:
    side = min(56, 640 / max(weights.shape))
    area = Area.around(640, 130 + side * len(readers) / 2, side * len(read), side * len(readers))
    tips = [
        f"{reader} gives {chance(share)} to {label}"
        for reader, shares in zip(readers, weights.tolist(), strict=True)
        for label, share in zip(read, shares, strict=True)
        if len(read) <= 64
    ]
    tip = "Token {row} gives {value} to token {column}"
    frame.cells("shares", area, weights, 1.0, fill="attention_fill", tips=tips, tip=tip)
    every = math.ceil(19 / side)
    for at in range(0, len(readers), every):
        y = area.cell(1, 0, len(readers), at).middle[1]
        frame.text(f"row {at}", area.x - 8, y, readers[at], anchor="end", room=160)
    for at in range(0, len(read), every):
        x = area.cell(len(read), at).middle[0]
        frame.text(f"column {at}", x, area.y - 10, read[at], anchor="start", room=120, turn=-55)
    for row, column in (weights >= 0.095).nonzero().tolist() if side >= 42 else ():
        middle = area.cell(len(read), column, len(readers), row).middle
        frame.text(f"cell {row} {column}", *middle, chance(float(weights[row, column])))
    frame.text("who", area.x - 8, area.y - 30, "who reads ↓", "main", anchor="end", bold=True)


def _many_heads(
    frame: Frame, weights: Tensor, layers: Sequence[int], heads: Sequence[int], columns: int
) -> None:
    """`weights` is (layers, heads, queries, keys). A shrunken patch shows its largest share."""
    pairs = [(layer, head) for layer in layers for head in heads]
    patch = math.ceil(math.sqrt(weights.numel() / MOST_SMALL_CELLS))
    small = F.max_pool2d(weights.flatten(0, 1), patch, ceil_mode=True)
    pitch = frame.width / max(columns, 4)
    for at, (layer, head) in enumerate(pairs):
        row, column = divmod(at, columns)
        area = Area(column * pitch + 6, row * (pitch + 20) + 26, pitch - 12, pitch - 12)
        tip = f"Block {layer}, head {head}: {{value}}"
        frame.cells(f"head {at}", area, small[at], 1.0, fill="attention", tip=tip)
        name = f"block {layer}, head {head}" if pitch > 150 else f"{layer}, {head}"
        frame.text(f"head {at}", area.middle[0], area.y - 12, name, "muted", room=pitch)


def attention(
    trace: Trace, layers: Sequence[int], heads: Sequence[int], cross: bool
) -> TabledPicture:
    weights = torch.stack([trace.attention(layer, cross)[list(heads)] for layer in layers])
    readers = glosses.labels(model_of(trace), trace.ids)
    read = (
        glosses.labels(model_of(trace), trace.encoder.ids) if cross and trace.encoder else readers
    )
    drawn = weights.masked_fill(~trace.visible(cross), torch.nan)

    def table() -> Table:
        rows: Table = [("layer", "head", "query", "query_token", "key", "key_token", "weight")]
        places = torch.ones_like(weights).nonzero().tolist()
        for (layer, head, query, key), weight in zip(
            places, weights.flatten().tolist(), strict=True
        ):
            own, other = (
                trace.tokens[query],
                (trace.encoder if cross and trace.encoder else trace).tokens[key],
            )
            rows.append((layers[layer], heads[head], query, own, key, other, weight))
        return rows

    line = say("Each row is one token's [[attention]]: 100%, shared among the columns' tokens.")
    if len(layers) * len(heads) == 1:
        height = 140 + min(56, 640 / max(weights.shape)) * len(readers)
        caption = say("Who reads from whom in block {}, head {}", layers[0], heads[0])
        return still(
            trace,
            "attention",
            height,
            lambda frame: _one_head(frame, drawn[0, 0], readers, read),
            (caption, line),
            table,
        )
    count = len(layers) * len(heads)
    columns = len(heads) if count > max(len(layers), len(heads)) else min(count, 6)
    height = math.ceil(count / columns) * (WIDE.width / max(columns, 4) + 20) + 6
    caption = say("Who reads from whom, for each block and [[head]]")
    return still(
        trace,
        "attention",
        height,
        lambda frame: _many_heads(frame, weights, layers, heads, columns),
        (caption, line),
        table,
    )


def next_token(trace: Trace, position: int) -> TabledPicture:
    guesses = top_guesses(trace, position, GUESSES)
    names = names_of(model_of(trace), [guess.id for guess in guesses])

    def draw(frame: Frame) -> None:
        for at, (name, guess) in enumerate(zip(names, guesses, strict=True)):
            odds_row(
                frame,
                f"odds {at}",
                Area(230, 4 + 42 * at, 700, 36),
                name,
                guess.probability,
                not at,
            )

    rest = max(0.0, 1 - sum(guess.probability for guess in guesses))
    words = (
        say(
            "Its best guess is {}, with a chance of {}.",
            quoted(names[0]),
            chance(guesses[0].probability),
        ),
        say("All the others together have {}.", chance(rest))
        if len(guesses) < trace.model.config.n_scores
        else say("It has no others to choose from."),
    )
    rows: Table = [("id", "token", "probability")]
    rows += [(id_, trace.model.answers.token(id_), share) for id_, share in guesses]
    return still(trace, "best guesses", 42 * len(guesses) + 6, draw, words, lambda: rows)


def lens(trace: Trace) -> TabledPicture:
    shown = window(len(trace), trace.predicts_at, MOST_LENS_TOKENS)
    found, tokenizer = residual.logit_lens(trace, shown), trace.model.answers
    labels, depths = glosses.labels(model_of(trace), trace.ids), len(found.ids)
    area = Area(130, 40, min(1028, 150 * len(shown)), 34 * depths)

    def draw(frame: Frame) -> None:
        frame.cells("lens", area, found.chances, 1.0, fill="main_fill", tip="Its chance: {value}")
        for column, at in enumerate(shown):
            top = area.cell(len(shown), column)
            frame.text(f"token {at}", top.middle[0], 20, labels[at], room=top.width - 6, bold=True)
            for depth, id_ in enumerate(found.ids[:, column].tolist()):
                middle, name = (
                    top.cell(1, 0, depths, depth).middle,
                    names_of(model_of(trace), [id_])[0],
                )
                frame.text(f"guess {depth} {at}", *middle, name, room=top.width - 12)
        for depth in range(depths):
            y, name = area.cell(1, 0, depths, depth).middle[1], f"after block {depth - 1}"
            frame.text(
                f"depth {depth}",
                area.x - 8,
                y,
                name if depth else "at the start",
                "muted",
                anchor="end",
            )

    def table() -> Table:
        whole = residual.logit_lens(trace, range(len(trace)))
        rows: Table = [("blocks", "position", "token", "guess", "probability")]
        for depth, (ids, chances) in enumerate(
            zip(whole.ids.tolist(), whole.chances.tolist(), strict=True)
        ):
            rows += [
                (depth, at, trace.tokens[at], tokenizer.token(id_), chances[at])
                for at, id_ in enumerate(ids)
            ]
        return rows

    some = (
        "" if len(shown) == len(trace) else f" These are {len(shown)} of the {len(trace)} tokens."
    )
    words = (
        say("Each token's best guess, had the model stopped early"),
        say(
            "It forms [[block]] by block, downwards. A stronger colour is a higher chance.{}",
            some,
        ),
    )
    return still(trace, "the guess, block by block", area.bottom + 4, draw, words, table)
