"""A page's pass over a prompt. Different visitors' short prompts share one."""

from functools import partial

from engine import Edit, Model, Trace
from engine.analysis.overflow import trace_regardless
from engine.run import shared_pass

from . import library, passes
from .room import Need
from .worker import Share

SHORT_PROMPT, BATCH_TOKENS = 32, 160


def trace(
    model: Model,
    ids: list[int],
    edits: frozenset[Edit],
    output: list[int] | None = None,
    reuse: Trace | None = None,
    is_second: bool = False,
) -> Trace:
    """Queued and remembered like any result, once there is memory for it. It may overflow."""
    arguments = model, ids, edits, output
    is_known = passes.queue().has(key := passes.identity((trace_regardless, *arguments)))
    # What it writes by itself can run on to the end of its context, in one stack of the two.
    runs_on = model.config.n_encoder_layers > 0 and output is None
    n_tokens = (len(ids) + model.config.context) // 2 if runs_on else len(ids)
    size = 0 if is_known else model.trace_size(n_tokens)
    is_plain = not edits and shared_pass.suits(model) and len(ids) <= SHORT_PROMPT
    share = Share(shared_pass.record, model, ids, len(ids) / BATCH_TOKENS) if is_plain else None
    with library.room_for(size, Need.SECOND_TRACE if is_second else Need.TRACE, model):
        traced = passes.run(partial(trace_regardless, *arguments, reuse=reuse), key, share)
    model.forget()  # the worker's own copy would lie outside every budget
    return traced


def trace_ahead(model: Model, ids: list[int], edits: frozenset[Edit]) -> None:
    """If nothing else is to be done. `trace` then finds it."""
    passes.compute_ahead(trace_regardless, model, ids, edits, None)
