"""Many visitors at once, on a public server that this benchmark starts on loopback."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import psutil

import engine
from engine.checkpoints.catalogue import BUNDLED
from tests.browser.driver import Server, serving
from tests.ui.runner import STAGE_PAGES, tab_names
from ui.server import talks

from .hall import PUBLIC, peak_memory
from .prompts import MODELS, fresh_prompt
from .socket_visitor import SocketVisitor, visiting

PAUSE = 10  # seconds between one visitor's actions
MOST_SECONDS = 900
HEADER = (
    "| Visitors | Actions | Median | 95% within | Target | Faults | Peak memory "
    "| Memory by thirds |\n|---|--:|--:|--:|--:|--:|--:|---|"
)


@dataclass
class Outcome:
    times: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    memory: list[int] = field(default_factory=list)

    def row(self, label: str, target: float | None) -> str:
        slow, third = statistics.quantiles(self.times, n=20)[-1], len(self.memory) // 3
        thirds = (statistics.median(self.memory[n * third : (n + 1) * third]) for n in range(3))
        aim = f"{target:g} s" if target else "none"
        return (
            f"| {label} | {len(self.times):,} | {statistics.median(self.times):.2f} s "
            f"| {slow:.2f} s | {aim} | {len(self.faults)} {set(self.faults) or ''} "
            f"| {max(self.memory) / 1e6:,.0f} MB | {', '.join(f'{m / 1e6:,.0f}' for m in thirds)} |"
        )


Action = Callable[[SocketVisitor], Awaitable[float]]


async def crowd(
    server: Server, count: int, seconds: float, query: str, page: str, action: Action
) -> Outcome:
    outcome, end = Outcome(), time.monotonic() + PAUSE + seconds

    async def one() -> None:
        await asyncio.sleep(random.uniform(0, PAUSE))
        async with visiting(server, page, query) as visitor:
            due = time.monotonic()
            while (due := due + PAUSE) < end:
                await asyncio.sleep(due - time.monotonic())
                outcome.times.append(await asyncio.wait_for(action(visitor), 60))
            outcome.faults += visitor.faults

    async def watch() -> None:
        process = psutil.Process(server.process.pid)
        while time.monotonic() < end:
            outcome.memory.append(process.memory_info().rss)
            await asyncio.sleep(0.25)

    await asyncio.gather(watch(), *(one() for _ in range(count)))
    return outcome


async def follow_the_tour(visitor: SocketVisitor) -> float:
    scenes = talks.shipped("tour").scenes
    at = visitor.sent % len(scenes)
    taken = await visitor.act(action="next" if at else "talk", argument="tour")
    if f"{at + 1} of {len(scenes)}" not in visitor.frame["parts"]["scene"]:
        visitor.faults.append("the wrong scene")
    return taken


def typing(model: engine.Model) -> Action:
    names: set[str] = set()

    async def type_a_prompt(visitor: SocketVisitor) -> float:
        names.add(own := visitor.name[:8])
        text = f"{own}{fresh_prompt(model, 8)}"
        taken = await visitor.act(set={"text": text})
        if visitor.frame["text"] != text or b"probabilities" not in visitor.seen:
            visitor.faults.append("no answer")
        if any(name.encode() in visitor.seen for name in names - {own}):
            visitor.faults.append("another visitor's text")
        return taken

    return type_a_prompt


async def with_gpt2(server: Server, seconds: float) -> None:
    view = "model=gpt2", "next_token", typing(engine.load("gpt2"))
    async with visiting(server, "next_token", "model=gpt2"):
        pass  # loads the model
    print((await crowd(server, 30, seconds, *view)).row("30 typing GPT-2 prompts", 1), flush=True)
    async with visiting(server, "training", "steps=1000000") as trainer:
        await trainer.act(action="train")
        typists = asyncio.create_task(crowd(server, 30, seconds, *view))
        while not typists.done():
            await trainer.act()  # as the training page redraws itself
            await asyncio.sleep(0.8)
        if b"Training, about" not in trainer.seen:
            typists.result().faults.append("training stopped")
        print(typists.result().row("The same, while someone trains", 2), flush=True)


async def with_bundled_models(server: Server, seconds: float) -> None:
    async with visiting(server, "", ""):
        pass  # imports the engine
    outcome = await crowd(server, 100, seconds, "", "", follow_the_tour)
    print(outcome.row("100 following the tour, bundled models only", 1), flush=True)


async def roaming(server: Server, models: Sequence[str], count: int, seconds: float) -> Outcome:
    """Visitors who never pause, each going from model to model and tab to tab with long prompts."""
    outcome, end = Outcome(), time.monotonic() + seconds
    prompts = {name: _long_prompts(name) for name in models}

    async def one() -> None:
        async with visiting(server, "block", "model=tiny") as visitor:
            while time.monotonic() < end:
                model, stage = random.choice(models), random.choice(STAGE_PAGES)
                text, other = random.sample(prompts[model], 2)
                view = {"model": model, "text": text, "other": other}
                view |= {"tab": random.choice(tab_names(stage)), "map": "tsne2"}
                served = visitor.act_until_served(page=stage, set=view)
                outcome.times.append(await asyncio.wait_for(served, 300))
                if visitor.frame["text"] != text:
                    visitor.faults.append("no answer")
            outcome.faults += visitor.faults

    crowd = asyncio.gather(*(one() for _ in range(count)))
    while not crowd.done():
        outcome.memory.append(psutil.Process(server.process.pid).memory_info().rss)
        await asyncio.sleep(0.25)
    await crowd
    outcome.memory.append(peak_memory(server))
    return outcome


def _long_prompts(name: str) -> list[str]:
    model = engine.load(name)
    return [fresh_prompt(model, min(256, model.config.context)) for _ in range(20)]


def within_memory(public: dict[str, str], seconds: float) -> None:
    for cap, models, label in (
        (2700, MODELS, "seven models"),
        (690, BUNDLED, "the bundled models"),
    ):
        with serving(env=public | {"GLASSFORMER_MEMORY_MB": str(cap * 10**6 // 2**20)}) as server:
            outcome = asyncio.run(roaming(server, models, 10, seconds))
        if max(outcome.memory) > cap * 10**6:
            outcome.faults.append("over the limit")
        print(outcome.row(f"10 roaming through {label}, in {cap:,} MB", None), flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="for each crowd")
    parser.add_argument("--only", choices=["tour", "gpt2", "memory"])
    args = parser.parse_args(argv)
    if not 2 * PAUSE <= args.seconds <= MOST_SECONDS:
        parser.error(f"--seconds runs from {2 * PAUSE} to {MOST_SECONDS}")
    public = PUBLIC | {"GLASSFORMER_TRAINING_SECONDS": str(MOST_SECONDS)}
    print(f"Under load, {args.seconds:g} s for each crowd\n\n{HEADER}", flush=True)
    if args.only in (None, "tour"):
        with (
            tempfile.TemporaryDirectory() as empty,
            serving(env=public | {"HF_HUB_CACHE": empty}) as server,
        ):
            asyncio.run(with_bundled_models(server, args.seconds))
    if args.only in (None, "gpt2"):
        with serving(env=public) as server:
            asyncio.run(with_gpt2(server, args.seconds))
    if args.only in (None, "memory"):
        within_memory(public, args.seconds)


if __name__ == "__main__":
    main()
