"""Chapter 2: each token's number becomes a vector."""

import math

import torch

from ...model.positions import angles
from .. import wording
from ..film.frame import Frame, straight
from ..film.parts import UNDER_NUMBERS, chip, first_of, heading, legend, limit_of, shown, vector
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import number, quoted, sentences
from ..glossary import explained as say
from .cast import token_names
from .script import Script
from .table import Band, Table

ROWS = 5
CLEARLY_ALIKE = 0.15  # above the usual cosine


def _tokens(script: Script, frame: Frame) -> Table:
    table = Table(frame, script.cast, script.cast.prompt_slots(frame))
    table.chips({script.facts.example: "example"}, "faint")
    return table


def _row(frame: Frame, at: int) -> Area:
    return frame.pick(Area(330, 140 + 54 * at, 560, 38), Area(96, 80 + 66 * at, 260, 30))


def _row_label(frame: Frame, name: str, area: Area, label: str, is_own: bool) -> None:
    place = frame.pick((area.x - 20, area.middle[1]), (area.x, area.y - 15))
    colour, anchor = "ink" if is_own else "muted", frame.pick("end", "start")
    room = frame.pick(290, 190)
    frame.text(name, *place, label, colour, frame.large, anchor, room, bold=is_own)


def _limit(script: Script, frame: Frame) -> float:
    """One scale for both beats, so that the row keeps its colours."""
    own = script.cast.ids[script.facts.example]
    return limit_of(script.model.network.embedding.table[own, : shown(frame)])


def row(script: Script, frame: Frame) -> Words:
    cast, lane, config = script.cast, script.facts.example, script.config
    own, rows = cast.ids[lane], script.model.network.embedding.table
    first = max(0, min(own - ROWS // 2, len(rows) - ROWS))
    ids = range(first, min(len(rows), first + ROWS))
    limit = _limit(script, frame)
    _tokens(script, frame)
    x, y = frame.pick((610, 92), (226, 10))
    title = frame.pick("A table with a row for each token", "A table: a row for each token")
    heading(frame, "table", x, y, title, first_of(frame, config.d_model), "ink")
    for at, (id_, name) in enumerate(zip(ids, token_names(script.model, ids), strict=True)):
        area, is_own = _row(frame, at), id_ == own
        shape = f"row of {lane}" if is_own else f"row {id_}"
        frame.cue(
            shape, *((0.7, 1) if is_own else (0.55, 0.8)), **({"wipe_x": 1} if is_own else {})
        )
        place = frame.pick((area.x - 46, area.middle[1]), (area.x + 22, area.y - 15))
        colour = "main" if is_own else "muted"
        frame.text(
            f"id {lane}" if is_own else shape, *place, str(id_), colour, frame.large, bold=is_own
        )
        beside = frame.pick((area.right + 20, area.middle[1]), (area.x + 56, area.y - 15))
        frame.text(
            f"row {id_} is",
            *beside,
            name,
            "ink" if is_own else "muted",
            frame.large,
            "start",
            200,
            bold=is_own,
        )
        scale, edge = (limit, "main") if is_own else (limit * UNDER_NUMBERS, "")
        vector(frame, shape, area, rows[id_], f"row {id_}", scale, edge, numbered=is_own)
    if not frame.is_tall:
        frame.text("ids are", 284, 114, "number", "muted")
        frame.text("names are", 910, 114, "token", "muted", anchor="start")
    frame.text("fainter", *frame.pick((800, 432), (230, 438)), "fainter: nearer to zero", "muted")
    x, y, apart = frame.pick((380, 432, 160), (110, 412, 125))
    legend(frame, (x, y), (x + apart, y), "above zero", "below zero")
    return Words(
        say("That number picks a row of a table: the token's [[vector]]."),
        say(
            "A vector is a list of numbers, drawn here as colours. These {:,} are all that the "
            "model knows about {} so far.",
            config.d_model,
            cast.name(lane),
        ),
        script.prompt_link("Explore vectors", "embeddings", tab="lookup"),
        moves=2.2,
    )


def alike(script: Script, frame: Frame) -> Words:
    facts, cast, lane = script.facts, script.cast, script.facts.example
    rows, found = script.model.network.embedding.table, facts.neighbours
    ids = [cast.ids[lane], *(id_ for id_, _ in found)]
    names, limit = token_names(script.model, ids), _limit(script, frame) * UNDER_NUMBERS
    _tokens(script, frame)
    x, y = frame.pick((610, 92), (226, 10))
    under = first_of(frame, script.config.d_model)
    heading(frame, "nearest", x, y, "The rows that are most like it", under, "ink")
    vector(frame, f"row of {lane}", _row(frame, 0), rows[ids[0]], f"row {ids[0]}", limit, "main")
    _row_label(frame, "own row", _row(frame, 0), cast.label(lane), True)
    if not frame.is_tall:
        heading(frame, "likeness", 1030, 149, "likeness", "1 is a perfect match", "ink")
    for at, (id_, cosine) in enumerate(found, 1):
        area, name = _row(frame, at), f"near {at}"
        frame.cue(name, 0.4 + 0.1 * at, 0.6 + 0.1 * at)
        vector(frame, name, area, rows[id_], f"row {id_}", limit)
        _row_label(frame, name, area, names[at], False)
        if frame.is_tall:
            frame.text(
                f"{name} is", area.right, area.y - 15, f"likeness {number(cosine)}", anchor="end"
            )
        else:
            bar = Area(930, area.y + 7, max(2, 170 * cosine), 24)
            frame.box(name, bar, "main_fill", radius=4)
            frame.text(f"{name} is", bar.right + 10, bar.middle[1], number(cosine), anchor="start")
        frame.cues[f"{name} is"] = frame.cues[name]
    link = script.prompt_link("Explore vectors", "embeddings")
    if not found:
        return Words(
            say("Each token has a vector of its own."), say("This model has no others."), link
        )
    best = found[0][1]
    is_alike = best > facts.usual_cosine + CLEARLY_ALIKE
    return Words(
        say("Tokens that are used alike tend to have similar vectors.")
        if is_alike
        else say("No other token has a vector much like that of {}.", cast.name(lane)),
        say(
            "The nearest different word to {} is {}, with a [[likeness|cosine]] of {}. "
            "Two tokens picked at random average {}.",
            cast.name(lane),
            quoted(names[1]),
            number(best),
            number(facts.usual_cosine),
        ),
        link,
    )


def _angles(script: Script, table: Table, numbers: Band, dials: Band) -> None:
    frame, config = table.frame, script.config
    table.heading("place", numbers, frame.pick("where it is", "where"), "its place")
    width = config.turned_width
    table.heading(
        "angle", dials, frame.pick("as an angle", "angle"), f"first of {width // 2}", "main"
    )
    turns = angles(
        torch.arange(len(script.facts.text)), width, config.position_base, config.rotary_slowing
    )
    for lane, slot in table.tokens:
        frame.text(f"place {lane}", *table.area(slot, numbers).middle, str(lane), size=24)
        angle = float(turns[lane, 0])
        (x, y), radius = table.area(slot, dials).middle, frame.pick(28, 16)
        tip = f"{math.degrees(angle):.0f}°"
        dial = Area.around(x, y, 2 * radius, 2 * radius)
        frame.box(f"angle {lane}", dial, "panel", "line", radius, tip=tip)
        hand = straight((x, y), (x + radius * math.sin(angle), y - radius * math.cos(angle)))
        frame.line(f"angle {lane}", hand, "main", 3)
    table.one_by_one("angle", 0.6, 1)


def _distances(script: Script, table: Table, steps: Band, bonuses: Band) -> Words:
    """What one head adds to its scores, when the example token does the reading."""
    frame, cast, lane = table.frame, script.cast, script.facts.example
    added = script.facts.distance_bonuses
    whose = frame.pick(f"from {cast.plain_name(lane)}", "")
    table.heading("place", steps, frame.pick("how far it is", "how far"), whose)
    table.heading("bonus", bonuses, "bonus", "of head 0", "attention")
    for at, slot in table.tokens:
        far = f"{abs(at - lane)} {'ahead' if at > lane else 'back'}" if at != lane else "itself"
        area = table.area(slot, steps)
        frame.text(f"place {at}", *area.middle, far, size=frame.medium, room=area.width)
        if at <= lane or not script.facts.text.causal:
            area, bonus = table.area(slot, bonuses), number(float(added[at]))
            chip(frame, f"bonus {at}", area, bonus, "plain")
    table.one_by_one("bonus", 0.6, 1)
    return Words(
        say("Nothing is added for a token's place. This model goes by distance."),
        say(
            "Order matters: “dog bites man” is not “man bites dog”. Later, when {} reads the "
            "others, each [[head]] adds a learned bonus for [[how far|relative position]] each is.",
            cast.name(lane),
        ),
        script.prompt_link("Explore places", "positions"),
    )


def place(script: Script, frame: Frame) -> Words:
    text, config, cast = script.facts.text, script.config, script.cast
    table = Table(frame, cast, cast.prompt_slots(frame))
    goes_by_distance = config.positions == "relative" and not text.is_off("positions")
    table.chips({script.facts.example: "example"} if goes_by_distance else {})
    link = script.prompt_link("Explore places", "positions")
    own, total = text["embedding.scaled"], text["embedding.sum"]
    bands = frame.pick([(90, 44), (220, 44), (350, 44)], [(84, 80), (182, 80), (280, 79)])
    is_scaled = not torch.equal(own, text["embedding.rows"])
    times = f"its row × {config.embedding_scale:.3g}" if is_scaled else "its row"
    table.heading("own", bands[0], frame.pick("what it is", "what"), times)
    if "embedding.positions" not in text:
        table.vectors("vector", bands[0], own, "vector")
        if goes_by_distance:
            return _distances(script, table, bands[1], bands[2])
        if config.positions == "rotary" and not text.is_off("positions"):
            _angles(script, table, bands[1], bands[2])
            return Words(
                say("Every token has its vector now, but that doesn't say where it stands."),
                say(
                    "Order matters: “dog bites man” is not “man bites dog”. "
                    "This model makes each place into angles, and [[turns|rotary position]] some "
                    "numbers by them later.{}",
                    " Its slowest turns are slowed further, to suit long texts."
                    if config.rotary_slowing
                    else "",
                ),
                link,
            )
        return Words(
            say("Every token has its vector now, but nothing says where it stands."),
            say("Most models add numbers for each place here. In this run, places are left out."),
            link,
        )
    lanes = [lane for lane, _ in table.tokens]
    limit = limit_of(total[lanes, : shown(frame)])
    table.vectors("row of", bands[0], own, "row", limit=limit)
    table.heading("place", bands[1], frame.pick("where it is", "where"), "its place")
    table.vectors("place", bands[1], total - own, "place", limit=limit)
    table.heading("sum", bands[2], "both", "new vector", "main")
    table.vectors("vector", bands[2], total, "vector", "main", limit=limit)
    for lane, slot in table.tokens:
        for sign, (start, thick), (after, _) in zip("+=", bands, bands[1:], strict=False):
            between = table.area(slot, (start + thick, after - start - thick))
            frame.text(f"{sign} {lane}", *between.middle, sign, "muted", frame.pick(28, 16))
    table.one_by_one("row of", 0.2, 0.5)
    for name in ("+", "place"):
        table.one_by_one(name, 0.45, 0.75)
    for name in ("=", "vector"):
        table.one_by_one(name, 0.7, 1)
    frame.cue(f"row of {script.facts.example}", 0.05, 0.4)
    also = "which sentence it is in" if config.n_segments > 1 else wording.segment(config)
    segments = f"This model also adds {also}." if config.n_segments else ""
    return Words(
        say("Each token's place in the text is added to its vector."),
        sentences(
            "Order matters: “dog bites man” is not “man bites dog”. So every place has its own "
            "list of numbers too.",
            segments,
        ),
        link,
        moves=2.6,
    )


BEATS = [row, alike, place]
