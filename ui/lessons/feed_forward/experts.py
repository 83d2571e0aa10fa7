"""The Experts tab: where each token is sent, what that saves, and what the router goes by."""

import streamlit as st

from engine import Edit
from engine.analysis import experts, passages
from engine.analysis.experts import Overlap, Routed
from engine.figures import experts as figures
from engine.figures.markup import chip, counted, fill, joined, percent, quiet, table, tag
from ui import assets
from ui.server import passes
from ui.view import prompt, state
from ui.view.lesson import Experiment
from ui.view.page import Page
from ui.widgets import chart, first_screen, layout, offers
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, html, myth, question, takeaway

from .passages import block_of, say_if_unknown
from .settings import EXPERT

TOKENS_LISTED = 6


def _savings(page: Page) -> None:
    stored, used = page.model.n_parameters, passes.compute(experts.parameters_used, page.config)
    if used == stored:
        aside("Every token uses every expert here, so no work is saved.")
        return
    takeaway(
        "The model stores <b>{:,}</b> [[parameters|weight]], but a token needs only "
        "<b>{:,}</b> of them, or {}. That is what experts are for: a larger model, without more "
        "work for each token.",
        stored,
        used,
        percent(used / stored),
    )


def _routes(page: Page) -> None:
    config = page.config
    if not config.n_experts:
        question(
            "Must every token use every neuron?",
            "Many large models split each block's [[neurons]] into groups called [[experts]]. A "
            "[[router]] sends each token to only a few of them, which saves work.",
        )
        offers.not_here(page, "This model has no experts: it uses every neuron.", "tiny-experts")
        return
    question(
        "Which experts does each token go to?",
        "In every block, a [[router]] scores {} [[experts]] for each token. The best {} the work, "
        "and a higher score gets a larger share. This is block {}. Click an expert to choose it.",
        config.n_experts,
        "one does" if config.experts_used == 1 else f"{config.experts_used} do",
        page.layer,
    )
    say_if_off(page, "feed_forward")
    shares, expert = experts.shares(page.trace, page.layer), EXPERT(page)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        chart.show("routes", figures.routes(shares, page.labels, page.token, expert))
    with right:
        chart.show("load", figures.load(shares, expert))
    _savings(page)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if page.presenting or state.view().is_embed:  # the main figure's own choice is not shown
            first_screen.blocks(page)
        first_screen.stepper(page, EXPERT)
        sent = [page.labels[at] for at, share in enumerate(shares[:, expert].tolist()) if share]
        if page.trace.is_off(f"expert.{expert}", page.layer):
            said = fill("is switched off, so the router takes the next best, if there is one.")
        elif sent:
            listed = [*map(chip, sent[:TOKENS_LISTED]), "…" if sent[TOKENS_LISTED:] else None]
            said = fill("gets {}: {}", counted(len(sent), "token"), joined(listed, " "))
        else:
            said = fill("gets none of these tokens, so switching it off changes nothing.")
        html(quiet(f"Expert {expert} ", said))


def _switches(page: Page) -> list[Edit]:
    """The chosen expert's, and those of any others in this block that are off."""
    if not page.config.n_experts:
        return []
    own = (page.edit("expert", n) for n in range(page.config.n_experts))
    return [edit for edit in own if edit.head == EXPERT(page) or edit in page.edits]


def _read_subjects(page: Page) -> dict[str, Routed]:
    texts = assets.table("subjects.toml")[prompt.learned_from(page)]
    cuts = [tuple(passes.compute(passages.cut, page.model, text)) for text in texts.values()]
    say_if_unknown(page, [ids for cut in cuts for ids in cut])
    routed = layout.in_parts("Reading", cuts, passages.routed, page.model, block_of(page))
    return dict(zip(texts, routed, strict=True))


def _verdict(found: Overlap) -> None:
    pairs = {
        "Different tokens, on different subjects": found.unrelated,
        "Different tokens, on the <b>same subject</b>": found.same_subject,
        "The <b>same token</b>, on different subjects": found.same_token,
    }
    rows = [(fill(kind), f"{it:.2f}") for kind, it in pairs.items() if it is not None]
    html(table(["Two tokens", "Experts in common, on average"], rows))
    if found.same_subject is None or found.same_token is None:
        return
    if abs(gap := found.same_token - found.same_subject) < 0.05:
        takeaway("In this block, neither the subject nor the token says more about the choice.")
    elif gap > 0:
        takeaway("In this block, <b>which token it is</b> says more than the text's subject.")
    else:
        takeaway("In this block, <b>the subject</b> says more than the token. Try other blocks.")


def _subjects(page: Page) -> None:
    if not page.config.n_experts or page.presenting:  # a projector has room for one idea
        return
    question(
        "Does each expert have a subject of its own?",
        "Let the model read a few sentences on each of several subjects, and see where block {} "
        "sends their [[tokens]].",
        page.layer,
    )
    subjects, expert = _read_subjects(page), EXPERT(page)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        chart.show("subjects", figures.by_subject(subjects, expert))
    with right:
        html(tag("h3", f"Some of what expert {expert} gets"))
        html(
            *(
                quiet(
                    f"{name}: ",
                    joined(map(chip, map(page.label, ids[:TOKENS_LISTED])), " ") or "nothing",
                )
                for name, ids in experts.sent_to(subjects, expert).items()
            )
        )
    _verdict(experts.overlap(subjects))
    myth(
        "Each expert knows one subject, and a question is handed to the right one.",
        "nobody gives the experts their jobs. The [[router]] chooses afresh for every token in "
        "every block, and often goes by the word, or the kind of word.",
    )


EXPERTS = Experiment("experts", "Experts", _routes, _switches, then=_subjects)
