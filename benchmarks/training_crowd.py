"""A class presses Train at once, on a public server that this benchmark starts on loopback."""

import argparse
import asyncio
import json
import random
import re
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

import psutil

from engine.training import world
from tests.browser.driver import Server, serving

from .hall import PUBLIC
from .socket_visitor import SocketVisitor, visiting

CLASS, DIFFERENT_SHARE, MOST_VISITORS = 80, 0.3, 200
ARRIVING_SECONDS, PRESSING_SECONDS, MOST_SECONDS = 10, 2, 300
DESIGNS = [
    {"layers": "3"},
    {"layers": "1"},
    {"width": "96"},
    {"heads": "2"},
    {"recipe": "paper"},
    {"experts": "4"},
    {"data": "add"},
    {"optimiser": "adam"},
]
HEADER = (
    "| Pressing Train | Refused | Loss seen falling: median, last | Model: median, last "
    "| Fewest steps | Estimates within 30% | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|"
)
_CURVE = re.compile(rb'"y":(\[[^\]]*\])[^\]]*?"on the text it studies"')
_STATUS = re.compile(rb'gf-status">([^<]*?)\. Step ([\d,]+)')


@dataclass
class Seen:
    """Times are in seconds after the press."""

    is_refused: bool = False
    falling: float = inf
    promised: float = inf  # as first said beside a falling loss
    ready: float = inf
    steps: int = 0


async def _make_it_their_own(visitor: SocketVisitor, number: int) -> None:
    """In turn: a seed, a design, a text."""
    if number % 3 == 2:
        sentences = random.Random(number).sample(world.sentences(4000), 2000)
        await visitor.act(action="paste", argument=" ".join(sentences))
    else:
        design = DESIGNS[number // 3 % len(DESIGNS)] if number % 3 else {}
        await visitor.act(set={"seed": str(number + 1), **design})


async def _train(visitor: SocketVisitor) -> Seen:
    seen, pressed = Seen(), time.monotonic()
    taken = await visitor.act(action="train")
    while (now := time.monotonic() - pressed) < MOST_SECONDS:
        if not (status := _STATUS.search(visitor.seen)):
            return Seen(is_refused=True)
        said, seen.steps = status[1].decode(), int(status[2].replace(b",", b""))
        curve = json.loads(found[1]) if (found := _CURVE.search(visitor.seen)) else []
        left = re.search(r"about (\d+) (s|minutes) left", said)
        if seen.falling == inf and curve and curve[-1] < curve[0]:
            seen.falling = now
            seen.promised = now + (int(left[1]) * (1 if left[2] == "s" else 60) if left else 0)
        if not left:
            seen.ready = now if b"Open it on the other pages" in visitor.seen else inf
            break
        again = visitor.frame["again"]
        await asyncio.sleep(max(again - taken, again / 2))  # as web/events.js does
        taken = await visitor.act()
    return seen


async def crowd(server: Server, count: int, different: int) -> str:
    seated, results, memory = list[int](), list[Seen](), list[int]()

    async def one(number: int) -> None:
        await asyncio.sleep(random.uniform(0, ARRIVING_SECONDS * count / CLASS))
        async with visiting(server, "training", "") as visitor:
            if number < different:
                await _make_it_their_own(visitor, number)
            seated.append(number)
            while len(seated) < count:
                await asyncio.sleep(0.1)
            await asyncio.sleep(random.uniform(0, PRESSING_SECONDS))
            results.append(await _train(visitor))
            if visitor.faults:
                raise RuntimeError(visitor.faults)

    async with visiting(server, "training", ""):
        pass  # imports the engine
    everyone = asyncio.gather(*map(one, range(count)))
    while not everyone.done():
        memory.append(psutil.Process(server.process.pid).memory_info().rss)
        await asyncio.sleep(0.25)
    await everyone
    return _row(f"{count - different} equal, {different} different", results, max(memory))


def _row(label: str, results: Sequence[Seen], memory: int) -> str:
    def spread(times: Sequence[float]) -> str:
        return f"{statistics.median(times):.1f} s, {max(times):.1f} s"

    close = sum(abs(it.promised - it.ready) <= 0.3 * it.ready < inf for it in results)
    return (
        f"| {label} | {sum(it.is_refused for it in results)} "
        f"| {spread([it.falling for it in results])} | {spread([it.ready for it in results])} "
        f"| {min(it.steps for it in results):,} | {close} of {len(results)} "
        f"| {memory / 1e6:,.0f} MB |"
    )


def run(
    server_env: Mapping[str, str], count: int = CLASS, differents: Sequence[int] = ()
) -> list[str]:
    """A row under `HEADER` for each class: by default an equal one, and a mixed one."""
    rows = []
    for different in differents or (0, round(count * DIFFERENT_SHARE)):
        with serving(env=dict(server_env)) as server:
            rows.append(asyncio.run(crowd(server, count, different)))
    return rows


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=CLASS)
    parser.add_argument("--different", type=int, nargs="+", default=(), help="for each class")
    args = parser.parse_args(argv)
    if not max([1, *args.different]) <= args.visitors <= MOST_VISITORS:
        parser.error(f"--visitors runs from 1, or --different, to {MOST_VISITORS}")
    print(HEADER, *run(PUBLIC, args.visitors, args.different), sep="\n")


if __name__ == "__main__":
    main()
