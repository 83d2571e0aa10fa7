"""The frame's dialogs: sharing a view, and opening a model by hub id or path."""

from urllib.parse import urljoin, urlsplit

import streamlit as st
from markupsafe import Markup

from engine.checkpoints.catalogue import NAMES

from .. import state, talks, url, visitors
from ..markup import tag
from ..settings import is_loopback
from ..stages import STAGES
from .talk_editor import talk_editor
from .text import html, notice, say

LONGEST_QR = 2900  # bytes that the largest QR code holds


def why_not_for_others(address: str, values: dict[str, str]) -> list[str]:
    problems = {
        "This app is running on your own computer, so the link works only there.": is_loopback(
            urlsplit(address).hostname
        ),
        "A model trained here stays private: others will see tiny. Send its checkpoint instead.": (
            values.get("model") == visitors.OWN_MODEL
        ),
        "This model is not in the catalogue, so others may not be able to open it.": (
            values.get("model", "tiny") not in (*NAMES, visitors.OWN_MODEL)
        ),
        "Some text is too long for a link and is left out.": url.fitting(values) != values,
    }
    return [problem for problem, applies in problems.items() if applies]


@st.dialog("Share this view")
def share(stage: str) -> None:
    import segno

    values = dict(state.view().values)
    if values.get("talk") == talks.OWN_TALK:
        del values["talk"]
        values.pop("scene", None)
    address = st.context.url or ""
    root = address.rstrip("/").removesuffix(f"/{stage}") + "/"
    link = f"{urljoin(root, STAGES[stage].path)}?{url.query(url.fitting(values))}"
    st.code(link, None, wrap_lines=True)
    for problem in why_not_for_others(address, values):
        notice(problem)
    if not STAGES[stage].in_pipeline and stage != "overview":
        notice("The link holds these settings. Your runs and conversations stay private.")
    if len(link) > LONGEST_QR:
        notice("This link is too long for a QR code.")
    else:
        code = segno.make(link, error="l", micro=False).png_data_uri(scale=6)
        html(tag("p", Markup(f'<img src="{code}" alt="QR code of the link" width="280">')))


@st.dialog("Open another model")
def other_model() -> None:
    say(
        "A hub id such as <code>owner/model</code>, or the path of a model folder or a checkpoint. "
        "GPT-2, BERT and Llama-style models with safetensors weights are supported."
    )
    with st.form("other_model", border=False):
        name = st.text_input("Hub id or path").strip()
        if st.form_submit_button("Open, downloading it if needed", type="primary") and name:
            state.act({"model": name})
            state.view().actions.append("download")
            st.rerun()


def open_requested(stage: str) -> None:
    if state.take_action("share"):
        share(stage)
    elif state.take_action("talks"):
        talk_editor(stage)
    elif state.take_action("other_model"):
        other_model()
