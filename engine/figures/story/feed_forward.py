"""Chapter 5: the vector widens into neurons, and narrows again."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...analysis import feed_forward
from ..film.frame import Frame, arrow, curve, straight
from ..film.reel import Words
from ..film.shapes import Area
from ..glossary import explained as say
from ..markup import Event, counted
from .cast import number, sentences
from .parts import first_of, heading, limit_of, shown, vector
from .script import Script

MOST_DRAWN = 4096
LEAST_HELP = 0.02  # of a score


def _own(script: Script, name: str) -> Tensor:
    return script.facts.own("feed_forward", name)


def _link(script: Script) -> tuple[str, Event] | None:
    return script.link("Explore neurons", "feed_forward", neuron=script.facts.neuron)


def _drawn(script: Script) -> range:
    """All of them, or as many as fit, with the one that helps most among them."""
    first = script.facts.neuron // MOST_DRAWN * MOST_DRAWN
    return range(first, min(script.config.d_ff, first + MOST_DRAWN))


def _layout(script: Script, frame: Frame) -> tuple[Area, int, int]:
    """The neurons' area, columns and rows."""
    count, room = len(_drawn(script)), frame.pick(Area(330, 62, 500, 385), Area(30, 112, 300, 200))
    columns = min(count, 8 * round(math.sqrt(count * room.width / room.height) / 8) or 4)
    rows = math.ceil(count / columns)
    side = min(room.width / columns, room.height / rows)
    return Area.around(*room.middle, side * columns, side * rows), columns, rows


def _neurons(script: Script, frame: Frame, name: str, opacity: float = 1) -> Area:
    """It draws the vector that goes in, too."""
    area, columns, rows = _layout(script, frame)
    drawn, d_ff = _drawn(script), script.config.d_ff
    own = frame.pick(Area(6, 238, 200, 34), Area(186, 8, 168, 28))
    x, y, anchor = frame.pick((106, 194, "middle"), (0, 12, "start"))
    whose, count = f"vector of {script.plain_reader}", first_of(frame, script.config.d_model)
    heading(frame, "in", x, y, whose, count, "main", anchor=anchor, room=frame.pick(212, 176))
    vector(frame, "normed", own, _own(script, "input"), f"the {whose}", stroke="main")
    if frame.is_tall:
        frame.line("widens", arrow((270, 44), (270, 76)), "muted")
        frame.text("by weights", 258, 58, "× weights", "muted", anchor="end")
    else:
        fan = (curve((own.right + 4, 255), (area.x - 6, y), False) for y in (area.y, area.bottom))
        frame.line("widens", "".join(fan), "feed_forward", opacity=0.6)
        frame.text("by weights", 106, 300, "× weights", "muted")
    values = _own(script, name)[drawn.start : drawn.stop]
    scaled_by = values if script.config.gated else _own(script, "activated")
    limit = float(scaled_by.abs().quantile(0.995)) or limit_of(values)
    grid = F.pad(values, (0, columns * rows - len(values)), value=torch.nan).view(rows, columns)
    first = f" after number {drawn.start}" if drawn.start else ""
    tip = f"Neuron {{cell}}{first}: {{value}}"
    frame.cells("neurons", area, grid, limit, "feed_forward", tip=tip, opacity=opacity)
    title = f"{d_ff:,} neurons" if len(drawn) == d_ff else f"{len(drawn):,} of {d_ff:,} neurons"
    if frame.is_tall:
        frame.text(
            "neurons title",
            180,
            area.y - 16,
            f"{title}, one to a square",
            "feed_forward",
            15,
            bold=True,
        )
    else:
        heading(
            frame, "neurons", area.middle[0], area.y - 42, title, "one to a square", "feed_forward"
        )
    return area


def widen(script: Script, frame: Frame) -> Words:
    _neurons(script, frame, "expanded")
    frame.cue("normed", 0.1, 0.45)
    frame.cue("widens", 0.4, 0.6, wipe_x=1)
    frame.cue("neurons", 0.5, 1, **{frame.pick("wipe_x", "wipe_y"): 1})
    x, y = frame.pick((880, 215), (60, 360))
    for at, (colour, words) in enumerate(
        [("positive", "above zero: it responds"), ("negative", "below zero: it doesn't")]
    ):
        frame.box(words, Area.around(x, y + 38 * at, 20, 20), colour, radius=3)
        frame.text(words, x + 20, y + 38 * at, words, size=frame.pick(19, 15), anchor="start")
    return Words(
        say("Now feed-forward: {:,} small detectors test the vector.", script.config.d_ff),
        say(
            "Each is called a [[neuron]]. It multiplies the vector's numbers by weights of its own "
            "and adds them up, to see how well the vector fits its pattern."
        ),
        _link(script),
        moves=2.4,
    )


def _rule(script: Script, frame: Frame) -> None:
    """The activation as a graph."""
    area = frame.pick(Area(890, 150, 240, 190), Area(170, 335, 170, 96))
    given, result = feed_forward.activation_curve(script.trace, script.facts.layer)
    low = min(-1.0, float(result.min()))

    def place(x: float, y: float) -> tuple[float, float]:
        return area.x + area.width * (x + 4) / 8, area.y + area.height * (4 - y) / (4 - low)

    frame.line(
        "axes", straight(place(-4, 0), place(4, 0)) + straight(place(0, low), place(0, 4)), "line"
    )
    points = [*map(place, given[::2].tolist(), result[::2].tolist())]
    frame.line("rule", straight(*points), "feed_forward", 3.5)
    frame.cue("rule", 0.15, 0.45, wipe_x=1)
    zero_x, zero_y = place(0, 0)
    frame.text("goes in", area.right, zero_y + 16, "goes in →", "muted", anchor="end")
    frame.text("comes out", zero_x - 8, area.y + 8, "comes out ↑", "muted", anchor="end")
    frame.text("zero", zero_x - 10, zero_y + 18, "0", "muted")
    x, y, anchor = frame.pick((1010, 122, "middle"), (20, 380, "start"))
    frame.text("rule title", x, y, "the rule", "feed_forward", frame.large, anchor, bold=True)
    frame.cue_the_rest(0.1, 0.3)


def activation(script: Script, frame: Frame) -> Words:
    frame.cue("neurons", 0.45, 1)
    _neurons(script, frame, "activated")
    _rule(script, frame)
    config, quiet = script.config, int((_own(script, "expanded") <= 0).sum())
    if script.is_off("activation"):
        return Words(
            say("A rule should quieten the neurons that don't respond, but it is off."),
            say(
                "Without this [[activation]], all {:,} pass their totals on unchanged.",
                config.d_ff,
            ),
            _link(script),
        )
    how_many = "most" if 2 * quiet > config.d_ff else "some" if quiet else "none"
    return Words(
        say("A simple rule quietens {} of them.", how_many),
        sentences(
            say(
                "This [[activation]] turns totals below zero into {}: here, {:,} of the {:,}.",
                "zero" if config.activation == "relu" else "nearly zero",
                quiet,
                config.d_ff,
            ),
            "Then each is multiplied by a second total of its own, which may be negative."
            if config.gated
            else "The others are said to fire.",
        ),
        _link(script),
        moves=2.6,
    )


def best_neuron(script: Script, frame: Frame) -> Words:
    facts, neuron = script.facts, script.facts.neuron
    area, columns, rows = _layout(script, frame)
    _neurons(script, frame, "activated", opacity=0.45)
    row, column = divmod(neuron - _drawn(script).start, columns)
    cell = area.cell(columns, column, rows, row)
    strength, effect = float(_own(script, "activated")[neuron]), float(facts.neuron_effects[neuron])
    if effect < LEAST_HELP:
        why = "This part is switched off." if script.is_off("feed_forward") else ""
        return Words(
            say("In this block, no one neuron does much for {}.", script.answer),
            sentences(why, f"None that fires pushes it up directly by even {LEAST_HELP}."),
            _link(script),
        )
    card = frame.pick(Area(870, 130, 288, 230), Area(1, 326, 358, 122))
    edge = frame.pick((card.x, card.middle[1]), (card.middle[0], card.y))
    frame.line("points", straight(cell.middle, edge), "ink")
    frame.box("ring", Area.around(*cell.middle, *[max(22, cell.width + 12)] * 2), "page", "ink", 30)
    frame.box("the neuron", cell.grown(1.5), "positive" if strength > 0 else "negative", radius=2)
    frame.cue("ring", 0.2, 0.6, **Area.around(*cell.middle, 90, 90).rounded())
    frame.box("card", card, "panel", "feed_forward", 12)
    frame.text(
        "card",
        card.middle[0],
        card.y + frame.pick(28, 18),
        f"neuron {neuron}",
        "feed_forward",
        frame.large,
        bold=True,
    )
    lines = [
        ("what it passes on" if script.config.gated else "how strongly it fires", number(strength)),
        (f"× its link to “{script.guess_names[0]}”", number(effect / strength)),
        ("= its push", number(effect)),
    ]
    for at, (what, value) in enumerate(lines):
        y = card.y + frame.pick(82 + 52 * at, 48 + 27 * at)
        frame.text(f"what {at}", card.x + 12, y, what, anchor="start", room=card.width - 72)
        frame.text(f"is {at}", card.right - 12, y, value, size=frame.large, anchor="end", bold=True)
    return Words(
        say("Of this block's neurons, number {} helps {} most.", neuron, script.answer),
        sentences(
            "A neuron that fires pushes some possible answers up and others down.",
            f"This one's push is {number(effect)}, and the head's was {number(facts.effect)}.",
            "The guess comes from many such pushes.",
        ),
        _link(script),
    )


def narrow(script: Script, frame: Frame) -> Words:
    area, facts = _neurons(script, frame, "activated"), script.facts
    keeps = not script.is_off("residual")
    rows = [
        ("before", "", "its vector so far", _own(script, "stream_in"), "main"),
        (
            "pushes",
            "+" if keeps else "→",
            "all the neurons' pushes",
            _own(script, "output"),
            "feed_forward",
        ),
        ("last vector", "=", "its new vector", _own(script, "sum"), "main"),
    ]
    limit = limit_of(*(values[: shown(frame)] for *_, values, _ in rows))
    for at, (name, sign, title, values, colour) in enumerate(rows):
        place = frame.pick(Area(936, 128 + 110 * at, 218, 34), Area(186, 330 + 42 * at, 168, 28))
        vector(frame, name, place, values, title, limit, colour)
        x, y, anchor = frame.pick(
            (place.middle[0], place.y - 20, "middle"), (0, place.middle[1], "start")
        )
        frame.text(
            f"{name} title",
            x,
            y,
            title,
            colour,
            frame.pick(19, 14),
            anchor,
            frame.pick(220, 156),
            bold=True,
        )
        x, y = frame.pick((place.middle[0], place.y - 52), (place.x - 16, place.middle[1]))
        frame.text(f"{name} sign", x, y, sign, "muted", frame.pick(30, 22))
        for part in ("", " title", " sign"):
            frame.cue(name + part, *[(0.55, 0.7), (0.35, 0.55), (0.75, 0.95)][at])
    if not frame.is_tall:
        fan = (curve((area.right + 6, y), (930, 255), False) for y in (area.y, area.bottom))
        frame.line("narrows", "".join(fan), "feed_forward", opacity=0.6)
        frame.cue("narrows", 0.15, 0.4, wipe_x=1)
    left = script.trace.n_layers - facts.layer - 1
    if script.is_off("feed_forward"):
        caption = say("Feed-forward is switched off here, so it adds nothing.")
    elif keeps:
        caption = say("All their pushes are summed up, and added to the lane.")
    else:
        caption = say("Adding is switched off here, so their pushes replace the vector.")
    after = f"Still to come: {counted(left, 'block')} of the same design, with other weights."
    return Words(
        caption,
        sentences(
            f"That narrows {script.config.d_ff:,} numbers back to {script.config.d_model:,}, "
            f"and ends block {facts.layer}.",
            after if left else "It was the last one.",
        ),
        script.link("Explore blocks", "block"),
        moves=2.4,
    )


BEATS = [widen, activation, best_neuron, narrow]
