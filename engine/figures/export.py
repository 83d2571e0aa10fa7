"""Numbers as CSV that a spreadsheet opens safely."""

import csv
import io

from .base import Table

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.8g}"
    if isinstance(value, str) and (value.lstrip() or value).startswith(_STARTS_A_FORMULA):
        return f"'{value}"
    return value


def csv_text(table: Table) -> str:
    """It begins with a byte order mark, without which Excel misreads anything but ASCII."""
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in table)
    return "\ufeff" + text.getvalue()
