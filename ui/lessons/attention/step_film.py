"""The eight steps as a film, with their words."""

from collections.abc import Callable
from functools import partial

from engine.analysis import attention
from engine.figures import wording
from engine.figures.base import Table
from engine.figures.film.frame import Frame
from engine.figures.film.reel import Words
from engine.figures.glossary import explained
from engine.figures.steps.attention import Chosen, Steps
from ui.view.page import Page
from ui.widgets import film

from .focus import Focus
from .settings import OUTPUT, STEP, adds_distances, scales

HEIGHT = 420
HUGE = 1000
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
    "own_divisor": (
        "The matches are scaled down, into scores.",
        "Long lists give large totals, and one token would take everything. So each is divided by "
        "{}, a number that this model's makers chose.",
    ),
    "never_scaled": (
        "Most models scale the matches down here. This one doesn't.",
        "So the scores are the matches as they are.",
    ),
    "distances": (
        "The head has learned a number for each distance.",
        "Each stripe is one distance: 1 place back, 2 back, and so on. The words play no part. "
        "These [[relative positions]] are how this model is told the order.",
    ),
    "added": (
        "Each distance's number is added to its match.",
        "So a head can favour near tokens, or far ones, whatever they say. Nothing is hidden here.",
    ),
    "added_and_masked": (
        "Each distance's number is added to its match.",
        "And a token must not peek ahead, so later tokens' scores become minus infinity (−∞), for "
        "a share of 0%. This is the [[causal mask]].",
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


def _grid_of(page: Page, step: str) -> str:
    """With nothing to scale, the third step shows what the fourth will add."""
    shows_distances = step == "scores" and adds_distances(page) and not scales(page)
    return "distance_bias" if shows_distances else step


def _which_words(page: Page, at: Focus, step: str) -> str:
    hides = page.trace.causal and not at.cross
    if step == "scores" and not scales(page):
        return "distances" if adds_distances(page) else "never_scaled"
    if step == "scores" and not at.head.scaled:
        return "unscaled"
    if step == "scores" and page.config.score_factor:
        return "own_divisor"
    if step == "masked" and adds_distances(page):
        return "added_and_masked" if hides else "added"
    if step == "masked" and not hides:
        return "mask_off" if page.trace.stack.causal and not at.cross else "unmasked"
    return step


def _words(page: Page, at: Focus, step: str) -> Words:
    caption, line = SAID[_which_words(page, at, step)]
    if step == "dot_products" and at.head.dot_products[page.token].abs().min() > HUGE:
        line += " This head's totals are huge, but only the gaps between them will matter."
    return Words(explained(caption), explained(line, wording.score_divisor(page.config)))


def show(page: Page, at: Focus, dimension: int) -> None:
    chosen = Chosen(page.token, at.key, page.head, dimension, OUTPUT(page))
    joined, projected = attention.merged_heads(page.trace, page.layer, at.cross)
    steps = Steps(at.head, joined, projected, page.labels, at.keys, chosen)

    def beat(step: str, frame: Frame) -> Words:
        grid = partial(steps.grid, _grid_of(page, step))
        draw: Callable[[Frame], object] = getattr(steps, step, grid)
        draw(frame)
        return _words(page, at, step)

    def table() -> Table:
        lists = {"query": at.head.queries, "key": at.head.keys, "value": at.head.values}
        shown = {"concatenate": joined, "project": projected} | vars(at.head)
        rows: Table = [("what", "token", "label", "column", "value")]
        step = _grid_of(page, STEP(page))
        for what, values in (lists if step == "qkv" else {step: shown[step]}).items():
            labels = at.keys if what in ("key", "value") else page.labels
            for token, line in enumerate(values.tolist()):
                rows += [(what, token, labels[token], *pair) for pair in enumerate(line)]
        return rows

    beats = {step: partial(beat, step) for step in STEP.offered(page)}
    film.steps(page, "step", STEP, beats, [chosen, at.cross], table, HEIGHT)
