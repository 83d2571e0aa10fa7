"""Which words? The main figure erases each token, and its experiment adds a second test."""

from functools import partial

from engine.analysis.why import words
from engine.figures.markup import fill
from engine.figures.why import prompts, sentences, tables
from engine.figures.why.stills import ERASING, FADING
from ui.view.page import Page
from ui.widgets import chart, controls, first_screen
from ui.widgets.switches import predicted_place
from ui.widgets.text import answer, aside, headline, notice, question, takeaway

from . import asking, sweeping
from .settings import STEPS


def hero(page: Page) -> None:
    subject = asking.subject(page)
    guess, trace = subject.question, subject.trace
    headline(
        page,
        fill("Why would it say {}?", subject.contest),
        "That is a guess for {}. To find the clues behind it, erase one [[token]] at a "
        "time, and let the model guess again.",
        predicted_place(page),
    )
    asking.notices(page)
    found, done = sweeping.advance(page, "erasing", words.erasing(trace, guess))
    drawn = prompts.drawing(
        "The prompt, coloured by what each token does for the answer",
        subject,
        partial(prompts.chances, subject=subject, found=found),
        partial(tables.words, subject, {"replaced": found.effects}),
    )
    with first_screen.columns(page, {}, 1160)[0]:
        chart.show("clues", drawn)
        if done < 1:
            sweeping.progress(page, "Erasing each token in turn", done)
    if done == 1:
        between = "These chances count only those two tokens. " if guess.scored else ""
        answer(
            "{}",
            sentences.erasing(subject, found),
            then=fill("{}{}", between, sentences.erased(subject)),
        )
    asking.pickers(page)


def two_tests(page: Page) -> None:
    subject, steps = asking.subject(page), int(STEPS(page))
    question(
        "Would a second test pick the same words?",
        "Erasing one token misses a clue that another token repeats. So start with every token "
        "erased, fade them all in together, and credit each with what it does on the way. That is "
        "called [[integrated gradients]]. Each number is what a token adds to the [[lead]] of {} "
        "over {}.",
        subject.answer,
        subject.rival or sentences.OTHERS,
    )
    asking.if_alone(page)
    trace, guess = subject.trace, subject.question
    one, erased = sweeping.advance(page, "erasing", words.erasing(trace, guess))
    other, faded = sweeping.advance(
        page, "fading", words.fading(trace, guess, steps, in_short_parts=True)
    )
    tests = {ERASING: one.effects, FADING: other.effects}
    drawn = prompts.drawing(
        "The prompt, coloured by each of two tests",
        subject,
        partial(prompts.compared, subject=subject, tests=tests),
        partial(tables.words, subject, {"replaced": one.effects, "gradients": other.effects}),
    )
    chart.show("two-tests", drawn)
    if min(erased, faded) < 1:
        sweeping.progress(page, "Running both tests", (erased + faded) / 2)
    else:
        takeaway("{}", sentences.agreement(subject, one, other))
        check = sentences.completeness(other, steps)
        if other.adds_up:
            aside("{}", check)
        else:
            notice(check + (" Try more steps." if steps < 256 else ""))
    if kept := sentences.first_kept(subject):
        aside("{}", kept)
    controls.choose(page, STEPS)
    aside(
        "<b>What this can't show.</b> The model never met such a prompt in [[training]], and "
        "another way of erasing gives other numbers. Where the tests disagree, tokens work as a "
        "team, and no one number for each is right. Neither test says how a word is used."
    )
