"""What a reply costs. The page's experiments, and its two closing tabs."""

from engine.analysis.inference import bill, rounding
from engine.model import KVCache
from engine.run import beams, drafts
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TAB
from ui.widgets import film, layout

from . import settings
from .bill import the_bill
from .bits import fewer_bits, opening
from .cache import hero, longer, predict
from .drafts import guess_ahead
from .running import can_write
from .search import search
from .settings import BITS, STEP, WAY, WRITE


def maths(page: Page) -> None:
    if not can_write(page):
        return
    config = page.config
    layout.maths_and_code(
        page,
        [
            r"\text{cache} = 2 \, L \, h_{kv} \, d_k \, n",
            r"w' = m + s \cdot \operatorname{round}\frac{w - m}{s}",
            r"s = \frac{\max w - m}{2^b - 1}",
            r"\text{beam's score} = \sum_i \ln p_i",
            r"\text{operations} = 2 W + 4 \, L \, h \, d_k \, n",
        ],
        [KVCache.extend, rounding.Groups, beams.search, drafts.rounds, bill.bill],
        {
            "the cache": (2, config.n_layers, config.kv_heads, config.d_k, page.position + 1),
            "W, the weights that a token uses": [bill.weights_multiplied(config)],
        },
        "There are n tokens, L [[blocks]] and h [[heads]], with h<sub>kv</sub> sets of [[keys]] "
        "and [[values]] of d<sub>k</sub> numbers. In b [[bits]], a weight w moves to a whole "
        "number of steps s above its group's lowest, m. A beam's score adds the logarithms of its "
        "tokens' chances p, which is the same as multiplying them.",
    )


def step_within(page: Page, by: int) -> bool:
    if page.presenting and TAB.raw(page) == "bits" and WRITE(page):  # the texts follow its film
        if by < 0:
            page.set({WRITE: None})
        return by < 0
    films = {None: STEP, "bits": BITS, "search": WAY}
    setting = films.get(TAB.raw(page))
    return bool(setting and page.can.write and film.step_within(page, setting, by))


LESSON = Lesson(
    "inference",
    hero,
    [
        Experiment("longer", "Longer texts", longer),
        Experiment("bits", "Fewer bits", fewer_bits),
        Experiment("search", "Search", search),
        Experiment("draft", "Guess ahead", guess_ahead),
        Experiment("bill", "The bill", the_bill),
        *closing(predict, maths),
    ],
    settings,
    needs="steps",
    opening=opening,
    step_within=step_within,
    predicts_at_choice=True,
)
