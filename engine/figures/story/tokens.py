"""Chapter 1: the sentence becomes tokens, and the tokens numbers."""

from collections.abc import Sequence
from itertools import pairwise

from markupsafe import Markup

from ...checkpoints import catalogue
from ..film.frame import Frame, arrow, straight
from ..film.lettering import width_of
from ..film.parts import chip
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import sentences, spoken
from ..glossary import explained as say
from ..markup import counted, event
from .cast import Cast
from .script import Script
from .table import token_chip


def _flowed(
    frame: Frame, widths: Sequence[float], gaps: Sequence[float], pitch: float, middle: float
) -> list[tuple[float, float]]:
    """The middles of things set in centred lines, as words are."""
    lines: list[list[float]] = [[]]
    ends = [0.0]
    for width, gap in zip(widths, gaps, strict=True):
        if lines[-1] and ends[-1] + gap + width > frame.width - 4:
            lines.append([])
            ends.append(0.0)
        ends[-1] += width + (gap if lines[-1] else 0)
        lines[-1].append(ends[-1] - width / 2)
    top = middle - pitch * (len(lines) - 1) / 2
    return [
        (x + (frame.width - end) / 2, top + pitch * row)
        for row, (line, end) in enumerate(zip(lines, ends, strict=True))
        for x in line
    ]


def _follows_a_space(cast: Cast, lane: int) -> bool:
    label = cast.spelt[lane].label
    if cast.model.tokenizer.kind in ("word", "WordPiece"):
        return label[0].isalnum() or bool(cast.mark(lane))
    return label[0] == "·" or cast.spelt[lane].part > 0


def _is_added(cast: Cast, slot: range) -> bool:
    """By the model, and not typed."""
    typed = cast.model.tokenizer.own_places(len(cast.prompt))[int(cast.has_bos) :]
    return len(slot) == 1 and slot.start not in typed


def _goal(script: Script) -> str:
    if script.can.read_source:
        return f"the next word of its {script.output}"
    if script.can.classify:
        return "which label fits your text"
    return "the missing word" if script.can.fill_blanks else "what comes next"


def one_job(script: Script, frame: Frame) -> Words:
    cast, size, middle = script.cast, frame.pick(36, 21), frame.width / 2
    every = cast.prompt_slots(frame)
    # A character that takes several tokens is written once.
    repeats = {
        after
        for before, after in pairwise(every)
        if len(before) == len(after) == 1 and cast.spelt[after.start].part > 1
    }
    slots = [slot for slot in every if not _is_added(cast, slot) and slot not in repeats] or every
    whole = {slot: cast.spelt[slot.start].character for slot in slots if len(slot) == 1}
    labels = {slot: whole.get(slot) or cast.slot_label(slot) for slot in slots}
    widths = [min(width_of(labels[slot], size), frame.pick(240, 110)) for slot in slots]
    gaps = [
        0.26 * size if len(slot) > 1 or _follows_a_space(cast, slot.start) else 0.0
        for slot in slots
    ]
    boxed = [len(slot) > 1 or bool(cast.mark(slot.start)) for slot in slots]
    widths = [width + 18 if has else width for width, has in zip(widths, boxed, strict=True)]
    places = _flowed(frame, widths, gaps, 1.5 * size, 90)
    for slot, width, place, has_box in zip(slots, widths, places, boxed, strict=True):
        area = Area.around(*place, width, 1.35 * size)
        chip(frame, f"token {slot.start}", area, labels[slot], "gap" if has_box else "bare", size)
    model = Area.around(middle, 250, frame.pick(380, 280), 84)
    frame.line("into", arrow((middle, 162), (middle, model.y - 8)), "muted", 2)
    frame.box("model", model, "panel", "line", 14)
    title = catalogue.title(script.model.name)
    frame.text(
        "model", middle, 236, title, size=frame.pick(26, 20), bold=True, room=model.width - 20
    )
    frame.text("model is", middle, 268, "the model: a program that does arithmetic", "muted")
    frame.line("out of", arrow((middle, model.bottom + 8), (middle, 338)), "muted", 2)
    name, sure = script.guess_names[0], spoken(script.facts.answer.probability)
    guess = Area.around(middle, 376, min(320, width_of(name, size) + 50), 1.5 * size)
    chip(frame, "guess 0", guess, name, "answer", size)
    frame.text("its chance", middle, 425, f"its best guess, with a chance of {sure}", "muted")
    frame.cue("into", 0.5, 0.65, wipe_y=1)
    frame.cue("out of", 0.65, 0.8, wipe_y=1)
    frame.cue("guess 0", 0.75, 0.95)
    frame.cue("its chance", 0.8, 1)
    return Words(
        say("This model has one job: to guess {}.", _goal(script)),
        say("How does it get from your words to {}? Let's follow them through it.", script.answer),
        ("See its guesses →", event({"tab": None}, page="next_token")) if script.is_live else None,
    )


def _pieces(script: Script, frame: Frame) -> list[tuple[range, Area]]:
    cast, size = script.cast, frame.pick(28, 19)
    slots = cast.prompt_slots(frame)
    numbers = frame.pick(78, 58)  # room for an id
    widths = [
        max(numbers, min(width_of(cast.slot_label(slot), size) + 26, frame.pick(240, 110)))
        for slot in slots
    ]
    places = _flowed(frame, widths, [frame.pick(14, 8)] * len(slots), frame.pick(160, 108), 195)
    return [
        (slot, Area.around(*place, width, 1.9 * size))
        for slot, place, width in zip(slots, places, widths, strict=True)
    ]


def _how_it_cuts(cast: Cast) -> Markup | str:
    kind, marks = cast.model.tokenizer.kind, {cast.mark(lane) for lane in cast.prompt}
    if "unknown word" in marks:
        return "What isn't in this model's list, it reads as “unknown”."
    if any(cast.spelt[lane].part for lane in cast.prompt):
        return "A rare character takes several tokens: 1/2 is the first of two."
    if any(_is_added(cast, range(lane, lane + 1)) for lane in cast.prompt):
        return "That includes marks that the model adds, to show where the text starts or ends."
    if kind == "character":
        return "This model takes each character as a token."
    if kind == "word":
        return "This model takes each word or sign as a token."
    return "A common word is one token, and a rare one is cut into several."


def pieces(script: Script, frame: Frame) -> Words:
    cast = script.cast
    placed = _pieces(script, frame)
    for slot, area in placed:
        token_chip(frame, cast, slot, area, "plain", frame.pick(28, 19))
    left, right = min(area.x for _, area in placed), max(area.right for _, area in placed)
    y, count = placed[-1][1].bottom + 30, counted(len(cast.prompt), "token")
    frame.line("count", straight((left, y - 12), (left, y), (right, y), (right, y - 12)), "muted")
    frame.text("count", frame.width / 2, y + 28, count, "main", frame.pick(26, 18), bold=True)
    return Words(
        say("First, your text is cut into pieces called [[tokens]]."),
        sentences(f"Yours makes {count}.", _how_it_cuts(cast)),
        script.prompt_link("Explore tokens", "tokenizer"),
        moves=1.5,
    )


def numbers(script: Script, frame: Frame) -> Words:
    cast, example, placed = script.cast, script.facts.example, _pieces(script, frame)
    for at, (slot, area) in enumerate(placed):
        look = "example" if slot.start == example else "plain"
        token_chip(frame, cast, slot, area, look, frame.pick(28, 19))
        if len(slot) == 1:
            x, y, name = area.middle[0], area.bottom, f"id {slot.start}"
            frame.line(name, arrow((x, y + 5), (x, y + frame.pick(34, 24))), "muted")
            id_, down = str(cast.ids[slot.start]), frame.pick(56, 40)
            frame.text(name, x, y + down, id_, "main", frame.pick(26, 18), bold=look == "example")
            frame.cue(name, 0.6 * at / len(placed), 0.6 * at / len(placed) + 0.4, y=y)
    return Words(
        say("Each token is swapped for its number."),
        say(
            "The model has a fixed list of {:,} tokens, and {} is number {} on it. "
            "From here on it sees no letters.",
            script.model.tokenizer.vocab_size,
            cast.name(example),
            cast.ids[example],
        ),
        script.prompt_link("Explore tokens", "tokenizer"),
    )


BEATS = [one_job, pieces, numbers]
