"""Getting about: the three sections, the pages of each, and the way on from a stage."""

from markupsafe import Markup

from engine.figures import story
from engine.figures.markup import action, button, event, joined, tag

from .. import assets
from ..stages import STAGES, Stage
from ..view.page import Page
from ..view.shared import ONLY, PRESENT
from . import frame_parts

QUESTION = "How does a language model guess a word?"


def _link(label: str, to: Stage, current: str | None = None, **more: object) -> Markup:
    return tag(
        "a", label, href=to.path, data_event=event(page=to.name), aria_current=current, **more
    )


def _sections(here: Stage) -> Markup:
    opens = dict[str, Stage]()
    for stage in STAGES.values():
        opens.setdefault(stage.section, here if stage.section == here.section else stage)
    links = (_link(name, to, "true" if to is here else None) for name, to in opens.items())
    brand = tag(
        "div", Markup(assets.text("logo.svg")), tag("span", "Glassformer"), class_="gf-brand"
    )
    return brand + tag("nav", *links, aria_label="Sections")


def _strip(page: Page, here: Stage) -> Markup:
    beside = [stage for stage in STAGES.values() if stage.section == here.section]
    if len(beside) == 1:
        asked = "How does a language model label a text?" if page.can.classify else QUESTION
        return tag("h1", asked) + joined(frame_parts.about_the_prompt(page))
    links = (_link(each.label, each, "page" if each is here else None) for each in beside)
    strip = tag("nav", *links, aria_label=here.section, class_="gf-pipeline" if here.beat else None)
    if not here.beat:
        return strip
    watching = event(
        {"beat": story.number_of(here.beat), "beats": None, "tab": None}, page="overview"
    )
    return strip + button("▶ Watch this stage", watching, aria_label="Watch this stage")


def parts(page: Page) -> dict[str, Markup | None]:
    here = STAGES[page.lesson.name]
    presents = event({PRESENT: None if page.presenting else 1})
    tools = [
        button("Start here", action("talk", "tour"), primary=True),
        button("Talks", action("dialog", "talks")),
        button("Present", presents, aria_pressed=str(page.presenting).lower()),
    ]
    return {
        "top": _sections(here),
        "share": button("Share", action("dialog", "share")),
        "strip": _strip(page, here),
        "tools": joined(tools),
    }


def way_on(page: Page) -> Markup | None:
    """The foot of a stage's page."""
    stages, here = list(STAGES.values()), STAGES[page.lesson.name]
    if not here.beat or page.presenting or ONLY(page):
        return None
    after = stages[stages.index(here) + 1]
    said = f"Next stage: {after.label} →" if after.beat else "Next: check a whole model by hand →"
    return tag("p", _link(said, after, class_="gf-button gf-primary"), class_="gf-way-on gf-large")
