"""The settings that follow the visitor from page to page, and those that every page has."""

from typing import Any

from .settings import EVERYWHERE, Choice, Flag, Number, Setting, Text, Whole

OWN_MODEL = "mine"
MOST_SEED = 999_999

MODEL = Text("model", "Model", scope=EVERYWHERE)
OWN = Text("own", "Which of your models", scope=EVERYWHERE)
TEXT = Text("text", "Prompt", scope=EVERYWHERE, most=None, tells_prompt=True)
BOS = Flag("bos", "Start mark", scope=EVERYWHERE)
ANY_MODEL = [MODEL, OWN]
ANY_TEXT = [TEXT, *ANY_MODEL]
ANY_TOKENS: list[Setting[Any]] = [*ANY_TEXT, BOS]  # the start mark moves each token one place on
# The text's own tokens, without the start mark that BOS adds.
IDS = Text("ids", "Tokens", scope=EVERYWHERE, most=None, reset_by=ANY_TEXT, tells_prompt=True)
WRITTEN = Text(
    "written", "Translation", scope=EVERYWHERE, most=None, reset_by=ANY_TEXT, tells_prompt=True
)
OFF = Text("off", "Switched off", scope=EVERYWHERE, most=None)

STACK = Choice(
    "stack",
    "Which half",
    options={"encoder": "Encoder reads", "decoder": "Decoder writes"},
    default="decoder",
    scope=EVERYWHERE,
)
LAYER = Whole(
    "layer",
    "Block",
    below=lambda page: page.n_layers,
    default=lambda page: page.first_head[0],
    scope=EVERYWHERE,
)
HEAD = Whole(
    "head",
    "Head",
    below=lambda page: page.config.n_heads,
    default=lambda page: page.first_head[1],
    scope=EVERYWHERE,
)
TOKEN = Whole(
    "token",
    "Token",
    below=lambda page: len(page.shown_ids),
    default=lambda page: page.first_choice(),
    scope=EVERYWHERE,
    reset_by=[*ANY_TOKENS, STACK, WRITTEN],
)

TEMPERATURE = Number("temperature", "Temperature", high=5, default=1, step=0.1, scope=EVERYWHERE)
TOP_K = Whole(
    "top_k", "Top-k (0 is off)", below=lambda page: page.config.vocab_size + 1, scope=EVERYWHERE
)
TOP_P = Number(
    "top_p", "Top-p (1 is off)", low=0.01, high=1, default=1, step=0.05, scope=EVERYWHERE
)
SEED = Whole("seed", "Seed", below=MOST_SEED + 1, scope=EVERYWHERE)

PRESENT = Flag("present", "Present", scope=EVERYWHERE)
ONLY = Flag("only", "Only the figure", scope=EVERYWHERE)
TALK = Text("talk", "Talk", scope=EVERYWHERE, most=None)
SCENE = Text("scene", "Scene", scope=EVERYWHERE, most=None)

TAB = Choice(
    "tab",
    "Experiments",
    options=lambda page: {each.name: each.label for each in page.lesson.experiments},
)
GUESS = Text("guess", "Your guess", most=None, reset_by=ANY_TOKENS, tells_prompt=True)
