import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import engine
from engine import InputError, chat
from engine.run import generation
from engine.run.sampling import Sampling
from tests.awkward import AWKWARD
from tests.engine.small_models import save_byte_fallback_tokenizer, small_model

HELLO = [{"role": "user", "content": "Hello <b>é"}]


def rendered(template, messages=HELLO):
    return chat.render(replace(small_model(), chat_template=template), messages)


@pytest.mark.parametrize("roles", ["user", "system user", "user assistant user"])
def test_text_and_ids_agree_with_transformers(roles, load_model, reference_tokenizer):
    model, reference = load_model("smollm2"), reference_tokenizer("smollm2")
    for content in [*AWKWARD, "{{ 7 * 7 }} <|im_end|>"]:
        messages = [{"role": role, "content": content} for role in roles.split()]
        text = chat.render(model, messages)
        options = {"add_generation_prompt": True, "return_dict": False}
        assert text == reference.apply_chat_template(messages, tokenize=False, **options)
        assert model.encode(text) == reference.apply_chat_template(messages, **options)


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}\n  {{ m | tojson }}{% break %}\n{% endfor %}",
        "{{ messages | tojson(true, 1) }}{{ messages | tojson(indent=2, sort_keys=true) }}",
        "{% set a = 1 %}{% generation %}\n{% set a = 2 %}{{ a }}{% endgeneration %}\n{{ a }}",
        "{% for m in messages %}{%- generation -%} {{loop.index}} {%- endgeneration %}{% endfor %}",
        "{{ tools is none }} {{ documents is defined }} {% if tools is not none %}x{% endif %}",
        "{{ bos_token }} {{ eos_token }} {{ unk_token }} {{ pad_token }} {{ sep_token }}",
        "{{ strftime_now('%Y') }}",
    ],
)
def test_what_templates_use_agrees_with_transformers(template, load_model, reference_tokenizer):
    reference = reference_tokenizer("smollm2")
    expected = reference.apply_chat_template(HELLO, chat_template=template, tokenize=False)
    assert chat.render(replace(load_model("smollm2"), chat_template=template), HELLO) == expected


@pytest.mark.parametrize("opening", ["{{ bos_token }}", ""])
def test_the_template_alone_decides_whether_a_chat_opens_with_bos(opening, published):
    folder = published("llama")
    reference = save_byte_fallback_tokenizer(folder, opening + "{{ messages[0].content }}")
    model = engine.load(folder)
    text = chat.render(model, HELLO)
    expected = reference.apply_chat_template(HELLO, return_dict=False)
    assert model.encode(text) == model.trace(text).ids == expected
    assert model.encode(text + "!").count(reference.bos_token_id) == 1
    assert model.encode("Hello") == reference("Hello").input_ids


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 9 ** (9 ** 9) > 0 }}",
    ],
)
def test_a_template_that_never_ends_is_stopped(template, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="did not finish within"):
        patch.setattr(chat, "MOST_SECONDS", 0.2)
        rendered(template)
    assert rendered("{{ messages[0].role }}") == "user"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_template_cannot_fill_the_memory():
    with pytest.raises(InputError, match="too much memory"):
        rendered("{{ ('a' * 600_000_000) | length }}")


def test_threads_each_get_their_own_text():
    model = replace(small_model(), chat_template="{{ messages[0].content }}")
    texts = [f"{number}\n\ud83d é" * 5000 for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        asked = [pool.submit(chat.render, model, [{"role": "user", "content": t}]) for t in texts]
    assert [answer.result() for answer in asked] == texts


def test_a_reply_ends_by_itself(load_model):
    model = load_model("smollm2")
    text = chat.render(model, [{"role": "user", "content": "What is the capital of France?"}])
    steps = list(generation.Writing(model, model.encode(text), 60, Sampling(0)))
    assert "Paris" in "".join(steps)
    assert (steps[-1], steps[-1].stop) == ("<|im_end|>", "end")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ raise_exception.__globals__['json'] }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{% include 'config.json' %}", "no loader"),
        ("{{ range(10 ** 9) | length }}", "Range too big"),
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{{ 'a' * 5_000_000 }}", "wrote 5,000,000 characters"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% for %}", "Expected an expression"),
    ],
)
def test_a_template_runs_in_a_sandbox_and_fails_with_a_message(template, cause):
    with pytest.raises(InputError, match=f"chat template failed.*{cause}"):
        rendered(template)


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="no chat template"):
        rendered(None)
    with pytest.raises(InputError, match="Message 2 needs a role and a content"):
        rendered("", [*HELLO, {"role": "user"}])


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("chat_template.jinja", "é"),
        ("tokenizer_config.json", json.dumps({"chat_template": "é"})),
        (
            "tokenizer_config.json",
            json.dumps({"chat_template": [{"name": "default", "template": "é"}]}),
        ),
    ],
)
def test_a_folders_template_is_found(file, content, published):
    folder = published("llama")
    (folder / file).write_text(content, encoding="utf-8")
    assert chat.render(engine.load(folder), HELLO) == "é"
