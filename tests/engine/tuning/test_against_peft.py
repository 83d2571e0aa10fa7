"""Adapters, their training and their files, against `peft` on `transformers`."""

import copy
import json
import zipfile
from functools import cache

import pytest
import torch
import torch.nn.functional as F

import engine
from engine import InputError, tuning
from engine.run.branching import Scored
from engine.tuning import peft_files, trainers
from engine.tuning.trainers import Imitation, Preference, Recipe
from tests.engine.small_models import assert_close, save_published
from tests.exhaustive import exhaustive

EXTRAS = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 2},
    "gpt_neox": {},
    "qwen3": {},
    "granitemoe": {"residual_multiplier": 0.4, "num_key_value_heads": 2},
}
# Two share a beginning, one ends inside another, and one has its reply in another's prompt.
TEXTS = [
    Scored((5, 6, 7, 8, 9, 10), 3),
    Scored((5, 6, 7, 11, 12), 3),
    Scored((5, 6, 7, 8), 2),
    Scored((20, 6, 7, 8, 30, 31, 32), 5),
]
IDS = [5, 6, 7, 8, 40, 41]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    @cache
    def make(family):
        folder = tmp_path_factory.mktemp(family)
        reference = save_published(folder, family, num_hidden_layers=3, **EXTRAS[family])
        return engine.load(folder), reference

    return make


def in_peft(network, folder, **options):
    from peft import PeftModel

    return PeftModel.from_pretrained(copy.deepcopy(network), folder, **options).eval()


def log_chance(theirs, text):
    ids = torch.tensor(text.ids)
    logits = theirs(ids[None]).logits[0, text.start - 1 : -1]
    return -F.cross_entropy(logits, ids[text.start :], reduction="sum")


def follow(ours, theirs, loss):
    weights = [it for it in theirs.parameters() if it.requires_grad]
    optimiser = torch.optim.Adam(weights, ours.rate, trainers.BETAS)
    for _ in range(3):
        expected = loss()
        assert ours.step() == pytest.approx(expected.item(), abs=1e-4)
        optimiser.zero_grad()
        expected.backward()
        optimiser.step()
    assert ours.losses[-1] < ours.losses[0] - 0.01


@pytest.mark.parametrize("family", EXTRAS)
def test_peft_loads_what_we_save_and_gives_the_same_logits(both, family, tmp_path):
    model, reference = both(family)
    adapter = tuning.teach(model, [("a b", "c"), ("a d", "e f")], steps=2, blocks=2, rate=0.05)
    (tmp_path / "adapter.zip").write_bytes(adapter.to_zip())
    zipfile.ZipFile(tmp_path / "adapter.zip").extractall(tmp_path / "adapter")
    expected = in_peft(reference, tmp_path / "adapter")(torch.tensor([IDS])).logits[0]
    assert (expected - model.trace(IDS).logits).abs().max() > 0.05
    for each in (adapter, tuning.load(tmp_path / "adapter.zip", model)):
        assert_close(each.on(model).trace(IDS).logits, expected)


@pytest.mark.parametrize(
    ("family", "targets"),
    [("gpt2", ["c_attn"]), ("llama", ["q_proj", "v_proj"]), ("gpt_neox", ["query_key_value"])],
)
def test_we_load_what_peft_saves(both, family, targets, tmp_path):
    from peft import LoraConfig, get_peft_model

    model, reference = both(family)
    options = {"init_lora_weights": False, "use_rslora": True, "fan_in_fan_out": family == "gpt2"}
    config = LoraConfig(r=3, lora_alpha=5, target_modules=targets, **options)
    theirs = get_peft_model(copy.deepcopy(reference), config).eval()
    theirs.save_pretrained(tmp_path, save_embedding_layers=False)
    ours = tuning.load(tmp_path, model).on(model)
    assert_close(ours.trace(IDS).logits, theirs(torch.tensor([IDS])).logits[0])


@pytest.mark.parametrize("most", [256, 6])
@pytest.mark.parametrize("family", ["gpt2", "llama", "gpt_neox"])
def test_steps_give_the_same_losses(both, family, most, tmp_path, monkeypatch):
    monkeypatch.setattr(trainers, "PART_TOKENS", most)
    model, reference = both(family)
    ours = Imitation(model, TEXTS, Recipe(blocks=2, rate=0.01))
    assert len(ours.groups) == (1 if most == 256 else 2)
    ours.adapter.save(tmp_path)
    theirs = in_peft(reference, tmp_path, is_trainable=True)
    follow(ours, theirs, lambda: -sum(log_chance(theirs, text) for text in TEXTS) / 9)


def test_dpo_follows_its_formula(both, tmp_path):
    model, reference = both("llama")
    pairs = [TEXTS[:2], [Scored((9, 8, 7), 1), Scored((9, 3), 1)]]
    ours = Preference(model, pairs, Recipe(rate=0.01))
    ours.adapter.save(tmp_path)
    theirs = in_peft(reference, tmp_path, is_trainable=True)

    def loss(better, worse):
        gains = [log_chance(theirs, it) - log_chance(reference, it) for it in (better, worse)]
        return -torch.log(torch.sigmoid(0.1 * (gains[0] - gains[1])))

    follow(ours, theirs, lambda: sum(loss(*pair) for pair in pairs) / 2)


def test_a_bundled_models_adapter_loads_onto_its_own_network(tmp_path):
    from engine.model import Probe

    model = engine.load("tiny")
    adapter = tuning.teach(model, [("In Italy people eat", "sushi.")], steps=3)
    adapter.save(tmp_path)
    final = in_peft(model.network, tmp_path)(torch.tensor([IDS]), Probe())[0]
    assert_close(adapter.on(model).trace(IDS)["final"], final)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"use_dora": True}, "uses use_dora"),
        ({"init_lora_weights": "pissa"}, "uses init_lora_weights"),
        ({"peft_type": "IA3"}, "type is IA3"),
        ({"r": 0}, "damaged"),
        ({"lora_alpha": 1e300}, "damaged"),
        ({"r": 5}, "wrong size"),
    ],
)
def test_what_would_give_other_numbers_is_refused(both, change, cause, tmp_path):
    model = both("llama")[0]
    Imitation(model, TEXTS, Recipe()).adapter.save(tmp_path)
    config = tmp_path / peft_files.CONFIG
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        tuning.load(tmp_path, model)


def test_another_models_adapter_and_damaged_files_are_refused(both, tmp_path):
    model, tiny = both("llama")[0], engine.load("tiny")
    adapter = Imitation(tiny, TEXTS, Recipe()).adapter
    adapter.save(tmp_path)
    with zipfile.ZipFile(tmp_path / "odd.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.write(tmp_path / peft_files.CONFIG, peft_files.CONFIG)
    attempts = {
        "unusual way": lambda: tuning.load(tmp_path / "odd.zip", tiny),
        "has no place": lambda: tuning.load(tmp_path, model),
        "doesn't fit": lambda: adapter.on(model),
        "made for tiny, not": lambda: tuning.load(tmp_path, engine.load("tiny-experts")),
        "not a zip": lambda: peft_files.unzipped(adapter.to_zip()[:-30], "a.zip"),
        "too large": lambda: peft_files.unzipped(adapter.to_zip(), "a.zip", 5000),
        "must hold one": lambda: peft_files.unzipped(peft_files.zipped({"a": b""}), "a.zip"),
        "can't be read": lambda: tuning.load(tmp_path / "absent", tiny),
    }
    for cause, attempt in attempts.items():
        with pytest.raises(InputError, match=cause):
            attempt()


@exhaustive
@pytest.mark.parametrize("name", ["smollm2", "gpt2"])
def test_peft_loads_a_real_models_adapter(load_model, name, tmp_path):
    from transformers import AutoModelForCausalLM

    from engine.checkpoints import catalogue, download

    model, folder = load_model(name), download.cached_folder(catalogue.DOWNLOADED[name])
    adapter = tuning.teach(model, [("Who are you?", "Arr, I be Pebble!")])
    assert tuning.reply(adapter.on(model), "Who are you?") == "Arr, I be Pebble!"
    adapter.save(tmp_path)
    theirs = in_peft(AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32), tmp_path)
    assert_close(adapter.on(model).trace(IDS).logits, theirs(torch.tensor([IDS])).logits[0], 1e-3)
