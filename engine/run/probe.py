"""The per-call companion of a pass. Models are shared by threads, so all state lives here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .edits import HEAD_PARTS, Edit


@dataclass(slots=True)
class _Pass:
    off: frozenset[tuple[str, bool, int | None]]
    gates: Mapping[str, Tensor]
    silenced: Mapping[str, list[int]]
    record: bool
    dropout: float
    generator: torch.Generator | None
    recorded: dict[str, Tensor] = field(default_factory=dict)


class Probe:
    """Records tensors under names such as `3.attention.queries`, and applies edits.

    `steps` also runs, and records, the inner steps that fused kernels skip.
    `gates` multiply the tensor of that name, so that one batch can try many edits.
    """

    __slots__ = ("_in_encoder", "_pass", "_prefix", "layer", "wants_steps")

    def __init__(
        self,
        edits: Iterable[Edit] = (),
        *,
        record: bool = False,
        steps: bool = False,
        gates: Mapping[str, Tensor] | None = None,
        dropout: float = 0.0,
        generator: torch.Generator | None = None,
    ) -> None:
        off, silenced = set(), dict[str, list[int]]()
        for edit in edits:
            if edit.head is None:
                off.add((edit.part, edit.encoder, edit.layer))
            else:
                name = f"{'encoder.' * edit.encoder}{edit.layer}.{HEAD_PARTS[edit.part]}.heads"
                silenced.setdefault(name, []).append(edit.head)
        self._pass = _Pass(
            frozenset(off), gates or {}, silenced, record or steps, dropout, generator
        )
        self._prefix, self._in_encoder = "", False
        self.layer = -1
        self.wants_steps = steps

    def at(self, place: str | int) -> "Probe":
        """The same probe, one level deeper. A number is a layer."""
        inner = Probe.__new__(Probe)
        inner._pass, inner.wants_steps = self._pass, self.wants_steps
        inner._prefix = f"{self._prefix}{place}."
        inner._in_encoder = self._in_encoder or place == "encoder"
        inner.layer = place if isinstance(place, int) else self.layer
        return inner

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        state, name = self._pass, self._prefix + name
        if name in state.silenced:
            heads = torch.tensor(state.silenced[name], device=tensor.device)
            tensor = tensor.index_fill(1, heads, 0.0)
        if name in state.gates:
            tensor = tensor * state.gates[name]
        if state.record:
            state.recorded[name] = tensor
        return tensor

    def off(self, part: str) -> bool:
        off = self._pass.off
        return (part, False, None) in off or (part, self._in_encoder, self.layer) in off

    def dropout(self, x: Tensor) -> Tensor:
        """Torch's own dropout draws from a generator that all threads share."""
        rate = self._pass.dropout
        if not rate:
            return x
        keep = torch.rand(x.shape, generator=self._pass.generator, device=x.device) >= rate
        return x * keep / (1 - rate)

    @property
    def recorded(self) -> dict[str, Tensor]:
        return self._pass.recorded
