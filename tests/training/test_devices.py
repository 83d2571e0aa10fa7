"""Needs only torch and the engine."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import engine
from engine.errors import InputError
from engine.sampling import seeded
from engine.training.devices import available_devices, choose_device
from engine.training.loop import Trainer, TrainingStoppedError
from engine.training.recipes import FAST, PAPER

CUDA = torch.device("cuda")
OBJECTIVES = ["next", "masked", "translate"]
RECIPES = pytest.mark.parametrize("base", [FAST, PAPER], ids=["fast", "paper"])


class OneDeviceAtATime(TorchDispatchMode):
    """The meta device forgives some mixing with the CPU that a GPU would refuse."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        assert len({t.device for t in tensors if t.dim()}) <= 1, function
        return function(*args, **kwargs or {})


@RECIPES
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_whole_step_stays_on_its_device(small, datasets, objective, base):
    data = datasets[objective]
    trainer = Trainer(data, small(base), device=torch.device("meta"))
    batch = data.batch(4, seeded(0))
    with OneDeviceAtATime():
        losses = trainer.learn(batch, 0.01)
    optimiser = trainer.optimiser
    state = [*optimiser.velocity.values(), *optimiser.averages, *optimiser.squares]
    gradients = [weight.grad for weight in trainer.network.parameters()]
    assert all(tensor.is_meta for tensor in [losses, *state, *gradients])


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_fastest_device_is_chosen_unless_overridden(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == available_devices()[0] == chosen
    assert choose_device("cpu").type == "cpu"


@pytest.mark.parametrize("name", ["cuda:99", "tpu", ""])
def test_a_missing_device_is_refused(name):
    with pytest.raises(InputError, match=r"no .* device here\. Available: .*cpu"):
        choose_device(name)


@pytest.mark.gpu
@RECIPES
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_gpu_learns_what_a_cpu_does(trained, small, datasets, objective, base):
    data, recipe = datasets[objective], small(base, steps=100, warm_up=20)
    on_gpu, on_cpu = trained(data, recipe, device=CUDA), trained(data, recipe)
    assert on_gpu.optimiser.fused
    assert on_gpu.score().loss == pytest.approx(on_cpu.score().loss, abs=0.3)


@pytest.mark.gpu
def test_a_checkpoint_from_a_gpu_opens_on_a_cpu(trained, small, data, tmp_path):
    trainer = trained(data, small(steps=50), device=CUDA)
    engine.save(trainer.snapshot(), tmp_path / "model.safetensors")
    model = engine.load(tmp_path / "model.safetensors")
    assert model.device.type == "cpu"
    loss = Trainer(data, small(), start=model).score().loss
    assert loss == pytest.approx(trainer.score().loss, abs=0.05)


@pytest.mark.gpu
def test_a_gpu_that_runs_out_of_memory_says_so(small, data):
    trainer = Trainer(data, small(), device=CUDA)
    trainer.final_vectors = lambda *_: torch.empty(2**42, device=CUDA)
    with pytest.raises(TrainingStoppedError, match="cuda device ran out of memory"):
        trainer.step(0)
