"""Retake the manual's pictures: `make pictures`."""

import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import engine
from engine.figures.story import number_of
from tests.browser.driver import Visitor, launch, serving

FOLDER = Path(__file__).with_name("pictures")
MARY = "When Mary and John went to the store, John gave a drink to"
FILMED = ("travel", "guess_forms", "inside", "query", "keys", "scores", "shares", "values")
FRAMES_A_BEAT, FRAME_MS, HOLD_MS = 14, 90, 2200
SCRUB = """place => {
  const slider = document.querySelector('.gf-track input');
  slider.value = place;
  slider.dispatchEvent(new Event('input'));
}"""


def film(user: Visitor) -> None:
    """The slider is dragged a little for each frame, so a slow machine makes the same film."""
    frames, durations = [], []
    for beat in map(number_of, FILMED):
        for step in range(1, FRAMES_A_BEAT + 1):
            user.page.evaluate(SCRUB, beat - 1 + 0.7 * step / FRAMES_A_BEAT)
            shot = Image.open(io.BytesIO(user.page.screenshot())).convert("RGB")
            frames.append(shot.resize((960, 540), Image.Resampling.LANCZOS))
            durations.append(HOLD_MS if step == FRAMES_A_BEAT else FRAME_MS)
    # One palette for all, so that what doesn't move needn't be stored again.
    stills = frames[FRAMES_A_BEAT - 1 :: FRAMES_A_BEAT]
    strip = Image.new("RGB", (960, 540 * len(stills)))
    for at, still in enumerate(stills):
        strip.paste(still, (0, 540 * at))
    palette = strip.quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(FOLDER / "story.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def main() -> None:
    engine.load("gpt2")  # downloads it if need be
    with sync_playwright() as playwright, serving() as server:
        browser = launch(playwright)

        def visitor(theme: str) -> Visitor:
            screen = {"width": 1280, "height": 720}
            return Visitor(browser.new_context(viewport=screen, color_scheme=theme), server.url)

        film(visitor("dark").open(model="gpt2", beat=number_of(FILMED[0]) - 1))
        user = visitor("light").open("training")
        user.click("Train").page.get_by_text("Finished.").wait_for(timeout=300_000)
        user.settle().page.screenshot(path=FOLDER / "training.png")
        user = visitor("dark").open("attention", model="gpt2", text=MARY, layer=9, head=9)
        user.page.screenshot(path=FOLDER / "attention.png")
        user = visitor("light").open("by_hand", step="head0", present=1)
        user.page.hover('[data-cell="shares0.2.0"]')
        user.page.screenshot(path=FOLDER / "by_hand.png")


if __name__ == "__main__":
    main()
