"""However they were saved, they are the same examples, or a message says what is wrong."""

import csv
import io
import json

import pytest

from engine import InputError, tuning
from engine.tuning import Example
from engine.tuning.example_files import as_lines, parse
from tests.awkward import AWKWARD

ROWS = [("Hello, you; who?", 'Say "olá", café'), ("a -> b", "Two\nlines"), ("2+2", "4.10")]


def table(header=("prompt", "reply"), rows=ROWS, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows([*filter(None, [header]), *rows])
    return text.getvalue()


def records(*keys):
    return [dict(zip(keys, row, strict=True)) for row in ROWS]


def lines(each):
    return "".join(f"{json.dumps(record)}\r\n" for record in each).encode()


def turns(row):
    return [{"role": "user", "content": row[0]}, {"role": "assistant", "content": row[1]}]


FILES = {
    "plain.csv": table().encode(),
    "excel.csv": table(("Question", "Answer"), delimiter=";").encode("utf-8-sig"),
    "hinted.csv": f"sep=;\r\n{table(delimiter=';')};\r\n\r\n".encode(),
    "unicode.txt": table(("instruction", "output"), delimiter="\t").encode("utf-16"),
    "titled.csv": f"My examples\n\n{table(quoting=csv.QUOTE_ALL)}".encode(),
    "bare.csv": table(None).encode(),
    "bare semicolons.csv": table(None, delimiter=";").encode(),
    "wide.csv": table(("id", "reply", "prompt"), [(1, b, a) for a, b in ROWS]).encode(),
    "pairs.jsonl": lines(records("prompt", "completion")),
    "chat.jsonl": lines({"messages": turns(row)} for row in ROWS),
    "lines.json": lines(records("question", "answer")),
    "array.json": json.dumps([it | {"input": ""} for it in records("instruction", "output")]),
    "wrapped.json": json.dumps({"data": records("prompt", "response")}, indent=2),
    "fenced.json": f"```json\n{json.dumps(records('prompt', 'reply'))}\n```\n",
    "typed.txt": as_lines(Example(*row) for row in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_examples(name, tmp_path):
    data = FILES[name]
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    assert tuning.read_examples(tmp_path / name) == [Example(*row) for row in ROWS]


def test_no_part_of_a_prompt_is_dropped():
    system = {"role": "system", "content": "Be brief"}
    text = lines(
        [
            {"instruction": "Translate", "input": "chat", "output": "cat"},
            {"messages": [system, *turns("ab"), *turns("cd")]},
        ]
    ).decode()
    earlier = ("system", "Be brief"), ("user", "a"), ("assistant", "b")
    expected = [Example("Translate\n\nchat", "cat"), Example("c", "d", earlier)]
    assert parse(text, "a.jsonl").examples == expected
    assert parse(as_lines(expected), "The box").examples == expected


def test_any_text_survives_being_put_in_the_box():
    for text in [*AWKWARD, "{a}", "[1] b", "a → b", "x=>y", "a -", "-> b", "prompt\treply"]:
        for pair in ((text, "b"), ("a", text)) if text.strip() else ():
            read = parse(json.dumps([pair]), "a.json").examples
            assert parse(as_lines(read), "The box").examples == read


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "prompt,reply\nHi, you,Hello", "line 2 has 3 cells"),
        ("a.csv", 'prompt,reply\n"a\nb",c\nd', "line 4 has no reply"),
        ("a.csv", 'prompt,reply\na,"b\nc,d', "line 2 opens a quotation mark"),
        ("a.csv", "prompt,reply\n", "no examples"),
        ("a.csv", "one\ntwo", "needs two columns"),
        ("a.jsonl", '{"prompt": "a", "reply": "b"}\n{"prompt": "a"', "line 2 is not valid JSON"),
        ("a.jsonl", '{"text": "a"}', "It has text"),
        ("a.json", '[{"prompt": "a", "reply": ["b"]}]', "reply must be text"),
        ("a.json", '[{"messages": [{"role": "user", "content": "a"}]}]', "last two messages"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("The box", "a -> b\n\nHello, who are you?", "line 3 has no arrow"),
        ("The box", "Hello, who are you?", "line 1 has no arrow"),
        ("The box", " -> b", "has no prompt"),
        ("The box", "", "no examples"),
    ],
    ids=lambda value: value[:20],
)
def test_a_message_names_the_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text, name)
