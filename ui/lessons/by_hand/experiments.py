"""The tabs under the sheet."""

from markupsafe import Markup

from engine.by_hand import Worked, edits, findings
from engine.figures.by_hand.sheet import number
from engine.figures.markup import (
    action,
    button,
    card,
    cards,
    chip,
    fill,
    percent,
    quiet,
    row,
    table,
    tag,
)
from engine.model.attention import attention_weights
from engine.model.block import Block
from ui.server import passes
from ui.view.page import Page
from ui.widgets import layout
from ui.widgets.text import html, question, takeaway

from .settings import EDITS

TWO_COUNTRIES = "tokens=4;id.0=1;id.1=0;id.2=2;id.3=4"
# A title, what to look for, and the edit. `{1}` is the word whose id is 1, however it is spelled.
TRIALS = [
    (
        "Start with “{1}”",
        "Follow the yellow cells through head 0 to the neurons.",
        "id.0=1",
    ),
    (
        "Turn head 0 around",
        "One query weight becomes −1. See where its shares go.",
        "query0.3.0=-1",
    ),
    (
        "Take the activation away",
        "Negative neurons now subtract their rows.",
        "activation=off",
    ),
    ("Take the mask away", "Earlier rows change. The last word saw all of it anyway.", "mask=off"),
    (
        "Try “{1} {0} {2} {4}”",
        "Then swap the countries, with positions on and with them off.",
        TWO_COUNTRIES,
    ),
    (
        "Teach it “{8}”",
        "One step towards another answer. Then see what it knows.",
        "target=8;learn=0.1",
    ),
]


def verdict(done: Worked) -> Markup:
    best = findings.leader(done.chances)
    if best is None:
        return fill("a tie, at {}", percent(max(done.chances)))
    return fill("{} <b>{}</b>", chip(done.setup.words[best]), percent(done.chances[best]))


def things_to_try(page: Page) -> None:
    question("What would happen if…?", "Each is tried on the model as you have it now.")
    done, shown = passes.compute(edits.worked, EDITS(page)), []
    for title, look_for, edit in TRIALS:
        usable, problem = passes.compute(edits.usable, f"{EDITS(page)},{edit}")
        tried = passes.compute(edits.worked, usable)
        outcome = tag("p", problem or fill("Its guess would be {}", verdict(tried)))
        named = title.format(*done.setup.words)
        doing = row(button("Do it", action("edit", edit), aria_label=f"Do it: {named}"))
        shown.append(card(named, quiet(look_for), outcome, doing))
    html(tag("div", cards(*shown), class_="gf-trials"))


def what_it_knows(page: Page) -> None:
    question(
        "Does it still know all four sentences?",
        "They share the same [[weights]], so an edit or a lesson for one can spoil another.",
    )
    setup = passes.compute(edits.history, EDITS(page))[-1]
    each = passes.compute(findings.on_each_sentence, setup)
    are_right = [*map(findings.is_right, each)]
    rows = [
        (
            tag("bdi", " ".join(done.setup.tokens)),
            chip(setup.words[done.setup.target]),
            fill("{} {}", "✓" if is_right else "✗", verdict(done)),
            number(done.loss),
        )
        for done, is_right in zip(each, are_right, strict=True)
    ]
    html(table(["Sentence", "Meant to say", "It says", "Loss"], rows))
    takeaway("It gets {} of the {} right.", sum(are_right), len(each))


def maths(page: Page) -> None:
    done = passes.compute(edits.worked, EDITS(page))
    shapes = {"Vectors": "vectors", "A head's shares": "shares0", "Probabilities": "chances"}
    layout.maths_and_code(
        page,
        [
            r"\mathrm{head} = \mathrm{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}} + M\right) V",
            r"\mathrm{loss} = -\ln p(\text{right answer})",
            r"w \leftarrow w - \text{rate} \times \frac{\partial\,\mathrm{loss}}{\partial w}",
        ],
        [Block.forward, attention_weights],
        {label: done.numbers[name].shape for label, name in shapes.items()},
        "Q, K and V are a head's queries, keys and values, dₖ is the 2 numbers in each, and M is "
        "the mask. Learning moves each weight w against its [[gradient]]. GPT-2 runs through this "
        "same code here, with larger grids.",
    )
