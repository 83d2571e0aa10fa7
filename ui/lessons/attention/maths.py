"""This model's attention as formulas, beside the code that ran."""

from typing import Any

from engine.analysis import attention
from engine.figures import wording
from engine.model.attention import attend, attention_weights
from engine.model.variants.distance_bias import DistanceBias
from engine.model.variants.head_norms import NormedHeads
from ui.view.page import Page
from ui.widgets import layout

from .focus import focus
from .settings import scales

IN_WORDS = (
    "Learned tables, W, turn the tokens' [[vectors]] into [[queries|query]] Q, [[keys]] K and "
    "[[values]] V. QKᵀ matches every query with every key, [[softmax]] makes the shares, and "
    "the shares mix the values."
)


def formulas(page: Page, cross: bool) -> list[str]:
    config, read = page.config, "m" if cross else "x"
    bias = {name: f" + b_{name}" if config.attention_bias else "" for name in "QKVO"}
    q, k = f"xW_Q{bias['Q']}", f"{read}W_K{bias['K']}"
    turns = config.positions == "rotary" and not cross
    for step, applies in (("Norm", config.head_norms), ("Turn", turns)):
        if applies:
            q, k = (rf"\mathrm{{{step}}}({each})" for each in (q, k))
    divisor = wording.score_divisor(config) if config.score_factor else r"\sqrt{d_k}"
    scores = rf"\frac{{QK^\top}}{{{divisor}}}" if scales(page) else r"QK^\top"
    scores += " + B" if config.positions == "relative" and not cross else ""
    scores += r" + \text{mask}" if page.trace.causal and not cross else ""
    joined = r"[\text{head}_1, \dots, \text{head}_h]\, W_O"
    return [
        f"Q = {q}",
        f"K = {k}",
        f"V = {read}W_V{bias['V']}",
        rf"\text{{head}} = \mathrm{{softmax}}\!\left({scores}\right) V",
        rf"\text{{output}} = {joined}{bias['O'] if config.attention_output_bias else ''}",
    ]


def maths(page: Page) -> None:
    at, source, config = focus(page), page.trace.encoder, page.config
    part = attention.attention_part(page.trace, page.layer, at.cross)
    code: list[Any] = [attention_weights, attend, type(part).forward]
    said = [IN_WORDS]
    if config.attention_bias:
        only = "" if config.attention_output_bias else ", which only Q, K and V have in this model"
        said.append(f"A b is a [[bias]]{only}.")
    if config.head_norms:
        code.append(NormedHeads.forward)
        said.append("A [[norm]] levels each head's queries and keys.")
    if config.positions == "rotary" and not at.cross:
        said.append("Turn marks each one's place, by [[rotary positions]].")
    if config.positions == "relative" and not at.cross:
        code.append(DistanceBias.forward)
        said.append("B holds the [[relative positions]], which the code adds along with the mask.")
    memory = (
        {"m, the encoder's final vectors": source["final"].shape} if source and at.cross else {}
    )
    shapes = {
        "x, the tokens' vectors": page.trace["final"].shape,
        **memory,
        "Q, one head's queries": at.head.queries.shape,
        "K and V, its keys and values": at.head.keys.shape,
        "its shares": at.head.weights.shape,
    }
    layout.maths_and_code(page, formulas(page, at.cross), code, shapes, " ".join(said))
