"""Examples as people write them down: a line each, a spreadsheet's rows, or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import PurePath
from typing import Any, NamedTuple

from ..errors import InputError
from ..tokenizers.base import well_formed
from ..training.text_files import tidy
from .examples import Example

PROMPTS = ("instruction", "prompt", "question", "query", "user", "human", "input", "q")
REPLIES = ("reply", "response", "answer", "completion", "output", "assistant", "target", "a")
MORE_PROMPT = ("input", "context")  # as in Alpaca's and Dolly's files
_ROLES = {"human": "user", "gpt": "assistant", "developer": "system"}
_ARROWS = (re.compile("→"), re.compile(r"\s[-=]+>(?:\s|$)"), re.compile("[-=]+>"))  # best first
_FENCED = re.compile(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", re.DOTALL)  # as a chatbot gives it
_DELIMITERS = "\t;,|"  # the rarer in a sentence, the sooner it is believed
ROWS_ABOVE_HEADER = 5


class Read(NamedTuple):
    examples: list[Example]
    note: str = ""  # on what had to be guessed


def _name(heading: object) -> str:
    return str(heading).strip().casefold().removesuffix(":").removesuffix("s")


def _roles_in(names: Iterable[str]) -> tuple[str, str] | None:
    present = set(names)
    return next((both for both in product(PROMPTS, REPLIES) if {*both} <= present), None)


def _text(value: object, where: str, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | None):
        raise InputError(f"{where}: the {what} must be text.")
    if value is None or not (text := tidy(well_formed(str(value))).strip()):
        raise InputError(f"{where} has no {what}.")
    return text


def _of_messages(messages: Sequence[Any], where: str) -> Example:
    turns = []
    for message in messages:
        fields = message if isinstance(message, dict) else {}
        role = _text(fields.get("role", fields.get("from")), where, "role for a message").lower()
        content = _text(fields.get("content", fields.get("value")), where, "content for a message")
        turns.append((_ROLES.get(role, role), content))
    if [role for role, _ in turns[-2:]] != ["user", "assistant"]:
        raise InputError(f"{where}: its last two messages must be the user's and the assistant's.")
    return Example(turns[-2][1], turns[-1][1], tuple(turns[:-2]))


def _of_record(record: object, where: str) -> Example:
    if isinstance(record, list):
        if len(record) != 2 or isinstance(record[0], dict):
            return _of_messages(record, where)
        record = dict(zip(("prompt", "reply"), record, strict=True))
    if not isinstance(record, Mapping):
        raise InputError(f"{where} is not a prompt with a reply.")
    fields = {_name(key): value for key, value in record.items()}
    if isinstance(messages := fields.get("message", fields.get("conversation")), list):
        return _of_messages(messages, where)
    if not (roles := _roles_in(fields)):
        has = ", ".join(map(str, record))[:80] or "nothing"
        raise InputError(f"{where} needs a “prompt” and a “reply”, or “messages”. It has {has}.")
    prompt, reply = (fields[name] for name in roles)
    if isinstance(prompt, list) and isinstance(reply, list):
        return _of_messages([*prompt, *reply], where)
    more = [fields[name] for name in MORE_PROMPT if name != roles[0] and fields.get(name)]
    system = [("system", fields["system"])] if fields.get("system") else []
    return Example(
        "\n\n".join(_text(part, where, "prompt") for part in (prompt, *more)),
        _text(reply, where, "reply"),
        tuple((role, _text(content, where, "system message")) for role, content in system),
    )


def _json(text: str, where: str) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str)  # numbers stay as they are written
    except RecursionError:
        raise InputError(f"{where} is nested too deeply.") from None


def _of_line(line: str, where: str) -> Example:
    arrow = next(filter(None, (each.search(line) for each in _ARROWS)), None)
    if line.startswith(("{", "[")):
        try:
            return _of_record(_json(line.removesuffix(","), where), where)
        except json.JSONDecodeError as error:
            if line.startswith('{"') or not arrow:
                raise InputError(f"{where} is not valid JSON: {error.msg}.") from None
    if not arrow:
        raise InputError(f"{where} has no arrow. Write a prompt, then ->, then its reply.")
    return _of_record([line[: arrow.start()], line[arrow.end() :]], where)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each that isn't empty, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells and not re.fullmatch("sep=.?", cells[0]):  # Excel's own hint
            yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def _require_closed_quotes(text: str, delimiter: str, name: str) -> None:
    """An open one would swallow every later row."""
    *_, (line, last) = _rows(f"{text}\n\nend", delimiter)
    if last != ["end"]:
        raise InputError(f"{name}, line {line} opens a quotation mark and never closes it.")


def _under_header(text: str, name: str) -> list[Example] | None:
    for delimiter in _DELIMITERS:
        rows = [*_rows(text, delimiter)]
        for at, (_, header) in enumerate(rows[: ROWS_ABOVE_HEADER + 1]):
            if roles := _roles_in(names := [*map(_name, header)]):
                if twice := [role for role in roles if names.count(role) > 1]:
                    raise InputError(f"{name} has two columns called “{twice[0]}”.")
                _require_closed_quotes(text, delimiter, name)
                body = [(line, cells) for line, cells in rows[at:] if cells != header]
                return [_of_row(header, cells, f"{name}, line {line}") for line, cells in body]
    return None


def _of_row(header: Sequence[str], cells: Sequence[str], where: str) -> Example:
    if len(cells) > len(header):
        raise InputError(
            f"{where} has {len(cells)} cells, where {len(header)} are expected. "
            "Put quotation marks round a text that has the separator in it."
        )
    return _of_record(dict.fromkeys(header) | dict(zip(header, cells, strict=False)), where)


def _without_header(text: str, name: str, delimiters: str) -> Read:
    def two_cells(delimiter: str) -> int:
        return sum(len(cells) == 2 for _, cells in _rows(text, delimiter))

    if not two_cells(delimiter := max(delimiters, key=two_cells)):
        raise InputError(
            f"{name} needs two columns, or a first row that names them: “prompt” and “reply”."
        )
    _require_closed_quotes(text, delimiter, name)
    rows = _rows(text, delimiter)
    examples = [_of_row(["prompt", "reply"], cells, f"{name}, line {n}") for n, cells in rows]
    return Read(examples, "No row names the columns, so the first row is an example too.")


def _whole_json(text: str, name: str, must_be: bool) -> list[Example] | None:
    try:
        whole = _json(text, name)
    except json.JSONDecodeError as error:
        if must_be and error.msg != "Extra data":
            raise InputError(
                f"{name}, line {error.lineno} is not valid JSON: {error.msg}."
            ) from None
        return None
    if isinstance(whole, dict):
        names, lists = {*map(_name, whole)}, [it for it in whole.values() if isinstance(it, list)]
        is_one = _roles_in(names) or names & {"message", "conversation"} or len(lists) != 1
        whole = [whole] if is_one else lists[0]
    elif not isinstance(whole, list) or (whole and isinstance(whole[0], str)):
        whole = [whole]
    return [_of_record(record, f"{name}, example {n}") for n, record in enumerate(whole, 1)]


def _read(text: str, name: str) -> Read:
    suffix = PurePath(name).suffix.lower()
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    first = lines[0][1] if lines else ""
    is_table = suffix in (".csv", ".tsv") and not first.startswith(('{"', "[{"))
    if not is_table:
        must_be = suffix == ".json" or first in ("[", "{")
        if (examples := _whole_json(text, name, must_be)) is not None:
            return Read(examples)
    if is_table or not (first.startswith(("{", "[")) or any(it.search(first) for it in _ARROWS)):
        if (examples := _under_header(text, name)) is not None:
            return Read(examples)
        if is_table or "\t" in first:
            return _without_header(text, name, _DELIMITERS if is_table else "\t")
    return Read([_of_line(line, f"{name}, line {number}") for number, line in lines])


def parse(text: str, name: str) -> Read:
    """`name` is a file's, or says in a word or two where the text was typed."""
    try:
        read = _read(_FENCED.sub(r"\1\2", tidy(text)), name)
    except csv.Error as error:
        raise InputError(f"{name} can't be read as a table: {error}.") from error
    if not read.examples:
        raise InputError(f"{name} has no examples. Give at least one prompt and its reply.")
    return read


def as_lines(examples: Iterable[Example]) -> str:
    """What `parse` reads back. One that an arrow would garble is written as JSON."""

    def line(example: Example) -> str:
        prompt, reply, earlier = example
        is_plain = not re.search(r"→|[-=]>|^[\[{]", prompt) and "→" not in reply
        if is_plain and not earlier and "\n" not in prompt + reply:
            return f"{prompt} -> {reply}"
        turns = [*earlier, ("user", prompt), ("assistant", reply)]
        messages = {"messages": [{"role": role, "content": content} for role, content in turns]}
        record = messages if earlier else {"prompt": prompt, "reply": reply}
        return json.dumps(record, ensure_ascii=False)

    return "\n".join(map(line, examples))
