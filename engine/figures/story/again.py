"""Chapter 7: the token joins the text, and where the weights came from."""

from markupsafe import Markup

from ...analysis import flow
from ...analysis.prediction import top_guesses
from ..film.frame import Frame, arrow
from ..film.parts import heading
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import quoted, sentences
from ..glossary import explained as say
from .cast import Cast, names_of
from .lanes import Lanes
from .poster import ENDS, odds_title
from .query import query_weights
from .script import Script


def _why_it_stops(script: Script) -> tuple[Markup, Markup]:
    drawn = script.facts.draw.guess.id
    name = quoted(names_of(script.model, [drawn])[0])
    if script.can.classify:
        return say("Your text has its label, {}, and this model's work is done.", name), say(
            "It writes nothing. A chatbot would add a token to the end of its text, and go round "
            "again for the next one."
        )
    if script.can.fill_blanks:
        return say("{} fills the place, and this model's work is done.", name), say(
            "It only fills in blanks. A chatbot would add the token to the end of its text, and "
            "go round again for the next one."
        )
    if drawn in script.model.tokenizer.end_ids:
        return say("It drew the end mark, so it stops writing."), say(
            "Any other token would have joined the text, for all of this to run again. "
            "That is how a chatbot writes, one token at a time."
        )
    is_full = script.facts.position + 1 >= script.config.context
    why = "the text is as long as this model can read" if is_full else "the numbers would overflow"
    why = "your own edits were made for this text alone" if script.trace.patches else why
    return say("{} would join the text, for all of this to run again.", name), say(
        "That is how a chatbot writes, one token at a time. But here {}.", why
    )


def joins(script: Script, frame: Frame) -> Words:
    after = script.facts.next_pass
    cast = Cast(after, len(after) - 1, script.cast.wanted) if after else script.cast
    lanes = Lanes(
        frame, cast, flow.flow(after, cast.lanes) if after else script.flow, *frame.pick(*ENDS)
    )
    lanes.blocks()
    lanes.all_curves(cast.reader)
    lanes.tokens(cast.reader, "answer" if after else "reader")
    lanes.headings(cast.reader)
    link = script.link("Explore chances", "next_token")
    if not after:
        drawn = script.facts.draw.guess
        title = odds_title(script.model) if script.can.classify else "Drawn"
        lanes.odds(title, [(names_of(script.model, [drawn.id])[0], drawn.probability)])
        return Words(*_why_it_stops(script), link)
    is_new = [f"lane {cast.reader}", f"vector {cast.reader}"]
    is_new += [
        shape.name for shape in frame.shapes if shape.name.startswith(f"reads {cast.reader} ")
    ]
    for name in is_new:
        lanes.uncover(name, 0.45, 0.85)
    frame.cue_the_rest(0.15, 0.45)
    guesses = top_guesses(after, len(after) - 1, 5)
    names = names_of(script.model, [guess.id for guess in guesses])
    lanes.odds(
        odds_title(script.model),
        [*zip(names, (guess.probability for guess in guesses), strict=True)],
    )
    frame.cue_the_rest(0.82, 1)
    if after.causal:
        how = "No token reads ahead, so only the new lane has to be worked out."
    else:
        how = "With the mask off, every lane has to be worked out afresh."
    return Words(
        say("{} joins the text, and the model guesses again.", cast.name(cast.reader, opens=True)),
        sentences(how, "This is how a chatbot writes: one token at a time."),
        link,
        moves=3.2,
    )


def training(script: Script, frame: Frame) -> Words:
    grid = frame.pick(Area(110, 120, 280, 280), Area(4, 6, 130, 130))
    query_weights(script, frame, grid)
    total = f"{script.model.n_parameters:,} weights"
    if frame.is_tall:
        frame.text("total", 146, 44, total, size=16, anchor="start", room=210, bold=True)
        frame.note("these", 146, 68, 210, "You saw these few make the query.", anchor="start")
    else:
        heading(
            frame,
            "total",
            grid.middle[0],
            72,
            f"{total} in all",
            "You saw these few make the query.",
            "ink",
        )
    kind = "label" if script.can.classify else "token"
    steps = [
        f"Hide {'the' if script.can.classify else 'a'} {kind} of some example text",
        "Let the model guess it",
        f"Nudge every weight, so that the right {kind} gets a better chance",
    ]
    boxes = [
        frame.pick(Area(540, 70 + 120 * at, 460, 76), Area(1, 166 + 98 * at, 290, 66))
        for at in range(3)
    ]
    for at, (words, box) in enumerate(zip(steps, boxes, strict=True)):
        frame.box(f"step {at}", box, "panel", "line", 12)
        frame.note(
            f"step {at}",
            *box.middle,
            box.width - frame.pick(130, 30),
            f"{at + 1}. {words}",
            "ink",
            centred=True,
            bold=True,
        )
        if at:
            x = box.middle[0]
            frame.line(
                f"step {at}", arrow((x, boxes[at - 1].bottom + 5), (x, box.y - 5)), "muted", 2
            )
        frame.cue(f"step {at}", 0.3 + 0.17 * at, 0.47 + 0.17 * at)
    (x, top), bottom, out = (
        (boxes[0].right + 6, boxes[0].middle[1]),
        boxes[-1].middle[1],
        frame.pick(50, 26),
    )
    loop = f"M{x:.0f} {bottom:.0f}h{out}V{top:.0f}" + arrow((x + out, top), (x, top))
    frame.line("repeat", loop, "muted", 2)
    frame.text("repeat", x + out + 18, (top + bottom) / 2, "again and again", "muted", turn=90)
    frame.cue("repeat", 0.8, 1)
    frame.cue_the_rest(0.2, 0.4)
    return Words(
        say("Nobody wrote these weights. Setting them is the job of [[training]]."),
        say(
            "They start out random, and practice at guessing shapes them. "
            "You can train a small model of your own in a few seconds."
        ),
        script.link("Train your own", "training"),
        moves=3,
    )


BEATS = [joins, training]
