"""Running a trace's text again under other edits, and keeping only what is asked for."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import takes_turns
from ..kernels import without_autograd
from ..model import Probe
from ..model.block import Block
from ..model.names import site_of
from ..model.probe import Change
from . import packing
from .edits import Edit, Edits, parsed
from .packing import Variant
from .patches import Patch, are_adjacent, fitted, site_in
from .probing import probe_for, require_reached, silences, zeros_for
from .resuming import EMBEDDING, Resumed, after_last_attention, depth_of, first_difference
from .trace import Tensors, Trace

TOKENS_AT_ONCE = 512
KEYS_AT_ONCE = 4096  # however few tokens are run again, each row reads all that came before


@dataclass(frozen=True)
class Batch:
    """Variants of a trace that skip the same steps, and agree with it before the same depth."""

    trace: Trace
    off: frozenset[Edit]
    rows: list[list[Patch]]
    depth: int
    tokens: range

    def probe(self, keep: Iterable[str], then: Iterable[tuple[str, Change]] = ()) -> Probe:
        model, first = self.trace.model, self.tokens.start
        edits = self.off | model.without, self.trace.patches
        return probe_for(model.config, *edits, rows=self.rows, first=first, keep=[*keep], then=then)

    def narrowing(self, names: Iterable[str], wanted: range) -> list[tuple[str, Change]]:
        """For `then`: drop the unwanted tokens after the last attention.

        It is empty if a tensor after that point is edited, or is among `names`.
        """
        trace, last = self.trace, self.trace.n_layers - 1
        patches = (*trace.patches, *(patch for row in self.rows for patch in row))
        touched = (*names, *(patch.edit.name for patch in patches))
        reads_earlier = trace.model.config.side_by_side  # its network reads the block's input
        if (
            reads_earlier
            or self.depth > last
            or any(after_last_attention(trace, name) for name in touched)
        ):
            return []
        name = f"{trace.prefix}{last}.feed_forward.stream_in"
        return [(name, lambda x: x.narrow(1, wanted.start - self.tokens.start, len(wanted)))]

    def part(self, name: str, x: Tensor, wanted: range, first: int) -> Tensor:
        """Each row's `wanted` tokens, from a tensor that begins at token `first`."""
        if site_of(name).of_source == self.trace.is_encoder:
            x = x.narrow(-2, wanted.start - first, len(wanted))
        return x.expand(len(self.rows), *x.shape[1:]).contiguous()

    def resumed(self, probe: Probe) -> Resumed:
        ids = self.trace.ids[: self.tokens.stop]
        return Resumed(self.trace, probe, ids, self.tokens.start, self.depth, len(self.rows))

    def require_reached(self, probe: Probe, names: Iterable[str]) -> None:
        require_reached(probe, (patch for row in self.rows for patch in row), names)


def variants_of(
    trace: Trace,
    each: Sequence[Edits],
    off: frozenset[Edit] | None,
    names: Sequence[str],
    tokens: range,
) -> list[Variant]:
    """Each with as few tokens and layers as give `names` at `tokens`."""
    if not are_adjacent(tokens, len(trace)):
        raise InputError(f"The tokens must be adjacent, and from 0 to {len(trace) - 1}.")
    if isinstance(each, str) or not isinstance(each, Sequence) or not each or not names:
        raise InputError("A rerun needs a list of variants, and the name of at least one tensor.")
    config = trace.model.config
    sites = [site_in(name, config) for name in names]
    variants = []
    for edits in each:
        switches, changes = parsed(edits, config)
        zeros = zeros_for(switches, config)
        own = [*zeros, *fitted(changes, config, len(trace), len(trace.encoder or trace))]
        skipped = (trace.edits if off is None else off) | {e for e in switches if not silences(e)}
        depth, first = first_difference(trace, skipped, [*trace.patches, *own])
        depth = min(depth, *(depth_of(site, trace) for site in sites))
        # A later token never reaches an earlier one under the causal mask. A grid has all keys.
        edited = [patch.edit.site for patch in (*trace.patches, *own)]
        has_grid = any(site.axes[-1] == "key" for site in (*sites, *edited))
        is_causal = trace.stack.causal and Edit("mask") not in skipped | trace.model.without
        stop = tokens.stop if is_causal and not has_grid else len(trace)
        variants.append(Variant(skipped, own, depth, range(min(first, tokens.start), stop)))
    return variants


def in_batches(work: Callable[[Batch], Tensors], trace: Trace, variants: list[Variant]) -> Tensors:
    groups = defaultdict(list)
    for number, it in enumerate(variants):
        groups[it.off, it.depth, it.tokens.stop].append((it.tokens.start, number, it.patches))
    order, results = list[int](), []
    for (skipped, depth, stop), waiting in groups.items():
        waiting.sort(key=lambda variant: variant[0])
        while waiting:
            window = range(waiting[0][0], stop)
            size = max(1, min(TOKENS_AT_ONCE // len(window), KEYS_AT_ONCE // stop))
            now, waiting = waiting[:size], waiting[size:]
            order += [number for _, number, _ in now]
            results.append(work(Batch(trace, skipped, [own for *_, own in now], depth, window)))
    back = torch.tensor(order).argsort()
    return {name: torch.cat([result[name] for result in results])[back] for name in results[0]}


@takes_turns
@without_autograd()
def rerun(
    trace: Trace,
    each: Sequence[Edits] = ((),),
    *,
    keep: Sequence[str] = ("final",),
    tokens: range | None = None,
    off: frozenset[Edit] | None = None,
) -> Tensors:
    """The tensors named in `keep`, as (variant, [head,] token, width), at `tokens` or all.

    Each variant has the trace's edits and its own. `off` stands in for the trace's switches.
    """
    wanted = range(len(trace)) if tokens is None else tokens
    names = [trace.prefix + name for name in keep]
    variants, is_final = variants_of(trace, each, off, names, wanted), [*keep] == ["final"]
    if is_final and len(wanted) == 1 and packing.suits(trace, variants):
        return {"final": packing.last_vectors(trace, variants)[:, None]}

    def run(batch: Batch) -> Tensors:
        narrowing = batch.narrowing((), wanted) if is_final else []
        probe, first = batch.probe(names, narrowing), (wanted if narrowing else batch.tokens).start
        last = max(depth_of(site_of(name), trace) for name in names)
        batch.resumed(probe).through(range(batch.depth, last + 1))
        batch.require_reached(probe, names)
        pairs = zip(keep, names, strict=True)
        return {
            short: batch.part(it, probe.plan.recorded[it], wanted, first) for short, it in pairs
        }

    return in_batches(run, trace, variants)


def scored_at(trace: Trace, at: int | None, only: Sequence[int] | None) -> int:
    """The token that makes the prediction, once the request has been checked."""
    vocab_size = trace.model.config.n_scores
    if only is not None and not (len(only) and 0 <= min(only) <= max(only) < vocab_size):
        raise InputError(f"Give one or more token ids to score, from 0 to {vocab_size - 1}.")
    if at is not None and not -len(trace) <= at < len(trace):
        raise InputError(f"There is no token {at}: they run from 0 to {len(trace) - 1}.")
    return trace.predicts_at if at is None else at % len(trace)


def scores(
    trace: Trace, each: Sequence[Edits], *, at: int | None = None, only: Sequence[int] | None = None
) -> Tensor:
    """Each variant's logits at one token: (variant, vocab), or (variant, id) for `only` those."""
    at = scored_at(trace, at, only)
    return trace.model.logits(rerun(trace, each, tokens=range(at, at + 1))["final"][:, 0], only)


@takes_turns
@without_autograd()
def padded(trace: Trace, filler: list[int], hidden: bool) -> Tensor:
    """The text's final vectors with `filler` after it, which a padding mask may have `hidden`."""
    model, ids = trace.model, trace.ids + filler
    probe = probe_for(model.config, trace.edits | model.without, trace.patches)
    real = model.batch_of(range(len(ids))) < len(trace) if hidden else None
    resumed = Resumed(trace, probe, ids, 0, EMBEDDING, real=real)
    return resumed.through(range(EMBEDDING, trace.n_layers + 1))[0, : len(trace)]


@takes_turns
@without_autograd()
def with_norms_moved(trace: Trace, layer: int, keep: Sequence[str]) -> Tensors:
    """One block's tensors, had it been post-norm where it is pre-norm, or the reverse."""
    block = copy.copy(trace.block(layer))
    block.__class__ = Block  # a post-norm block's parts can only run one after the other
    block.norm_first = not block.norm_first
    batch = Batch(trace, trace.edits, [[]], layer, range(len(trace)))
    probe = batch.probe(trace.prefix + name for name in keep)
    resumed = batch.resumed(probe)
    block(resumed.input_to(layer), resumed.own, resumed.cross, resumed.probe.at(layer))
    return {name: probe.plan.recorded[trace.prefix + name][0] for name in keep}
