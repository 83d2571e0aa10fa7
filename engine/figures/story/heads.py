"""Chapter 4, second half: every token, every head, and what becomes of their findings."""

from itertools import product

import torch
from torch import Tensor

from ...analysis.norms import root_mean_square
from ..film.frame import Frame
from ..film.parts import first_of, limit_of, shown, vector
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import chance, number, sentences
from ..glossary import explained as say
from ..markup import counted, event
from .reading import link
from .script import Script
from .table import Table, token_chip

LEAST_WRITTEN = 0.095  # a smaller share is only shaded
LEAST_FOR_A_SIGN = 44  # pixels of a cell's width, below which % is left off


def _headed(script: Script, frame: Frame, rows: list[range], columns: list[range]) -> Area:
    """The grid's area, with a chip for each row and each column."""
    cast, table = script.cast, Table(frame, script.cast, columns)
    height = min(frame.pick(370, 340), frame.pick(56, 46) * len(rows))
    wide = Area(table.start + 1, 84, table.end - table.start - 4, height)
    area = frame.pick(wide, Area(82, 104, min(276, 56 * len(columns)), height))
    for at, slot in enumerate(columns):
        cell = area.cell(len(columns), at)
        look = "clue" if slot.start == script.facts.clue else "plain"
        top = 24 if cell.width < 45 else 66
        place = frame.pick(table.area(slot, (36, 40)), Area(cell.x, top, cell.width - 2, 98 - top))
        token_chip(
            frame, cast, slot, place, look, frame.pick(19, 14), frame.pick("token", "column")
        )
    for at, slot in enumerate(rows):
        _, y, _, thick = area.cell(1, 0, len(rows), at)
        left, width = frame.pick((area.x - 130, 122), (1, 76))
        look = "reader" if slot.start == cast.reader else "plain"
        place = Area(left, y + 1.5, width, thick - 3)
        token_chip(frame, cast, slot, place, look, frame.small, frame.pick("row", "token"))
    x, y = frame.pick((area.x - 69, 56), (38, 72))
    frame.note("who", x, y, frame.pick(130, 60), "who reads ↓", "main", bold=True)
    unit = "" if area.width / len(columns) > LEAST_FOR_A_SIGN else ", in %"
    x, y = max(area.middle[0], 150), frame.pick(16, 10)
    frame.text("whom", x, y, f"from whom{unit} →", "key", bold=True)
    if not frame.is_tall and len(rows) > 1:
        frame.text("unwritten", area.right, 16, "No number: under 10%.", "muted", anchor="end")
    return area


def _readers_and_read(script: Script, frame: Frame) -> tuple[list[range], list[range]]:
    slots = script.cast.slots(frame)
    rows = [slot for slot in slots if slot.start >= script.cast.written_from]
    return rows, [slot for slot in slots if slot.start < len(script.facts.shares)]


def _shares(script: Script, rows: list[range], columns: list[range]) -> Tensor:
    """Empty where a token is hidden, and for the readers that there is no room for."""
    steps, shares = script.facts.steps, torch.full((len(rows), len(columns)), torch.nan)
    for row, reader in enumerate(rows):
        at = reader.start - script.cast.written_from
        weights, seen = steps.weights[at].tolist(), steps.masked[at].isfinite().tolist()
        parts = (
            sum(weights[it.start : it.stop]) if seen[it.start] else torch.nan for it in columns
        )
        if len(reader) == 1:
            shares[row] = torch.tensor([*parts])
    return shares


def _grid(
    script: Script, frame: Frame, area: Area, rows: list[range], columns: list[range]
) -> None:
    cast, shares = script.cast, _shares(script, rows, columns)
    cells = zip(product(rows, columns), shares.nan_to_num(0).flatten().tolist(), strict=True)
    tips = [
        f"{cast.slot_label(reader)} gives {chance(share)} to {cast.slot_label(read)}"
        for (reader, read), share in cells
    ]
    frame.cells("grid", area, shares, 1.0, fill="attention_fill", tips=tips)
    frame.cue("grid", 0.55, 0.9, wipe_y=1)
    own = rows.index(range(cast.reader, cast.reader + 1))
    for row, column in shares.isfinite().nonzero().tolist():
        share, cell = float(shares[row, column]), area.cell(len(columns), column, len(rows), row)
        words = chance(share) if cell.width > LEAST_FOR_A_SIGN else f"{100 * share:.0f}"
        if row == own:  # these were under the bars
            frame.text(f"share {columns[column].start} is", *cell.middle, words, bold=True)
        elif share >= LEAST_WRITTEN:
            frame.text(f"cell {row} {column}", *cell.middle, words)
            frame.cue(f"cell {row} {column}", 0.85, 1)
    frame.box("own row", area.cell(1, 0, len(rows), own), "", "main", 5)


def everyone(script: Script, frame: Frame) -> Words:
    facts, (rows, columns) = script.facts, _readers_and_read(script, frame)
    area = _headed(script, frame, rows, columns)
    _grid(script, frame, area, rows, columns)
    if facts.cross:
        line = "Reading from another text is called [[cross-attention]]."
        if area.bottom < 400:
            words = "Each word that it writes will add a row."
            frame.text(
                "more rows", frame.pick(area.middle[0], 200), area.bottom + 30, words, "muted"
            )
    elif len(rows) == 1:
        line = "Your text has only one token, so it can only read itself."
    elif script.trace.causal:
        line = "A rule called the [[mask|causal mask]] hides later tokens, so none can peek ahead."
        words = frame.pick("No cell: later tokens are hidden.", "no reading ahead")
        x, y = area.right - 4, area.y + area.height / len(rows) / 2
        if len(rows) > 3:
            frame.text("masked", x, y, words, "muted", anchor="end", room=0.7 * area.width)
    else:
        line = "Nothing is hidden here, so a token can read later ones too."
    return Words(
        say("Every token {}does this.", f"of the {script.output} " if facts.cross else ""),
        sentences("Each row is one token's shares, and adds up to 100%.", say(line)),
        link(script),
        moves=2.4,
    )


def _heads_grid(script: Script, frame: Frame) -> Area:
    """The blocks run the way that the lanes did. It returns the followed head's square."""
    facts, effects = script.facts, script.facts.head_effects.clamp(min=0)
    n_layers, n_heads = effects.shape
    places = [(layer, head) for layer in range(n_layers) for head in range(n_heads)]
    if frame.is_tall:
        area = Area(50, 48, min(304, 60 * n_heads), min(290, 60 * n_layers))
    else:
        width, height = min(700, 90 * n_layers), min(400, 90 * n_heads)
        area = Area(70 + (700 - width) / 2, 54 + (400 - height) / 2, width, height)
        effects, places = effects.T, sorted(places, key=lambda place: place[::-1])
    tips = [
        f"Block {layer}, head {head}: its most helpful reading adds "
        f"{number(float(facts.head_effects[layer, head]))}."
        for layer, head in places
    ]
    picks = event({"follow": frame.pick("{column}.{row}", "{row}.{column}")})
    live = picks if script.is_live else None
    frame.cells(
        "heads", area, effects, 0.6 * float(effects.max()), fill="attention", tips=tips, picks=live
    )
    frame.cue("heads", 0.55, 0.9)
    rows, columns = effects.shape
    across, down = frame.pick(("block", "head"), ("head", "block"))
    frame.text("across", area.middle[0], area.y - 38, across, size=frame.large, bold=True)
    frame.text("down", area.x - 40, area.middle[1], down, size=frame.large, bold=True, turn=-90)
    for at in range(0, columns, 1 + int(1.4 * frame.small * columns / area.width)):
        frame.text(f"across {at}", area.cell(columns, at).middle[0], area.y - 14, str(at), "muted")
    for at in range(0, rows, 1 + int(1.1 * frame.small * rows / area.height)):
        frame.text(f"down {at}", area.x - 15, area.cell(1, 0, rows, at).middle[1], str(at), "muted")
    row, column = divmod(places.index((facts.layer, facts.head)), columns)
    return area.cell(columns, column, rows, row)


def other_heads(script: Script, frame: Frame) -> Words:
    facts, cast, count = script.facts, script.cast, script.facts.head_effects.numel()
    square = _heads_grid(script, frame)
    frame.box("followed head", square.grown(1), "", "main", 5)
    shares = _shares(script, *_readers_and_read(script, frame))
    frame.cells("grid", square.grown(-0.1 * min(square[2:])), shares, 1.0, fill="attention_fill")
    frame.shapes.insert(0, frame.shapes.pop())  # the last beat's grid shrinks into it, underneath
    frame.cue("grid", 0.1, 0.55)
    frame.cue("followed head", 0.45, 0.6)
    x, y, room = frame.pick((820, 130.0, 335), (1, 360.0, 358))
    title = f"We followed block {facts.layer}, head {facts.head}."
    frame.text("followed", x, y, title, "main", frame.large, "start", room, bold=True)
    answer = f"“{script.guess_names[0]}”"
    notes = [f"Each square is a head. The more violet, the more it helps {answer}."]
    if script.is_live:
        notes.append("Click a square to follow that head.")
    y += frame.pick(44, 22)
    for at, words in enumerate(notes):
        y = frame.note(f"note {at}", x, y, room, words, anchor="start") + frame.pick(18, 2)
    if facts.clue is None:
        found = say("This one finds no word that clearly helps {}.", script.answer)
    elif (facts.layer, facts.head) == facts.strongest_head:
        found = say(
            "Of all {}, ours does most for the guess {}, through what it takes from {}.",
            count,
            script.answer,
            cast.name(facts.clue),
        )
    else:
        found = say(
            "The one that you chose helps {} most by reading {}.",
            script.answer,
            cast.name(facts.clue),
        )
    return Words(
        say(
            "That was one [[head]]. Each block has {} at work.",
            counted(script.config.n_heads, "head"),
        ),
        sentences("Every head in the model has its own weights, and so its own habits.", found),
        script.link("Explore the heads", "attention", kind=None),
        moves=2.8,
    )


def added(script: Script, frame: Frame, rows: list[tuple[str, str, str, Tensor, str]]) -> None:
    """A sum of vectors. Each row has a name, a sign, a title, its numbers and a colour."""
    limit = limit_of(*(values[: shown(frame)] for *_, values, _ in rows))
    for at, (name, sign, title, values, colour) in enumerate(rows):
        area = frame.pick(Area(400, 70 + 100 * at, 640, 46), Area(36, 66 + 100 * at, 320, 38))
        times = 0.15 + 0.2 * at, 0.4 + 0.2 * at
        for part in ("", " title", " sign"):
            frame.cue(name + part, *times)
        if name == "found":
            frame.box("followed head", area.grown(3), "", colour, 5)
            frame.cue("followed head", 0.1, 0.45)
        scale = 0 if name == "normed" else limit
        vector(frame, name, area, values, title, scale, colour, numbered=True)
        x, y = frame.pick((area.x - 70, area.middle[1]), (area.x, area.y - 18))
        anchor, room = frame.pick(("end", 325), ("start", 320))
        frame.text(f"{name} title", x, y, title, colour, frame.large, anchor, room, bold=True)
        frame.text(
            f"{name} sign",
            area.x - frame.pick(36, 22),
            area.middle[1],
            sign,
            "muted",
            frame.pick(34, 24),
        )
    if rows[-1][0] == "normed":
        place = frame.pick((720, 440), (196, 428))
        frame.text("own scale", *place, "This row is coloured on its own scale.", "muted")
        frame.cue("own scale", 0.8, 1)
    x, y = frame.pick((720, 42), (196, 14))
    frame.text("how many", x, y, first_of(frame, script.config.d_model), "muted")


def add_and_norm(script: Script, frame: Frame) -> Words:
    facts, name = script.facts, script.facts.sublayer
    is_before = script.trace.block(facts.layer).norm_first
    total = facts.own(name, "sum")
    normed = facts.own("feed_forward", "input") if is_before else facts.own(name, "stream_out")
    keeps = not script.is_off("residual")
    rows = [
        ("before", "", f"vector of {script.plain_reader}", facts.own(name, "stream_in"), "main"),
        (
            "found",
            "+" if keeps else "→",
            "all heads' mixes × weights",
            facts.own(name, "output"),
            "attention",
        ),
        ("total", "=", "its new vector", total, "main"),
    ]
    sizes = [number(float(root_mean_square(each))) for each in (total, normed)]
    if script.is_off("norm"):
        line = say("A step called the [[norm]] would keep the sum in range, but it is off.")
    elif script.config.side_by_side:
        rows.append(("normed", "", "top row, rescaled for the next part", normed, "ink"))
        line = say(
            "In this model feed-forward doesn't wait for that sum. It reads the vector as it "
            "entered the block, which a [[norm]] rescales to a standard size."
        )
    else:
        whose = "a rescaled copy" if is_before else "rescaled"
        rows.append(("normed", "→", f"{whose}, for the next part", normed, "ink"))
        line = say(
            "Then the [[norm]] rescales {}, and adjusts each "
            "number by a learned amount. Counting all {:,}, of which a few may be huge, their "
            "typical size goes from {} to {}.",
            "a copy" if is_before else "it",
            script.config.d_model,
            *sizes,
        )
    added(script, frame, rows)
    if script.is_off(name):
        caption = say("Attention is switched off here, so it finds nothing to add.")
    elif keeps:
        caption = say("What the heads found is added to the lane.")
    else:
        caption = say("Adding is switched off here, so what the heads found replaces the vector.")
    return Words(
        caption,
        line,
        script.link("Explore the norm", "layer_norm"),
        moves=2.8,
    )


BEATS = [everyone, other_heads, add_and_norm]
