"""One reply as two models see it, and an answer's chance as examples join the prompt."""

from collections.abc import Sequence

from markupsafe import Markup

from . import charts
from .base import Plot, Slider, Spec, axis, plain
from .film.words import chance
from .markup import Event, tag


def gaps(
    labels: Sequence[str],
    before: Sequence[float],
    after: Sequence[float],
    marked: Sequence[int],
    events: Sequence[Event],
    chosen: int,
) -> Markup:
    """Each token under two bars. Those that are `marked` also have their numbers."""

    def column(at: int) -> Markup:
        said = f"{labels[at]}: {chance(before[at])} before, {chance(after[at])} after"
        bars = (
            tag(
                "i",
                tag("small", chance(shares[at])) if at in marked else None,
                class_=side,
                style=f"--share:{shares[at]:.3f}",
            )
            for side, shares in (("gf-base", before), ("gf-tuned", after))
        )
        return tag(
            "button",
            tag("span", *bars, class_="gf-bars"),
            tag("bdi", labels[at]),
            class_="gf-chip gf-marked" if at in marked else "gf-chip",
            title=said,
            aria_label=said,
            aria_pressed=str(at == chosen).lower(),
            tabindex=0 if at == chosen else -1,
            data_event=events[at],
        )

    columns = map(column, range(len(labels)))
    return tag("div", *columns, class_="gf-tokens gf-gaps", role="toolbar", aria_label="Tokens")


def by_examples(answer: str, chances: Sequence[float], shown: int, setting: str) -> Plot:
    """`chances` begins with no example. Bars appear as far as the slider has come."""

    def up_to(count: int) -> Spec:
        texts = [chance(it) if at <= count else "" for at, it in enumerate(chances)]
        return {
            "y": [it if at <= count else None for at, it in enumerate(chances)],
            "text": [*map(plain, texts)],
        }

    counts = range(len(chances))
    frames = [{"data": [up_to(count)]} for count in counts]
    bars = charts.bar(chances, hovertemplate="%{x}: %{y:.2%}<extra></extra>", text=[])
    across = axis("examples in the prompt", type="category", range=[-0.5, len(chances) - 0.5])
    top = min(1, max(0.1, 1.25 * max(chances)))
    down = axis("chance of the right answer", range=[0, top], tickformat=".0%")
    return Plot(
        f"The chance of “{answer}”, by the number of examples",
        [bars | up_to(shown)],
        {"xaxis": across, "yaxis": down},
        height=300,
        sliders=[Slider("Examples", setting, [*counts], shown, frames, 1, by_clicker=True)],
    )
