"""From edits to the probe that carries them out. All that alters a tensor becomes a `Change`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from ..errors import InputError
from ..model import Config, Probe
from ..model.names import SUBLAYERS, site_of
from ..model.probe import Change, Plan
from .edits import HEAD_PARTS, Edit
from .patches import EVERY_TOKEN, Patch, Replace


class _Silence(Replace):
    """Stands for a switch, which has been checked already and may apply to many layers."""


def _sublayers(config: Config) -> Iterator[tuple[str, str]]:
    """The prefix of each layer, with each of its sublayers."""
    for stack, n_layers in (("encoder.", config.n_encoder_layers), ("", config.n_layers)):
        crosses = config.n_encoder_layers and not stack
        names = SUBLAYERS if crosses else ("attention", "feed_forward")
        yield from ((f"{stack}{layer}.", name) for layer in range(n_layers) for name in names)


def silences(edit: Edit) -> bool:
    """Does the part still run, with zeros put in place of its result?"""
    return edit.part in HEAD_PARTS or edit.part in SUBLAYERS


def zeros_for(off: Iterable[Edit], config: Config) -> list[Patch]:
    zeros = []
    for edit in filter(silences, off):
        if edit.part in HEAD_PARTS:
            zeros.append(_Silence(f"{edit.prefix}{HEAD_PARTS[edit.part]}.heads", 0, head=edit.head))
        else:
            layers = [layer for layer, name in _sublayers(config) if name == edit.part]
            chosen = [edit.prefix] if edit.prefix else layers
            zeros += [_Silence(f"{layer}{edit.part}.output", 0) for layer in chosen]
    return [Patch(zero, EVERY_TOKEN, zero.value.view(1, 1)) for zero in zeros]


def _patched(patches: list[tuple[slice, Patch]], rows: int, first: int, x: Tensor) -> Tensor:
    x = x.expand(max(rows, len(x)), *x.shape[1:]).clone()  # all rows share position vectors
    for row, patch in patches:
        patch.apply(x[row], first)
    return x


def _remembered(updates: list[Tensor], update: Tensor) -> Tensor:
    updates.append(update)
    return update


def _recalled(updates: list[Tensor], _sum: Tensor) -> Tensor:
    return updates.pop()


def probe_for(
    config: Config,
    off: Collection[Edit],
    patches: Sequence[Patch] = (),
    *,
    rows: Sequence[Sequence[Patch]] = ((),),
    first: int = 0,
    keep: Collection[str] | None = (),
    then: Iterable[tuple[str, Change]] = (),
) -> Probe:
    """A probe for one pass over the tokens from `first` on, which records the names in `keep`.

    A tensor is changed by `off`, by `patches`, by each row's own patches, and `then`, in order.
    """
    by_name = defaultdict(list)
    for patch in (*zeros_for(off, config), *patches):
        by_name[patch.edit.name].append((slice(None), patch))
    for row, own in enumerate(rows):
        for patch in own:
            by_name[patch.edit.name].append((slice(row, row + 1), patch))
    changes: dict[str, list[Change]] = defaultdict(list)
    for name, placed in by_name.items():
        changes[name].append(partial(_patched, placed, len(rows), first))
    for name, change in then:
        changes[name].append(change)
    if unjoined := {edit.prefix for edit in off if edit.part == "residual"}:
        updates: list[Tensor] = []  # with no residual connection, a sum is its update alone
        for layer, name in _sublayers(config):
            if unjoined & {"", layer}:
                changes[f"{layer}{name}.output"].append(partial(_remembered, updates))
                changes[f"{layer}{name}.sum"].insert(0, partial(_recalled, updates))
    named = {*by_name, *(keep or ())}
    unfused = {name.removesuffix(site_of(name).step) for name in named if site_of(name).is_fused}
    skipped = {edit.step for edit in off}
    return Probe(Plan(changes, skipped, unfused, None if keep is None else named))


def require_reached(probe: Probe, patches: Iterable[Patch], names: Iterable[str] = ()) -> None:
    edited = [patch.edit.name for patch in patches if not isinstance(patch.edit, _Silence)]
    for name in (*edited, *names):
        if name not in probe.plan.recorded:
            raise InputError(
                f"This pass never computes {name}. The model has no such part, or it is "
                "switched off, or it comes after all that was asked for."
            )


def dropout(config: Config, rate: float, generator: torch.Generator) -> list[tuple[str, Change]]:
    """For `then`, in training. Torch's own draws from a generator that all threads share."""

    def thinned(x: Tensor) -> Tensor:
        kept = torch.rand(x.shape, generator=generator, device=x.device) >= rate
        return x * kept / (1 - rate)

    parts = ["embedding", "encoder.embedding", *map("".join, _sublayers(config))]
    return [(f"{part}.output", thinned) for part in parts] if rate else []
