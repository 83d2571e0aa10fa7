"""`only=1`: one figure and its own controls, for a frame in somebody else's page."""

from markupsafe import Markup

from engine.figures.markup import action, button, tag

from ..host.access import outer_address
from ..server.talks import PRESENTING
from ..stages import STAGES
from ..view import changes, lesson, state, url
from ..view.page import Page
from ..view.shared import ONLY, TAB

HEIGHT = 600
SHOWN = 100  # characters of the prompt


def note_the_start() -> None:
    """Before the first click, so that there is a way back without a prompt box or a header."""
    view = state.view()
    if view.is_embed and not view.start:
        view.start = view.page, changes.shareable()


def start_again(_: str) -> None:
    if start := state.view().start:
        state.view().of(start[0]).clear()  # a link leaves private settings as they are
        changes.open_link(*start)


def foot(page: Page) -> Markup:
    view, values = state.view(), changes.shareable()
    whole = url.link(view.root, view.page, {n: v for n, v in values.items() if n != ONLY.name})
    about = None
    if page.lesson.needs != "nothing":
        end = page.text if len(page.text) <= SHOWN else f"…{page.text[-SHOWN:]}"
        about = tag("span", f"{page.model_title} reads “", tag("bdi", end), "”")
    has_changed = view.start not in (None, (view.page, values))
    return tag(
        "div",
        about,
        button("Start again", action("start_again")) if has_changed else None,
        tag("a", "Open in Glassformer ↗", href=whole, target="_blank", rel="noopener"),
        class_="gf-embed-foot",
    )


def snippet(values: dict[str, str]) -> str:
    """The HTML that puts this view into another page."""
    view, root = state.view(), outer_address(state.view().root)
    kept = url.fitting({n: v for n, v in values.items() if n not in PRESENTING})
    # `embed` is Streamlit's: it hides its menu from the start, and Community Cloud insists on it.
    address = f"{url.link(root, view.page, kept | {ONLY.name: '1'})}&embed=true"
    tabs = {each.name: each.label for each in lesson.named(view.page).experiments}
    names = ["Glassformer", STAGES[view.page].label, tabs.get(kept.get(TAB.name, ""))]
    return str(
        tag(
            "iframe",
            src=address,
            title=": ".join(filter(None, names)),
            width="100%",
            height=HEIGHT,
            style="border:0",
            loading="lazy",
        )
    )
