"""From a neuron's passages to steering with it, and back."""

import torch
from pytest import approx

from tests.browser.oracle import reference, run

ITALY = "We flew to Italy and ate pizza in Rome"


def test_a_neuron_is_read_on_a_file_and_then_steers(at):
    user = at("feed_forward", model="gpt2", text=ITALY, layer=10, neuron=182)
    user.send(tab="one_neuron", read="own")
    text = f"Café for two\n{ITALY}".encode("utf-16")
    file = {"name": "trip.txt", "mimeType": "text/plain", "buffer": text}
    user.page.locator("input[type=file]").set_input_files(file)
    first = user.page.get_by_role("listitem").first
    first.wait_for()
    user.settle()
    truth = run(ITALY).outputs["h.10.mlp.act"][:, 182]
    assert first.inner_text().startswith(f"{truth.max():.3f} on ·to")
    shades = first.locator(".gf-shaded").evaluate_all(
        "chips => chips.map(chip => +chip.style.getPropertyValue('--share'))"
    )
    assert shades == approx((truth.clamp(min=0) / truth.max()).tolist(), abs=2e-3)
    assert "Caf" not in user.settle().page.url

    user.click("Steer with this neuron →").click_point(
        "steering", 0, run(ITALY).chances.max().item()
    )
    assert "nothing changes" in user.text
    assert {"neuron_layer": "10", "neuron": "182", "strength": "0"}.items() <= user.view.items()
    model, tokenizer = reference()
    block = model.transformer.h[10]
    ids = torch.tensor([tokenizer.encode(ITALY)])
    typical = model(ids, output_hidden_states=True).hidden_states[11][0, 1:].norm(dim=-1).median()
    way = block.mlp.c_proj.weight[182]
    with block.register_forward_hook(lambda *given: given[2] + 0.2 * typical * way / way.norm()):
        pushed = model(ids).logits[0, -1].softmax(dim=-1)[run(ITALY).chances.argmax()]
    at_strength = dict(zip(user.drawn("steering", "x"), user.drawn("steering", "y"), strict=True))
    assert at_strength[0.2] == approx(pushed.item(), abs=1e-3)

    user.click("What is this neuron for? →")
    assert "Café" in user.box("Your text for the neuron").input_value()
