"""Rotary positions, adapted to texts longer than those that the model first trained on."""

import math

from torch import Tensor

from ..config import Slowing


def slowed(speeds: Tensor, slowing: Slowing) -> Tensor:
    """Slow pairs would reach angles never seen in training, so they are slowed further.

    Fast pairs tell neighbours apart, and stay as they were. Those in between get a blend.
    """
    turns = slowing.trained_context * speeds / (2 * math.pi)
    kept = ((turns - slowing.few_turns) / (slowing.many_turns - slowing.few_turns)).clamp(0, 1)
    return (1 - kept) * speeds / slowing.factor + kept * speeds
