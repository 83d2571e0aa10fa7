"""The parts, wired together."""

from engine import Edit, InputError
from engine.analysis import flow, residual
from engine.edits import HEAD_PARTS, PARTS, WHOLE_MODEL_PARTS
from engine.model.block import Block
from engine.tokenizers import display
from ui import passes, state, wording
from ui.components import chart, controls, layout
from ui.components.arithmetic import show_worked, signed
from ui.components.quiz import quiz
from ui.components.switches import switches
from ui.components.text import aside, lesson, myth, question, takeaway
from ui.figures import block as figures
from ui.figures.norms import with_and_without
from ui.frame import open_page
from ui.markup import chip, figure, fill, percent
from ui.page import Page

LENS_TOKENS = 10


def hero(page: Page) -> None:
    lesson(
        "Block",
        "A token's vector runs straight through the block, as the “residual stream”. Attention "
        "and the feed-forward network add to it{}.",
        "" if page.config.norm_position == "pre" else ", and each sum is normalised",
    )
    trace, norm_first = page.trace, page.config.norm_position == "pre"
    own, other = (
        passes.compute(residual.wiring, trace, page.layer, page.token, wired)
        for wired in (norm_first, not norm_first)
    )
    name = state.choice("sublayer", trace.sublayers)
    wide, narrow = layout.beside()
    with wide:
        off = {part for part in PARTS if trace.probe(page.layer).off(part)}
        chart.show("wiring", figures.wiring(own, other, trace.sublayers, norm_first, off, name))
    with narrow:
        controls.layer(page)
        dimension = controls.whole_number("Dimension", "dimension", 0, page.config.d_model - 1, 0)
        stream, update, total, out = (
            float(own[f"{name}.{point}"][dimension])
            for point in ("stream_in", "output", "sum", "stream_out")
        )
        how = (
            "the stream is dropped" if "residual" in off else f"{figure(stream)} + {signed(update)}"
        )
        lines = [
            ("The stream", "", stream),
            (f"{wording.SUBLAYERS[name]} gives", "", update),
            ("Sum", how, total),
        ]
        show_worked(
            fill("{}, number {}", page.chip, dimension),
            lines if norm_first else [*lines, ("After the norm", "", out)],
        )


def contributions(page: Page) -> None:
    question(
        "What does each part add?",
        "The length of each update to {}, beside the length of the stream.",
        page.chip,
    )
    found = residual.contributions(page.trace, page.token)
    chart.show("contributions", figures.contributions(found))
    sizes = (
        figure(float(found[name][page.layer])) for name in ("attention", "feed_forward", "stream")
    )
    takeaway(
        "In layer {}, attention adds <b>{}</b> and the feed-forward network <b>{}</b>, to a "
        "stream of length {}.",
        page.layer,
        *sizes,
    )
    myth(
        "A block adds, then normalises.",
        "the paper and BERT do. GPT-2 and Llama normalise first, let the stream grow, and end "
        "with one final norm.",
    )


def require_decoder(page: Page) -> None:
    if page.in_encoder:
        raise InputError(
            "The encoder makes no prediction of its own. Choose “Decoder writes” above."
        )


def lens(page: Page) -> None:
    question(
        "When does the prediction form?",
        "The “logit lens” stops after each layer and reads off the best guess so far. Early "
        "layers were never trained to be read like this.",
    )
    require_decoder(page)
    other = controls.second_prompt(page)
    shown = {"lens": (page.trace, page.token)} | (
        {"lens-second": (other, page.usual_token(other.ids))} if other else {}
    )
    for key, (trace, token) in shown.items():
        tokens = flow.window(len(trace), token, LENS_TOKENS)
        found = passes.compute(residual.logit_lens, trace, tokens)
        guesses = [[page.label(id_) for id_ in row] for row in found.ids.tolist()]
        labels, column = (
            display.labels(page.model.tokenizer, trace.ids)[tokens.start : tokens.stop],
            tokens.index(token),
        )
        chart.show(key, figures.lens(found, guesses, labels, page.model.objective == "masked"))
        depth = residual.settles_at(found, column)
        takeaway(
            "At {}, the final guess {} ({}) leads from <b>{}</b> onwards.",
            chip(labels[column]),
            chip(guesses[-1][column]),
            percent(float(found.chances[-1, column])),
            f"layer {depth - 1}" if depth else "the embedding",
        )


def gradients(page: Page) -> None:
    question(
        "What are residual connections for?",
        "Training sends a signal, the gradient, back from the prediction. The residual stream "
        "gives it a direct road to the first layers.",
    )
    require_decoder(page)
    deep = controls.deep_stack_chosen(page)
    pair = passes.compute(residual.gradient_sizes, page.trace, page.position, deep)
    chart.show(
        "gradients",
        with_and_without("Gradient size by depth", "residuals", pair, "layer", "gradient size"),
    )
    ratios = (figure(residual.first_over_last(sizes)) for sizes in pair)
    takeaway(
        "The gradient at the first layer is <b>{}</b> times that at the last with residuals, and "
        "<b>{}</b> times without. Far from 1, in either direction, makes training hard.",
        *ratios,
    )
    aside(
        "The loss is the cross-entropy of the top guess that it makes now. Norms rescale "
        "gradients too, so without residuals they can explode as well as vanish."
    )
    switches(page, page.edit("residual"), Edit("residual"))


def switchboard(page: Page) -> None:
    question(
        "The switchboard",
        "Every part that can be switched off. Heads are chosen on the Attention page.",
    )
    here = (
        controls.choose(
            "Switch off in", "scope", {"layer": f"Layer {page.layer}", "all": "Every layer"}
        )
        == "layer"
    )
    edits = [
        page.edit(part, page.head)
        if part in HEAD_PARTS
        else page.edit(part)
        if here and part not in WHOLE_MODEL_PARTS
        else Edit(part)
        for part in PARTS
    ]
    switches(page, *edits)


def predict(page: Page) -> None:
    edits, best = (
        [page.edit("attention"), page.edit("feed_forward"), page.edit("residual")],
        page.guesses(1)[0],
    )

    def reveal() -> tuple[int, object]:
        left = [
            passes.compute(
                residual.chance_under, page.whole, page.edits | {edit}, page.position, best.id
            )
            for edit in edits
        ]
        each = ", ".join(
            f"{percent(chance)} without the {PARTS[edit.part]}"
            for edit, chance in zip(edits, left, strict=True)
        )
        return left.index(min(left)), f"It is left with {each}."

    asked = fill(
        "The model gives {} {}. Losing which part of layer {} lowers that most?",
        chip(page.label(best.id)),
        percent(best.probability),
        page.layer,
    )
    quiz(page, asked, ["Attention", "Feed-forward", "Residual connections"], reveal)


def maths(page: Page) -> None:
    wrapped = (
        r"x \leftarrow x + \mathrm{{{}}}(\mathrm{{Norm}}(x))"
        if page.config.norm_position == "pre"
        else r"x \leftarrow \mathrm{{Norm}}(x + \mathrm{{{}}}(x))"
    )
    formulas = [
        wrapped.format(wording.SUBLAYERS[name].replace("-", "")) for name in page.trace.sublayers
    ]
    layout.maths_and_code(
        formulas, [Block.forward, Block.sublayer], {"x, in and out": page.trace["final"].shape}
    )


with open_page("block") as opened:
    layout.sections(
        opened,
        hero,
        {
            "What each adds": contributions,
            "Logit lens": lens,
            "Gradients": gradients,
            "Switchboard": switchboard,
            "Predict": predict,
            "The maths and the code": maths,
        },
    )
