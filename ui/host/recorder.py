"""Running a page's code with no browser, and keeping what it draws.

It gets a Streamlit session of its own, whose messages come here. So a lesson needs no second way
of drawing itself, and no visitor's page is touched.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from markupsafe import Markup
from streamlit import config
from streamlit.proto.Block_pb2 import Block
from streamlit.proto.Delta_pb2 import Delta
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.fragment import MemoryFragmentStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.pages_manager import PagesManager
from streamlit.runtime.scriptrunner import ScriptRunContext, add_script_run_ctx, get_script_run_ctx
from streamlit.runtime.state import SafeSessionState, SessionState

from engine.figures.markup import joined, tag, verbatim

from . import access

T = TypeVar("T")
Spec = dict[str, Any]
Place = tuple[int, ...]
_MAIN: Place = (0,)
_MOUNTED = "mounted:"  # then a number. A lesson's own markup always begins with a tag
_PASSING = ("empty", "progress", "spinner")
_Flex = Block.FlexContainer


@dataclass
class Recording:
    files: dict[str, bytes] = field(default_factory=dict)  # by address
    _mounted: list[Spec] = field(default_factory=list)
    deltas: dict[Place, Delta] = field(default_factory=dict)  # the last one sent for each place

    def mount(self, spec: Spec) -> None:
        st.html(f"{_MOUNTED}{len(self._mounted)}")
        self._mounted.append(spec)

    def _piece(self, delta: Delta) -> Spec | None:
        element, kind = delta.new_element, delta.new_element.WhichOneof("type")
        if kind == "html" and element.html.body.startswith(_MOUNTED):
            return self._mounted[int(element.html.body.removeprefix(_MOUNTED))]
        if kind == "html":
            return {"kind": "html", "html": element.html.body}
        if kind == "code":
            return {"kind": "html", "html": verbatim(element.code.code_text, "gf gf-code")}
        if kind == "iframe" and (inner := element.iframe).srcdoc:
            allowed = "allow-scripts allow-modals"  # so that it can be printed
            shown = tag("iframe", srcdoc=inner.srcdoc, title=inner.alt, sandbox=allowed)
            return {"kind": "html", "html": shown}
        if kind == "markdown" and element.markdown.element_type == element.markdown.LATEX:
            return {"kind": "formula", "tex": element.markdown.body.strip("$\n")}
        return None if kind in (None, *_PASSING) else {"kind": kind}

    def laid_out(self) -> tuple[Markup, list[Spec]]:
        """Nested boxes, with an empty one for each piece; and the pieces, in that order."""
        pieces: list[Spec] = []

        def inside(parent: Place) -> Iterator[Markup]:
            for place in sorted(each for each in self.deltas if each[:-1] == parent):
                delta = self.deltas[place]
                if delta.HasField("add_block"):
                    yield tag("div", *inside(place), **_looks(delta.add_block))
                elif piece := self._piece(delta):
                    yield tag("div", class_="gf-host", data_piece=len(pieces))
                    pieces.append(piece)

        return joined(inside(_MAIN)), pieces


def _looks(block: Block) -> dict[str, object]:
    """A container's attributes, for web/talk.css."""
    if block.HasField("column"):
        return {"class_": "gf-box gf-column", "style": f"flex-grow:{100 * block.column.weight:.1f}"}
    flex, width = block.flex_container, block.width_config
    kinds = {
        "gf-box": True,
        "gf-across": flex.direction == _Flex.HORIZONTAL,
        "gf-wraps": flex.wrap,
        "gf-centred": flex.justify == _Flex.JUSTIFY_CENTER
        or (flex.direction != _Flex.HORIZONTAL and flex.align == _Flex.ALIGN_CENTER),
        "gf-snug": width.use_content,
        "gf-scroll": block.height_config.pixel_height > 0,
    }
    return {
        "class_": " ".join(kind for kind, applies in kinds.items() if applies),
        "style": f"--width:{width.pixel_width}px" if width.pixel_width else None,
        "data_key": block.id.split("-", 2)[-1] or None,
    }


_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)


def current() -> Recording | None:
    return _recording.get()


def _keep(message: ForwardMsg) -> None:
    if (kept := current()) and message.HasField("delta"):
        kept.deltas[tuple(message.metadata.delta_path)] = message.delta


@contextmanager
def recording() -> Iterator[Recording]:
    """One run of a page, inside `in_a_session`."""
    context = get_script_run_ctx()
    assert context
    context.reset()
    token = _recording.set(kept := Recording())
    try:
        yield kept
    finally:
        _recording.reset(token)


def in_a_session(work: Callable[[], T], check: Callable[[], None], forwarded: bool) -> T:
    """For a thread that serves no page. `check` raises if the work isn't wanted any more."""

    if not st.runtime.exists():  # or it would advise `streamlit run`
        config.set_option("global.showWarningOnDirectExecution", False)

    def session() -> T:
        access.forwarded_for_thread.set(forwarded)
        context = ScriptRunContext(
            session_id="recorder",
            _enqueue=_keep,
            query_string="",
            session_state=SafeSessionState(SessionState(), check),
            uploaded_file_mgr=MemoryUploadedFileManager(""),
            main_script_path="",
            user_info={},
            fragment_storage=MemoryFragmentStorage(),
            pages_manager=PagesManager("", disable_pages_directory=True),
        )
        thread = threading.current_thread()
        before = set(vars(thread))
        add_script_run_ctx(thread, context)
        try:
            return work()
        finally:
            for name in vars(thread).keys() - before:  # Streamlit has no way to take it off again
                delattr(thread, name)

    return Context().run(session)
