"""What a visitor can choose when steering."""

from engine import Trace
from engine.analysis import steering
from ui import assets
from ui.server import passes
from ui.view import prompt
from ui.view.page import Page
from ui.view.settings import Choice, Number, Text, Whole
from ui.view.shared import ANY_MODEL, STACK

__all__ = [
    "AWAY",
    "NEURON",
    "NEURON_LAYER",
    "STEER_BY",
    "STEER_HEAT",
    "STEER_LAYER",
    "STRENGTH",
    "TOWARDS",
]

LONGEST_PHRASE = 200  # characters


def examples(page: Page) -> dict[str, list[str]]:
    """Those whose words the model knows. One trained on the visitor's text may know none."""
    kind = "labels" if page.can.classify else prompt.learned_from(page)
    pairs = assets.table("steering.toml")[kind]
    unknown = page.model.tokenizer.unknown_text
    return {name: pair for name, pair in pairs.items() if not unknown(" ".join(pair))}


def _first_pair(page: Page) -> list[str]:
    if known := examples(page):
        return next(iter(known.values()))
    words = (page.model.answers.decode([guess.id]).strip() for guess in page.guesses(20))
    best, second, *_ = *filter(None, words), "", ""
    return [second, best]


def steered_stack(page: Page) -> Trace:
    """Only a translator has two. Its encoder reads the phrases, and a neuron can be in either."""
    in_encoder = STEER_BY(page) == "phrases" or STACK(page) == "encoder"
    return page.whole.encoder if page.whole.encoder and in_encoder else page.whole


def _n_layers(page: Page) -> int:
    return steered_stack(page).n_layers


def _first_neuron(page: Page) -> int:
    subject = page.whole, page.position, steered_stack(page), NEURON_LAYER(page)
    return passes.compute(steering.telling_neuron, *subject)


STEER_BY = Choice(
    "steer_by", "Take the push from", options={"phrases": "Two phrases", "neuron": "One neuron"}
)
TOWARDS = Text("towards", "Towards", default=lambda page: _first_pair(page)[0], most=LONGEST_PHRASE)
AWAY = Text("away", "Away from", default=lambda page: _first_pair(page)[1], most=LONGEST_PHRASE)
NEURON_LAYER = Whole(
    "neuron_layer",
    "The neuron's block",
    below=_n_layers,
    default=lambda page: _n_layers(page) // 2,
    reset_by=ANY_MODEL,
)
NEURON = Whole(
    "neuron",
    "Neuron",
    below=lambda page: page.config.d_ff,
    default=_first_neuron,
    sticks=True,
    reset_by=ANY_MODEL,
)
STEER_LAYER = Whole(
    "steer_layer",
    "Push after block",
    below=_n_layers,
    default=lambda page: NEURON_LAYER(page) if STEER_BY(page) == "neuron" else _n_layers(page) // 2,
    reset_by=[*ANY_MODEL, STEER_BY, NEURON_LAYER],
)
STRENGTH = Number("strength", "Strength", low=-1.5, high=1.5, default=0.5, step=0.05)
STEER_HEAT = Number("steer_heat", "Temperature of the writing", high=1.5, default=0, step=0.1)
