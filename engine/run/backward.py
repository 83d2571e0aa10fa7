"""How a prediction would respond to a small change in any named tensor."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from ..errors import InputError
from ..gpu_lock import takes_turns
from ..model.names import site_of
from .edits import Edit, Edits
from .reruns import Batch, in_batches, scored_at, variants_of
from .resuming import depth_of, first_difference
from .trace import Tensors, Trace


@takes_turns
@torch.inference_mode(False)
@torch.enable_grad()
def gradients(
    trace: Trace,
    measure: Callable[[Tensor], Tensor],
    of: Sequence[str],
    each: Sequence[Edits] = ((),),
    *,
    at: int | None = None,
    only: Sequence[int] | None = None,
    tokens: range | None = None,
    off: frozenset[Edit] | None = None,
    frugal: bool = False,
) -> Tensors:
    """The gradient of `measure` at each tensor named in `of`, after any edit to that tensor.

    `measure` takes some rows of what `scores` would give, and returns a number for each. Results
    are shaped as `rerun`'s, at `tokens` or all. `frugal` holds one block's steps at a time, and
    runs each block twice.
    """
    token, names = scored_at(trace, at, only), [trace.prefix + name for name in of]

    def of_final(final: Tensor) -> Tensor:
        return measure(trace.model.network.logits(final, only)).sum()

    wanted = range(len(trace)) if tokens is None else tokens
    variants = variants_of(trace, each, off, names, wanted)
    if token not in wanted:
        raise InputError(f"The tokens must include the one that is scored, {token}.")

    def work(batch: Batch) -> Tensors:
        found = _backward(of_final, token, names, frugal, batch)
        return {name: batch.part(name, x, wanted, batch.tokens.start) for name, x in found.items()}

    found = in_batches(work, trace, variants)
    return {short: found[name] for short, name in zip(of, names, strict=True)}


def _backward(
    of_final: Callable[[Tensor], Tensor], token: int, names: list[str], frugal: bool, batch: Batch
) -> Tensors:
    trace, taps, found = batch.trace, Tensors(), Tensors()

    def tapped(name: str, x: Tensor) -> Tensor:
        """A zero added to a tensor has that tensor's gradient."""
        if not torch.is_grad_enabled():
            return x
        taps[name] = x.new_zeros(()).expand(len(batch.rows), *x.shape[1:]).requires_grad_()
        return x + taps[name]

    # A frugal pass takes the input of its last stage from the trace, which has every token.
    narrowing = [] if frugal else batch.narrowing(names, range(token, token + 1))
    probe = batch.probe(names, [*((n, partial(tapped, n)) for n in set(names)), *narrowing])
    resumed = batch.resumed(probe)
    depths = range(min(depth_of(site_of(name), trace) for name in names), trace.n_layers + 1)
    # Every block reads the encoder, so a tap in there needs them all at once.
    stages = [range(depth, depth + 1) for depth in depths] if frugal and not taps else [depths]
    patches = [*trace.patches, *(patch for row in batch.rows for patch in row)]
    edited = first_difference(trace, batch.off, patches)[0]
    with torch.no_grad():
        inputs = [resumed.through(range(batch.depth, depths.start))]
        for stage in stages[:-1]:
            is_known = stage.stop <= edited
            inputs.append(
                resumed.input_to(stage.stop) if is_known else resumed.through(stage, inputs[-1])
            )
    onward = None  # the gradient at the input of the stage after this one
    for stage in reversed(stages):
        x = inputs.pop()
        if inputs:
            x = x.detach().requires_grad_()
        output = resumed.through(stage, x)
        if onward is None:
            total = of_final(output[:, 0 if narrowing else token - batch.tokens.start])
        else:  # given a gradient to start from, torch would import its symbolic algebra
            total = (output * onward).sum()
        if leaves := [*taps.values(), x] if inputs else [*taps.values()]:
            results = torch.autograd.grad(total, leaves, materialize_grads=True)
            found.update(zip(taps, results, strict=False))
            onward = results[-1]
        taps.clear()
    batch.require_reached(probe, names)
    return found
