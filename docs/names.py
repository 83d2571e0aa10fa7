"""Rewrite the manual's table of each page's settings, from their declarations."""

import re
from pathlib import Path

from ui.stages import STAGES
from ui.view import lesson, shared
from ui.view.settings import PAGE, PRIVATE

MANUAL = Path(__file__).with_name("pages.md")
HEADING = "| Page | `tab` | Its own names | Private |\n|---|---|---|---|\n"


def table() -> str:
    rows, common = [], lesson.declared_in(shared)
    for stage in STAGES.values():
        found = lesson.named(stage.name)
        own = [it for it in found.declared.values() if it.name not in common and not it.is_passing]
        columns = (
            [experiment.name for experiment in found.experiments],
            *(sorted(it.name for it in own if it.scope is scope) for scope in (PAGE, PRIVATE)),
        )
        cells = [" ".join(f"`{name}`" for name in names) for names in columns]
        rows.append(f"| `{stage.path[1:]}` | {' | '.join(cells)} |\n")
    return HEADING + "".join(rows)


if __name__ == "__main__":
    text = MANUAL.read_text(encoding="utf-8")
    MANUAL.write_text(re.sub(rf"{re.escape(HEADING)}(\|.*\n)*", table(), text), encoding="utf-8")
