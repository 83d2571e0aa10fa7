"""The training page's forms: the data, the model's design, and checkpoints."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from engine import InputError
from engine.checkpoints import native
from engine.training.devices import available_devices
from engine.training.recipes import FAST
from engine.training.text_files import decode_text

from .. import state, visitors
from .. import training_plan as plan
from ..figures.export import csv_text
from ..settings import MB, limits
from ..visitors import Visitor
from . import controls
from .text import aside, question


def reporting(work: Callable[[], None]) -> Callable[[], None]:
    """A widget's callback, whose refusal becomes a notice."""

    def guarded() -> None:
        state.act({})
        try:
            work()
        except InputError as error:
            state.notify(str(error))

    return guarded


def data_form(visitor: Visitor) -> None:
    def paste() -> None:
        if text := st.session_state["pasted"]:
            plan.keep_text(visitor, "your pasted text", text)

    def upload() -> None:
        if files := st.session_state["texts"]:
            texts = [decode_text(f.getvalue(), f.name, limits().upload_mb * MB) for f in files]
            plan.keep_text(visitor, ", ".join(file.name for file in files), "\n".join(texts))

    question(
        "What should it learn from?",
        "Some of the data is held out: it is never trained on, so it shows whether the model "
        "has learned or only memorised.",
    )
    columns = st.columns(3, gap="medium")
    with columns[0]:
        if state.choice("data", plan.SOURCES) in ("world", "own"):
            controls.choose("Tokens", "tokens", plan.TOKENS, plan.usual_tokens())
            controls.choose("It learns to predict", "objective", plan.OBJECTIVES)
            controls.whole_number(
                "Context (tokens read at once)", "context", 4, plan.MOST_CONTEXT, 64
            )
        else:
            aside("This data comes with its own tokens and context.")
    with columns[1]:
        st.text_area("Paste your own text", key="pasted", height=150, on_change=reporting(paste))
    with columns[2]:
        st.file_uploader(
            "Or upload text files",
            accept_multiple_files=True,
            key="texts",
            on_change=reporting(upload),
            max_upload_size=limits().upload_mb,
        )
        if visitor.text:
            aside(
                "Your text: {}, {:,} characters. Only you can see it.",
                visitor.text[0],
                len(visitor.text[1]),
            )


def design_form(visitor: Visitor) -> None:
    question("Design the model", "These apply to the next new run.")
    try:
        recipe = plan.read_recipe(plan.read_data(visitor))
    except InputError:  # the main panel says what is wrong with the data
        recipe = plan.read_recipe(None)
    for column, (name, (field, label, low, high)) in zip(
        st.columns(4), plan.SIZES.items(), strict=True
    ):
        with column:
            controls.whole_number(label, name, low, high, getattr(recipe, field))
    for column, (name, (label, options)) in zip(st.columns(4), plan.CHOICES.items(), strict=True):
        with column:
            controls.menu(label, name, options, getattr(recipe, name))
    columns = st.columns(4)
    with columns[0]:
        controls.fraction("Peak learning rate", "rate", 1e-6, 1000.0, recipe.learning_rate, 0.001)
    with columns[1]:
        controls.seed()
    with columns[2]:
        controls.menu("Device", "device", {name: name for name in available_devices()})
    extras = {
        f"{recipe.warm_up} warm-up steps, in which the learning rate rises": recipe.warm_up,
        f"dropout of {recipe.dropout:g}": recipe.dropout,
        f"label smoothing of {recipe.label_smoothing:g}": recipe.label_smoothing,
        f"weight decay of {recipe.weight_decay:g}": recipe.weight_decay,
        "Adam's β₁, β₂ and ε at {:g}, {:g} and {:g}".format(*recipe.betas, recipe.eps): True,
    }
    aside("This recipe also has {}.", "; ".join(extra for extra, used in extras.items() if used))


def files_form(visitor: Visitor) -> None:
    def upload() -> None:
        if file := st.session_state["checkpoint"]:
            model = native.from_bytes(file.getvalue(), file.name)
            plan.check_allowed(model.config, FAST.batch_tokens)
            visitors.require_room(4 * model.n_parameters)
            visitor.model = replace(model, name="your model")
            state.act({"model": visitors.OWN_MODEL, "text": None})

    question(
        "Keep it",
        "A checkpoint is one safetensors file with the weights, settings and tokenizer. It holds "
        "no code.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        if (job := visitor.jobs.get("run")) and (run := job.runs[0]).snapshots:
            st.download_button(
                "Download the checkpoint",
                lambda: native.to_bytes(run.snapshots[-1]),
                "model.safetensors",
                on_click="ignore",
            )
            st.download_button(
                "Download the metrics (CSV)",
                lambda: csv_text([*run.metrics()]),
                "metrics.csv",
                on_click="ignore",
            )
        else:
            aside("Train a model first.")
    with right:
        most = min(
            st.get_option("server.maxUploadSize"), 4 * limits().training_parameters // MB + 2
        )
        st.file_uploader(
            "Upload a checkpoint",
            key="checkpoint",
            on_change=reporting(upload),
            max_upload_size=most,
        )
