"""The film of the KV cache: a row for each pass, and a column for each token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup

from ...analysis.inference.bill import numbers_kept
from ...analysis.inference.caching import Pass, Way
from ...checkpoints.catalogue import BUNDLED
from ...language_model import Model
from .. import glosses
from ..base import Table
from ..film.frame import Frame, arrow, curve
from ..film.lettering import width_of
from ..film.parts import chip, first_of, limit_of, vector
from ..film.reel import Beat, Words
from ..film.shapes import Area
from ..film.words import quoted
from ..glossary import explained as say
from ..markup import counted, figure
from ..story.cast import names_of
from .amounts import duration, in_bytes, speed, times
from .published import PUBLISHED

WAYS = {"afresh": "Without a cache", "cached": "With a cache"}
LEGEND = {"main": "worked out", "second": "worked out again", "key": "kept from before"}
LLAMA, _LLAMA = PUBLISHED["llama-8b"]
LLAMA_GROUP = _LLAMA.n_heads // _LLAMA.kv_heads
Column = tuple[range, str, Area]  # the places that it stands for, its label and its chip


@dataclass(frozen=True)
class CacheFilm:
    model: Model
    prompt: Sequence[int]  # for a translator, what it has written itself
    passes: Sequence[Pass]

    @property
    def beats(self) -> dict[str, Beat]:
        names = "all", "read", "again", "same", "keep", "equal", "memory", "share"
        return {name: getattr(self, name) for name in names}

    def table(self) -> Table:
        rows: Table = [("pass", "way", "tokens worked out", "seconds", "largest gap in scores")]
        for number, each in enumerate(self.passes):
            rows += [(number, way, *getattr(each, way)[:2], each.gap) for way in WAYS]
        return rows

    def _total(self, way: str, count: int | None = None) -> tuple[int, float]:
        ways: list[Way] = [getattr(each, way) for each in self.passes[:count]]
        return sum(it.tokens for it in ways), sum(it.seconds for it in ways)

    def _columns(self, frame: Frame) -> list[Column]:
        """As many of the last tokens as fit. One column stands for all those before."""
        ids = [*self.prompt, *(each.afresh.best for each in self.passes)]
        labels, room = glosses.labels(self.model, ids), frame.pick(770, 280)
        for first in range(max(0, len(self.prompt) - 12), len(self.prompt)):
            listed = [(range(first), f"{first:,} more")] if first else []
            listed += [(range(at, at + 1), labels[at]) for at in range(first, len(ids))]
            sizes = [
                frame.pick(min(max(width_of(label, 18), 30), 100) + 14, 28) for _, label in listed
            ]
            if sum(sizes) <= room and first != 1:
                break
        stretch = min(room / sum(sizes), 1.8)
        edges = [frame.pick(200, 0) + stretch * at for at in accumulate(sizes, initial=0)]
        return [
            (*each, Area(left + 2, 1, right - left - 4, frame.pick(31, 80)))
            for each, left, right in zip(listed, edges, edges[1:], strict=False)
        ]

    def _tokens(self, frame: Frame, written: int, lit: int = -1) -> list[Column]:
        columns = self._columns(frame)
        for places, label, area in columns:
            if places.stop <= len(self.prompt) + written:
                look = "example" if places[0] >= len(self.prompt) else "plain"
                look = "faint" if len(places) > 1 else "clue" if places[0] == lit else look
                chip(frame, f"token {places[0]}", area, label, look, frame.small)
        return columns

    def _cell(self, frame: Frame, name: str, area: Area, way: str, is_old: bool) -> None:
        if is_old and way == "cached":
            for half, colour in enumerate(("key", "value")):
                thin = Area(area.x + half * area.width / 2, area.middle[1] - 2, area.width / 2, 4)
                frame.box(f"{name} {colour}", thin, colour, radius=1)
        else:
            frame.box(name, area, "second" if is_old else "main", radius=4)

    def _stack(self, frame: Frame, columns: list[Column], way: str, count: int) -> None:
        """The first `count` passes of one way, each with its time."""
        is_second, pitch = way == "cached", frame.pick(20, 22)
        top = frame.pick(40 + 110 * is_second, 114 + 146 * is_second)
        total = f"writes {count} in {duration(self._total(way, count)[1])}"
        at = frame.pick((0, top + 36), (0, top - 14))
        frame.text(way, *at, WAYS[way], size=frame.medium, anchor="start", bold=True)
        at, anchor = frame.pick(((0, top + 62), "start"), ((360, top - 14), "end"))
        frame.text(f"{way} total", *at, total, "muted", anchor=anchor, room=192)
        slowest = max(getattr(each, name).seconds for each in self.passes for name in WAYS)
        for number, each in enumerate(self.passes[:count]):
            y, n_read, drawn = top + pitch * number, len(self.prompt) + number, len(frame.shapes)
            for places, _, above in columns:
                name, cell = f"{way} {number} {places[0]}", Area(above.x, y, above.width, pitch - 4)
                if places[0] < n_read:
                    self._cell(frame, name, cell, way, number > 0 and places[0] < n_read - 1)
                elif places[0] == n_read:
                    x = cell.middle[0]
                    frame.line(name, arrow((x, cell.bottom), (x, y + 1)), "muted")
            own = getattr(each, way).seconds
            bar = Area(frame.pick(1064, 286), y, frame.pick(96, 74) * own / slowest, pitch - 4)
            frame.box(f"{way} {number} bar", bar, "line", radius=3)
            end = frame.pick(1056, 358), bar.middle[1]
            frame.text(f"{way} {number} time", *end, duration(own), anchor="end", room=76)
            begins = 0.1 + 0.8 * number / count
            for shape in frame.shapes[drawn:]:
                frame.cue(shape.name, begins, begins + 0.5 / count)
            frame.cue(f"token {n_read}", begins + 0.4 / count, begins + 0.8 / count)
        frame.cue(way, 0, 0.1)
        frame.cue(f"{way} total", 0.85, 1)

    def _grid(self, frame: Frame, afresh: int, cached: int = 0) -> None:
        columns = self._tokens(frame, afresh)
        for way, count in zip(WAYS, (afresh, cached), strict=True):
            if count:
                self._stack(frame, columns, way, count)
        at = frame.pick((1066, 16), (360, 70))
        title, anchor = frame.pick(("measured time", "middle"), ("time", "end"))
        frame.text("time", *at, title, "muted", anchor=anchor)
        frame.text("rows", *frame.pick((0, 16), (0, 384)), "A row is one pass", "muted", 0, "start")
        marks = [*LEGEND.items()][: 1 + (afresh > 1) + bool(cached)]
        for number, (colour, words) in enumerate([("", "it writes this token"), *marks]):
            wide = 204 + (0, 215, 365, 570)[number], 264
            x, y = frame.pick(wide, (180 * (number % 2), 410 + 24 * (number // 2)))
            if colour:
                way = "cached" if colour == "key" else "afresh"
                self._cell(frame, words, Area(x, y - 8, 26, 16), way, colour != "main")
            else:
                frame.line(words, arrow((x + 13, y + 8), (x + 13, y - 7)), "muted")
            frame.text(words, x + 33, y, words, "muted", anchor="start")
        frame.cue_the_rest(0, 0.15)

    def _why_so(self) -> Markup:
        (many, slow), (few, quick) = map(self._total, WAYS)
        if self.passes[0].afresh.best in self.model.tokenizer.end_ids:
            return say("It ends its text at once, so a [[pass]] was added to try the [[KV cache]].")
        if self.model.name in BUNDLED and slow / quick < 2:
            return say(
                "A model this small spends its time on starting each step. The [[KV cache]] gains "
                "more with a larger one, or a longer text."
            )
        if slow / quick > 0.7 * many / few:
            last = self.passes[-1]
            return say(
                "The first [[pass]] has to read it all. By the last, the [[KV cache]] makes it {}.",
                speed(last.afresh.seconds, last.cached.seconds),
            )
        return say(
            "The [[KV cache]] saves more arithmetic than time: however few its tokens, a [[pass]] "
            "must fetch all the [[weights]] and go through every step."
        )

    def all(self, frame: Frame) -> Words:
        self._grid(frame, len(self.passes), len(self.passes))
        (many, slow), (few, quick) = map(self._total, WAYS)
        caption = say(
            "A cache writes the same {} <b>{}</b>. It works through {:,} tokens, not {:,}.",
            counted(len(self.passes), "token"),
            speed(slow, quick),
            few,
            many,
        )
        return Words(caption, self._why_so())

    def _name(self, id_: int) -> Markup:
        return quoted(names_of(self.model, [id_])[0])

    def read(self, frame: Frame) -> Words:
        self._grid(frame, 1)
        once = "Its other half has read your text." if self.model.config.n_encoder_layers else ""
        return Words(
            say(
                "To write {}, the model works through {}.",
                self._name(self.passes[0].afresh.best),
                counted(len(self.prompt), "token"),
            ),
            say(
                "One trip through all its [[blocks]] is a [[pass]]. It gives one new token. {}",
                once,
            ),
        )

    def again(self, frame: Frame) -> Words:
        self._grid(frame, len(self.passes))
        repeated = self._total("afresh")[0] - self._total("cached")[0]
        return Words(
            say("Each further token takes another pass, over the whole text."),
            say(
                "Of the {:,} tokens in these {} passes, {:,} had been worked out before.",
                self._total("afresh")[0],
                len(self.passes),
                repeated,
            ),
            moves=4,
        )

    def same(self, frame: Frame) -> Words:
        self._tokens(frame, len(self.passes), lit=len(self.prompt) - 1)
        first, last = self.passes[0].key, self.passes[-1].key
        for row, (key, which) in enumerate(((first, "first"), (last, "last"))):
            area = frame.pick(Area(260, 86 + 78 * row, 700, 48), Area(6, 160 + 110 * row, 348, 44))
            at = frame.pick((0, area.middle[1]), (4, area.y - 20))
            frame.text(f"{which} key", *at, f"Its key in the {which} pass", "key", 0, "start")
            frame.cue(f"{which} key", 0.25 + 0.3 * row, 0.5 + 0.3 * row)
            vector(frame, f"{which} key", area, key, "the key", limit_of(first), "key", True)
        where = f"Block {self.model.config.n_layers - 1}, head 0: {first_of(frame, len(first))}"
        frame.text("where", *frame.pick((610, 244), (180, 350)), where, "muted")
        return Words(
            say("But the numbers of {} come out the same each time.", self._name(self.prompt[-1])),
            say(
                "A token never reads those after it, so nothing that is added can change it. And "
                "all that later tokens need of it are its [[keys]] and [[values]]."
            ),
        )

    def keep(self, frame: Frame) -> Words:
        self._grid(frame, len(self.passes), len(self.passes))
        for name in (name for name in frame.cues if name.startswith(("afresh", "token"))):
            frame.cue(name, 0, 0.12)
        last = self.passes[-1]
        return Words(
            say("So keep the keys and values, and work out only the new token."),
            say(
                "What is kept is called the [[KV cache]]. The last pass took {} with it, and {} "
                "without.",
                duration(last.cached.seconds),
                duration(last.afresh.seconds),
            ),
            moves=4,
        )

    def equal(self, frame: Frame) -> Words:
        last = self.passes[-1]
        area = frame.pick(Area(250, 14, 660, 250), Area(0, 70, 360, 280))
        columns = [["Next token", *glosses.labels(self.model, last.likeliest)]]
        for way, title in WAYS.items():
            scores = (f"{score:.3f}".replace("-", "−") for score in getattr(last, way).scores)
            columns.append([title, *scores])
        for column, lines in enumerate(columns):
            for row, words in enumerate(lines):
                name, cell = f"score {column} {row}", area.cell(3, column, len(lines), row)
                look = "bare" if not row else "example" if column else "plain"
                chip(frame, name, cell.grown(-4), words, look)
                frame.cue(name, 0.2 + 0.25 * column, 0.45 + 0.25 * column)
        gap = max(each.gap for each in self.passes)
        is_same = all(each.afresh.best == each.cached.best for each in self.passes)
        said = "the same tokens" if is_same else "another token only where two were all but tied"
        line = "Here are the last pass's best [[scores|logit]]. Over all {:,} tokens and every pass"
        line += (
            ", none differs by more than {}: the computer's rounding." if gap else ", all agree."
        )
        return Words(
            say("The cache is no approximation. It gives {}.", said),
            say(line, self.model.config.vocab_size, figure(gap)),
        )

    def _heads(self, frame: Frame, sets: int) -> int:
        """A block's heads over the keys and values that they read. It gives a token's bytes."""
        config = self.model.config
        room = frame.pick(Area(200, 0, 950, 0), Area(0, 0, 360, 0))
        width, (upper, lower) = (
            min(60, 0.8 * room.width / config.n_heads),
            frame.pick((14, 130), (60, 190)),
        )
        for head in range(config.n_heads):
            own = head * sets // config.n_heads
            x, to = room.cell(config.n_heads, head).middle[0], room.cell(sets, own).middle[0]
            frame.line(f"reads {head}", curve((x, upper + 36), (to, lower), True), "muted")
            frame.box(f"head {head}", Area(x - width / 2, upper, width, 36), "query", radius=5)
            for half, colour in enumerate(("key", "value")):
                kept = Area(to - width / 2, lower + 30 * half, width, 28)
                frame.box(f"{colour} {head}", kept, colour, radius=5)
        titles = {
            "heads": (f"{counted(config.n_heads, 'head')} ask", "query", upper + 18, upper - 18),
            "sets": (f"{counted(sets, 'key')} and {counted(sets, 'value')}", "key", 159, 268),
        }
        for name, (words, colour, wide, tall) in titles.items():
            at = frame.pick((0, wide), (0, tall))
            frame.text(name, *at, words, colour, 0, "start", frame.pick(200, 360), bold=True)
        size = 4 * numbers_kept(config, sets)
        sum_ = f"{2 * sets} lists × {config.d_k} numbers × {counted(config.n_layers, 'block')}"
        sum_ += f" × 4 bytes = {in_bytes(size)} for each token"
        frame.note("sum", *frame.pick((675, 232, 950), (180, 320, 300)), sum_, "ink", bold=True)
        return size

    def memory(self, frame: Frame) -> Words:
        config = self.model.config
        size = self._heads(frame, config.n_heads)
        if config.kv_heads < config.n_heads:
            said = "If every [[head]] kept its own, that would be {} for each token."
        else:
            said = "Every [[head]] keeps its own, which makes {} for each token."
        return Words(
            say("The price is memory, for each conversation that is going on."),
            say(
                said + " The {:,} tokens that this model can hold would take {}.",
                in_bytes(size),
                config.context,
                in_bytes(size * config.context),
            ),
        )

    def share(self, frame: Frame) -> Words:
        config = self.model.config
        if is_real := config.kv_heads < config.n_heads:
            sets, said = (
                config.kv_heads,
                "So this model's heads share, and the cache is {} smaller.",
            )
        else:
            sets = math.ceil(config.n_heads / LLAMA_GROUP)
            said = "If its heads shared their keys and values, the cache would be {} smaller."
        size = self._heads(frame, sets)
        line = "Each head still has a [[query]] of its own. With these [[grouped queries]], "
        line += "a full text takes {1}." if is_real else "as in {0}, a full text would take {1}."
        if sets == config.n_heads:
            return Words(say("Heads can share keys and values."), say("This model has only one."))
        return Words(
            say(said, times(config.n_heads / sets).replace(".0 ", " ")),
            say(line, LLAMA, in_bytes(size * config.context)),
            moves=2.5,
        )
