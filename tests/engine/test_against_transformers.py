"""The three published families give the numbers that `transformers` gives."""

import pytest
import torch
import transformers

import engine
from tests.engine.small_models import TEXT, assert_close, save_published

LONG_TEXT = "When Mary and John went to the store in 2024, John gave a drink to her, naïvely. " * 4
RANDOM = {
    "gpt2": ("gpt2", {}),
    "gpt2 untied": ("gpt2", {"tie_word_embeddings": False}),
    "gpt2 relu": ("gpt2", {"activation_function": "relu", "n_inner": 40}),
    "gpt2 large epsilon": ("gpt2", {"layer_norm_epsilon": 0.1}),
    "gpt2 sharded": ("gpt2", {"shard": "20KB"}),
    "bert": ("bert", {}),
    "bert untied": ("bert", {"tie_word_embeddings": False}),
    "bert one segment": ("bert", {"type_vocab_size": 1, "hidden_act": "gelu_new"}),
    "bert large epsilon": ("bert", {"layer_norm_eps": 0.1}),
    "llama": ("llama", {}),
    "llama tied": ("llama", {"tie_word_embeddings": True}),
    "llama biased": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "llama grouped": ("llama", {"num_key_value_heads": 2, "rms_norm_eps": 0.1}),
    "llama one key head": ("llama", {"num_key_value_heads": 1}),
    "llama wide heads": ("llama", {"head_dim": 12}),
    "llama base": ("llama", {"rope_parameters": {"rope_type": "default", "rope_theta": 50.0}}),
    "llama float16": ("llama", {"dtype": torch.float16}),
    "llama bfloat16": ("llama", {"dtype": torch.bfloat16, "shard": "20KB"}),
}


def assert_same_pass(trace, reference, tolerance, scale=torch.Tensor.clone, **inputs):
    with torch.no_grad():
        expected = reference(
            torch.tensor([trace.ids]), output_attentions=True, output_hidden_states=True, **inputs
        )
    scores = scale(expected.logits[0])
    assert (scale(trace.logits) - scores).abs().max() < tolerance
    assert (scale(trace.next_logits) - scores[trace.predicts_at]).abs().max() < tolerance
    hidden = [*map(trace.hidden, range(trace.n_layers)), trace["final"]]
    for ours, theirs in zip(hidden, expected.hidden_states, strict=True):
        size = theirs[0].abs().amax(dim=-1, keepdim=True)  # up to 3,000 in GPT-2
        assert_close(ours / size, theirs[0] / size, tolerance / 5)
    for layer, theirs in zip(range(trace.n_layers), expected.attentions, strict=True):
        assert_close(trace.attention(layer), theirs[0], tolerance / 5)


def assert_same_generation(model, reference, text):
    ids = torch.tensor([model.encode(text)])
    expected = reference.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=8, do_sample=False
    )
    ours = [step.id for step in model.generate(text, max_new_tokens=8, temperature=0)]
    assert ours == expected[0, ids.size(1) :].tolist()


@pytest.mark.parametrize("case", RANDOM)
def test_random_model(case, tmp_path):
    family, changes = RANDOM[case]
    reference = save_published(tmp_path, family, **changes)
    assert ("shard" in changes) == (len(list(tmp_path.glob("*.safetensors"))) > 1)
    model = engine.load(tmp_path)
    assert_same_pass(model.trace(TEXT), reference, 5e-5)
    if family != "bert":
        assert model.n_parameters == reference.num_parameters()
        assert_same_generation(model, reference, TEXT)


@pytest.mark.parametrize("name", ["gpt2", "distilgpt2", "smollm2"])
def test_real_decoder(name, load_model, folder_of):
    model = load_model(name)
    reference = transformers.AutoModelForCausalLM.from_pretrained(
        folder_of(name), dtype=torch.float32, attn_implementation="eager"
    )
    assert model.n_parameters == reference.num_parameters()
    for text in ("a", "Hey, this is a quick test", "The teacher asked the class to read the"):
        assert_same_pass(model.trace(text), reference, 1e-3)
    # On a long text, rounding shifts a whole row of GPT-2's logits, which no probability feels.
    # The eager and fused attention of `transformers` differ from each other by 1.4e-3 here.
    for text in (LONG_TEXT, LONG_TEXT + "And then"):
        trace = model.trace(text)
        assert_same_pass(trace, reference, 1e-3, scale=lambda logits: logits.log_softmax(dim=-1))
    assert len(trace.chunks) == 2  # the last text reused the one before
    assert_same_generation(model, reference, "The teacher asked the class to")


def test_real_bert(load_model, folder_of, reference_tokenizer):
    model = load_model("bert")
    reference = transformers.AutoModelForMaskedLM.from_pretrained(
        folder_of("bert"), attn_implementation="eager"
    )
    assert model.n_parameters == reference.num_parameters()
    for text in ("a", "The capital of France is [MASK].", LONG_TEXT):
        assert_same_pass(model.trace(text), reference, 1e-3)

    pair = reference_tokenizer("bert")("Where is it?", "It is in [MASK].", return_tensors="pt")
    trace = model.trace("Where is it? [SEP] It is in [MASK].")
    assert trace.ids == pair.input_ids[0].tolist()
    assert_same_pass(trace, reference, 1e-3, token_type_ids=pair.token_type_ids)
