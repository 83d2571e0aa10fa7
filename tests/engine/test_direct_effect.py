"""Direct effects, and who reads from whom, against sums written out by hand."""

import pytest
import torch
from pytest import approx

from engine.analysis import direct_effect, flow
from tests.engine.small_models import DESIGNS, TEXT, small_model


def held_norm(norm, x, as_it_was):
    """The norm's linear part, with the scale that it had in the real pass."""
    if norm.beta is not None:
        x, as_it_was = x - x.mean(), as_it_was - as_it_was.mean()
    return norm.gamma * x / (as_it_was.square().mean() + norm.eps).sqrt()


def carried_forward(trace, x, layer, sublayer, target):
    """What `x`, put out by that sublayer, adds to the target's lead over the average score."""
    places = [(at, name) for at in range(trace.n_layers) for name in trace.sublayers]
    for at, name in places[places.index((layer, sublayer)) :]:
        if not trace.block(at).norm_first:
            norm = getattr(trace.block(at), f"{name}_norm")
            x = held_norm(norm, x, trace[f"{at}.{name}.sum"][-1])
    if trace.stack.final_norm is not None:
        x = held_norm(trace.stack.final_norm, x, trace.hidden(trace.n_layers)[-1])
    network = trace.model.network
    totals = network.transform(trace["final"][-1]) if network.config.output_transform else None
    if network.config.labels:
        x = network.transform.weight @ x * totals.tanh() / totals
    elif totals is not None:  # its activation is a ReLU, which passes all or nothing
        x = held_norm(
            network.transform_norm, network.transform.weight @ x * (totals > 0), totals.relu()
        )
    change = network.output_rows @ x * network.config.logit_factor
    return float(change[target] - change.mean())


@pytest.mark.parametrize("design", DESIGNS)
@torch.no_grad()
def test_effects_are_outputs_carried_to_the_end(design):
    trace = small_model(design).trace(TEXT, output="le chat")
    position, cross, layer, head, token = len(trace) - 1, trace.encoder is not None, 1, 2, 5
    toward = direct_effect.directions(trace, position, target=2)
    name = "cross_attention" if cross else "attention"
    joined = torch.zeros(4, 8)
    share = trace.attention(layer, cross)[head, -1, token]
    joined[head] = share * trace.per_head(layer, "values", cross)[head, token]
    output = getattr(trace.block(layer), name).output.weight @ joined.flatten()
    found = direct_effect.of_readings(trace, position, toward, cross)[layer, head, token]
    assert found == approx(carried_forward(trace, output, layer, name, 2), rel=0.02)

    activations = trace[f"{layer}.feed_forward.activated"][-1]
    neuron = int(activations.argmax())
    output = activations[neuron] * trace.block(layer).feed_forward.compress.weight[:, neuron]
    found = direct_effect.of_neurons(trace, position, toward, layer)[neuron]
    assert found == approx(carried_forward(trace, output, layer, "feed_forward", 2), rel=0.02)


def test_what_is_off_or_cut_off_has_no_effect():
    trace = small_model().trace(TEXT, ["head.2.1", "residual.1"])
    toward = direct_effect.directions(trace, 3, target=7)
    effects = direct_effect.of_readings(trace, 3, toward, cross=False).abs().sum(dim=-1)
    assert (effects > 0).tolist() == [[False] * 4, [False] * 4, [True, False, True, True]]


def test_a_lane_takes_in_what_shares_and_values_hand_over():
    trace = small_model("rotary").trace(TEXT, "head.1.0")
    shares, values = trace.attention(1), trace.per_head(1, "values")
    handed = [
        sum(float((shares[head, 9, key] * values[head, key]).square().sum()) for head in (1, 2, 3))
        for key in range(len(trace))
    ]
    takes = flow.flow(trace, [2, 9]).takes[1, 1]
    assert takes.tolist() == approx([each / sum(handed) for each in handed], abs=1e-6)


def test_a_translation_takes_from_its_source_and_never_the_reverse():
    trace = small_model("translator").trace("a cat", output="le")
    takes = flow.flow(trace, range(8)).takes
    assert takes.shape == (5, 8, 8) and not takes[:, :5, 5:].any() and not takes[:2, 5:].any()
    assert takes[2:, 5:, :5].all() and (takes[2:, 5:].sum(dim=-1) - 1).abs().max() < 0.01


def test_attention_that_is_parked_is_left_out(load_model):
    trace = load_model("gpt2").trace("She grew up in France, so she speaks fluent")
    assert trace.attention(9)[:, -1, 0].mean() > 0.5
    takes = flow.flow(trace, [9]).takes[9, 0]
    assert takes[0] < 0.05 < takes[4]


@pytest.mark.parametrize("count", [1, 5, 12, 13, 256])
def test_slots_cover_every_token_once(count):
    wanted = [count - 1, count // 2, 0, *reversed(range(count))]
    slots = flow.slots(count, wanted, 12)
    assert [at for slot in slots for at in slot] == list(range(count))
    assert len(slots) == min(count, 12) and all(range(at, at + 1) in slots for at in wanted[:3])
