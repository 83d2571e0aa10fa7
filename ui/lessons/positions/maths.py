"""This model's way of marking order as formulas, beside the code that ran."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine import Config
from engine.model import positions
from engine.model.embedding import Embedding
from engine.model.variants.distance_bias import DistanceBias
from engine.model.variants.slowed_rotation import slowed
from ui.view.page import Page
from ui.widgets import layout, offers

ANGLES = (
    "Each pair of numbers, i, has an angle θ (theta) that grows with the place, and more slowly "
    "for later pairs."
)


class Written(NamedTuple):
    formulas: list[str]
    code: list[Any]
    shapes: dict[str, Sequence[int]]
    in_words: str


def _angle(config: Config, width: object, slowing: str = "") -> str:
    return rf"\theta_{{p,i}} = {slowing}p \,/\, {config.position_base:.0f}^{{2i/{width}}}"


def _sinusoidal(config: Config, count: int) -> Written:
    return Written(
        [_angle(config, "d"), r"P_{p,2i} = \sin\theta_{p,i} \qquad P_{p,2i+1} = \cos\theta_{p,i}"],
        [positions.angles, positions.sinusoids],
        {"P": [count, config.d_model]},
        f"Here p is a token's place, and P its pattern. {ANGLES}",
    )


def _learned(config: Config, count: int) -> Written:
    total = r"E[\text{id}_p] + P[p]"
    if config.n_segments:
        total += r" + S[\text{segment}_p]" if config.n_segments > 1 else " + S"
    return Written(
        [rf"x_p = \mathrm{{Norm}}({total})" if config.embedding_norm else f"x_p = {total}"],
        [Embedding.position_vectors, Embedding.forward],
        {"P": [count, config.d_model]},
        "Here p is a token's place, P its pattern, and E the table of [[embeddings]].",
    )


def _rotary(config: Config, count: int) -> Written:
    slowing, said = config.rotary_slowing, f"Here p is a token's place. {ANGLES}"
    if config.turned_width < config.d_k:
        said += f" Only the first {config.turned_width} of a head's {config.d_k} are turned."
    if slowing:
        said += (
            f" The slowing, s, runs from 1 for fast pairs to 1/{slowing.factor:g} for slow ones."
        )
    return Written(
        [
            _angle(config, config.turned_width, r"s_i\," if slowing else ""),
            r"(a, b) \mapsto (a\cos\theta - b\sin\theta,\; b\cos\theta + a\sin\theta)",
        ],
        [positions.angles, *([slowed] if slowing else []), positions.rotate],
        {"angles": [count, config.turned_width // 2]},
        said,
    )


def _relative(config: Config, count: int) -> Written:
    return Written(
        [r"B_{h,p,k} = T[\mathrm{group}(k - p),\; h]"],
        [DistanceBias.forward, DistanceBias.groups],
        {
            "T, the learned table": [config.distance_groups, config.n_heads],
            "B, added to the scores": [config.n_heads, count, count],
        },
        "When the token at place p looks at place k, [[head]] h adds B to its score. B comes from "
        "a learned table, T, which has a row for each near distance and for each band of far ones.",
    )


KINDS = {"sinusoidal": _sinusoidal, "learned": _learned, "rotary": _rotary, "relative": _relative}


def maths(page: Page) -> None:
    if page.config.positions not in KINDS:
        offers.not_here(page, "This model has no positions, so none of this code runs.", "tiny")
        return
    layout.maths_and_code(page, *KINDS[page.config.positions](page.config, len(page.trace)))
