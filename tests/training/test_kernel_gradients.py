import pytest
import torch
import torch.nn.functional as F

from engine import kernels
from engine.run.sampling import seeded


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(
    ("rows", "width", "outputs"),
    [((8, 32), 64, 256), ((8, 32), 256, 64), ((300,), 33, 33), ((1, 1), 512, 512), ((2,), 4, 4)],
)
def test_linear_has_the_gradients_of_its_plain_twin(rows, width, outputs, bias):
    generator = seeded(0)
    shapes = [(*rows, width), (outputs, width), *[(outputs,)] * bias]
    inputs = [torch.randn(shape, generator=generator, requires_grad=True) for shape in shapes]
    dense = torch.randn(*rows, outputs, generator=generator)
    # Summing hands back a gradient with strides of zero, and transposing one with swapped strides.
    for reduce in (lambda y: (y * dense).sum(), torch.sum, lambda y: (y.mT.sin() @ y).mean()):
        ours = torch.autograd.grad(reduce(kernels.linear(*inputs)), inputs)
        plain = torch.autograd.grad(reduce(F.linear(*inputs)), inputs)
        for mine, other in zip(ours, plain, strict=True):
            assert (mine - other).norm() <= 1e-4 * other.norm()


def test_a_frozen_column_major_weight_still_passes_gradients_back():
    generator = seeded(0)
    x = torch.randn(64, 64, generator=generator, requires_grad=True)
    weight = torch.randn(64, 128, generator=generator).T
    kernels.linear(x, weight).sum().backward()
    torch.testing.assert_close(x.grad, weight.sum(dim=0).expand(64, -1), atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not kernels.USE_ONEDNN, reason="only the plain products run on this CPU")
def test_a_run_learns_the_same_on_plain_products(trained, small, data, monkeypatch):
    tuned = trained(data, small()).score().loss
    monkeypatch.setattr(kernels, "USE_ONEDNN", False)
    assert trained(data, small()).score().loss == pytest.approx(tuned, abs=1e-3)
