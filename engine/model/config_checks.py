"""Settings that no Transformer can be built from are refused, with the reason."""

import math
from collections.abc import Iterator
from typing import Any

from ..errors import InputError

MAY_BE_ZERO = ("n_encoder_layers", "n_segments", "n_experts")


def _problems(config: Any) -> Iterator[str]:
    slowing = config.rotary_slowing
    for name, value in (vars(config) | (slowing._asdict() if slowing else {})).items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and not (0 < value < math.inf or (value == 0 and name in MAY_BE_ZERO)):
            yield f"{name} must be a positive number, not {value}."
    if config.d_head is None and config.d_model % config.n_heads:
        yield f"A width of {config.d_model} can't be shared equally among {config.n_heads} heads."
    if config.n_heads % config.kv_heads:
        yield f"{config.n_heads} heads can't form {config.kv_heads} equal groups."
    paired = {"sinusoidal": config.d_model, "rotary": config.turned_width}.get(config.positions, 0)
    if paired % 2:
        yield (
            f"{config.positions.capitalize()} positions work on pairs of numbers, "
            f"so they need an even width, not {paired}."
        )
    if config.turned_width > config.d_k:
        yield f"A head has {config.d_k} numbers, so {config.turned_width} can't be turned."
    if slowing and slowing.few_turns >= slowing.many_turns:
        yield "Scaled rotation needs its low frequency factor to be below its high one."
    if not 2 <= config.distance_groups // 2 < config.farthest_distance:
        yield f"{config.distance_groups} groups can't cover {config.farthest_distance} distances."
    if config.side_by_side and (config.norm_position == "post" or config.n_encoder_layers):
        yield "Only a pre-norm block without cross-attention can run its parts side by side."
    if config.labels and (config.causal or config.tied_output or not config.output_transform):
        yield "Only an encoder with a last layer of its own can score labels."
    if experts := config.n_experts:
        if config.d_ff % experts:
            yield f"{config.d_ff} neurons can't be shared equally among {experts} experts."
        if config.experts_used > experts:
            yield f"A token can't use {config.experts_used} of {experts} experts."
        if config.feed_forward_bias:
            yield "Experts have no biases."


def check(config: Any) -> None:
    for problem in _problems(config):
        raise InputError(problem)
