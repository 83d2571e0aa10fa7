"""Parts of a model that can be switched off, as small values that fit in a URL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InputError
from ..model import Config
from .patches import TensorEdit

PARTS = {
    "embedding_scale": "√d_model scaling",
    "positions": "positions",
    "attention": "attention",
    "head": "head",
    "score_scale": "√d_k scaling",
    "mask": "causal mask",
    "cross_attention": "cross-attention",
    "cross_head": "cross-attention head",
    "feed_forward": "feed-forward network",
    "expert": "expert",
    "activation": "activation",
    "norm": "norms",
    "residual": "residual connections",
}
HEAD_PARTS = {"head": "attention", "cross_head": "cross_attention"}
NUMBERED_PARTS = (*HEAD_PARTS, "expert")
WHOLE_MODEL_PARTS = ("embedding_scale", "positions", "mask")
_SYNTAX = re.compile(r"(encoder\.)?([a-z_]+)(?:\.([0-9]{1,4}))?(?:\.([0-9]{1,4}))?")


@dataclass(frozen=True)
class Edit:
    """`part` is off: everywhere, or in one layer. Written `norm`, `norm.3` or `head.5.1`."""

    part: str
    layer: int | None = None
    head: int | None = None  # or which expert
    encoder: bool = False  # the layer is in the first stack of an encoder-decoder

    def __post_init__(self) -> None:
        if self.part not in PARTS:
            raise InputError(f"Unknown edit {self.part!r}. The parts are: {', '.join(PARTS)}.")
        if self.part in NUMBERED_PARTS and None in (self.layer, self.head):
            raise InputError(
                f"Each {PARTS[self.part]} is named by layer and number, as in {self.part}.5.1."
            )
        if self.part not in NUMBERED_PARTS and self.head is not None:
            raise InputError(f"The edit {self.part!r} doesn't take a head.")
        if self.part in WHOLE_MODEL_PARTS and self.layer is not None:
            raise InputError(f"The edit {self.part!r} applies to the whole model, not a layer.")
        if self.encoder and self.layer is None:
            raise InputError("An edit to the encoder needs a layer, as in encoder.norm.0.")

    @classmethod
    def parse(cls, text: str) -> "Edit":
        match = _SYNTAX.fullmatch(text)
        if not match:
            raise InputError(f"Unknown edit {text[:40]!r}. Write it as norm, norm.3 or head.5.1.")
        layer, head = (None if group is None else int(group) for group in match.groups()[2:])
        return cls(match[2], layer, head, encoder=bool(match[1]))

    def __str__(self) -> str:
        fields = ["encoder" if self.encoder else None, self.part, self.layer, self.head]
        return ".".join(str(field) for field in fields if field is not None)

    @property
    def prefix(self) -> str:
        """How the names of its layer's tensors begin. Empty if it applies everywhere."""
        if self.layer is None:
            return ""
        return f"encoder.{self.layer}." if self.encoder else f"{self.layer}."

    @property
    def step(self) -> tuple[str, str]:
        """As a probe is asked about it."""
        return f"expert.{self.head}" if self.part == "expert" else self.part, self.prefix

    @property
    def label(self) -> str:
        name, block = PARTS[self.part], f"{'encoder ' if self.encoder else ''}block {self.layer}"
        if self.head is not None:
            return f"{name} {self.head} in {block}"
        return name if self.layer is None else f"{name} in {block}"

    def fits(self, config: Config) -> bool:
        """Does a model with this config have the part?"""
        crosses = config.n_encoder_layers > 0 and not self.encoder
        has_part = {
            "embedding_scale": config.scale_embeddings,
            "positions": config.positions != "none",
            "score_scale": config.score_divisor != 1 or config.score_factor is None,
            "mask": config.causal,
            "cross_attention": crosses,
            "cross_head": crosses,
        }.get(self.part, True)
        n_layers = config.n_encoder_layers if self.encoder else config.n_layers
        count = config.n_experts if self.part == "expert" else config.n_heads
        has_layer = 0 <= (self.layer or 0) < n_layers
        return has_part and has_layer and 0 <= (self.head or 0) < count


Edits = Iterable[Edit | str | TensorEdit] | Edit | str | TensorEdit


def checked(edits: Iterable[Edit | str], config: Config) -> frozenset[Edit]:
    off = frozenset(edit if isinstance(edit, Edit) else Edit.parse(str(edit)) for edit in edits)
    for edit in off:
        if not edit.fits(config):
            raise InputError(f"This model has no {edit.label} to switch off.")
    return off


def parsed(edits: Edits, config: Config) -> tuple[frozenset[Edit], list[TensorEdit]]:
    """The parts to switch off, and the changes to tensors in the order given."""
    listed = list(edits) if isinstance(edits, Iterable) and not isinstance(edits, str) else [edits]
    off = checked((edit for edit in listed if not isinstance(edit, TensorEdit)), config)
    return off, [edit for edit in listed if isinstance(edit, TensorEdit)]
