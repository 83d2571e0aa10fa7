"""The eight steps as a film, with their words."""

from collections.abc import Callable
from functools import partial

from engine.analysis import attention
from engine.figures.base import Table
from engine.figures.film.frame import Frame
from engine.figures.film.reel import Words
from engine.figures.glossary import explained
from engine.figures.steps.attention import Chosen, Steps
from ui.view.page import Page
from ui.widgets import film

from .focus import Focus
from .settings import OUTPUT, STEP

HEIGHT = 420
SAID = {
    "qkv": (
        "Each token makes three short lists from its [[vector]].",
        "A [[query]] says what it is looking for, a [[key]] what it has to offer, and a [[value]] "
        "what it hands over. Click a number to see where it came from.",
    ),
    "dot_products": (
        "Each query is matched with each key.",
        "Multiply them number by number, and add up. A large total means a good match. "
        "This is the [[dot product]].",
    ),
    "scores": (
        "The matches are scaled down, into scores.",
        "Long lists give large totals, and one token would take everything. Divide by the square "
        "root of how many numbers a key has, and they stay moderate.",
    ),
    "unscaled": (
        "The scaling is switched off.",
        "So the scores are the matches as they are.",
    ),
    "masked": (
        "A token must not peek at what comes after it.",
        "So later tokens' scores become minus infinity (−∞), which will give them a share of 0%. "
        "This is the [[causal mask]].",
    ),
    "mask_off": (
        "The [[causal mask]] is switched off.",
        "So nothing is hidden, and tokens can see ahead.",
    ),
    "unmasked": ("Nothing is hidden here.", "This attention has no [[causal mask]]."),
    "weights": (
        "Scores become shares.",
        "Make each score positive (e to its power), then divide by the row's total, so that the "
        "shares add up to 100%. This is called [[softmax]].",
    ),
    "output": (
        "Each token takes in a mix of the [[values]].",
        "Every value is multiplied by its share, and the results are added up.",
    ),
    "concatenate": (
        "The other [[heads]] have made mixes of their own.",
        "They are laid side by side, as one long list for each token.",
    ),
    "project": (
        "The heads' findings are blended into one change.",
        "A learned [[matrix]] does the blending. The result goes to the token's [[vector]].",
    ),
}


def _words(page: Page, at: Focus, step: str) -> Words:
    if step == "scores" and not at.head.scaled:
        step = "unscaled"
    if step == "masked" and (at.cross or not page.trace.causal):
        step = "mask_off" if page.trace.stack.causal and not at.cross else "unmasked"
    caption, line = map(explained, SAID[step])
    return Words(caption, line)


def show(page: Page, at: Focus, dimension: int) -> None:
    chosen = Chosen(page.token, at.key, page.head, dimension, OUTPUT(page))
    joined, projected = attention.merged_heads(page.trace, page.layer, at.cross)
    steps = Steps(at.head, joined, projected, page.labels, at.keys, chosen)

    def beat(step: str, frame: Frame) -> Words:
        draw: Callable[[Frame], object] = getattr(steps, step, partial(steps.grid, step))
        draw(frame)
        return _words(page, at, step)

    def table() -> Table:
        lists = {"query": at.head.queries, "key": at.head.keys, "value": at.head.values}
        shown = {"concatenate": joined, "project": projected} | vars(at.head)
        rows: Table = [("what", "token", "label", "column", "value")]
        for what, values in (
            lists if STEP(page) == "qkv" else {STEP(page): shown[STEP(page)]}
        ).items():
            labels = at.keys if what in ("key", "value") else page.labels
            for token, line in enumerate(values.tolist()):
                rows += [(what, token, labels[token], *pair) for pair in enumerate(line)]
        return rows

    beats = {step: partial(beat, step) for step in STEP.offered(page)}
    film.steps(page, "step", STEP, beats, [chosen, at.cross], table, HEIGHT)
