"""The adapters that a visitor has kept, and uploading one."""

from engine.figures.markup import action, button, event, row, tag
from engine.tuning import peft_files
from engine.tuning.adapter import from_files
from ui.host.uploads import files_in
from ui.server.limits import largest_checkpoint
from ui.view import state
from ui.view.lesson import Action
from ui.view.page import Page
from ui.view.shared import MODEL, OWN, OWN_MODEL
from ui.widgets import controls
from ui.widgets.text import aside, html

from . import teach_runs as runs


def _upload(page: Page, sent: str) -> None:
    """A zip file, or the two files that `peft` saves."""
    chosen = files_in(sent, largest_checkpoint())
    files: peft_files.Files = {file.name: file.data for file in chosen}
    if not {peft_files.CONFIG, peft_files.WEIGHTS} <= files.keys():
        files = peft_files.unzipped(chosen[0].data, chosen[0].name, largest_checkpoint())
    adapter = from_files(files, page.untaught)
    runs.require_size(adapter.n_parameters)
    page.set({MODEL: OWN_MODEL, OWN: runs.keep(page, adapter)})
    state.view().page = "overview"


def _delete(page: Page, key: str) -> None:
    kept = page.visitor.adapters.kept().get(key)
    page.visitor.adapters.delete(key)
    if kept and OWN(page) == key:
        page.set({MODEL: kept.base.name, OWN: kept.base.own or None})


def shelf(page: Page) -> None:
    kept = page.visitor.adapters.kept()
    rows = [
        row(
            tag("b", it.title),
            button("Open", event({MODEL: OWN_MODEL, OWN: key}, page="overview")),
            button("Download", action("download_kept_adapter", key)),
            button("Delete", action("delete_adapter", key), data_confirm="Really delete it?"),
        )
        for key, it in kept.items()
    ]
    if rows:
        html(tag("div", *rows, class_="gf-adapters"))
    else:
        aside("An adapter is kept here, and in the model menu, once you have opened it.")
    label = f"Open an adapter for {runs.title(page)}: a zip file from here, or peft's two files"
    controls.upload(page, label, "upload_adapter", largest_checkpoint(), several=True)


ACTIONS: dict[str, Action] = {
    "upload_adapter": _upload,
    "delete_adapter": _delete,
    "download_kept_adapter": lambda page, key: state.send_file(
        "adapter.zip", page.visitor.adapters.file(key)
    ),
}
