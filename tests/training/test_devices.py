"""Needs only torch and the engine."""

from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

import engine
from engine import gpu_lock, kernels
from engine.errors import InputError
from engine.run.sampling import seeded
from engine.training.devices import available_devices, choose_device, free_gpu_memory, has_bfloat16
from engine.training.inspection import open_step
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


@pytest.mark.parametrize(
    "base",
    [FAST, PAPER, replace(FAST, n_experts=4, positions="relative")],
    ids=["fast", "paper", "experts"],
)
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


def test_cuda_is_left_alone_by_someone_who_asks_for_the_cpu(small, data, monkeypatch):
    for name in ("is_available", "device_count", "mem_get_info", "is_bf16_supported"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: pytest.fail("CUDA was asked"))
    trainer = Trainer(data, small(), device=choose_device("cpu"))
    trainer.step(0)
    assert trainer.snapshot().steps == 1


def test_memory_that_torch_has_cached_counts_as_free(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (100, 8000))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 7000)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 2000)
    assert free_gpu_memory(CUDA) == 5100


def test_bfloat16_is_judged_for_the_chosen_card(monkeypatch):
    current, generations = [0], [8, 7]

    @contextmanager
    def switched(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", switched)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[-1])
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda at: SimpleNamespace(major=generations[at])
    )
    assert [has_bfloat16(torch.device("cuda", index)) for index in (0, 1)] == [True, False]


class AsMPS(TorchDispatchMode):
    """Notes the operations that MPS would not survive: in float64, or out of turn."""

    def __init__(self):
        super().__init__()
        self.count, self.faults = 0, set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        tensors = [t for t in tree_leaves(result) if isinstance(t, torch.Tensor)]
        self.count += 1
        if not function.is_view and not gpu_lock._lock._is_owned():
            self.faults.add(f"{function} out of turn")
        if any(tensor.dtype == torch.float64 for tensor in tensors):
            self.faults.add(f"{function} in float64")
        return result


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_all_work_on_a_one_thread_device_is_done_in_turn(small, datasets, objective, monkeypatch):
    monkeypatch.setattr(gpu_lock, "ONE_THREAD_AT_A_TIME", {"cpu"})
    # The dice are rolled on the CPU, wherever the model is.
    monkeypatch.setattr(kernels, "_waits", _disable_current_modes()(kernels._waits))
    trainer = Trainer(datasets[objective], small())
    with AsMPS() as device:
        open_step(trainer, trainer.run())
        next(trainer.run()), trainer.score(), trainer.gradient_sizes()
        model = trainer.snapshot()
        trace = model.trace(model.example)
        trace.attention(0), trace.logits, trace.next_logits
        if objective != "masked":
            list(model.generate(model.example, 2, top_p=0.9))
    assert device.count > 100
    assert device.faults == set()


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
