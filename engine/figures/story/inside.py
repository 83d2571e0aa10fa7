"""The end of chapter 3: one block, opened up to show its two parts."""

from dataclasses import replace

import torch
from markupsafe import Markup

from ..film.frame import Frame, curve, straight
from ..film.parts import heading
from ..film.reel import Words
from ..film.words import sentences
from ..glossary import explained as say
from .lanes import Lanes
from .script import Script

Span = tuple[float, float]  # along the lanes


def _whom(script: Script) -> str:
    return "earlier lanes" if script.trace.causal else "each other"


def _notes(script: Script) -> dict[str, str]:
    config, alone = script.config, "each lane is worked on alone"
    chosen = f"each lane uses {config.experts_used} of {config.n_experts} experts"
    return {
        "attention": f"lanes read from {_whom(script)}",
        "feed_forward": chosen if config.n_experts else alone,
    }


def _curves(script: Script, lanes: Lanes, span: Span) -> None:
    block = lanes.n_reading + script.facts.layer
    lanes.curves("inside", {block: (span[0] + 8, span[1] - 8)}, script.cast.reader)


def _networks(script: Script, lanes: Lanes, span: Span) -> None:
    """A box on each lane. In a mixture it has a square for each expert, lit if it is chosen."""
    frame, first = lanes.frame, script.cast.written_from
    for slot in (slot for slot in lanes.slots if slot.start >= first):
        name, area = f"network {slot.start}", lanes.on_lane(slot.start, span, frame.pick(26, 20))
        if script.config.n_experts and len(slot) == 1:
            shares = script.trace[f"{script.facts.layer}.feed_forward.router_shares"]
            own = shares[slot.start - first]
            laid, tip = frame.pick(own, own[:, None]), "The share of expert {cell}: {value}"
            frame.cells(name, area.grown(-3), laid, 0, "feed_forward", "feed_forward", tip=tip)
        else:
            fill = "" if script.config.n_experts else "feed_forward_fill"
            frame.box(name, area, fill, "feed_forward", 6)


def _in_turn(script: Script, lanes: Lanes) -> None:
    frame, notes = lanes.frame, _notes(script)
    reading, working = frame.pick(((370, 790), (850, 1110)), ((160, 320), (345, 425)))
    frame.box("attention", lanes.area(reading, lanes.edges), "", "attention", 10)
    lanes.tracks(script.cast.reader)
    _curves(script, lanes, reading)
    _networks(script, lanes, working)
    parts = [("attention", reading, "1. Attention"), ("feed_forward", working, "2. Feed-forward")]
    for colour, (start, end), title in parts:
        middle = (start + end) / 2
        if frame.is_tall:
            frame.text(f"{colour} title", 48, middle, title[3:], colour, 15, bold=True, turn=-90)
        else:
            heading(frame, colour, middle, 30, title, notes[colour], colour)


def _side_by_side(script: Script, lanes: Lanes) -> None:
    """Each lane forks, runs through both parts at once, and joins up again."""
    frame, notes, reader = lanes.frame, _notes(script), script.cast.reader
    span = frame.pick((470, 930), (200, 370))
    upper = replace(lanes, last_edge=frame.pick(222, 196), margin=frame.pick(-26, 0))
    lower = replace(lanes, margin=frame.pick(197, 156))
    halves = {"attention": (upper, "Attention"), "feed_forward": (lower, "Feed-forward")}
    for colour, (half, title) in halves.items():
        frame.box(colour, half.area(span, half.edges), "", colour, 10)
        place = half.point(sum(span) / 2, half.edges[0] - frame.pick(20, 12))
        words = frame.pick(f"{title}: {notes[colour]}", title)
        turn = frame.pick(0, -90)
        frame.text(f"{colour} title", *place, words, colour, frame.medium, bold=True, turn=turn)
    for slot in lanes.slots:
        own, route = lanes.across(slot.start), ""
        start, fork, join, end = (
            lanes.point(at, own) for at in frame.pick((124, 330, 1070, 1156), (76, 140, 430, 446))
        )
        for half in (upper, lower):
            enters, leaves = (half.point(at, half.across(slot.start)) for at in span)
            route += curve(fork, enters, frame.is_tall) + straight(enters, leaves)
            route += curve(leaves, join, frame.is_tall)
        lanes.track(slot, reader, straight(start, fork) + route + straight(join, end))
    _curves(script, upper, span)
    _networks(script, lower, (span[0] + 30, span[1] - 30))
    if not frame.is_tall:
        frame.text("joined", 1070, 30, "both are added", "muted")


def _how(script: Script) -> Markup | str:
    if script.facts.cross:
        return f"Here attention runs twice: within the {script.output}, and then to your sentence."
    if script.config.side_by_side:
        return "Most models run them in turn. Here both read the same vector, and both add to it."
    alone = say("is sent to a few [[experts|expert]]") if script.config.n_experts else ""
    whom = _whom(script)
    return say("First the lanes read from {}, then each {}.", whom, alone or "is worked on alone")


def _why(script: Script) -> Markup | str:
    facts = script.facts
    if facts.clue is not None:
        clue = script.cast.name(facts.clue)
        return say("In this one, {} reads a clue from {}.", script.reader, clue)
    if facts.asked_head:
        return "This is the block that you chose."
    return "No one reading stands out for this guess, so this block is just an example."


def inside(script: Script, frame: Frame) -> Words:
    cast, facts, is_forked = script.cast, script.facts, script.config.side_by_side
    by_now = [facts.text["final"]] if facts.cross else []
    by_now.append(script.trace.hidden(facts.layer))
    flow = replace(script.flow, vectors=torch.cat(by_now)[cast.lanes])
    lanes = Lanes(frame, cast, flow, *frame.pick((1150, 445), (440, 352)))
    bottom = (lanes.last_edge if is_forked else lanes.edges[1]) + frame.pick(10, 6)
    whole = lanes.area((lanes.start, lanes.end), (2, bottom))
    frame.box(f"block {lanes.n_reading + facts.layer}", whole, "panel", "line", 14, opacity=0.7)
    (_side_by_side if is_forked else _in_turn)(script, lanes)
    lanes.tokens(cast.reader)
    lanes.headings(cast.reader, about_blocks=False)
    if not frame.is_tall:
        frame.text("by now", 177, 36, "by now", "muted")
    x, y, turn = frame.pick((292, 30, 0), (20, 284, -90))
    frame.text("which block", x, y, f"Block {facts.layer}", size=frame.large, bold=True, turn=turn)
    for shape in frame.shapes:
        if shape.name.startswith("inside "):
            lanes.uncover(shape.name, 0.65, 1)
    return Words(
        say(
            "Every block has two parts: [[attention]]{} [[feed-forward|feed-forward network]]{}.",
            *((" and", ", side by side") if is_forked else (", then", "")),
        ),
        sentences(_how(script), _why(script)),
        script.link("Explore blocks", "block"),
        moves=2.2,
    )


BEATS = [inside]
