"""Pictures of a trace. Each shows by itself in a notebook, and `save` writes one offline file."""

from .analysis.story import Facts
from .checkpoints import catalogue
from .errors import InputError
from .figures import stills
from .figures import story as chapters
from .figures.saved import Picture, TabledPicture
from .run.trace import Trace


def _checked(name: str, value: int, count: int) -> int:
    """As in a list, -1 is the last."""
    if not isinstance(value, int) or not -count <= value < count:
        raise InputError(f"There is no {name} {value!r}: they run from 0 to {count - 1}.")
    return value % count


def given(trace: Trace) -> Trace:
    if not isinstance(trace, Trace):
        raise InputError(
            f"This takes a trace, from model.trace(text), not a {type(trace).__name__}."
        )
    return trace


def position_in(trace: Trace, position: int | None) -> int:
    if given(trace).is_encoder:
        raise InputError("An encoder's half predicts nothing. Pass the whole trace.")
    if trace.model.config.labels and position not in (None, 0):
        raise InputError("A classifier gives its label at the first token, so leave position out.")
    return trace.predicts_at if position is None else _checked("position", position, len(trace))


def attention(
    trace: Trace, layer: int | None = None, head: int | None = None, *, cross: bool = False
) -> TabledPicture:
    """One head's shares. Leave out `layer` or `head`, and it shows them all, small."""
    layers, heads = range(given(trace).n_layers), range(trace.model.config.n_heads)
    return stills.attention(
        trace,
        layers if layer is None else [_checked("layer", layer, len(layers))],
        heads if head is None else [_checked("head", head, len(heads))],
        cross,
    )


def next_token(trace: Trace, position: int | None = None) -> TabledPicture:
    """The likeliest tokens, and their chances."""
    return stills.next_token(trace, position_in(trace, position))


def lens(trace: Trace) -> TabledPicture:
    """Each token's best guess, had the model stopped after each block."""
    position_in(trace, None)
    return stills.lens(trace)


def story(
    trace: Trace,
    position: int | None = None,
    layer: int | None = None,
    head: int | None = None,
    *,
    seed: int = 0,
) -> Picture:
    """How one prediction is made. It follows the head that helps most, unless you name one."""
    position, asked = position_in(trace, position), None
    if layer is not None and head is not None:
        heads = trace.model.config.n_heads
        asked = _checked("layer", layer, trace.n_layers), _checked("head", head, heads)
    elif layer is not None or head is not None:
        raise InputError("To follow a head of your choice, give both its layer and its head.")
    told = chapters.told(Facts(trace, position, asked, seed))
    return Picture(
        f"How {catalogue.title(trace.model.name)} makes its guess", told, chapters.OUTLINE
    )
