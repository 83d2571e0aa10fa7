"""One head's attention, drawn over the sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup
from torch import Tensor

from .base import Drawing, Table, shortened
from .markup import event, percent, tag
from .shapes import box, path, target, text

MOST_TOKENS = 12
THINNEST = 0.02  # a smaller share gets no arc
WIDTH, PHONE_WIDTH, ROW = 1040, 360, 32


@dataclass(frozen=True)
class Reading:
    weights: Tensor  # (queries, keys)
    query_labels: Sequence[str]
    key_labels: Sequence[str]
    queries: Sequence[int]  # the places that are drawn
    keys: Sequence[int]
    chosen: int
    cross: bool  # the keys are another text's

    def left_out(self, query: int) -> float:
        return float(self.weights[query].sum() - self.weights[query, list(self.keys)].sum())


def _stroke(route: str, share: float) -> Markup:
    return path(route, "attention", max(1.0, share * 14), stroke_opacity=0.3 + 0.65 * share)


def _arc(x0: float, y0: float, x1: float, y1: float, share: float) -> Markup:
    rise = min(160.0, 34 + abs(x1 - x0) * 0.3) if y0 == y1 else 0
    spread = 22 if (x0, y0) == (x1, y1) else 0  # a token that looks at itself
    middle = (y0 + y1) / 2 - rise
    bends = f"{x0 - spread:.0f} {middle:.0f} {x1 + spread:.0f} {middle:.0f}"
    return _stroke(f"M{x0:.0f} {y0}C{bends} {x1:.0f} {y1}", share)


def _word(label: str, x: float, y: float, width: float, looks: bool = False) -> Markup:
    """A token, with its gloss on a line of its own if it has one."""
    word, bracket, gloss = label.partition(" (")
    most, ink = max(3, int(width / 8)), "page" if looks else ""
    drawn = box(x - width / 2, y, width, 30, "query" if looks else "panel", "line", 7)
    drawn += text(x, y + 15, shortened(word, most), 17, colour=ink, bold=looks)
    if bracket:
        drawn += text(x, y + 42, shortened(f"({gloss}", most), 16, colour="muted")
    return drawn


def _across(found: Reading) -> Iterator[Markup]:
    y_query = 150
    y_key, y_shares = (52, 10) if found.cross else (y_query, y_query + 46)

    def spaced(places: Sequence[int]) -> tuple[dict[int, float], float]:
        step = min(130.0, WIDTH / len(places))
        left = (WIDTH - step * (len(places) - 1)) / 2
        return {at: left + n * step for n, at in enumerate(places)}, step - 6

    (x_query, query_width), (x_key, key_width) = spaced(found.queries), spaced(found.keys)
    if found.cross:
        yield from (_word(found.key_labels[at], x, 22, key_width) for at, x in x_key.items())
    elif any(" (" in found.query_labels[at] for at in found.queries):
        y_shares += 18  # under the glosses
    for query, x in x_query.items():
        row, is_chosen = found.weights[query].tolist(), query == found.chosen
        strong = [key for key in found.keys if row[key] >= THINNEST]
        curves = [_arc(x, y_query, x_key[key], y_key, row[key]) for key in strong]
        shares = [
            text(x_key[key], y_shares, percent(row[key]), 17, colour="attention", bold=True)
            for key in strong
        ]
        if (beyond := found.left_out(query)) >= THINNEST:
            said = f"{percent(beyond)} goes to tokens that are not shown"
            shares.append(text(WIDTH / 2, 236, said, 16, colour="attention"))
        style = "gf-on-hover gf-chosen" if is_chosen else "gf-on-hover"
        yield tag("g", *curves, *shares, data_lane=query, class_=style)
        label, choose = found.query_labels[query], event({"token": query})
        click = target(x - query_width / 2, y_query, query_width, 30, choose, label, False)
        word = _word(label, x, y_query, query_width, is_chosen)
        yield tag("g", word, click, data_lane=query, class_="gf-stays")


def _downwards(found: Reading) -> Iterator[Markup]:
    """The chosen token's arcs alone, as a phone has no hovering."""
    row, looker = found.weights[found.chosen].tolist(), found.query_labels[found.chosen]
    yield _word(looker.partition(" (")[0], 70, 2, 130, looks=True)
    yield text(145, 17, "looks at…", 16, "start", "muted")
    for n, key in enumerate(found.keys):
        y = 48 + n * ROW
        if row[key] >= THINNEST:
            yield _stroke(f"M30 32Q30 {y + 14} 110 {y + 14}", row[key])
        yield box(110, y, 180, 28, "panel", "line", 7)
        yield text(200, y + 14, shortened(found.key_labels[key]), 16)
        yield text(PHONE_WIDTH - 2, y + 14, percent(row[key]), 16, "end", "attention")
        if not found.cross:
            yield target(110, y, 180, 28, event({"token": key}), found.key_labels[key], False)


def arcs(found: Reading) -> Drawing:
    def numbers() -> Table:
        pairs = (
            (found.query_labels[q], found.key_labels[k], float(found.weights[q, k]))
            for q in found.queries
            for k in found.keys
        )
        return [("query", "key", "weight"), *pairs]

    alt = "Arcs from a token to those that it looks at"
    caption = f"Thicker means a larger share. Shares under {THINNEST:.0%} get no arc."
    if len(found.keys) < len(found.key_labels):
        caption += f" Showing {len(found.keys)} of {len(found.key_labels)} tokens."
    height = 50 + ROW * len(found.keys)
    phone = Drawing(alt, PHONE_WIDTH, height, [*_downwards(found)], numbers, "", height)
    return Drawing(alt, WIDTH, 248, [*_across(found)], numbers, caption, 280, narrow=phone)
