"""Chapter 6: the last vector becomes scores, the scores chances, and one token is drawn."""

from itertools import accumulate

from ..film.frame import Frame
from ..film.parts import chip, first_of, heading, limit_of, shown, vector
from ..film.reel import Dial, Words
from ..film.shapes import Area
from ..film.words import chance, closely, number, quoted, sentences, spoken
from ..glossary import explained as say
from ..markup import Event, action
from .cast import names_of
from .reading import written_out
from .script import Script

TEMPERATURES = [*(tenths / 10 for tenths in (*range(1, 11), *range(12, 21, 2))), 2.5, 3, 4, 5]
COLD, PLAIN, HOT = (TEMPERATURES.index(each) for each in (0.5, 1, 2))


def _link(script: Script) -> tuple[str, Event] | None:
    return script.link("Explore chances", "next_token")


def _row(frame: Frame, at: int, across: tuple[float, float], lowered: bool = False) -> Area:
    if lowered:
        top, pitch = frame.pick((176, 56), (176, 54))
    else:
        top, pitch = frame.pick((62, 56), (60, 54))
    return Area(across[0], top + pitch * at, across[1], 42)


def _names(script: Script, frame: Frame, lowered: bool = False) -> None:
    for at, name in enumerate(script.guess_names):
        area = _row(frame, at, frame.pick((110, 200), (1, 100)), lowered)
        chip(frame, f"guess {at}", area, name, "plain" if at else "answer", frame.pick(22, 15))


def _scores(script: Script, frame: Frame, across: tuple[float, float], lowered: bool) -> None:
    facts = script.facts
    x, y = _row(frame, 0, across, lowered).middle
    frame.text("score title", x, y - 44, "score", size=frame.medium, bold=True)
    for at, guess in enumerate(facts.guesses):
        tip = written_out(facts.score_of(guess.id))
        x, y = _row(frame, at, across, lowered).middle
        score = float(facts.logits[guess.id])
        words = closely(score) if 10 <= abs(score) < 1e4 else number(score, 1)
        frame.text(f"score of {at}", x, y, words, size=frame.pick(24, 16), bold=not at, tip=tip)


def scoring(script: Script, frame: Frame) -> Words:
    facts, config = script.facts, script.config
    across = frame.pick((360, 480), (112, 176))
    own = Area(across[0], frame.pick(56, 52), across[1], 36)
    whose = f"last vector of {script.plain_reader}"
    if config.output_transform:
        whose += ", reworked"
    elif not script.trace.is_off("norm"):
        whose += ", rescaled"
    if config.logit_factor != 1:
        whose += f", × {config.logit_factor:.3g}"
    kind = "label" if script.can.classify else "token"
    vector(
        frame,
        "last vector",
        own,
        facts.scored_vector,
        f"the {whose}",
        stroke="main",
    )
    count = first_of(frame, config.d_model)
    heading(
        frame,
        "last",
        own.middle[0],
        frame.pick(12, 12),
        whose,
        count,
        "main",
        room=frame.pick(600, 300),
    )
    frame.text("times", own.middle[0], 116, "×", "muted", frame.pick(30, 24))
    title = f"each {kind}'s row{frame.pick(' of weights', '')}"
    if config.output_transform:
        title = frame.pick(f"{title}, plus one more weight", "each row, + one weight")
    frame.text("rows title", own.middle[0], 153, title, size=frame.medium, bold=True)
    rows = script.model.network.output_rows[[guess.id for guess in facts.guesses]]
    limit = limit_of(rows[:, : shown(frame)])
    _names(script, frame, lowered=True)
    for at, name in enumerate(script.guess_names):
        area = _row(frame, at, across, lowered=True)
        area = area._replace(y=area.y + 4, height=34)
        vector(frame, f"output row {at}", area, rows[at], f"the row of “{name}”", limit)
        frame.text(
            f"equals {at}",
            area.right + frame.pick(44, 13),
            area.middle[1],
            "=",
            "muted",
            frame.pick(28, 18),
        )
        for part in ("guess", "output row"):
            frame.cue(f"{part} {at}", 0.4 + 0.05 * at, 0.6 + 0.05 * at)
        for part in ("equals", "score of"):
            frame.cue(f"{part} {at}", 0.65 + 0.05 * at, 0.8 + 0.05 * at)
    _scores(script, frame, frame.pick((910, 100), (308, 52)), lowered=True)
    known = script.model.answers.vocab_size  # a table can have spare rows
    is_odd = not 0 <= float(facts.logits[facts.guesses[-1].id]) < 100
    return Words(
        say("After the last block, the vector gives every {} a [[score|logit]].", kind),
        sentences(
            "This model reworks it once more first." if config.output_transform else "",
            f"It meets a row for each of the {known:,} {kind}s, as a query meets keys.",
            f"Here are the top {len(rows)}." if len(rows) < known else "",
            "Only the gaps between scores matter." if is_odd else "",
        ),
        _link(script),
        moves=2.4,
    )


def _track(frame: Frame, at: int) -> Area:
    return _row(frame, at, frame.pick((470, 600), (160, 152)))


def _others(script: Script, frame: Frame) -> None:
    if (count := script.model.answers.vocab_size - len(script.guess_names)) > 0:
        area = _row(frame, len(script.guess_names), frame.pick((110, 200), (1, 100)))
        chip(frame, "others", area, f"{count:,} others", "gap", frame.pick(20, 14))


def _bars(frame: Frame, chances: list[float], starts: list[float] | None = None) -> None:
    for at, share in enumerate(chances):
        track = _track(frame, at)
        x = track.x + track.width * (starts[at] if starts else 0)
        bar = Area(x, track.y, max(1.5, share * track.width), track.height)
        frame.box(f"chance {at}", bar, "main" if at else "second", radius=5)
        place = track.right + frame.pick(74, 47), track.middle[1]
        frame.text(
            f"chance {at} is",
            *place,
            chance(share),
            size=frame.pick(23, 16),
            anchor="end",
            bold=not at,
        )


def _chart(script: Script, frame: Frame, title: str = "chance") -> list[float]:
    chances = script.facts.chances_at(1)
    _names(script, frame)
    _scores(script, frame, frame.pick((340, 100), (104, 52)), lowered=False)
    _others(script, frame)
    for at in range(len(chances)):
        frame.box(f"track {at}", _track(frame, at), "panel", radius=5)
    x, y = _track(frame, 0).middle
    frame.text("chance title", x, y - 44, title, "second", frame.medium, bold=True)
    return chances


def chances(script: Script, frame: Frame) -> Words:
    shares, facts = _chart(script, frame), script.facts
    _bars(frame, shares)
    for at in range(len(shares)):
        frame.cue(f"chance {at}", 0.6, 1, width=0)
    lead = ""
    if len(facts.guesses) > 1:
        first, second = facts.logits[[guess.id for guess in facts.guesses[:2]]].tolist()
        times = shares[0] / max(shares[1], 1e-30)
        lead = say(
            "{} leads {} by {} points, so it is {} times as likely.",
            script.answer,
            quoted(script.guess_names[1]),
            number(first - second, 1),
            f"{times:,.1f}"
            if times < 100
            else f"{times:,.0f}"
            if times < 1e6
            else "over a million",
        )
    return Words(
        say("Scores become chances: {} gets {}.", script.answer, spoken(shares[0])),
        sentences(say("This is [[softmax]] again: each point multiplies by 2.7."), lead),
        _link(script),
    )


def temperature(script: Script, frame: Frame) -> Words:
    _chart(script, frame)
    by_temperature = [*map(script.facts.chances_at, TEMPERATURES)]
    for shares in by_temperature:
        _bars(frame.variant(), shares)
    # A very sure model needs more heat before anything shows.
    warm = (at for at in range(HOT, len(TEMPERATURES)) if by_temperature[at][0] < 0.7)
    hot = next(warm, len(TEMPERATURES) - 1)
    return Words(
        say("[[Temperature]] sharpens the chances, or evens them out. Drag it."),
        say(
            "Every score is first divided by the temperature. At {}, the favourite has {}. At {:g} "
            "it has {}, {}.",
            TEMPERATURES[COLD],
            spoken(by_temperature[COLD][0]),
            TEMPERATURES[hot],
            spoken(by_temperature[hot][0]),
            "but the same label wins"
            if script.can.classify
            else "and a chatbot would take more risks",
        ),
        _link(script),
        variant=PLAIN,
        dial=Dial(
            "Temperature", [f"{each:.1f}" for each in TEMPERATURES], [PLAIN, COLD, hot, PLAIN]
        ),
        moves=0.8,
    )


def _verdict(script: Script, frame: Frame) -> Words:
    shares = _chart(script, frame)
    _bars(frame, shares)
    first, last = _track(frame, 0), _track(frame, len(shares) - 1)
    frame.box("winner", first.grown(4), "", "ink", 8)
    area = Area.around(first.middle[0], last.bottom + 42, frame.pick(240, 150), 40)
    chip(frame, "verdict", area, script.guess_names[0], "answer", frame.pick(22, 16))
    frame.text("landed", area.x - 12, area.middle[1], "its answer is", anchor="end")
    frame.cue("winner", 0.1, 0.4)
    frame.cue("verdict", 0.4, 0.9, y=first.y)
    return Words(
        say("The label with the best chance is its answer: {}.", script.answer),
        say(
            "A chatbot would draw by lot here. A [[classifier]] doesn't, so the same text always "
            "gets the same label. It has to pick one, even if none fits."
        ),
        _link(script),
    )


def draw(script: Script, frame: Frame) -> Words:
    if script.can.classify:
        return _verdict(script, frame)
    drawn = script.facts.draw
    shares = _chart(script, frame, frame.pick("the chances, laid end to end", "end to end"))
    _bars(frame, shares, [0, *accumulate(shares)])
    first, last = _track(frame, 0), _track(frame, len(shares) - 1)
    x = first.x + first.width * drawn.spot
    name = names_of(script.model, [drawn.guess.id])[0]
    frame.box("dart", Area(x - 1.5, first.y - 6, 3, last.bottom - first.y + 30), "ink", radius=1)
    frame.cue("dart", 0.4, 0.85, x=first.right if drawn.spot < 0.5 else first.x)
    width = frame.pick(200, 120)
    middle = min(max(x, width / 2), frame.width - width / 2 - 1)
    area = Area.around(middle, last.bottom + 42, width, 40)
    chip(frame, f"token {script.cast.reader + 1}", area, name, "answer", frame.pick(22, 16))
    frame.text(
        "landed",
        area.x - 12,
        area.middle[1],
        frame.pick("a random spot lands on", "lands on"),
        anchor="end",
    )
    for part in (f"token {script.cast.reader + 1}", "landed"):
        frame.cue(part, 0.85, 1)
    for at in range(len(shares)):
        frame.cue(f"chance {at}", 0.05, 0.4)
    if script.is_live:
        button = frame.pick(Area(110, area.y, 200, 40), Area(1, area.y, 100, 40))
        chip(
            frame,
            "again",
            button,
            "Draw again",
            "example",
            event=action("next_seed"),
            tip="Draw again",
        )
    return Words(
        say("One token is drawn by lot: {}.", quoted(name)),
        sentences(
            "A longer bar is easier to hit.",
            "The favourite won, but it needn't have."
            if drawn.rank == 0
            else f"This one had only {spoken(drawn.guess.probability)}.",
            "That is why a chatbot's answers vary.",
        ),
        _link(script),
        moves=3,
    )


BEATS = [scoring, chances, temperature, draw]
