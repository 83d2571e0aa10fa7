"""The story with GPT-2: its frames, how soon it starts, and how much data it takes."""

import argparse
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from playwright.sync_api import sync_playwright

from engine.analysis.story import Facts
from engine.figures import story
from tests.browser.driver import Visitor, launch

from .browser_speed import FRAME, MAIN_PAINTED, TYPE_WITH_ENTER, Bench, lap
from .prompts import fresh_prompt
from .timing import Budgeted, Row, print_table

# The time between frames, through every beat's movement: played, or dragged a little each frame.
FRAMES = """async ([count, isDragged]) => {
  const slider = document.querySelector('.gf-track input'), times = [];
  const next = document.querySelector('[aria-label="Next beat"]');
  const frame = () => new Promise(requestAnimationFrame);
  for (let beat = 1; beat <= count; beat++) {
    const began = await frame();
    if (!isDragged) next.click();
    for (let last = began, n = 1; isDragged ? n <= 20 : last < began + 2400; n++) {
      if (isDragged) {
        slider.value = beat - 1 + n / 20;
        slider.dispatchEvent(new Event('input'));
      }
      const now = await frame();
      times.push(now - last);
      last = now;
    }
  }
  slider.dispatchEvent(new Event('change'));
  return times;
}"""
PLAYING = "document.querySelector('.gf-film[data-beat=\"1\"][aria-busy=false] .gf-playing')"
# Play is pressed in the very frame that the new prediction is painted.
PLAY_WHEN_PAINTED = f"""(() => {{
  const play = document.querySelector('.gf-play:not(.gf-playing)');
  if ({MAIN_PAINTED}) play?.click();
  return {PLAYING};
}})()"""


def rows(bench: Bench, user: Visitor) -> Iterator[Row | Budgeted]:
    def enter(ready: str, _: int) -> float:
        user.send(beat=None).box("Prompt").focus()
        user.box("Prompt").evaluate(TYPE_WITH_ENTER, fresh_prompt(bench.model, 10))
        return lap(user.page, ready, partial(user.page.keyboard.press, "Enter"), pause=1200)

    def start(turn: int) -> float:
        taken = enter(PLAY_WHEN_PAINTED, turn)
        user.click("Pause")
        return taken

    for how, is_dragged in (("playing", False), ("scrubbing", True)):
        user.open(model="gpt2", text=fresh_prompt(bench.model, 10), beat=1).send(beat=None)
        times = user.page.evaluate(FRAMES, [len(story.BEATS), is_dragged])
        slow = statistics.quantiles(times, n=20)[-1] / 1000
        yield Budgeted(f"95% of {len(times):,} frames while {how}", slow, FRAME)
        user.settle()
    taken = statistics.median(map(start, range(bench.repeats)))
    yield Budgeted("A new prompt, until the first beat plays", taken, 0.5)
    work = "A new prompt, until its prediction is painted"
    yield bench.beside_bare(work, partial(enter, MAIN_PAINTED), 1.25)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    args = parser.parse_args(argv)
    print("The story, with GPT-2 and 10 tokens.\n")
    with sync_playwright() as playwright, ExitStack() as stack:
        bench = Bench(launch(playwright), stack, args.repeats)
        with bench.visitor() as user:
            print_table(rows(bench, user))
    print("\n| Tokens | The story's data | Budget |\n|---|--:|--:|")
    for size, most in ((10, 500), (256, 1000)):
        trace = bench.model.trace(fresh_prompt(bench.model, size))
        data = story.told(Facts(trace, size - 1), is_live=True)
        print(f"| {size} | {len(data) / 1000:.0f} kB | {most:,} kB |")


if __name__ == "__main__":
    main()
