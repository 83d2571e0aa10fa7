"""The markup of the frame's parts."""

import re
from collections.abc import Iterator

from markupsafe import Markup

from engine.checkpoints.catalogue import BUNDLED
from engine.figures import wording
from engine.figures.glossary import explained
from engine.figures.markup import (
    action,
    button,
    chip,
    chips,
    event,
    fill,
    joined,
    quiet,
    row,
    switch,
    tag,
)
from engine.tokenizers.display import visible

from ..server import stock
from ..view import changes, prompt, state
from ..view.page import Page
from ..view.shared import BOS, OFF, STACK, TALK, TEXT, TOKEN
from ..widgets import offers, overflow

_NEARLY_A_MASK = re.compile(r"[\[<] ?mask ?[\]>]|_{3,}", re.IGNORECASE)
_WHY_BOS = "This token, called BOS, says that a new text begins. Most published results use it."


def edits(page: Page) -> Markup | None:
    if not page.edits:
        return None
    names = {edit: wording.part(edit) for edit in sorted(page.edits, key=str)}
    each = [
        button(f"{name} ✕", action("switch_on", edit), aria_label=f"Switch {name} back on")
        for edit, name in names.items()
    ]
    clear = button("Switch all back on", event({OFF: None}), primary=True)
    return tag("div", tag("b", "Switched off:"), *each, clear, class_="gf-row gf-edits")


def examples(page: Page) -> Markup:
    options = [tag("option", text, value=action("example", text)) for text in prompt.examples(page)]
    heading = tag("option", "Examples", selected=True, disabled=True)
    return tag("select", heading, *options, aria_label="Examples", data_commands=True)


def undo(page: Page) -> Markup | None:
    if not state.view().earlier_prompts or TALK(page):
        return None
    earlier = state.view().earlier_prompts[-1][0][TEXT.name] or ""
    return button("↶ Undo", action("undo"), aria_label="Undo", title=f"Back to: {earlier[:200]}")


def _about(page: Page) -> Markup:
    model, config = page.model, page.config
    about = (
        f"{model.about} {model.n_parameters:,} parameters, "
        f"{config.n_layers + config.n_encoder_layers} blocks."
    )
    if model.without:
        about += f" Trained without: {', '.join(map(wording.part, model.without))}."
    summary = "Trained on a small made-up world" if page.choice in BUNDLED else "About this model"
    if page.can.read_source and prompt.learned_from(page) == "translation":
        summary = "English into simplified Japanese, verb last"
    return tag("details", tag("summary", summary), about, class_="gf-about")


def _start_mark(page: Page) -> Markup | None:
    if page.model.bos_id is None or page.lesson.needs == "nothing":
        return None
    drawn = switch(BOS.label, page.bos, event({BOS: 1}), event({BOS: None}))
    return tag("div", drawn, explained("[[what?|start mark]]"), class_="gf gf-with-term")


def about_the_prompt(page: Page) -> Iterator[Markup | None]:
    yield from (undo(page), _start_mark(page), _about(page))
    if page.choice == "tiny" and not page.missing and not page.presenting and stock.fits("gpt2"):
        yield offers.offer(page, "gpt2")


def tokens(page: Page) -> Markup:
    parts = list[Markup | None]()
    if page.lesson.needs == "text":  # the tokenizer page shows the tokens itself
        parts.append(tag("div", class_="gf-tokens"))
    else:
        if page.can.read_source and page.written is None:
            parts += [
                button(label, event({STACK: stack}), aria_pressed=str(stack == STACK(page)).lower())
                for stack, label in STACK.offered(page).items()
            ]
        events = [event({TOKEN: at}) for at in range(len(page.shown_ids))]
        parts.append(tag("span", "Pick a token:", class_="gf-about"))
        parts.append(chips(page.model.tokenizer, page.shown_ids, events, page.token))
        if page.can.read_source and len(page.shown_ids) == 1 and not page.in_encoder:
            parts.append(tag("span", "This mark starts its own text", class_="gf-about"))
        if any("·" in label for label in page.labels):
            parts.append(tag("span", "A dot (·) is a space", class_="gf-about"))
    return tag("div", *parts, *about_the_prompt(page), class_="gf-under")


def _blank_hint(page: Page) -> Markup | None:
    tokenizer = page.model.tokenizer
    if tokenizer.roles["mask"] in page.ids or TOKEN.raw(page) is not None:
        return None
    mask = tokenizer.token(tokenizer.roles["mask"])
    if found := _NEARLY_A_MASK.search(page.text):
        mended = page.text[: found.start()] + mask + page.text[found.end() :]
        said = f"“{found[0][:20]}” is read as ordinary text. A blank is written {mask}."
        return tag(
            "div",
            row(said, button(f"Make it {mask}", event({TEXT: mended}), True)),
            class_="gf-notice",
        )
    said = f"This model fills in blanks, and your text has none. Type {mask} in place of a word."
    return None if page.lesson.needs == "words" else quiet(said)


def hints(page: Page) -> Iterator[Markup | None]:
    """What about this prompt would otherwise surprise a learner."""
    tokenizer = page.model.tokenizer
    if page.overflow:
        said = f"With these parts off, the numbers overflow in {overflow.where(page)}."
        yield tag("div", f"{said} Nothing after that can be shown.", class_="gf-notice")
    if page.can.fill_blanks:
        yield _blank_hint(page)
    if page.bos and not page.presenting:
        said = "{} is the start mark. {}" if page.n_added else "Your text has its own {}. {}"
        yield quiet(fill(said, chip(page.labels[0], style="gf-special"), _WHY_BOS))
    if unknown := list(dict.fromkeys(tokenizer.unknown_text(page.text))):
        more = f"and {len(unknown) - 6} more " if len(unknown) > 6 else ""
        yield tag(
            "div",
            row(
                "This model doesn't know",
                *(chip(visible(word[:30])) for word in unknown[:6]),
                f"{more}and reads UNK (unknown) instead. A BPE model can read any text:",
                offers.offer(page, "gpt2"),
            ),
            class_="gf-notice",
        )
    if page.text.endswith(" ") and page.text.strip() and tokenizer.kind == "BPE":
        yield quiet(
            "The space at the end (·) is a token of its own and changes the prediction: "
            "most words bring their own space with them."
        )


def left_out_of_the_link() -> Markup | None:
    if changes.prompt_is_private():
        said = "🔒 This prompt holds your private text, so links and talks leave it out."
        return row(quiet(said), button("Allow it in links", action("allow_in_links")))
    if changes.link() != changes.shareable():
        return quiet("Some of your text is too long for a link. This tab keeps it.")
    return None


def refusal() -> Markup | None:
    if not (said := state.view().refusal):
        return None
    close = button("✕", event(), aria_label="Dismiss")
    return tag("div", tag("span", said), close, class_="gf-notice gf-refusal", role="alert")


def dialog(title: str, body: Markup) -> Markup:
    close = tag("button", "✕", class_="gf-button", aria_label="Close", data_closes=True)
    heading = tag("header", tag("h2", title, id="gf-dialog-title"), close)
    return joined([heading, tag("div", body, class_="gf-dialog-body"), refusal()])
