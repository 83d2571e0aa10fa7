"""Words on a page. A template is our own HTML; the values put into it are always escaped.

In a template, `[[vector]]` underlines a term from the glossary.
"""

import streamlit as st
from markupsafe import Markup

from engine.figures.glossary import explained
from engine.figures.markup import fill, tag

from ..stages import STAGES
from ..view.page import Page


def html(*markup: Markup | None) -> None:
    # Streamlit dedents what it is given, which would change a visitor's line breaks.
    st.html(str(tag("div", *markup, class_="gf")).replace("\n", "&#10;").replace("\r", "&#13;"))


def lesson(title: str, template: str, *values: object) -> None:
    """The page's title, and one line on what this is for."""
    purpose = tag("p", explained(template, *values), class_="gf-lesson")
    html(tag("header", tag("h1", title), purpose, class_="gf-headline"))


def headline(page: Page, asked: str, template: str, *values: object) -> None:
    """A stage's name, the question that its page answers, and what the stage is for."""
    lesson(fill("<small>{}</small> {}", STAGES[page.lesson.name].label, asked), template, *values)


def answer(template: str, *values: object, then: Markup | None = None) -> None:
    """The computed sentence that answers the page's question, `then` one line under it."""
    html(tag("p", explained(template, *values), class_="gf-answer"))
    if then:
        html(tag("p", then, class_="gf-lesson gf-then"))


def question(title: str, template: str = "", *values: object) -> None:
    html(tag("h2", title), tag("p", explained(template, *values), class_="gf-explains"))


def aside(template: str, *values: object) -> None:
    html(tag("p", explained(template, *values), class_="gf-quiet gf-explains"))


def takeaway(template: str, *values: object) -> None:
    html(tag("p", explained(template, *values), class_="gf-takeaway"))


def myth(claim: str, truth: str, *values: object) -> None:
    often = fill("<b>Often said:</b> “{}” <b>In fact:</b> ", claim)
    html(tag("p", often, explained(truth, *values), class_="gf-myth"))


def notice(message: object, *more: Markup) -> None:
    html(tag("div", tag("span", message), *more, class_="gf-notice gf-row", role="status"))
