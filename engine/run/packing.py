"""Many variants of a causal trace as one long row, in which none can see another.

Rows of a batch must all start at the same layer and token. Here each variant joins at its own
layer with only its own tokens, and all read the trace's keys and values for the tokens before.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor

from ..model import KVCache
from .edits import Edit
from .patches import Patch
from .probing import probe_for, require_reached
from .resuming import EMBEDDING, after_last_attention
from .trace import Trace

PACKED_TOKENS = 256  # attention compares each with all, so many more would cost more than they save


@dataclass(frozen=True)
class Variant:
    off: frozenset[Edit]  # the steps that it skips
    patches: list[Patch]
    depth: int  # it agrees with the trace before this depth, and before `tokens`
    tokens: range


def suits(trace: Trace, variants: Sequence[Variant]) -> bool:
    """Can they be packed, and does that save anything?"""
    is_plain = trace.causal and not trace.encoder and not trace.patches
    return (
        is_plain
        and not (trace.model.config.side_by_side or trace.model.config.positions == "relative")
        and all(variant.off == trace.edits for variant in variants)
        and not any(patch.edit.site.is_fused for it in variants for patch in it.patches)
        and len({(variant.depth, variant.tokens) for variant in variants}) > 1
    )


def visible_within(owners: Tensor, places: Tensor, causal: bool = True) -> Tensor:
    """(query, key), for texts that lie end to end: a token sees only its own."""
    is_own = owners == owners[:, None]
    return is_own & (places <= places[:, None]) if causal else is_own


def _patched(placed: list[tuple[int, range, Patch]], x: Tensor) -> Tensor:
    x = x.clone()
    for start, tokens, patch in placed:
        patch.apply(x.narrow(-2, start, len(tokens)), tokens.start)
    return x


def _run(trace: Trace, variants: Sequence[Variant]) -> Tensor:
    """They are in order of depth."""
    model, last, tensor = (
        trace.model,
        trace.n_layers - 1,
        partial(torch.tensor, device=trace.device),
    )
    starts = [*accumulate((len(variant.tokens) for variant in variants), initial=0)]
    places = tensor([place for variant in variants for place in variant.tokens])
    owners = tensor([row for row, variant in enumerate(variants) for _ in variant.tokens])
    firsts = tensor([variant.tokens.start for variant in variants])[owners]
    earlier = torch.arange(int(firsts.max()), device=trace.device)
    own = visible_within(owners, places)
    visible = torch.cat([earlier < firsts[:, None], own], dim=1)[None, None]

    by_name = defaultdict(list)
    for row, variant in enumerate(variants):
        for patch in variant.patches:
            is_narrow = after_last_attention(trace, patch.edit.name)
            where = (row, variant.tokens[-1:]) if is_narrow else (starts[row], variant.tokens)
            by_name[patch.edit.name].append((*where, patch))
    ends = [starts[row + 1] - 1 for row, variant in enumerate(variants) if variant.depth <= last]
    then = [
        (f"{last}.feed_forward.stream_in", partial(torch.index_select, dim=1, index=tensor(ends))),
        *((name, partial(_patched, placed)) for name, placed in by_name.items()),
    ]
    probe = probe_for(model.config, trace.edits | model.without, keep=[*by_name], then=then)

    x = trace["final"][None, :0]
    for depth in range(variants[0].depth, last + 2):
        joining = [variant.tokens for variant in variants if variant.depth == depth]
        if depth == EMBEDDING:
            now, segments = places[: sum(map(len, joining))], model.segments_of(trace.ids)
            segments = None if segments is None else segments[:, now]
            ids = model.batch_of(trace.ids)[:, now]
            x = model.network.embedding(ids, now, segments, probe.at("embedding"))
            continue
        if joining:
            taken = [place for it in joining for place in (it if depth <= last else it[-1:])]
            x = torch.cat([x, trace.hidden(depth)[None, taken]], dim=1)
        if depth <= last:
            count = x.size(1)
            k, v = (trace[f"{depth}.attention.{name}"] for name in ("keys", "values"))
            known = {f"{depth}.": (k[None, :, : len(earlier)], v[None, :, : len(earlier)])}
            context = replace(
                trace.stack.context(places[:count], probe),
                visible=visible[..., :count, : len(earlier) + count],
                cache=KVCache(len(earlier), known),
            )
            x = trace.block(depth)(x, context, None, probe.at(depth))
    final = trace.stack.finish(x, probe)[0]
    require_reached(probe, (patch for variant in variants for patch in variant.patches))
    return final


def last_vectors(trace: Trace, variants: Sequence[Variant]) -> Tensor:
    """(variant, d_model): the final vector of each one's last token."""
    order = sorted(range(len(variants)), key=lambda at: variants[at].depth)
    packs: list[list[Variant]] = []
    room = 0
    for variant in (variants[at] for at in order):
        if len(variant.tokens) > room:
            packs.append([])
            room = PACKED_TOKENS
        packs[-1].append(variant)
        room -= len(variant.tokens)
    return torch.cat([_run(trace, pack) for pack in packs])[torch.tensor(order).argsort()]
