"""Chapter 3: the lanes go through the blocks, and a guess forms."""

from itertools import groupby

from ...analysis.residual import settles_at
from ..film.frame import Frame
from ..film.lettering import width_of
from ..film.parts import chip
from ..film.reel import Words
from ..film.words import chance, sentences, spoken
from ..glossary import explained as say
from ..markup import counted
from .cast import names_of
from .lanes import Lanes
from .script import Script

CLEAR_RISE = 0.05  # in the answer's chance, across one block


def _uncover_curves(lanes: Lanes, start: float, end: float) -> None:
    for shape in lanes.frame.shapes:
        if shape.name.startswith("reads "):
            lanes.uncover(shape.name, start, end)


def travel(script: Script, frame: Frame) -> Words:
    cast = script.cast
    lanes = Lanes(frame, cast, script.flow, *frame.pick((1150, 455), (440, 360)))
    lanes.blocks()
    lanes.all_curves(cast.reader)
    lanes.tokens(cast.reader)
    lanes.headings(cast.reader)
    for at, slot in enumerate(lanes.slots):
        late = 0.18 * at / len(lanes.slots)
        for name in ("token", "vector"):
            frame.cue(f"{name} {slot.start}", 0.05 + late, 0.24 + late)
        lanes.uncover(f"lane {slot.start}", 0.4, 0.85)
    for block in range(lanes.n_blocks):
        late = 0.45 * block / lanes.n_blocks
        frame.cue(f"block {block}", 0.42 + late, 0.52 + late)
    _uncover_curves(lanes, 0.5, 1)
    own, what = counted(script.trace.n_layers, "block"), "A [[block]] is one round of arithmetic"
    if lanes.n_reading:
        reading = counted(lanes.n_reading, "block")
        caption = say("Each vector travels along its own lane, through {}.", reading)
        line = say(
            what + " that edits every vector. The {} has its own lanes, beginning with a "
            "start mark. They go through {} more, and read yours.",
            script.output,
            script.trace.n_layers,
        )
    else:
        caption = say("Each vector travels along its own lane, through {}.", own)
        line = say(
            what + " that edits every vector. The guess comes out of the blue lane, which belongs "
            "to {}{}. {}",
            "the last token, " if script.can.write and cast.reader == len(cast.ids) - 1 else "",
            script.reader,
            "It has learned to gather clues from the whole text."
            if script.can.classify
            else "A thicker curve carries more.",
        )
    return Words(caption, line, script.link("Explore blocks", "block"), moves=3.4)


def _guess_rows(script: Script, frame: Frame, lanes: Lanes) -> None:
    best, chances = script.facts.by_depth[0][1:], script.facts.by_depth[1][1:]
    different = list(dict.fromkeys(best))
    names = dict(zip(different, names_of(script.model, different), strict=True))
    guesses, bars = frame.pick(((348, 380), (408, 456)), ((238, 308), (312, 360)))
    first, count = lanes.n_reading, len(best)
    for id_, run in groupby(range(count), best.__getitem__):
        blocks = list(run)
        along = lanes.along(first + blocks[0]) + 1, lanes.along(first + blocks[-1] + 1) - 1
        area, name = lanes.area(along, guesses), f"so far {blocks[0]}"
        fits = (
            area.height >= 15 if frame.is_tall else area.width >= min(60, width_of(names[id_], 14))
        )
        look = "answer" if id_ == script.facts.answer.id else "plain"
        tip = f"After block {blocks[0]}, the best guess is “{names[id_]}”."
        chip(frame, name, area, names[id_] if fits else "", look, frame.small, tip=tip, radius=5)
        lanes.uncover(name, 0.3 + 0.7 * blocks[0] / count, 0.3 + 0.7 * (blocks[-1] + 1) / count)
    pitch = lanes.along(1) - lanes.along(0)
    for block, share in enumerate(chances):
        middle, name = lanes.along(first + block + 0.5), f"chance after {block}"
        half, size = min(22, 0.4 * pitch), max(1.5, share * (bars[1] - bars[0]))
        across = (bars[0], bars[0] + size) if frame.is_tall else (bars[1] - size, bars[1])
        tip = f"After block {block}, “{script.guess_names[0]}” has {chance(share)}."
        frame.box(
            name,
            lanes.area((middle - half, middle + half), across),
            "second_fill",
            radius=3,
            tip=tip,
        )
        is_told = block in (script.facts.layer, count - 1) or pitch >= frame.pick(50, 16)
        if is_told and (pitch >= frame.pick(50, 16) or block != count - 2):
            x, y = frame.pick((min(middle, 1138), across[0] - 12), (bars[0] + 5, middle))
            frame.text(name, x, y, chance(share), anchor=frame.pick("middle", "start"))
        frame.cue(name, 0.3 + 0.7 * block / count, 0.3 + 0.7 * (block + 1) / count)
    answer = f"“{script.guess_names[0]}”"
    if frame.is_tall:
        frame.note("so far title", 272, 92, 66, "best guess so far", "ink", bold=True)
        frame.text("chance title", 334, 92, "chance", "second", bold=True, room=50)
        frame.text("chance note", 334, 110, answer, "second", room=52)
    else:
        x = lanes.along(first) - 14
        frame.text("so far title", x, 364, "best guess so far", size=19, anchor="end", bold=True)
        title = f"chance of {answer}"
        frame.text("chance title", x, 440, title, "second", 19, "end", 214, bold=True)


def guess_forms(script: Script, frame: Frame) -> Words:
    cast, facts = script.cast, script.facts
    lanes = Lanes(frame, cast, script.flow, *frame.pick((1150, 338), (440, 232)))
    lanes.blocks(marked=lanes.n_reading + facts.layer)
    lanes.all_curves(cast.reader)
    lanes.tokens(cast.reader)
    lanes.headings(cast.reader)
    frame.cue_the_rest(0, 0.3)
    _guess_rows(script, frame, lanes)
    best, chances = facts.by_depth
    before, after = chances[facts.layer : facts.layer + 2]
    if after - before >= CLEAR_RISE:
        change = say(
            "Block {} lifts {} from {} to {}.",
            facts.layer,
            script.answer,
            spoken(before),
            spoken(after),
        )
    else:
        change = say("{} leads from block {} on.", script.answer, settles_at(best[1:]))
    why = (
        "Let's look inside it."
        if after - before >= CLEAR_RISE
        else f"Let's look inside block {facts.layer}."
    )
    return Words(
        say("Block by block, a guess forms in the lane of {}.", script.reader),
        sentences("We can stop after any block, and ask what it would say so far.", change, why),
        script.link("Explore blocks", "block", tab="lens"),
        moves=3.4,
    )


BEATS = [travel, guess_forms]
