"""Terms with a dotted underline that opens their definition, from assets/glossary.toml.

In a template, `[[vectors]]` marks a term and `[[shares|softmax]]` marks it under other words.
The browser opens a definition by itself, so this works in saved files too.
"""

import re
import tomllib
import zlib
from functools import cache
from pathlib import Path

from markupsafe import Markup

from .markup import fill, tag

FILE = Path(__file__).resolve().parents[2] / "assets" / "glossary.toml"
MARK = re.compile(r"\[\[([^\[\]|]+)(?:\|([^\[\]]+))?\]\]([.,:;?]?)")


@cache
def definitions() -> dict[str, str]:
    return tomllib.loads(FILE.read_text(encoding="utf-8"))


def term_for(words: str) -> str:
    """The glossary's name for these words, whatever their case or number."""
    for term in definitions():
        if words.lower() in (term.lower(), f"{term.lower()}s"):
            return term
    raise KeyError(f"The glossary has no {words!r}")


@cache
def _marked(template: str) -> str:
    def underlined(mark: re.Match[str]) -> str:
        term = term_for(mark[2] or mark[1])
        name = f"gf-term-{zlib.crc32(template.encode()):x}-{mark.start()}"
        opens = tag("button", mark[1], type="button", class_="gf-term", popovertarget=name)
        said = tag("strong", term), " ", definitions()[term]
        definition = tag("span", *said, popover="auto", id=name, class_="gf-definition")
        whole = tag("span", opens, definition, mark[3], class_="gf-unbroken")  # with its comma
        return str(whole).replace("{", "{{").replace("}", "}}")

    return MARK.sub(underlined, template)


def explained(template: str, *values: object) -> Markup:
    """As `fill`, with the template's terms underlined. A mark in a value stays as it is typed."""
    return fill(_marked(template), *values)


def without_definitions(markup: Markup) -> Markup:
    """With each term as plain words, for paper."""
    term = r'<button [^>]*class="gf-term"[^>]*>(.*?)</button><span popover.*?</span>'
    return Markup(re.sub(term, r"\1", markup))


def as_text(markup: Markup) -> str:
    """As it reads while every definition is closed."""
    return without_definitions(markup).striptags()
