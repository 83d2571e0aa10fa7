"""The markup of the frame's parts."""

from collections.abc import Iterator

from markupsafe import Markup

from engine import Model
from engine.checkpoints.catalogue import BUNDLED
from engine.tokenizers.display import visible

from . import assets, library, model_choice, state, url
from .markup import button, chip, chips, event, joined, quiet, row, tag
from .page import Page
from .stages import STAGES


def top(current: str) -> Markup:
    links = [
        tag(
            "a",
            stage.label,
            href=stage.path,
            data_event=event(page=stage.name),
            aria_current="page" if stage.name == current else None,
            class_=None if stage.in_pipeline else "gf-aside",
        )
        for stage in STAGES.values()
    ]
    presenting = state.flag("present")
    tools = [
        button("Start here", event(action="talk:tour"), primary=True),
        button("Talks", event(action="talks")),
        button(
            "Present",
            event({"present": None if presenting else 1}),
            aria_pressed=str(presenting).lower(),
        ),
        button("Share", event(action="share")),
    ]
    return tag(
        "div",
        tag("div", Markup(assets.text("logo.svg")), tag("span", "Glassformer"), class_="gf-brand"),
        tag("nav", *links, aria_label="Stages"),
        tag("div", *tools, class_="gf-tools"),
        class_="gf-top",
    )


def examples(model: Model) -> list[str]:
    listed = assets.table("examples.toml")
    if model.name in listed:
        return list(listed[model.name])
    return [model.example] if model.example else list(listed[model.objective])


def _edits(page: Page) -> Markup | None:
    if not page.edits:
        return None
    each = [
        button(
            f"{edit.label} ✕",
            event({"off": url.write_edits(page.edits - {edit})}),
            aria_label=f"Switch {edit.label} back on",
        )
        for edit in sorted(page.edits, key=str)
    ]
    clear = button("Switch all back on", event({"off": None}), primary=True)
    return tag("div", tag("b", "Switched off:"), *each, clear, class_="gf-row gf-edits")


def prompt_row(page: Page) -> dict[str, Markup | None]:
    options = [
        tag("option", text, value=event({"text": text, "token": None}))
        for text in examples(page.model)
    ]
    heading = tag("option", "Examples", selected=True, disabled=True)
    return {
        "picker": model_choice.picker(state.text("model")),
        "examples": tag("select", heading, *options, aria_label="Examples"),
        "tokens": _edits(page),
    }


def tokens(page: Page) -> Markup:
    model, parts = page.model, list[Markup | None]()
    if page.translates and page.ids and page.written is None:
        parts += [
            button(label, event({"stack": stack, "token": None}), aria_pressed=str(chosen).lower())
            for label, stack, chosen in (
                ("Encoder reads", "encoder", page.in_encoder),
                ("Decoder writes", "decoder", not page.in_encoder),
            )
        ]
    if not page.ids:  # the tokenizer page shows the tokens itself
        parts.append(tag("div", class_="gf-tokens"))
    else:
        events = [event({"token": at}) for at in range(len(page.shown_ids))]
        parts.append(chips(model.tokenizer, page.shown_ids, events, page.token))
    config = model.config
    size = f"{model.n_parameters:,} parameters, {config.n_layers + config.n_encoder_layers} layers."
    without = f" Trained without: {', '.join(e.label for e in model.without)}." * bool(
        model.without
    )
    summary = "Trained on a small made-up world" if model.name in BUNDLED else "About this model"
    if page.translates:
        summary = "English into simplified Japanese, verb last"
    parts.append(
        tag("details", tag("summary", summary), f"{model.about} {size}{without}", class_="gf-about")
    )
    if model.name == "tiny" == state.get("model") and library.fits("gpt2"):
        parts.append(None if state.flag("present") else model_choice.offer("gpt2"))
    return joined([tag("div", *parts, class_="gf-under"), _edits(page)])


def hints(page: Page) -> Iterator[Markup]:
    """What about this prompt would otherwise surprise a learner."""
    tokenizer = page.model.tokenizer
    if unknown := list(dict.fromkeys(tokenizer.unknown_text(page.text))):
        more = f"and {len(unknown) - 6} more " if len(unknown) > 6 else ""
        yield tag(
            "div",
            row(
                "This model doesn't know",
                *(chip(visible(word[:30])) for word in unknown[:6]),
                f"{more}and reads UNK (unknown) instead. A BPE model can read any text:",
                model_choice.offer("gpt2"),
            ),
            class_="gf-notice",
        )
    if page.text.endswith(" ") and page.text.strip() and tokenizer.kind == "BPE":
        yield quiet(
            "The space at the end (·) is a token of its own and changes the prediction: "
            "most words bring their own space with them."
        )
