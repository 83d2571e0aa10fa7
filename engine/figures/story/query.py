"""Chapter 4 opens: one token's vector becomes its query."""

from ...analysis import attention
from ..film.frame import Frame, straight
from ..film.parts import first_of, heading, shown, vector
from ..film.reel import Words
from ..film.shapes import Area
from ..glossary import explained as say
from .reading import link, written_out
from .script import Script
from .table import Table, token_chip


def query_weights(script: Script, frame: Frame, area: Area) -> None:
    facts, first = script.facts, script.facts.head * script.config.d_k
    weights = attention.attention_part(script.trace, facts.layer, facts.cross).query.weight
    corner = weights[first : first + min(shown(frame), script.config.d_k), : shown(frame)].T
    tip = "The weight in row {row}, column {column}: {value}"
    frame.cells("weights", area, corner, tip=tip, chooses=bool(frame.variants))


def query(script: Script, frame: Frame) -> Words:
    facts, cast, config = script.facts, script.cast, script.config
    count, whose = min(shown(frame), config.d_k), script.plain_reader
    own, grid, made, panel = frame.pick(
        (
            Area(150, 200, 290, 34),
            Area(510, 112, 230, 230),
            Area(820, 200, 290, 34),
            Area(80, 380, 1000, 68),
        ),
        (
            Area(150, 22, 200, 28),
            Area(175, 98, 150, 150),
            Area(175, 292, 150, 28),
            Area(1, 358, 358, 88),
        ),
    )
    sums = [
        attention.projection(
            script.trace, facts.layer, facts.head, facts.cross, "query", facts.position, at
        )
        for at in range(count)
    ]
    for at, sum_ in enumerate(sums):
        variant, column, cell = frame.variant(), grid.cell(count, at), made.cell(count, at)
        variant.box("column", column.grown(2), "", "ink", 4)
        variant.box("cell", cell.grown(2), "", "ink", 4)
        x = cell.middle[0]
        variant.line(
            "to the sum", straight((x, cell.bottom + 4), (x, panel.y)), "muted", dashed=True
        )
        said = written_out(sum_)
        below = panel.middle[0], panel.y + frame.pick(47, 58)
        variant.note("sum", *below, panel.width - 24, said, "ink", centred=True)
    reader = range(cast.reader, cast.reader + 1)
    if not frame.is_tall:
        table = Table(frame, cast, cast.slots(frame))
        for slot in table.slots:
            if slot != reader:
                token_chip(frame, cast, slot, table.area(slot, (6, 40)), "faint")
    token_chip(
        frame, cast, reader, frame.pick(Area(10, 195, 122, 44), Area(1, 2, 120, 32)), "reader"
    )
    values = facts.own(facts.sublayer, "input")
    vector(frame, f"vector {cast.reader}", own, values, f"the vector of {whose}", stroke="main")
    query_weights(script, frame, grid)
    unturned = values.new_tensor([sum_.total for sum_ in sums])
    vector(frame, "query", made, unturned, "the query", stroke="query", chooses=True)
    frame.box("sum panel", panel, "panel", radius=12)
    how = "The marked number: vector × column, pair by pair"
    frame.text("sum panel", panel.middle[0], panel.y + 19, how, "muted", room=panel.width - 12)
    titles = [
        ("own", own, f"its vector{script.copy}", first_of(frame, config.d_model), "main"),
        (
            "weights",
            grid,
            "weights",
            f"a corner of the {config.d_model:,} × {config.d_k} grid",
            "ink",
        ),
        ("query", made, "query", first_of(frame, config.d_k), "query"),
    ]
    for name, area, title, note, colour in titles:
        if not frame.is_tall:
            heading(frame, name, area.middle[0], area.y - 44, title, note, colour)
        else:
            y = {"own": 48, "weights": 160, "query": 296}[name]
            frame.text(f"{name} title", 1, y, title, colour, 15, "start", bold=True)
            frame.note(f"{name} note", 1, y + 18, 150, note, anchor="start")
    for sign, wide, tall in (("×", (475, 217), (250, 75)), ("=", (780, 217), (250, 270))):
        frame.text(sign, *frame.pick(wide, tall), sign, "muted", frame.pick(34, 24))
    for slot in cast.slots(frame):
        frame.cue(f"token {slot.start}", 0.08, 0.38)
    for name in (f"token {cast.reader}", f"vector {cast.reader}"):
        frame.cue(name, 0.15, 0.45)
    for name in ("weights", "weights title", "weights note", "×", "own title", "own note"):
        frame.cue(name, 0.4, 0.6)
    frame.cue("query", 0.6, 0.9, wipe_x=1)
    for name in ("column", "cell", "to the sum", "sum", "sum panel"):
        frame.cue(name, 0.85, 1)
    return Words(
        say("First, {} works out what to look for: its [[query]].", script.reader),
        say(
            "Its vector{} is multiplied by a grid of [[learned|training]] numbers: [[weights]]. "
            "Click a column to check its sum.",
            say(", [[rescaled|norm]] to a standard size,") if script.copy else "",
        ),
        link(script, "qkv"),
        variant=int(unturned.abs().argmax()),
        moves=2.8,
    )


BEATS = [query]
