"""Reading a view's values from text that anyone can have written, and writing them back."""

import math
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote, urlencode, urljoin

from engine import Config, Edit, InputError

from ..stages import STAGES

# Proxies commonly refuse a request line above 8 KB.
LONGEST_QUERY = 7000
MOST_EDITS = 200


def query(values: Mapping[str, str]) -> str:
    return urlencode(values, quote_via=quote)


def fitting(values: Mapping[str, str]) -> dict[str, str]:
    """`values` without the longest ones, until they fit in a link."""
    kept = {name: value for name, value in values.items() if len(value) <= LONGEST_QUERY}
    while len(query(kept)) > LONGEST_QUERY:
        del kept[max(kept, key=lambda name: len(quote(name + kept[name])))]
    return kept


def link(root: str, page: str, values: Mapping[str, str]) -> str:
    return f"{urljoin(root, STAGES[page].path)}?{query(fitting(values))}"


def quoted(raw: str) -> str:
    return f"“{raw}”" if len(raw) <= 40 else f"“{raw[:40]}…”"


def number_in(raw: str | None) -> float | None:
    try:
        number = float(raw or "")
    except ValueError:
        return None
    return None if math.isnan(number) else number


def listed_edits(raw: str) -> list[str]:
    return [word for word in raw.split(",") if word]


def read_edits(raw: str, config: Config) -> tuple[frozenset[Edit], list[str]]:
    """The edits that this model has, and a sentence on each of the others."""
    edits, problems = set(), []
    words = listed_edits(raw)
    if len(words) > MOST_EDITS:
        return frozenset(), [f"More than {MOST_EDITS} parts were switched off, so all are on."]
    for word in words:
        try:
            edit = Edit.parse(word)
        except InputError:
            problems.append(f"{quoted(word)} is not a part that can be switched off.")
            continue
        if edit.fits(config):
            edits.add(edit)
        else:
            problems.append(f"This model has no {edit.label} to switch off.")
    return frozenset(edits), problems[:3]


def write_edits(edits: Collection[Edit | str]) -> str | None:
    return ",".join(sorted(map(str, edits))) or None


def read_ids(raw: str, vocab_size: int) -> list[int] | None:
    parts = raw.split(".")
    if not all(part.isascii() and part.isdigit() and len(part) < 9 for part in parts):
        return None
    ids = [int(part) for part in parts]
    return ids if max(ids) < vocab_size else None


def write_ids(ids: Iterable[int]) -> str:
    return ".".join(map(str, ids))
