"""What can't be run exactly is refused by name."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import engine
from engine import InputError, containers
from engine.errors import DamagedFileError

CLASSIFIER = {"architectures": ["BertForSequenceClassification"]}


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [
        ("gpt2", {"model_type": "mamba"}, "type is 'mamba'"),
        ("gpt2", {"model_type": ["gpt2"]}, "type is"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("gpt2", {"scale_attn_weights": False}, "scale_attn_weights"),
        ("gpt2", {"add_cross_attention": True}, "add_cross_attention"),
        ("gpt2", {"activation_function": "mish"}, "mish"),
        ("gpt2", {"auto_map": {"AutoModel": "theirs.Model"}}, "auto_map"),
        ("gpt2", {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ("gpt2", {"n_layer": 3}, "blocks.2.* is missing"),
        ("gpt2", {"n_layer": 1}, "more layers than the 1"),
        ("gpt2", {"n_embd": 64}, "don't match the settings"),
        ("gpt2", {"n_layer": 10**9}, "absurd"),
        ("gpt2", {"n_layer": "two"}, "bad value.*n_layers"),
        ("gpt2", {"n_layer": 2.5}, "bad value.*n_layers"),
        ("gpt2", {"n_head": None}, "bad value"),
        ("gpt2", {"n_head": 0}, "n_heads must be a positive"),
        ("bert", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("bert", {"is_decoder": True}, "is_decoder"),
        ("llama", {"rope_scaling": {"rope_type": "llama3"}}, "has no 'factor'"),
        ("llama", {"architectures": ["LlamaForSequenceClassification"]}, "architectures"),
        ("qwen2", {"use_sliding_window": True}, "use_sliding_window"),
        ("qwen3", {"layer_types": ["full_attention", "sliding_attention"]}, "sliding_attention"),
        ("gpt_neox", {"rope_parameters": {"partial_rotary_factor": 0.4}}, "even width, not 3"),
        ("gpt_neox", {"rope_scaling": {"type": "dynamic"}}, "rope scaling = 'dynamic'"),
        ("granitemoe", {"num_experts_per_tok": 6}, "can't use 6 of 5 experts"),
        ("granitemoe", {"logits_scaling": 0}, "bad value"),
        ("t5", {"dense_act_fn": "mish"}, "mish"),
        ("t5", {"architectures": ["T5ForQuestionAnswering"]}, "architectures"),
        ("t5", {"architectures": ["T5EncoderModel"]}, "T5EncoderModel"),
        ("t5", {"relative_attention_max_distance": 2**62}, "absurd"),
        ("roberta", {"architectures": ["RobertaModel"]}, "RobertaModel"),
        ("t5", {"is_encoder_decoder": False}, "is_encoder_decoder"),
        ("roberta", {"hidden_act": "relu"}, "hidden_act"),
        ("bert", {"architectures": ["BertForTokenClassification"]}, "architectures"),
        ("bert", {**CLASSIFIER, "problem_type": "multi_label_classification"}, "problem_type"),
        ("bert", {**CLASSIFIER, "id2label": {"0": "score"}}, "num_labels = 1"),
        ("llama", {"rope_scaling": {"type": "linear", "factor": 2}}, "rope scaling = 'linear'"),
        ("llama", {"rope_parameters": {"rope_type": "yarn"}}, "rope scaling = 'yarn'"),
        ("llama", {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ("llama", {"quantization_config": {"bits": 4}}, "quantization_config"),
    ],
)
def test_an_unsupported_setting(family, settings, message, published):
    with pytest.raises(InputError, match=message):
        engine.load(published(family, **settings))


def test_pickled_weights_are_not_opened(published):
    folder = published()
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"no model.safetensors.*never pickles"):
        engine.load(folder)
    with pytest.raises(InputError, match="not a safetensors file"):
        engine.load(folder / "pytorch_model.bin")


def test_an_encoder_with_no_output_layer(published):
    path = published("bert") / "model.safetensors"
    save_file({n: t.clone() for n, t in load_file(path).items() if "cls." not in n}, path)
    with pytest.raises(InputError, match="no masked-word output layer"):
        engine.load(path.parent)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_then_missing_file(file, published):
    path = published() / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DamagedFileError, match="damaged"):
        engine.load(path.parent)
    path.unlink()
    with pytest.raises(InputError, match=f"has no.* {file}"):
        engine.load(path.parent)


def with_stored(folder, name):
    path = folder / "model.safetensors"
    weights = {key: tensor.clone() for key, tensor in load_file(path).items()}
    save_file(weights | {name: torch.ones(32)}, path)
    return folder


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("llama", "model.layers.0.mlp.adapter.weight"),
        ("llama", "model.layers.0.self_attn.q_proj.bias"),  # its settings say that it has none
        ("llama", "model.layers.1.mlp.up_proj.weight_scale"),
        ("llama", "model.layers.7.input_layernorm.weight"),
        ("llama", "model.layers.0.self_attn.q_norm.weight"),
        ("gpt2", "lm_head.bias"),
        ("gpt2", "ln_f.weight"),  # a second copy
        ("bert", "bert.encoder.layer.0.attention.self.distance_embedding.weight"),
    ],
)
def test_a_weight_that_would_go_unused_is_refused_by_name(family, name, published):
    with pytest.raises(InputError, match=f"(no use for|twice).* {name}"):
        engine.load(with_stored(published(family), name))


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("gpt2", "transformer.h.1.attn.bias"),
        ("gpt2", "h.0.attn.masked_bias"),
        ("bert", "bert.embeddings.position_ids"),
        ("bert", "bert.pooler.dense.bias"),
        ("bert", "cls.seq_relationship.weight"),
        ("llama", "model.layers.0.self_attn.rotary_emb.inv_freq"),
    ],
)
def test_a_harmless_leftover_changes_nothing(family, name, published):
    folder = published(family)
    before = engine.load(folder).trace("hi").logits
    assert torch.equal(engine.load(with_stored(folder, name)).trace("hi").logits, before)


def test_a_stored_output_matrix_is_not_ignored(published):
    """`transformers` unties the two matrices when the file holds different ones."""
    path = published() / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(weights | {"lm_head.weight": -weights["transformer.wte.weight"]}, path)
    network = engine.load(path.parent).network
    assert torch.equal(network.output_rows, -network.embedding.table)


@pytest.mark.parametrize(
    "name", ["", "gpt-9", "a/b/c", "../nowhere", "a\0b", "x" * 5000, "a/b.safetensors", Path("a/b")]
)
def test_an_unknown_name_is_refused_without_asking_the_hub(name):
    with pytest.raises(InputError, match="There is no"):
        engine.load(name)


def test_an_unknown_device():
    with pytest.raises(InputError, match="no device 'abacus'"):
        engine.load("tiny", "abacus")


def test_the_containers_memory_limit_counts(published, tmp_path, monkeypatch):
    limit, folder = tmp_path / "memory.max", published()
    monkeypatch.setattr(containers, "GROUPS", tmp_path)
    limit.write_text("100000\n")
    with pytest.raises(InputError, match=r"needs about 0\.1 MB of memory"):
        engine.load(folder)
    limit.write_text("max\n")
    assert engine.load(folder).config.n_layers == 2


@pytest.mark.slow
def test_running_a_model_imports_nothing_heavy(published):
    script = (
        "import sys, engine\n"
        f"for name in ('tiny', {str(published('llama'))!r}):\n"
        "    model = engine.load(name)\n"
        "    model.trace('the cat').attention(0), list(model.generate('the cat', 2))\n"
        "print(*{'torch._dynamo', 'sympy', 'transformers', 'streamlit'} & set(sys.modules))"
    )
    root = Path(engine.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "\n"
