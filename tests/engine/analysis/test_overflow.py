import pytest

from engine import Edit
from engine.analysis import overflow
from tests.engine.analysis.plain import Plain, assert_near, model_of
from tests.engine.small_models import with_weights

NO_NORMS = frozenset({Edit("norm")})


@pytest.mark.parametrize(
    ("design", "stack"), [("paper", "stack"), ("translator", "stack"), ("translator", "encoder")]
)
def test_the_block_that_overflows_is_found(design, stack):
    weight = f"{stack}.blocks.1.feed_forward.compress.weight"
    model = with_weights(model_of(design), lambda weights: weights[weight].mul_(1e38))
    trace = overflow.trace_regardless(model, [5, 6, 7], NO_NORMS, None)
    found, in_encoder = overflow.find(trace), stack == "encoder"
    assert (found.in_encoder, found.layer) == (in_encoder, 1)
    streams = Plain(trace.encoder if in_encoder else trace).streams
    assert_near(found.largest, [stream.abs().max().item() for stream in streams[:2]])
    assert [found.spares(in_encoder, layer) for layer in range(3)] == [True, False, False]
    assert found.spares(not in_encoder, 0) == (not in_encoder)


def test_a_sound_pass_has_no_overflow():
    assert overflow.find(overflow.trace_regardless(model_of("paper"), [5], NO_NORMS, None)) is None
