"""Why did the model say that? The page's experiments, and its two closing tabs."""

from engine.analysis import direct_effect
from engine.analysis.why import patching, words
from engine.analysis.why.question import Question
from engine.figures.markup import fill
from engine.figures.why.sentences import AVERAGE
from engine.figures.why.subject import signed
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import layout
from ui.widgets.quiz import quiz

from . import asking, settings
from .parts import shares, which_parts
from .steering import STEER
from .travel import travel
from .words import hero, two_tests


def predict(page: Page) -> None:
    asking.if_alone(page)
    subject = asking.subject(page)
    totals = shares(subject).totals

    def reveal() -> tuple[int, object]:
        each = "; ".join(f"{kind}, {signed(total)}" for kind, total in totals.items())
        return [*totals].index(max(totals, key=totals.__getitem__)), f"The totals are: {each}."

    asked = fill("Taken together, which add most to {}?", subject.lead(AVERAGE))
    quiz(page, asked, [*totals], reveal)


def maths(page: Page) -> None:
    asking.if_alone(page)
    subject = asking.subject(page)
    others = r"z_{\text{rival}}" if subject.rival else r"\ln \sum_{j \ne \text{answer}} e^{z_j}"
    layout.maths_and_code(
        page,
        [
            rf"L = z_{{\text{{answer}}}} - {others}",
            r"\text{faded}_i = (x_i - b) \cdot \int_0^1 \frac{\partial L}{\partial x_i}\,d\alpha",
            r"\text{direct} = \text{output} \cdot d",
            r"\text{back} = \frac{L_{\text{patched}} - L_{\text{changed}}}"
            r"{L - L_{\text{changed}}}",
        ],
        [Question.lead, words.along_the_way, direct_effect.of_heads, patching.leads_with],
        {
            "x, the tokens' embeddings": subject.trace["embedding.rows"].shape,
            "the heads' direct effects": shares(subject).heads.shape,
        },
        "L is the [[lead]], made from the scores z. Fading in moves every [[embedding]] from the "
        "erased one, b, to its own x, as α goes from 0 to 1. A [[direct effect]] is the [[dot "
        "product]] of a part's output with d, the direction that raises the answer's score.",
    )


LESSON = Lesson(
    "why",
    hero,
    [
        Experiment("words", "Which words?", two_tests),
        Experiment("parts", "Which parts?", which_parts),
        Experiment("patch", "Where does the clue travel?", travel),
        STEER,
        *closing(predict, maths),
    ],
    settings,
    predicts_at_choice=True,
)
