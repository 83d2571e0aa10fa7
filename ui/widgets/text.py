"""Words on a page. A template is our own HTML; the values put into it are always escaped."""

import streamlit as st
from markupsafe import Markup

from engine.figures.markup import fill, tag


def html(*markup: Markup | None) -> None:
    # Streamlit dedents what it is given, which would change a visitor's line breaks.
    st.html(str(tag("div", *markup, class_="gf")).replace("\n", "&#10;").replace("\r", "&#13;"))


def lesson(title: str, template: str, *values: object) -> None:
    """The page's name and its one sentence."""
    html(tag("h1", title), tag("span", fill(template, *values), class_="gf-lesson"))


def question(title: str, template: str = "", *values: object) -> None:
    html(tag("h2", title), tag("p", fill(template, *values), class_="gf-explains"))


def say(template: str, *values: object) -> None:
    html(tag("p", fill(template, *values), class_="gf-explains"))


def aside(template: str, *values: object) -> None:
    html(tag("p", fill(template, *values), class_="gf-quiet gf-explains"))


def takeaway(template: str, *values: object) -> None:
    html(tag("p", fill(template, *values), class_="gf-takeaway"))


def myth(claim: str, truth: str, *values: object) -> None:
    often = fill("<b>Often said:</b> “{}” <b>In fact:</b> ", claim)
    html(tag("p", often, fill(truth, *values), class_="gf-myth"))


def notice(message: object, *more: Markup) -> None:
    html(tag("div", tag("span", message), *more, class_="gf-notice gf-row", role="status"))
