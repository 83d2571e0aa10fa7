"""Relative positions: what each head has learned about distance."""

import torch

from engine.analysis import places
from engine.figures import positions as figures
from engine.figures.markup import figure
from ui.view.page import Page
from ui.widgets import chart, offers
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, question, takeaway


def by_distance(page: Page) -> None:
    question(
        "Can distance alone tell the order?",
        "With [[relative positions]], no token is marked with its place. Each [[head]] learns how "
        "much it likes to look 1 place back, 2 back and so on, and adds that to its scores.",
    )
    if page.config.positions != "relative":
        offers.not_here(page, "This model has learned no numbers for distances.", "flan-t5")
        return
    say_if_off(page, "positions")
    stack = page.in_stack(page.recorded).stack
    ahead = places.distances(stack)
    biases = places.by_distance(stack, torch.tensor(ahead))
    chart.show("by-distance", figures.by_distance(biases, ahead, page.head))
    own = biases[page.head]
    takeaway(
        "Head {} adds from {} to <b>{}</b>. From {} places away, neighbouring distances share one "
        "number, which makes the steps. So a small table covers a text of any length.",
        page.head,
        figure(float(own.min())),
        figure(float(own.max())),
        places.shared_from(stack),
    )
    aside(
        "Every [[block]] uses the same numbers.{}",
        " The half that reads and the half that writes each have their own."
        if page.can.read_source
        else "",
    )
