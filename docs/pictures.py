"""Retake the manual's screenshots: `make pictures`."""

from pathlib import Path

from playwright.sync_api import sync_playwright

import engine
from tests.browser.driver import Visitor, launch, serving

FOLDER = Path(__file__).with_name("pictures")
MARY = "When Mary and John went to the store, John gave a drink to"


def main() -> None:
    engine.load("gpt2")  # downloads it if need be
    with sync_playwright() as playwright, serving() as server:
        browser = launch(playwright)

        def visitor(theme: str) -> Visitor:
            screen = {"width": 1366, "height": 768}
            return Visitor(browser.new_context(viewport=screen, color_scheme=theme), server.url)

        user = visitor("light").open(model="gpt2", text="The mouse chased the cat and the", layer=2)
        user.page.screenshot(path=FOLDER / "overview.png")
        user.open("training").click("Train").page.get_by_text("Finished.").wait_for()
        user.settle().page.screenshot(path=FOLDER / "training.png")
        user = visitor("dark").open("attention", model="gpt2", text=MARY, layer=9, head=9)
        user.page.screenshot(path=FOLDER / "attention.png")


if __name__ == "__main__":
    main()
