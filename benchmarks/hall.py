"""A class that acts all at once, on a public server that this benchmark starts on loopback."""

import argparse
import asyncio
import http.client
import random
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import sync_playwright

import engine
from engine.training import world
from tests.browser.driver import Server, Visitor, launch, serving

from .prompts import fresh_prompt
from .socket_visitor import SocketVisitor, visiting

PUBLIC = {
    "GLASSFORMER_PUBLIC": "true",
    "GLASSFORMER_FETCH_GPT2": "false",
    "GLASSFORMER_MEMORY_MB": "2575",  # 2.7 GB: on a larger machine the budgets are larger
}
CLASS, CHATTERS, MOST_VISITORS, MOST_SECONDS = 80, 30, 200, 300
SCANNING_SECONDS, STARTING_SECONDS = 10, 2
KEY_SECONDS, KEY_SPREAD = 0.2, 0.5  # the median gap between keys, and the σ of its logarithm
HEADER = "| Crowd | Median | 95% within | Target | |\n|---|--:|--:|--:|---|"
SUBJECTS = ("the moon", "bread", "rain", "Rome", "sleep", "music", "the sea", "tea", "art", "money")
ASKING = ("Tell me about {}.", "Why does {} matter?", "Write a short poem about {}.")
Deed = Callable[[SocketVisitor, int], Awaitable[float]]


def row(label: str, times: Sequence[float], target: float | None, unit: str = " s") -> str:
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    verdict = (
        "none | " if not target else f"{target:g}{unit} | {'met' if slow <= target else 'MISSED'}"
    )
    return f"| {label} | {statistics.median(times):.2f}{unit} | {slow:.2f}{unit} | {verdict} |"


def peak_memory(server: Server) -> int:
    """The kernel's own record, as a peak can fall between two looks."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def sentence() -> str:
    words = " ".join(world.sentences(4, seed=random.randrange(2**32))).split()
    return " ".join(words[: random.randint(6, 9)])


async def all_at_once(server: Server, count: int, page: str, query: str, deed: Deed) -> list[float]:
    """They are seated first, and then each begins within two seconds of the speaker's word."""

    async def one(visitor: SocketVisitor, number: int) -> float:
        await asyncio.sleep(random.uniform(0, STARTING_SECONDS))
        taken = await deed(visitor, number)
        if visitor.faults:
            raise RuntimeError(visitor.faults)
        finished.append(number)
        while len(finished) < count:  # their page goes on asking for what it wants
            await visitor.stay(0.5)
        return taken

    finished: list[int] = []
    async with AsyncExitStack() as seats, asyncio.timeout(MOST_SECONDS):
        class_ = [
            await seats.enter_async_context(visiting(server, page, query)) for _ in range(count)
        ]
        return await asyncio.gather(*map(one, class_, range(count)))


async def type_key_by_key(visitor: SocketVisitor, number: int) -> float:
    """As web/frame.js sends it: whenever the keys pause for as long as the server asks."""
    text, last_key = f"{number} {sentence()}", 0.0
    for length in range(1, len(text) + 1):
        gap = KEY_SECONDS * random.lognormvariate(0, KEY_SPREAD)
        pause, last_key = visitor.frame["typing_pause"], time.monotonic()
        await visitor.stay(pause if length == len(text) else min(gap, pause))
        if gap > pause or length == len(text):
            await visitor.tell(set={"text": text[:length]}, typed=True)
            await visitor.stay(gap - pause if length < len(text) else 0)
    await visitor.answer()
    if visitor.frame["text"] != text:
        visitor.faults.append("the wrong text")
    return time.monotonic() - last_key


def files_of_a_first_visit(server: Server, query: dict[str, str]) -> list[str]:
    """What a real browser fetches before the first screen is whole."""
    with sync_playwright() as playwright:
        user, asked = Visitor(launch(playwright).new_context(), server.url), list[str]()
        user.page.on("request", lambda request: asked.append(request.url))
        user.open("", **query)
    return [it.removeprefix(server.url) for it in asked if it.startswith(server.url)]


def fetch(server: Server, paths: Sequence[str]) -> None:
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    for path in paths:
        connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
        connection.getresponse().read()
    connection.close()


def scanning(server: Server, count: int) -> list[str]:
    query = {"model": "gpt2", "text": sentence()}
    paths = [it for it in files_of_a_first_visit(server, query) if not it.startswith("/media")]

    async def one(pool: ThreadPoolExecutor) -> float:
        await asyncio.sleep(random.uniform(0, SCANNING_SECONDS))
        began = time.monotonic()
        await asyncio.get_running_loop().run_in_executor(pool, fetch, server, paths)
        async with visiting(server, "", urlencode(query)) as visitor:
            taken = time.monotonic() - began
            await visitor.stay(end - time.monotonic())
            if visitor.faults or visitor.frame["text"] != query["text"]:
                raise RuntimeError(visitor.faults)
        return taken

    async def everyone() -> list[float]:
        with ThreadPoolExecutor(count) as pool:
            return await asyncio.wait_for(asyncio.gather(*map(one, [pool] * count)), MOST_SECONDS)

    end = time.monotonic() + SCANNING_SECONDS + 3
    return [
        row(
            f"{count} scan the QR code, each fetching {len(paths)} files",
            asyncio.run(everyone()),
            3,
        )
    ]


def typing(server: Server, count: int) -> list[str]:
    rows = []
    for page, name in (("", "the story"), ("next_token", "Next token")):
        times = asyncio.run(all_at_once(server, count, page, "model=gpt2", type_key_by_key))
        rows.append(row(f"{count} type GPT-2 prompts on {name}: after the last key", times, 1.5))
    return rows


def playing(server: Server, count: int) -> list[str]:
    async def play(visitor: SocketVisitor, number: int) -> float:
        return await visitor.act(set={"text": f"{number} {sentence()}", "beat": "1"})

    times = asyncio.run(all_at_once(server, count, "", "model=gpt2", play))
    return [row(f"{count} play the story of their own prompt: all of it is made", times, None)]


def chatting(server: Server, count: int) -> list[str]:
    firsts = []

    async def send(visitor: SocketVisitor, number: int) -> float:
        said = ASKING[number % len(ASKING)].format(SUBJECTS[number % len(SUBJECTS)])
        began, taken = time.monotonic(), await visitor.act(action="say", argument=said)
        firsts.append(
            min(when for when, part in visitor.parts if b"&quot;step&quot;" in part) - began
        )
        if b"It stopped because" not in visitor.seen:
            visitor.faults.append("no reply")
        return taken

    count = count * CHATTERS // CLASS
    alone = asyncio.run(all_at_once(server, 1, "chat", "", send))[0]
    firsts.clear()
    wholes = asyncio.run(all_at_once(server, count, "chat", "", send))
    return [
        row(f"{count} send a chat message: first token", firsts, 3),
        row(f"The whole reply of up to 64 tokens ({alone:.1f} s alone)", wholes, 10),
    ]


def beside_long_work(server: Server, _count: int) -> list[str]:
    """How much longer a new prompt takes. The quiet rounds come before and after the busy one."""

    async def prompts(visitor: SocketVisitor) -> list[float]:
        times = []
        for _ in range(12):
            times.append(await visitor.act(set={"text": sentence()}))
            await asyncio.sleep(random.uniform(0.4, 0.8))
        return times

    async def slowed(page: str, view: dict[str, str]) -> list[float]:
        text = fresh_prompt(engine.load(view["model"]), 256)
        async with (
            visiting(server, "next_token", "model=gpt2") as visitor,
            visiting(server, page, f"model={view['model']}") as greedy,
        ):
            quiet = await prompts(visitor)
            working = asyncio.create_task(greedy.act(set={"text": text, **view}))
            await asyncio.sleep(0.5)
            busy = await prompts(visitor)
            if working.done():
                raise RuntimeError("The long work ended too soon.")
            working.cancel()
            await asyncio.wait([working])
            await greedy.act(set={"tab": None, "rank": None})
            usual = statistics.median(quiet + await prompts(visitor))
        return [taken / usual for taken in busy]

    ranking = slowed("attention", {"model": "gpt2", "tab": "switch_off", "rank": "1"})
    rows = [row("A new prompt, while one ranks heads at 256 tokens", asyncio.run(ranking), 2, "x")]
    scoring = slowed("next_token", {"model": "bert", "tab": "surprise"})
    return [
        *rows,
        row("The same, while one scores surprise with BERT", asyncio.run(scoring), 2, "x"),
    ]


def mixing(server: Server, count: int) -> list[str]:
    """Everyone is somewhere else: the story, both labs, /why, a chat and a training run."""
    deeds = [
        ("overview", {"beat": "1"}, None),
        ("overview", {"beat": "12"}, None),
        ("attention", {}, None),
        ("why", {}, None),
        ("inference", {}, None),
        ("inference", {"tab": "search"}, None),
        ("fine_tuning", {}, None),
        ("fine_tuning", {"tab": "examples"}, None),
        ("chat", {}, "say"),
        ("training", {}, "train"),
    ]

    async def go(visitor: SocketVisitor, number: int) -> float:
        page, view, action = deeds[number % len(deeds)]
        view = view | {"text": sentence()}
        return await visitor.act_until_served(
            page=page, set=view, action=action, argument=view["text"]
        )

    times = asyncio.run(all_at_once(server, count, "", "model=gpt2", go))
    return [
        row(
            f"{count} open the story or a lab, on their own prompts, until all is shown",
            times,
            None,
        )
    ]


CROWDS = {
    "scan": scanning,
    "type": typing,
    "play": playing,
    "chat": chatting,
    "long": beside_long_work,
    "mix": mixing,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CROWDS, nargs="+", default=[*CROWDS])
    parser.add_argument("--visitors", type=int, default=CLASS)
    args = parser.parse_args(argv)
    if not 8 <= args.visitors <= MOST_VISITORS:
        parser.error(f"--visitors runs from 8 to {MOST_VISITORS}")
    print(HEADER, flush=True)
    with serving(env=PUBLIC) as server:  # one for all, as in one lecture
        for name in args.only:
            print(*CROWDS[name](server, args.visitors), sep="\n", flush=True)
        print(f"\nPeak memory: {peak_memory(server) / 1e6:,.0f} MB of 2,700.")


if __name__ == "__main__":
    main()
