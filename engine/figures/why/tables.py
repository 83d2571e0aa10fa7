"""An explanation's numbers, one to a row, for a spreadsheet or pandas."""

import math
from collections.abc import Mapping

from torch import Tensor

from ...analysis.why import patching, sweeps
from ...analysis.why.parts import Shares
from ..base import Table
from .subject import Subject


def _token(subject: Subject, lane: int) -> tuple[int, str]:
    stack, place = sweeps.located(subject.trace, lane)
    return place, stack.tokens[place]


def _head(subject: Subject, column: int) -> tuple[str, int]:
    cross, head = divmod(column, subject.trace.model.config.n_heads)
    return "cross_head" if cross else "head", head


def _stack(is_encoder: bool) -> str:
    return "encoder" if is_encoder else "decoder"


def _with_stacks(subject: Subject, table: Table) -> Table:
    """The first column is of use only where there are two."""
    return table if subject.trace.encoder else [row[1:] for row in table]


def words(subject: Subject, tests: Mapping[str, Tensor]) -> Table:
    rows: Table = [("stack", "position", "token", *tests)]
    for lane in range(len(subject.labels)):
        effects = [float(each[lane]) for each in tests.values()]
        if not all(map(math.isnan, effects)):
            rows.append((_stack(lane < subject.n_source), *_token(subject, lane), *effects))
    return _with_stacks(subject, rows)


def parts(subject: Subject, found: Shares) -> Table:
    rows: Table = [("part", "layer", "head", "effect"), ("embedding", None, None, found.embedding)]
    for layer, effects in enumerate(found.heads.tolist()):
        for column, effect in enumerate(effects):
            kind, head = _head(subject, column)
            rows.append((kind, layer, head, effect))
        rows.append(("feed_forward", layer, None, float(found.feed_forward[layer])))
    rows.append(("biases", None, None, found.biases))
    return [*rows, ("edits", None, None, found.edits)] if found.edits else rows


def patches(subject: Subject, found: patching.Restored) -> Table:
    by_head, first = found.site == "heads", subject.trace.model.config.n_encoder_layers
    columns = ("part", "head") if by_head else ("position", "token")
    rows: Table = [("stack", "layer", *columns, "restored")]
    for row, column in patching.existing(subject.trace, found.site).nonzero().tolist():
        where = _head(subject, column) if by_head else _token(subject, column)
        layer = row if row < first else row - first
        rows.append((_stack(row < first), layer, *where, float(found.values[row, column])))
    return _with_stacks(subject, rows)
