"""Memory comes back when a model is dropped, and a container's limits are heeded."""

import gc
import os
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path

import pytest

import engine
from engine import InputError, containers
from engine.analysis import residual
from engine.training import corpora
from engine.training.job import Rules
from engine.training.line import Line
from engine.training.loop import Trainer
from engine.training.recipes import FAST, customised
from engine.training.run import Run
from tests.engine.small_models import TEXT, small_model, with_weights

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's own counts")


def printed_by(script, *arguments, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    command, root = [sys.executable, "-c", script, *arguments], Path(engine.__file__).parents[1]
    return subprocess.check_output(command, cwd=root, text=True, env=inherited | variables).split()


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("name", ["tiny", "tiny-translator", "folder"])
def test_a_dropped_model_goes_at_once(name, published, no_collections):
    model = engine.load(published("llama") if name == "folder" else name)
    trace = model.trace([5] * 20)
    trace.attention(0), trace.next_logits, residual.gradient_sizes(trace, 0, deep=False)
    next(model.generate([5], 5, seed=0), None)
    with suppress(InputError):
        model.trace("a", edits="head.99.0")
    parts = (model, model.tokenizer, model.network.embedding.table, trace, trace.chunks[0])
    watched = list(map(weakref.ref, parts))
    del model, trace, parts
    assert [reference() for reference in watched] == [None] * 5


def test_an_overflow_does_not_keep_its_model(no_collections):
    model = with_weights(small_model(), lambda weights: weights["embedding.table"].mul_(1e30))
    with suppress(InputError):
        model.trace(TEXT, edits="norm")
        pytest.fail("it should have overflowed")
    watched = weakref.ref(model)
    del model
    assert watched() is None


def test_a_finished_job_goes_at_once(no_collections):
    data = corpora.from_text("abcdefg" * 50, "char", 8)
    line, recipe = Line(has_threads=False), customised(FAST, d_model=8, steps=3)
    job = line.start(lambda: [Run("run", Trainer(data, recipe))], Rules())
    while line.turn():
        pass
    watched = list(map(weakref.ref, (job, job.runs[0].trainer, job.runs[0].snapshots[-1])))
    del job
    assert [reference() for reference in watched] == [None] * 3


def test_a_model_can_forget_its_last_trace():
    model = small_model()
    watched = weakref.ref(model.trace(TEXT).chunks[0])
    assert watched()
    model.forget()
    assert watched() is None


MEASURE = """
import pathlib, re, sys
import engine
from engine import memory
from engine.analysis import residual
from engine.checkpoints import download, pretrained

def status(name):
    text = pathlib.Path("/proc/self/status").read_text()
    return 1024 * int(re.search(name + r":\\s+(\\d+)", text)[1])

def peak_of(work):
    memory.release_freed()
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    return work(), status("VmHWM") - before

start = status("RssAnon")
model, loading = peak_of(lambda: engine.load("smollm2"))
residual.gradient_sizes(model.trace([5, 6]), 1, False)
trace = model.trace(range(128))
_, gradients = peak_of(lambda: residual.gradient_sizes(trace, 127, False))
size = 4 * model.n_parameters
print(loading / size, gradients / trace.nbytes)
del model, trace
memory.release_freed()
print((status("RssAnon") - start) / size)
"""


@on_linux
def test_loading_and_gradients_need_little_extra_and_all_of_it_comes_back(load_model):
    load_model("smollm2")
    loading, gradients, left = map(float, printed_by(MEASURE))
    assert loading < 1.2
    assert gradients < 0.5
    assert left < 0.2


@pytest.mark.parametrize(
    ("membership", "files", "cpus", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000\n", "memory.max": "700\n"}, 1.5, 700),
        ("0::/", {"cpu.max": "max 100000\n", "memory.max": "max\n"}, None, None),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 0.5, None),
        ("0::/a/b", {"a/memory.max": "900", "a/b/memory.max": "500"}, None, 500),
        (
            "4:memory:/a\n2:cpu,cpuacct:/elsewhere",
            {
                "cpu/cpu.cfs_quota_us": "200000\n",
                "cpu/cpu.cfs_period_us": "100000\n",
                "memory/a/memory.limit_in_bytes": "300\n",
            },
            2,
            300,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None, None),
        ("", {}, None, None),
    ],
)
def test_a_containers_limits_are_read(membership, files, cpus, memory, tmp_path, monkeypatch):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(containers, "GROUPS", tmp_path)
    monkeypatch.setattr(containers, "MEMBERSHIP", tmp_path / "membership")
    assert (containers.cpu_quota(), containers.memory_limit()) == (cpus, memory)


# A host of eight cores, of which the container may use half of one.
SMALL_HOST = """
import pathlib, sys, threading, psutil
psutil.cpu_count, psutil.Process.cpu_affinity = lambda *_: 8, lambda _: range(8)
real, quota = pathlib.Path.read_text, pathlib.Path("/sys/fs/cgroup/cpu.max")
pathlib.Path.read_text = lambda p, *a, **k: "50000 100000" if p == quota else real(p, *a, **k)
if sys.argv[1] == "torch first":
    import torch
    torch.set_num_threads(8)
import engine, torch
threading.Thread(target=lambda: print(torch.get_num_threads())).start()
"""


@on_linux
@pytest.mark.parametrize(
    ("order", "variables", "threads"),
    [("engine first", {}, 1), ("torch first", {}, 1), ("torch first", {"OMP_NUM_THREADS": "8"}, 8)],
)
@pytest.mark.slow
def test_threads_follow_the_quota_unless_they_were_set(order, variables, threads):
    assert printed_by(SMALL_HOST, order, **variables) == [str(threads)]
