"""How a text predictor becomes an assistant: the three steps, and the page's tabs."""

from bisect import bisect
from collections.abc import Callable

from engine.analysis import assistants
from engine.figures.film.words import spoken
from engine.figures.glossary import explained
from engine.figures.markup import button, card, cards, event, fill, row, tag
from engine.tuning.adapter import Adapted
from engine.tuning.trainers import Imitation, Preference, Recipe
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TAB
from ui.widgets import layout
from ui.widgets.quiz import quiz
from ui.widgets.text import html, myth, question, takeaway

from . import in_context, models, pair, prefer, settings, teach, writing
from .before_after import hero, template_or_weights
from .made_up import MADE_UP
from .pair import LEFT_OUT

STEPS = (
    (
        "1. Pre-training",
        "It guesses the next token of a huge amount of text. This [[pre-training]] is where nearly "
        "all that it knows comes from.",
        "You get an <b>LLM</b> that only continues a text. <b>GPT</b> is OpenAI's family of them, "
        "and Llama and SmolLM2 are others.",
        ("Train a small one →", event({TAB: None}, page="training")),
    ),
    (
        "2. Examples",
        "The same guessing goes on, but with conversations in which a question gets a good reply.",
        "You get a model that answers in its turn, and then stops.",
        ("Teach it yourself →", event({TAB: teach.TEACH.name})),
    ),
    (
        "3. Preferences",
        "People, or another model, pick the better of two replies. That one is made likelier.",
        "You get an assistant. <b>ChatGPT</b> is an app built round a GPT that has been through "
        "all three steps.",
        ("Pick a reply →", event({TAB: prefer.PREFER.name})),
    ),
)


def three_steps(page: Page) -> None:
    question(
        "How do an LLM, GPT and ChatGPT differ?",
        "One model goes through three kinds of [[training]]. The last two are the fine-tuning.",
    )
    each = (
        card(
            title,
            tag("p", explained(does)),
            tag("p", explained(gives), class_="gf-gives"),
            None if page.presenting else row(button(*link)),
        )
        for title, does, gives, link in STEPS
    )
    html(tag("div", cards(*each), class_="gf-three"))
    both = pair.opened(page)
    if pair.is_real(page):
        takeaway(
            "{} stopped after step 1, with {:,} [[weights]]. {} went through all three, which "
            "changed their values and added {}. That is full fine-tuning.",
            both.titles[0],
            both.before.n_parameters,
            both.titles[1],
            both.after.n_parameters - both.before.n_parameters or "none",
        )
    else:
        asks = [writing.ask(both.after, asked, len(reply.split())) for asked, reply in LEFT_OUT]
        replies = zip(writing.written(asks), LEFT_OUT, strict=True)
        takeaway(
            "The toy's step 2 was {} examples. Asked about {} countries that are in none of them, "
            "it names the right dish for <b>{}</b>. What it knows of them comes from step 1.",
            len(pair.TOY_EXAMPLES),
            len(LEFT_OUT),
            sum(right.split()[-2] in writing.words(steps) for steps, (_, right) in replies),
        )
    myth(
        "Every chatbot is a GPT.",
        "LLM is the category, and GPT one family in it. Gemini, for one, is another family.",
    )


def predict(page: Page) -> None:
    both = pair.opened(page)

    def reveal() -> tuple[int, object]:
        blocks = range(both.before.config.n_layers)
        parts = layout.in_parts("Comparing", blocks, assistants.squares, both.before, both.after)
        change = assistants.relative_change(parts)
        return bisect((0.01, 0.5), change), f"A typical one moved by {spoken(change)} of its size."

    asked = fill("How far did fine-tuning move the weights in the blocks of {}?", both.titles[0])
    quiz(page, asked, ["By under 1%", "By 1% to 50%", "By more than 50%"], reveal)


def maths(page: Page) -> None:
    wide, narrow, rank = page.config.d_ff, page.config.d_model, Recipe.rank
    layout.maths_and_code(
        page,
        [
            r"p(\text{reply}) = \prod_t p(x_t \mid x_{<t})",
            r"L = -\frac{1}{n} \ln p(\text{reply})",
            r"W' = W + \frac{\alpha}{r} B A",
            r"g(\text{reply}) = \ln \frac{p(\text{reply})}{p_0(\text{reply})}",
            r"L_{\text{DPO}} = -\ln \sigma\big(\beta\,(g(\text{better}) - g(\text{worse}))\big)",
        ],
        [Imitation.loss, Adapted.forward, Preference.loss],
        {"W, a feed-forward matrix": [wide, narrow], "B": [wide, rank], "A": [rank, narrow]},
        "A reply's chance, p, is that of its n tokens multiplied together. Learning from examples "
        "lowers the [[loss]] L. To train cheaply, two thin matrices, B and A, are added to each "
        "frozen [[matrix]] W. Learning from preferences compares each reply's gain, g, over the "
        "untouched model p₀; σ squeezes any number to between 0 and 1.",
    )


def opening(page: Page) -> Callable[[], None] | None:
    by_tab = {teach.TEACH.name: teach.opening, prefer.PREFER.name: prefer.opening}
    return start(page) if (start := by_tab.get(TAB.raw(page) or "")) else None


def step_within(page: Page, by: int) -> bool:
    return TAB.raw(page) == in_context.IN_CONTEXT.name and in_context.step_within(page, by)


LESSON = Lesson(
    "fine_tuning",
    hero,
    [
        Experiment("steps", "Three steps", three_steps),
        Experiment("template", "Template or weights?", template_or_weights),
        teach.TEACH,
        prefer.PREFER,
        in_context.IN_CONTEXT,
        MADE_UP,
        *closing(predict, maths),
    ],
    settings,
    needs="nothing",
    uses_stand_in=True,
    actions={"get_pair": pair.fetch},
    favourite=models.favourite,
    opening=opening,
    step_within=step_within,
)
