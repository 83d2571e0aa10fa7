"""What a visitor can choose on this page."""

from ui.view.page import Page
from ui.view.prompt import experiment_text
from ui.view.settings import Choice, Text, Whole
from ui.widgets import controls
from ui.widgets.first_screen import Panel

from . import word_lists

ANALOGIES = ("pizza Italy Japan", "pizza Italy India", "Rome Italy France", "king man woman")

MAP = Choice(
    "map",
    "Kind of map",
    options={"pca2": "PCA", "pca3": "PCA 3D", "tsne2": "t-SNE", "tsne3": "t-SNE 3D"},
)
WORDS = Choice(
    "words",
    "Also show",
    options={"themes": "Word groups", "typed": "My words", "none": "Nothing"},
)
TYPED = Text("typed", "Words", default="pizza curry Italy India")
DETAIL = Panel("detail", "How the map is made", reset_by=[MAP])
POINT = Text("point", "The chosen word", most=None)
DIMENSION = controls.DIMENSION

NEAR = Text("near", "A word (or leave empty for the chosen token)")
COMPARE = Text("compare", "Words to compare", default="pizza burger curry Italy India cat dog")


def _compared(page: Page) -> int:
    return sum(each.known for each in word_lists.listed(page, COMPARE(page)))


COLUMN = Whole("column", "Column", below=_compared, default=1)
ROW = Whole("row", "Row", below=_compared)
ANALOGY = Text("analogy", "Three words: first − second + third", default=ANALOGIES[0])


def _sentence(number: int) -> Text:
    name = f"sentence{number}"
    return Text(name, f"Sentence {number}", default=lambda page: experiment_text(page, name))


FOLLOW = Text("follow", "Word", default=lambda page: experiment_text(page, "word"), most=40)
SENTENCE_1, SENTENCE_2, SENTENCE_3 = _sentence(1), _sentence(2), _sentence(3)
