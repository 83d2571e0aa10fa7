import json
from dataclasses import replace

import pytest

import engine
from engine import InputError, chat, generation
from engine.sampling import Sampling
from tests.awkward import AWKWARD
from tests.engine.small_models import small_model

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


def test_helpers_that_templates_use_agree_with_transformers(reference_tokenizer):
    template = "{% for m in messages %}\n  {{ m | tojson }}{% break %}\n{% endfor %}"
    reference = reference_tokenizer("smollm2")
    expected = reference.apply_chat_template(HELLO, chat_template=template, tokenize=False)
    assert rendered(template) == expected


def test_a_reply_ends_by_itself(load_model):
    model = load_model("smollm2")
    text = chat.render(model, [{"role": "user", "content": "What is the capital of France?"}])
    steps = list(generation.steps(model, model.encode(text), 60, Sampling(0)))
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
