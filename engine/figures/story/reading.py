"""Chapter 4, first half: one token reads the others, through one head."""

from markupsafe import Markup

from ...analysis import attention
from ...analysis.arithmetic import Products
from .. import wording
from ..film.frame import Frame, arrow, curve
from ..film.parts import heading, limit_of, shown, vector
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import chance, closely, number, operand, sentences, spoken
from ..glossary import explained as say
from .script import Script
from .table import Band, Table

THICKEST = 56  # pixels, for a share of 100%


def table_of(script: Script, frame: Frame, marks_clue: bool = True) -> Table:
    cast = script.cast
    table = Table(frame, cast, cast.slots(frame), length=340)
    table.chips({script.facts.clue: "clue" if marks_clue else "plain", cast.reader: "reader"})
    return table


def link(script: Script, step: str = "") -> tuple[str, dict[str, object]] | None:
    facts = script.facts
    view = {"key": facts.clue, "kind": None} | ({"tab": "steps", "step": step} if step else {})
    return script.link("Explore attention", "attention", **view)


def written_out(sum_: Products) -> str:
    terms = [f"{operand(a)} × {operand(b)}" for a, b in sum_.shown]
    if rest := sum_.count - len(sum_.shown):
        terms.append(f"{rest:,} more such pairs")
    if sum_.bias:
        terms.append(f"one more learned number ({number(sum_.bias)})")
    return f"{' + '.join(terms)} = {number(sum_.total)}"


def _foot(table: Table) -> Area:
    """Under the reader: the place of its query, and later of what it takes in."""
    if table.frame.is_tall:
        return Area(190, 412, 166, 30)
    lane = table.cast.reader
    middle = table.area(range(lane, lane + 1), (0, 0)).middle[0]
    return Area.around(min(max(middle, 560), 1030), 425, 240, 34)


def _at_the_foot(table: Table, title: str, note: str, colour: str) -> None:
    frame, area = table.frame, _foot(table)
    x, y, room = area.x - frame.pick(18, 10), area.y + frame.pick(6, 6), frame.pick(400, 178)
    heading(frame, "foot", x, y, title, note, colour, anchor="end", room=room)


def _query_waiting(script: Script, table: Table) -> None:
    own = script.facts.steps.queries[script.facts.position]
    vector(table.frame, "query", _foot(table), own, "the query", stroke="query")
    _at_the_foot(table, f"query of {script.plain_reader}", "what it is looking for", "query")


def _keys(script: Script, table: Table, band: Band) -> None:
    table.heading("key", band, "key", "what it offers", "key")
    table.vectors("key", band, script.facts.steps.keys, "key", "key")


def _before_comparing(script: Script) -> Markup:
    facts, config = script.facts, script.config
    normed = say("Both are then [[rescaled|norm]].") if config.head_norms else ""
    if f"{facts.layer}.{facts.sublayer}.unrotated_keys" not in script.trace:
        return sentences(normed)
    what = "each query and key is"
    if config.turned_width < config.d_k:
        what = f"{config.turned_width} of the {config.d_k} numbers in each query and key are"
    return sentences(normed, f"Here places come in: {what} turned by its place's angle.")


def keys(script: Script, frame: Frame) -> Words:
    facts, table = script.facts, table_of(script, frame, marks_clue=False)
    above, below = frame.pick(((80, 40), (240, 40)), ((86, 96), (256, 102)))
    rows = facts.text["final" if facts.cross else f"{facts.layer}.attention.input"]
    table.heading("own", above, "its vector", "" if facts.cross else script.copy[2:])
    table.vectors("vector", above, rows, "vector")
    between = above[0] + above[1] + 8, below[0] - above[0] - above[1] - 16
    if not frame.is_tall:
        table.heading("by", between, "× weights", "a second grid", "muted")
    for lane, slot in table.tokens:
        if lane < len(rows):
            gap = table.area(slot, between)
            x, y = gap.middle
            ends = frame.pick(((x, gap.y), (x, gap.bottom)), ((gap.x, y), (gap.right, y)))
            frame.line(f"arrow {lane}", arrow(*ends), "muted")
    _keys(script, table, below)
    _query_waiting(script, table)
    table.one_by_one("arrow", 0.55, 0.85, **{frame.pick("wipe_y", "wipe_x"): 1})
    table.one_by_one("key", 0.6, 1, **{frame.pick("y", "x"): above[0]})
    return Words(
        say(
            "Every token {}offers a {} to be found by: its [[key]].",
            "of your sentence " if facts.cross else "",
            "tag" if script.can.classify else "label",  # a classifier's labels are its answers
        ),
        sentences(
            "Keys are made just as the query was, with another grid of weights.",
            _before_comparing(script) or "Next, the query is compared with each of them.",
        ),
        link(script, "qkv"),
        moves=2.4,
    )


def _scores(script: Script, table: Table, band: Band) -> None:
    facts, frame = script.facts, table.frame
    table.heading("score", band, "score", frame.pick("how well it fits", ""))
    for lane, slot in table.tokens:
        if lane < len(facts.shares):
            cell, area = attention.cell(facts.steps, facts.position, lane), table.area(slot, band)
            score, is_clue = closely(cell.masked), lane == facts.clue
            words = score if cell.visible else "hidden"
            tip = f"Query × key: {written_out(cell.product)}"
            if facts.steps.scaled:
                tip += f", and ÷ {wording.score_divisor(script.config)} = {number(cell.score)}"
            if cell.visible and cell.distance_bias is not None:
                tip += f", and + {operand(cell.distance_bias)} for its distance = {score}"
            size = frame.pick(23, 17)
            frame.text(
                f"score {lane}",
                *area.middle,
                words,
                size=size,
                room=area.width,
                bold=is_clue,
                tip=tip,
            )


def _added_up(script: Script, cell: attention.Cell) -> str:
    facts, config = script.facts, script.config
    steps, divisor = [], wording.score_divisor(config)
    if facts.steps.scaled:
        worked = "" if config.score_factor else f" = {config.score_divisor:.3g}"
        steps.append(f"divided by {divisor}{worked}, to keep it small")
    if cell.distance_bias is not None:
        steps.append(f"with a bonus of {number(cell.distance_bias)}")
    said = f"All {config.d_k} add up to {closely(cell.product.total)}."
    if not steps:
        return f"{said} That is the score. Most models would first divide it, to keep it small."
    return f"{said} {', and '.join(steps).capitalize()}, that is {closely(cell.masked)}."


def _compared(script: Script, frame: Frame, lane: int) -> None:
    """The query over one key, with their products underneath."""
    facts, cast = script.facts, script.cast
    cell = attention.cell(facts.steps, facts.position, lane)
    own, key = facts.steps.queries[facts.position], facts.steps.keys[lane]
    limit = limit_of(own[: shown(frame)], key[: shown(frame)])
    rows = [
        ("query", own, f"query of {script.plain_reader}", "query"),
        ("compared", key, f"key of {cast.plain_name(lane)}", "key"),
    ]
    for at, (name, values, title, colour) in enumerate(rows):
        area = Area(340, 215 + 52 * at, 600, 36)
        frame.cue(name, 0.2 + 0.25 * at, 0.5 + 0.15 * at)
        vector(frame, name, area, values, f"the {colour}", limit, colour, numbered=True)
        frame.text(f"{name} label", 322, area.middle[1], title, colour, 19, "end", 300, bold=True)
    products = (own * key)[: shown(frame)].tolist()
    for at, product in enumerate(products):
        x = area.cell(len(products), at).middle[0]
        frame.text(f"product {at}", x, 340, number(product), room=56)
        frame.cue(f"product {at}", 0.6 + 0.02 * at, 0.7 + 0.02 * at, y=310)
    frame.text("products", 322, 340, "each pair multiplied", size=19, anchor="end", bold=True)
    if rest := len(own) - len(products):
        frame.text("more pairs", 955, 340, f"and {rest} more", "muted", anchor="start")
    said = _added_up(script, cell)
    frame.box("sum panel", Area(240, 380, 800, 52), "panel", radius=12)
    frame.text("added up", 640, 406, said, size=20, room=780)
    for name in ("sum panel", "added up"):
        frame.cue(name, 0.8, 0.95)


def _main_lane(script: Script) -> int:
    return script.facts.favourite if script.facts.clue is None else script.facts.clue


def scores(script: Script, frame: Frame) -> Words:
    table, lane = table_of(script, frame), _main_lane(script)
    _keys(script, table, frame.pick((62, 40), (90, 130)))
    frame.cue_the_rest(0.05, 0.35)
    _scores(script, table, frame.pick((124, 36), (250, 80)))
    if frame.is_tall:
        _query_waiting(script, table)
    else:
        _compared(script, frame, lane)
    table.one_by_one("score", 0.75, 1)
    score = float(script.facts.steps.masked[script.facts.position, lane])
    note = "Pairs with the same sign raise the score."
    if script.facts.steps.distance_bias is not None:
        note = "Then add the bonus for distance."
    elif script.facts.cross and script.config.positions == "relative":
        note = "Distance earns no bonus between two texts."
    return Words(
        say("The better a key fits the query, the higher its score."),
        say(
            "Multiply their numbers pair by pair, and [[add up|dot product]]. {} "
            "Take the key of {}, which scores {}.",
            note,
            script.cast.name(lane),
            closely(score),
        ),
        link(script, "scores"),
        moves=2.8,
    )


def _shares(script: Script, table: Table, band: Band, grows: bool = False) -> None:
    facts, frame = script.facts, table.frame
    table.heading("share", band, "share", "adds up to 100%", "attention")
    read = [slot for slot in table.slots if slot.start < len(facts.shares)]
    parts = [float(facts.shares[slot.start : slot.stop].sum()) for slot in read]
    figures = frame.pick(28, 46)
    for slot, share in zip(read, parts, strict=True):
        area, name = table.area(slot, band), f"share {slot.start}"
        size, is_clue = max(2, (band[1] - figures) * share / max(parts)), slot.start == facts.clue
        if frame.is_tall:
            bar = Area(area.x + figures, area.y + 3, size, area.height - 6)
            place, origin = (area.x + figures / 2 - 2, area.middle[1]), {"width": 0.0}
        else:
            bar = Area(area.middle[0] - 26, area.bottom - figures - size, 52, size)
            place, origin = (area.middle[0], area.bottom - 11), {"height": 0.0, "y": bar.bottom}
        tip = f"e to the power of its score, divided by the total of all such powers: {share:.2%}"
        frame.box(name, bar, "attention", radius=4, opacity=1 if is_clue else 0.55, tip=tip)
        frame.text(f"{name} is", *place, chance(share), size=frame.medium, bold=is_clue)
        if grows:
            frame.cue(name, 0.3, 0.9, **origin)


def shares(script: Script, frame: Frame) -> Words:
    facts, table, lane = script.facts, table_of(script, frame), _main_lane(script)
    if not frame.is_tall:
        _keys(script, table, (62, 40))
    _scores(script, table, frame.pick((124, 36), (88, 56)))
    _shares(script, table, frame.pick((190, 240), (160, 198)), grows=True)
    return Words(
        say(
            "Scores become shares: {} gives {} of its attention to {}.",
            script.reader,
            spoken(float(facts.shares[lane])),
            "itself" if lane == script.cast.reader else script.cast.name(lane),
        ),
        sentences(
            say("One more in a score makes its share 2.7 times as large: [[softmax]]."),
            "The shares add up to 100%."
            if facts.parked_on is None
            else say(
                "Shares must total 100%, so what isn't needed is parked on {}.",
                script.cast.name(facts.parked_on),
            ),
        ),
        link(script, "weights"),
    )


def _about_values(script: Script) -> Markup | str:
    facts, cast = script.facts, script.cast
    if not facts.head_is_on:
        return "But this part is switched off, so nothing is taken in."
    if facts.parked_on is not None:
        return say(
            "{} gets {}, but its value is nearly empty, so it adds little.",
            cast.name(facts.parked_on, opens=True),
            spoken(float(facts.shares[facts.parked_on])),
        )
    return "The wider the stream, the larger its part in the mix."


def values(script: Script, frame: Frame) -> Words:
    facts, table = script.facts, table_of(script, frame)
    if not frame.is_tall:
        _scores(script, table, (58, 36))
    _shares(script, table, frame.pick((108, 110), (82, 104)))
    band, foot = frame.pick((228, 40), (196, 92)), _foot(table)
    for slot in table.slots:
        if slot.start < len(facts.shares) and facts.head_is_on:
            share, area = float(facts.shares[slot.start : slot.stop].sum()), table.area(slot, band)
            name, is_parked = f"stream {slot.start}", slot.start == facts.parked_on
            if frame.is_tall:
                x, y, edge = area.right, area.middle[1], foot.right - 28
                route = f"M{x:.0f} {y:.0f}Q{edge:.0f} {y:.0f} {edge:.0f} {foot.y:.0f}"
            else:
                route = curve((area.middle[0], area.bottom), (foot.middle[0], foot.y - 3), True)
            thickness = max(0.7, min(THICKEST, 0.7 * table.pitch) * share)
            colour, strength = ("muted", 0.25) if is_parked else ("value", 0.75)
            frame.line(name, route, colour, thickness, opacity=strength if share else 0)
            frame.cue(name, 0.6, 0.9, wipe_y=1)
            if is_parked and not frame.is_tall:
                frame.text(
                    "grey is",
                    0,
                    350,
                    "width: its share\ngrey: a nearly empty value",
                    "muted",
                    anchor="start",
                )
                frame.cue("grey is", 0.8, 1)
    table.heading("value", band, "value", "what it hands over", "value")
    table.vectors("value", band, facts.steps.values, "value", "value")
    table.one_by_one("value", 0.38, 0.65)
    for name in ("value title", "value note"):
        frame.cue(name, 0.4, 0.55)
    limit = limit_of(facts.steps.values[:, : shown(frame)]) / 2
    mix = facts.steps.output[facts.position] * float(facts.head_is_on)
    vector(frame, "mix", foot, mix, "the mix", limit, "value")
    _at_the_foot(table, "the mix", f"what {script.plain_reader} takes in", "value")
    for name in ("mix", "foot title", "foot note"):
        frame.cue(name, 0.85, 1)
    frame.cue_the_rest(0.05, 0.4)
    return Words(
        say("Each token hands over its [[value]], in proportion to its share."),
        sentences("Values are made with a third grid of weights.", _about_values(script)),
        link(script, "output"),
        moves=3,
    )


BEATS = [keys, scores, shares, values]
