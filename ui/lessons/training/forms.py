"""The training page's forms: the data, the model's design, and checkpoints."""

import streamlit as st

from engine import InputError
from engine.figures.glossary import explained
from engine.figures.markup import action, button, counted, row, verbatim
from engine.training.recipes import Recipe
from ui.server.limits import MB, largest_checkpoint, limits
from ui.view.page import Page
from ui.view.shared import SEED
from ui.widgets import controls
from ui.widgets.text import aside, html, question, takeaway

from . import plan
from .settings import (
    CONTEXT,
    DATA,
    DESIGN,
    DEVICE,
    EXPERTS,
    EXPERTS_USED,
    KEPT,
    OBJECTIVE,
    PASTED,
    RATE,
    SIZES,
    TOKENS,
    shown_job,
)


def data(page: Page) -> None:
    question(
        "What should it learn from?",
        "A model knows only the text that it studies. Some is [[held out|held-out]] as an exam, to "
        "show whether it has learned or only memorised.",
    )
    columns = st.columns(3, gap="medium")
    with columns[0]:
        if DATA(page) in ("world", "own"):
            controls.choose(page, TOKENS)
            controls.choose(page, OBJECTIVE)
            controls.number(page, CONTEXT)
        else:
            aside("This data comes with its own [[tokens]] and [[context]].")
    with columns[1]:
        controls.field(page, PASTED, "paragraph", "", value=None, action="paste")
    with columns[2]:
        controls.upload(
            page, "Or upload text files", "upload_text", limits().upload_mb * MB, several=True
        )
        if text := page.visitor.text:
            read_as = f", read as {text.encodings}" if text.encodings else ""
            aside(
                "Your text: {}, {:,} characters{}. Only you can see it. It begins:",
                text.name,
                len(text.text),
                read_as,
            )
            html(verbatim(text.text[:160]))


def _experts(page: Page, recipe: Recipe) -> None:
    count, used, words = st.columns([1, 1, 2], vertical_alignment="bottom")
    with count:
        controls.menu(page, EXPERTS)
    if not recipe.n_experts:
        with words:
            aside("[[Experts]] are small feed-forward networks, of which each token uses a few.")
        return
    with used:
        controls.number(page, EXPERTS_USED)
    with words:
        aside(
            "Each [[expert]] has {:,} [[neurons]], a quarter of the usual network. {}",
            recipe.d_model,
            explained(
                "With only one used, its share is always 100%, so the [[router]] learns to spread "
                "the work but not who does it best."
                if recipe.experts_used == 1
                else "A [[router]] learns which to use for each token."
            ),
        )


def design(page: Page) -> None:
    question(
        "What shape should the model have?",
        "Width is how many numbers stand for each token. More width, [[blocks]] or [[heads]] let "
        "it learn more, and take longer. The rest choose its [[norms]], [[activation]], "
        "[[optimiser]] and [[learning rate]]. They apply to the next new run.",
    )
    try:
        recipe = plan.read_recipe(page, plan.read_data(page))
    except InputError:  # the main panel says what is wrong with the data
        recipe = plan.read_recipe(page, None)
    for column, (field, size) in zip(st.columns(4), SIZES.items(), strict=True):
        with column:
            controls.number(page, size, value=str(getattr(recipe, field)))
    for column, choice in zip(st.columns(4), DESIGN, strict=True):
        with column:
            controls.menu(page, choice)
    _experts(page, recipe)
    columns = st.columns(4)
    with columns[0]:
        controls.number(page, RATE, value=f"{recipe.learning_rate:g}")
    with columns[1]:
        controls.number(page, SEED)
    with columns[2]:
        controls.menu(page, DEVICE)
    extras = {
        f"{recipe.warm_up} warm-up steps, in which the nudges grow": recipe.warm_up,
        f"dropout, which blanks {recipe.dropout:.0%} of the numbers": recipe.dropout,
        f"label smoothing of {recipe.label_smoothing:g}, to curb certainty": recipe.label_smoothing,
        f"weight decay of {recipe.weight_decay:g}, a slight pull towards 0": recipe.weight_decay,
        "a small price on uneven work, so that no expert is left idle": recipe.n_experts,
        "the optimiser's β₁, β₂, ε at {:g}, {:g}, {:g}".format(*recipe.betas, recipe.eps): True,
    }
    aside("This recipe also has {}.", "; ".join(extra for extra, used in extras.items() if used))


def _kept_models(page: Page) -> None:
    """Every button carries the model that was on screen when it was pressed."""
    shelf, key = page.visitor.shelf, controls.choose(page, KEPT)
    html(
        row(
            button("See it on the overview", action("open_kept", key), primary=True),
            button("Download the checkpoint", action("download_kept", key)),
            button("Go on training it, on the data chosen above", action("train_kept", key)),
            button("Delete it", action("delete_kept", key), data_confirm="Really delete it?"),
        )
    )
    model = shelf.open(key)
    takeaway(
        "It has {:,} [[weights]], and {:,} steps of training behind it.",
        model.n_parameters,
        model.steps,
    )
    if shelf.is_public:
        aside(
            "This server deletes your models {} after your last visit, and can lose them when it "
            "restarts. Download those you want to keep.",
            counted(limits().kept_hours, "hour"),
        )
    elif shelf.folder:
        aside("Your models are kept in {}.", shelf.folder)


def files(page: Page) -> None:
    question(
        "How do I keep my model?",
        "Save it as a [[checkpoint]]: one safetensors file with its weights, settings and list of "
        "tokens. It holds no code.",
    )
    left, right = st.columns([2, 1], gap="medium")
    with right:
        controls.upload(page, "Upload a checkpoint", "upload_model", largest_checkpoint())
    with left:
        if page.visitor.shelf.all():
            _kept_models(page)
        else:
            aside("Train a model first.")
        if (job := shown_job(page)) and job.runs[0].snapshots:
            html(button("Download the metrics (CSV)", action("download_metrics")))
