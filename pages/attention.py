"""Tokens read from each other."""

from dataclasses import dataclass

import streamlit as st

from engine import Edit, InputError, Model
from engine.analysis import arithmetic, attention, flow, head_ranking
from engine.model.attention import Attention, attend, attention_weights
from engine.tokenizers import display
from ui import passes, state, url
from ui.components import chart, controls, layout
from ui.components.arithmetic import products, show_worked, signed
from ui.components.quiz import quiz
from ui.components.switches import switches
from ui.components.text import aside, html, lesson, myth, notice, question, takeaway
from ui.figures import attention as figures
from ui.frame import open_page
from ui.markup import button, chip, event, figure, fill, percent, table
from ui.page import Page

WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
STEPS = {
    "qkv": "1 Q, K, V",
    "dot_products": "2 Dot products",
    "scores": "3 Scale",
    "masked": "4 Mask",
    "weights": "5 Softmax",
    "output": "6 Weighted sum",
    "concatenate": "7 Join heads",
    "project": "8 Project",
}
EXPLAINED = {
    "dot_products": "Multiply a query and a key number by number, and add up. Large means a match.",
    "scores": "Divide by √d_k, the root of the head's width, so that wide heads' scores stay tame.",
    "masked": "Scores for later tokens become −∞, so that none can see ahead.",
    "unmasked": "Nothing is hidden here: this attention has no causal mask.",
    "weights": "Softmax raises e to each score and divides by the row's total, to sum to 100%.",
}
BEHAVIOURS = {
    "previous": ("Previous token", "the weight that a token gives to the one just before it"),
    "induction": ("Induction", "the weight on the token that followed this one last time"),
    "duplicate": ("Duplicate", "the weight on earlier copies of the same token"),
    "first": (
        "First token",
        "the weight on the first token, where heads park when they have nothing to do",
    ),
    "entropy": ("Entropy", "how widely the weights are spread, in bits"),
}


@dataclass(frozen=True)
class Focus:
    """The chosen head and cell."""

    cross: bool
    head: attention.Head
    keys: list[str]
    key: int


def focus(page: Page) -> Focus:
    source = page.trace.encoder
    cross = source is not None and state.choice("kind", ("cross", "self")) == "cross"
    head = passes.compute(attention.head_steps, page.trace, page.layer, page.head, cross)
    keys = display.labels(page.model.tokenizer, source.ids) if source and cross else page.labels
    key = state.integer("key", 0, len(keys) - 1, attention.favourite_key(head.weights, page.token))
    return Focus(cross, head, keys, key)


def cell_arithmetic(page: Page, at: Focus) -> None:
    cell = attention.cell(at.head, page.token, at.key)
    lines = [
        ("Query · key", products(cell.product), cell.product.total),
        ("Score", f"÷ √{page.config.d_k}" if at.head.scaled else "scaling is off", cell.score),
    ]
    if cell.visible:
        lines.append(
            (
                "Exponential",
                f"e^({figure(cell.score)} − {signed(cell.top_score)}, the row's top)",
                cell.exponential,
            )
        )
    share = f"÷ {figure(cell.total)}, the row's total" if cell.visible else "masked: a later token"
    show_worked(
        fill("{} looks at {}", page.chip, chip(at.keys[at.key])),
        [*lines, ("Weight", share, percent(cell.weight))],
    )


def hero(page: Page) -> None:
    at, trace = focus(page), page.trace
    reach = "every token" if not trace.causal else "itself and the tokens before it"
    lesson(
        "Attention",
        "Each token shares out 100% of its attention over {}, and takes information from them in "
        "that proportion. Every head does this in its own way.",
        "the source sentence" if at.cross else reach,
    )
    left, middle, right = st.columns([1.25, 1.65, 1], gap="small")
    with middle:
        plot = figures.weights(
            at.head, page.labels, at.keys, (at.key, page.token), whole=state.flag("whole")
        )
        writes = " Each row is about to write the next word." * at.cross
        plot.caption = f"Layer {page.layer}, head {page.head}. Click a cell.{writes} {plot.caption}"
        chart.show("attention", plot)
    with left:
        chart.show(
            "all-heads",
            figures.all_heads(
                passes.compute(attention.thumbnails, trace, at.cross, 32), page.layer, page.head
            ),
        )
    with right:
        if trace.encoder:
            controls.choose(
                "The decoder's attention to", "kind", {"cross": "The source", "self": "Itself"}
            )
        controls.layer_and_head(page)
        if len(page.labels) > figures.MOST_TOKENS:
            controls.toggle("Show the whole grid", "whole")
        cell_arithmetic(page, at)
        if (group := page.config.n_heads // page.config.kv_heads) > 1:
            aside(
                "Grouped-query attention: each {} heads have their own queries but share keys and "
                "values, which saves memory.",
                group,
            )


def arcs(page: Page) -> None:
    at = focus(page)
    question("Who reads whom?", "The same weights, drawn over the sentence.")
    chart.show(
        "arcs",
        figures.arcs(
            at.head,
            page.labels,
            at.keys,
            flow.window(len(page.labels), page.token, 18),
            page.token,
            at.cross,
        ),
    )
    best = attention.favourite_key(at.head.weights, page.token)
    takeaway(
        "In head {}.{}, {} reads most from {}: {}.",
        page.layer,
        page.head,
        page.chip,
        chip(at.keys[best]),
        percent(float(at.head.weights[page.token, best])),
    )


def show_qkv(page: Page, at: Focus, dimension: int) -> None:
    aside(
        "Three learned matrices turn each token's vector into a <b>query</b> (what it looks for), "
        "a <b>key</b> (what it offers) and a <b>value</b> (what it hands over)."
    )
    for column, name in zip(st.columns(3), ("query", "key", "value"), strict=True):
        is_query = name == "query"
        row = page.token if is_query else at.key
        values = {"query": at.head.queries, "key": at.head.keys, "value": at.head.values}[name]
        made = attention.projection(
            page.trace, page.layer, page.head, at.cross, name, row, dimension
        )
        with column:
            labels = page.labels if is_query else at.keys
            chart.show(
                name,
                figures.token_vectors(
                    f"{name} dimension",
                    values,
                    labels,
                    (dimension, row),
                    "token" if is_query else "key",
                    f"@{name}",
                ),
            )
            lines = [("Its vector · a learned row", products(made), made.total)]
            if (
                name != "value"
                and f"{page.layer}.attention.unrotated_keys" in page.trace
                and not at.cross
            ):
                lines.append(("Turned by its position", "", float(values[row, dimension])))
            show_worked(fill("{}, {} number {}", chip(labels[row]), name, dimension), lines)
    myth(
        "Each head takes a slice of the vector.",
        "each head reads all {} numbers, and makes {} of its own from them.",
        page.config.d_model,
        page.config.d_k,
    )


def show_merge(page: Page, at: Focus, step: str, dimension: int) -> None:
    joined, projected = attention.merged_heads(page.trace, page.layer, at.cross)
    values = {"output": at.head.output, "concatenate": joined, "project": projected}[step]
    dimension = min(
        dimension,
        values.size(1) - 1,
    )
    chart.show(
        "mixed",
        figures.token_vectors(
            "dimension", values, page.labels, (dimension, page.token), "token", "@ink"
        ),
    )
    value = figure(float(values[page.token, dimension]))
    if step == "output":
        total = attention.weighted_sum(at.head, page.token, dimension)
        silenced = " (This head is switched off, so it passes on 0.)" * (
            page.edit("cross_head" if at.cross else "head", page.head) in page.edits
        )
        takeaway(
            "Each token gets the values averaged by its weights. For {} in dimension {}: {} = "
            "<b>{}</b>.{}",
            page.chip,
            dimension,
            products(total),
            figure(total.total),
            silenced,
        )
    elif step == "concatenate":
        head, own = divmod(dimension, page.config.d_k)
        takeaway(
            "The {} heads' results are laid side by side. Column {} is head {}'s number {}: "
            "<b>{}</b>.",
            page.config.n_heads,
            dimension,
            head,
            own,
            value,
        )
    else:
        total = arithmetic.one_output(
            attention.attention_part(page.trace, page.layer, at.cross).output,
            joined[page.token],
            dimension,
        )
        takeaway(
            "One more matrix blends the heads. For {} in dimension {}: {} = <b>{}</b>.",
            page.chip,
            dimension,
            products(total),
            value,
        )
        if page.trace.probe(page.layer).off("cross_attention" if at.cross else "attention"):
            notice("This attention is switched off, so its result is thrown away.")
        elif not at.cross:
            gap = passes.compute(attention.departure_from_linear, page.trace, page.layer)
            myth(
                "Attention is linear.",
                "only with its weights held fixed, and they depend on the input. Doubling this "
                "layer's input misses the linear forecast by {:.0%} of the output's size.",
                gap,
            )


def steps(page: Page) -> None:
    at = focus(page)
    with st.container(horizontal=True):
        with st.container(width="stretch"):
            step = controls.choose("Step", "step", STEPS)
        with st.container(horizontal=True, wrap=False, width=330):
            controls.whole_number("Key token's place", "key", 0, len(at.keys) - 1, at.key)
            widest = max(page.config.d_model, page.config.n_heads * page.config.d_k)
            dimension = controls.whole_number("Dimension", "dimension", 0, widest - 1, 0)
    if step == "qkv":
        show_qkv(page, at, min(dimension, page.config.d_k - 1))
        return
    if step in ("output", "concatenate", "project"):
        show_merge(page, at, step, dimension)
        return
    wide, narrow = layout.beside(2)
    chosen = at.key, page.token
    with wide:
        chart.show(
            "step",
            figures.weights(at.head, page.labels, at.keys, chosen, 340)
            if step == "weights"
            else figures.scores(at.head, step, page.labels, at.keys, chosen),
        )
    with narrow:
        hides = page.trace.causal and not at.cross
        takeaway(EXPLAINED["unmasked" if step == "masked" and not hides else step])
        cell_arithmetic(page, at)
    if step == "weights":
        row, column = (
            float(at.head.weights[page.token].sum()),
            float(at.head.weights[:, at.key].sum()),
        )
        myth(
            "Softmax runs across the grid.",
            "it runs along each query's row. This row sums to {:.2f}, and this column to {:.2f}.",
            row,
            column,
        )


def masks(page: Page) -> None:
    question(
        "Two masks, two reasons",
        "The <b>causal</b> mask hides the future. The <b>padding</b> mask hides the filler that "
        "makes a batch's rows equally long.",
    )
    filler = min(3, page.config.context - len(page.trace))
    if not filler:
        raise InputError("This prompt fills the model's context, which leaves no room for padding.")
    found = passes.compute(attention.masks, page.trace, filler)
    titles = {
        "causal": "A causal mask",
        "padding": "A padding mask",
        "used": "What this model uses",
    }
    for column, (name, title) in zip(st.columns(3), titles.items(), strict=True):
        with column:
            plot = figures.mask(found, name, [*page.labels, *["PAD"] * filler])
            plot.caption = title + " (the last tokens)" * (len(page.labels) + filler > 12)
            chart.show(f"mask-{name}", plot)
    why = " The causal mask already hides filler at the end." * page.trace.causal
    takeaway(
        "Adding {} PAD tokens changes the real tokens' final numbers by up to <b>{}</b> with the "
        "padding mask, which is rounding, and <b>{}</b> without.{}",
        filler,
        figure(found.change_with_mask),
        figure(found.change_without),
        why,
    )
    switches(page, Edit("mask"))


def scaling(page: Page) -> None:
    question(
        "Why divide by √d_k?",
        "Longer vectors give larger dot products, and softmax then puts everything on one key. "
        "Its gradient, the signal that training follows, fades away.",
    )
    asked = state.integer("d_k", WIDTHS[0], WIDTHS[-1], page.config.d_k)
    d_k = min(WIDTHS, key=lambda width: abs(width - asked))
    chart.show(
        "saturation", figures.saturation(WIDTHS, passes.compute(attention.saturation, WIDTHS), d_k)
    )
    aside(
        "This figure uses seeded random queries and keys, like those of a model before training. "
        "The switch below uses your prompt."
    )
    switches(page, Edit("score_scale"))


def head_buttons(values: list[tuple[int, int, float]], heading: str, shown: str) -> None:
    rows = [
        (button(f"{layer}.{head}", event({"layer": layer, "head": head})), shown.format(value))
        for layer, head, value in values
    ]
    html(table(["Layer.head", heading], rows))


def find(page: Page) -> None:
    question(
        "What does each head do?",
        "Nobody assigns heads their jobs, but some habits can be measured.",
    )
    wide, narrow = layout.beside(2)
    with narrow:
        name = controls.choose(
            "Habit", "habit", {name: label for name, (label, _) in BEHAVIOURS.items()}
        )
        options = (
            {"prompt": "Your prompt"}
            if page.translates
            else {"repeated": "Random tokens, twice", "prompt": "Your prompt"}
        )
        trace = page.trace
        if controls.choose("Measured on", "on", options) == "repeated":
            trace = passes.compute(
                Model.trace, page.model, attention.repeated_tokens(page.model), page.edits
            )
    found = passes.compute(attention.behaviours, trace)
    if name not in found:
        notice("This text can't show that habit: it needs more tokens, or one that repeats.")
        return
    best = head_ranking.strongest(found[name], 5)
    with narrow:
        head_buttons(best, "Score", "{:.2f}")
    with wide:
        chart.show(
            "habits",
            figures.head_table(
                "A score for every head",
                found[name],
                (page.head, page.layer),
                "bits" * (name == "entropy"),
            ),
        )
        weak = " No head has this habit strongly." * (name != "entropy" and best[0][2] < 0.5)
        takeaway(
            "The score is {}. Head <b>{}.{}</b> leads with {:.2f}.{}",
            BEHAVIOURS[name][1],
            *best[0],
            weak,
        )


def switch_off(page: Page) -> None:
    question("Which heads matter?", "Switch off the chosen head, or try every head in turn.")
    at = focus(page)
    part = "cross_head" if at.cross else "head"
    switches(
        page, page.edit(part, page.head), page.edit("cross_attention" if at.cross else "attention")
    )
    if page.in_encoder:
        notice("Heads are ranked in the decoder, which makes the prediction.")
        return
    if not controls.toggle("Rank every head by its effect", "rank"):
        return
    trace, best = page.whole, page.guesses(1)[0]
    per_layer = layout.remembered(
        "ranking",
        (passes.identity(trace), page.position, at.cross),
        lambda: layout.with_progress(
            "Switching off each head in turn",
            head_ranking.rank_heads(trace, page.position, at.cross),
            trace.n_layers,
        ),
    )
    changes = head_ranking.changes(per_layer, best.probability)
    top = head_ranking.strongest(changes, 5)
    wide, narrow = layout.beside(2)
    with wide:
        chart.show(
            "ranking",
            figures.head_table(
                "Each head's effect", changes, (page.head, page.layer), "points", signed=True
            ),
        )
    with narrow:
        head_buttons(top, "Change, in points", "{:+.2f}")
        five = {Edit(part, layer, head) for layer, head, _ in top}
        html(button("Switch these off", event({"off": url.write_edits(page.edits | five)})))
    takeaway(
        "{} has {}. Losing head <b>{}.{}</b> changes that most, by {:+.2f} points. {} of {} heads "
        "change it by less than a twentieth of its value.",
        chip(page.label(best.id)),
        percent(best.probability),
        *top[0],
        head_ranking.count_below(changes, best.probability * 5),
        changes.numel(),
    )
    myth(
        "A high weight explains the prediction.",
        "many heads are redundant. A weight shows where a head looks; only switching it off shows "
        "whether that matters.",
    )


def compare(page: Page) -> None:
    question("The same head on another sentence")
    at = focus(page)
    other = controls.second_prompt(page, "The mouse chased the cat")
    if other is None:
        return
    trace, tokenizer = page.in_stack(other), page.model.tokenizer
    head, labels = (
        passes.compute(attention.head_steps, trace, page.layer, page.head, at.cross),
        display.labels(tokenizer, trace.ids),
    )
    keys = display.labels(tokenizer, trace.encoder.ids) if trace.encoder and at.cross else labels
    sides = (("first", at.head, page.labels, at.keys), ("second", head, labels, keys))
    for column, (name, shown, queries, looked_at) in zip(st.columns(2), sides, strict=True):
        with column:
            chart.show(f"compare-{name}", figures.weights(shown, queries, looked_at, None, 340))
            best = attention.favourite_key(shown.weights, -1)
            takeaway(
                "The last token, {}, reads most from {}: {}.",
                chip(queries[-1]),
                chip(looked_at[best]),
                percent(float(shown.weights[-1, best])),
            )


def predict(page: Page) -> None:
    at, layer = focus(page), (page.layer + 1) % page.trace.n_layers
    weights = passes.compute(attention.head_steps, page.trace, layer, page.head, at.cross).weights
    best = attention.favourite_key(weights, page.token)
    last = page.token if page.trace.causal and not at.cross else len(at.keys) - 1
    options = sorted({0, best, max(0, last - 1), last, last // 2})

    def reveal() -> tuple[int, object]:
        return options.index(
            best
        ), f"It gets {percent(float(weights[page.token, best]))} of the attention."

    asked = fill(
        "In layer {}, head {}: which token will {} read most?", layer, page.head, page.chip
    )
    quiz(page, asked, [f"{at.keys[key]} (place {key})" for key in options], reveal)


def maths(page: Page) -> None:
    head = focus(page).head
    layout.maths_and_code(
        [
            r"Q = xW_Q \quad K = xW_K \quad V = xW_V",
            r"\text{head} = \mathrm{softmax}\!"
            r"\left(\frac{QK^\top}{\sqrt{d_k}} + \text{mask}\right) V",
            r"\text{output} = [\text{head}_1, \dots, \text{head}_h]\, W_O",
        ],
        [attention_weights, attend, Attention.forward],
        {
            "x": page.trace["final"].shape,
            "Q, one head": head.queries.shape,
            "K and V, one head": head.keys.shape,
            "weights, one head": head.weights.shape,
        },
    )


with open_page("attention") as opened:
    layout.sections(
        opened,
        hero,
        {
            "Arcs": arcs,
            "Step by step": steps,
            "Masks": masks,
            "Why √d_k?": scaling,
            "Find heads": find,
            "Switch heads off": switch_off,
            "Compare": compare,
            "Predict": predict,
            "The maths and the code": maths,
        },
    )
