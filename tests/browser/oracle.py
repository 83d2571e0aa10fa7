"""GPT-2 as `transformers` runs it, for checking the numbers on screen."""

import re
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import torch
import transformers

from engine.checkpoints.catalogue import DOWNLOADED


@cache
def reference(name="gpt2"):
    source = DOWNLOADED[name]
    kind = (
        transformers.AutoModelForMaskedLM if name == "bert" else transformers.AutoModelForCausalLM
    )
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    model = kind.from_pretrained(source.repo, revision=source.commit, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source.repo, revision=source.commit)
    return model.requires_grad_(False), tokenizer


def run(text, before=None, after=None, name="gpt2"):
    """Every module's input and output. `before` and `after` change those of the named modules."""
    model, tokenizer = reference(name)
    ids, inputs, outputs = tokenizer(text, return_tensors="pt").input_ids, {}, {}

    def watch(key):
        def hook(_, given, result):
            if given:
                inputs[key] = given[0][0]
            if torch.is_tensor(result) or isinstance(result, tuple):
                outputs[key] = (result if torch.is_tensor(result) else result[0])[0]
            return (after or {}).get(key, lambda _, result: result)(given, result)

        return hook

    with ExitStack() as hooks:
        for key, module in model.named_modules():
            key = key.removeprefix("transformer.")
            hooks.enter_context(module.register_forward_hook(watch(key)))
            if key in (before or {}):
                hooks.enter_context(
                    module.register_forward_pre_hook(lambda _, x, k=key: before[k](x[0]))
                )
        result = model(ids, output_attentions=True, output_hidden_states=True)
    return SimpleNamespace(
        ids=ids[0],
        logits=result.logits[0],
        chances=result.logits[0, -1].softmax(-1),
        attention=torch.cat(result.attentions),
        hidden=torch.cat(result.hidden_states),
        inputs=inputs,
        outputs=outputs,
    )


def number_after(text, words):
    """The first number that follows `words`, read as a person would."""
    found = re.search(re.escape(words) + r"\D*?([−+-]?\d[\d,]*(?:\.\d+)?)(×10[⁻⁰-⁹¹²³]+)?", text)
    assert found, (words, text)
    power = (found[2] or "×100")[3:].translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))
    return float(found[1].replace(",", "").replace("−", "-")) * 10 ** int(power)


def worked(user, line):
    """The result on one line of an arithmetic card."""
    row = user.page.locator(".gf-sums > div").filter(has_text=re.compile(f"^{re.escape(line)}"))
    return number_after("=" + row.first.locator("b").inner_text(), "=")


def assert_close(shown, expected, within=1e-3):
    shown = torch.tensor(
        [[float("nan") if v is None else v for v in r] for r in shown]
        if isinstance(shown[0], list)
        else shown
    )
    torch.testing.assert_close(
        shown.float(), torch.as_tensor(expected).float(), atol=within, rtol=within, equal_nan=True
    )
