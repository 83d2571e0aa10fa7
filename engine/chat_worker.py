"""Runs chat templates, one JSON line in and one out, as a process of its own.

A template is a stranger's program. Jinja's sandbox keeps it from files and from Python, but not
from looping for ever or filling the memory. Only a process can be stopped whatever it is doing.
"""

import faulthandler
import json
import signal
import sys
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

MOST_MEMORY = 2**28
MOST_ADDED_CHARACTERS = 1_000_000


class Generation(Extension):
    """`{% generation %}` marks the assistant's words for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **options: Any) -> str:
    """Jinja's own filter would escape < and >."""
    allowed = {name: options[name] for name in ("separators", "sort_keys") if name in options}
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **allowed)


@lru_cache(maxsize=8)
def _compiled(template: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals["raise_exception"] = _refuse
    sandbox.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    return sandbox.from_string(template)


def _answer(line: str) -> dict[str, str]:
    request = json.loads(line)
    faulthandler.dump_traceback_later(request["seconds"], exit=True)
    try:
        text = _compiled(request["template"]).render(request["variables"])
        if len(text) > len(line) + MOST_ADDED_CHARACTERS:
            return {"error": f"it wrote {len(text):,} characters"}
        return {"text": text}
    except MemoryError:
        return {"error": "it used too much memory"}
    except Exception as error:  # a program can fail in any way
        return {"error": str(error)[:500]}
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its input does
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    for line in sys.stdin:
        print(json.dumps(_answer(line)), flush=True)


if __name__ == "__main__":
    main()
