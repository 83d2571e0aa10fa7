"""The published families give the numbers that `transformers` gives."""

import json

import pytest
import tokenizers
import torch
import transformers

import engine
from engine.checkpoints import download
from tests.awkward import AWKWARD
from tests.engine.small_models import TEXT, assert_close, save_published
from tests.exhaustive import only_when_exhaustive

LONG_TEXT = "When Mary and John went to the store in 2024, John gave a drink to her, naïvely. " * 4
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA_3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
MULTIPLIERS = {"embedding_multiplier": 3.0, "attention_multiplier": 0.15}
MULTIPLIERS |= {"residual_multiplier": 0.3, "logits_scaling": 2.5}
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
    "llama 3": ("llama", {"rope_parameters": LLAMA_3, "head_dim": 16}),
    "qwen2": ("qwen2", {}),
    "qwen2 tied": ("qwen2", {"tie_word_embeddings": True}),
    "qwen3": ("qwen3", {}),
    "qwen3 biased": ("qwen3", {"attention_bias": True, "rms_norm_eps": 0.1}),
    "neox": ("gpt_neox", {}),
    "neox in turn": ("gpt_neox", {"use_parallel_residual": False, "rotary_pct": 0.8}),
    "neox all turned": ("gpt_neox", {"rotary_pct": 1.0, "attention_bias": False}),
    "granite": ("granitemoe", {}),
    "granite multiplied": ("granitemoe", MULTIPLIERS | {"attention_bias": True}),
    "granite wide": ("granitemoe", {"intermediate_size": 7004, "num_experts_per_tok": 3}),
    "t5": ("t5", {}),
    "t5 gated": ("t5", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "t5 near": ("t5", {"relative_attention_num_buckets": 7, "relative_attention_max_distance": 11}),
    "roberta": ("roberta", {}),
    "roberta untied": ("roberta", {"tie_word_embeddings": False, "type_vocab_size": 1}),
    "distilbert": ("distilbert", {"activation": "relu"}),
    **{f"{it} labels": (it, {"num_labels": 3}) for it in ("bert", "roberta", "distilbert")},
}


def assert_same_stack(trace, hidden_states, attentions, tolerance):
    hidden = [*map(trace.hidden, range(trace.n_layers)), trace["final"]]
    for ours, theirs in zip(hidden, hidden_states, strict=True):
        size = theirs[0].abs().amax(dim=-1, keepdim=True)  # up to 3,000 in GPT-2
        assert_close(ours / size, theirs[0] / size, tolerance / 5)
    for layer, theirs in zip(range(trace.n_layers), attentions, strict=True):
        assert_close(trace.attention(layer), theirs[0], tolerance / 5)
        assert_close(trace.attention(layer, last=1), theirs[0, :, -1:], tolerance / 5)


def assert_same_pass(trace, reference, tolerance, scale=torch.Tensor.clone, **inputs):
    if trace.encoder:
        inputs["decoder_input_ids"] = torch.tensor([trace.ids])
    with torch.no_grad():
        ids = torch.tensor([(trace.encoder or trace).ids])
        found = reference(ids, output_attentions=True, output_hidden_states=True, **inputs)
    scores = scale(found.logits[0])
    if not trace.model.config.labels:
        assert (scale(trace.logits) - scores).abs().max() < tolerance
        scores = scores[trace.predicts_at]
    assert trace.next_logits.shape == scores.shape
    assert (scale(trace.next_logits) - scores).abs().max() < tolerance
    if not trace.encoder:
        assert_same_stack(trace, found.hidden_states, found.attentions, tolerance)
        return
    assert_same_stack(trace, found.decoder_hidden_states, found.decoder_attentions, tolerance)
    assert_same_stack(
        trace.encoder, found.encoder_hidden_states, found.encoder_attentions, tolerance
    )
    for layer, theirs in enumerate(found.cross_attentions):
        assert_close(trace.attention(layer, cross=True), theirs[0], tolerance / 5)


def assert_same_generation(model, reference, text):
    ids = torch.tensor([model.encode(text)])
    expected = reference.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=8, do_sample=False
    )[0, 1 if model.config.n_encoder_layers else ids.size(1) :]
    ours = [step.id for step in model.generate(text, max_new_tokens=8, temperature=0)]
    assert ours and ours == [id_ for id_ in expected.tolist() if id_ not in model.tokenizer.end_ids]


@pytest.mark.parametrize("case", RANDOM)
def test_random_model(case, tmp_path):
    family, changes = RANDOM[case]
    reference = save_published(tmp_path, family, **changes)
    assert ("shard" in changes) == (len(list(tmp_path.glob("*.safetensors"))) > 1)
    model = engine.load(tmp_path)
    assert_same_pass(model.trace(TEXT, output=TEXT[::-1]), reference, 5e-5)
    if model.config.causal:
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


UNUSED = {"FacebookAI/roberta-base": 2 * 768}  # the positions before its first
GERMAN = "translate English to German: The house is wonderful."


@pytest.mark.parametrize(
    ("name", "task", "text"),
    [
        ("pythia", "CausalLM", "The teacher asked the class to"),
        ("flan-t5", "Seq2SeqLM", GERMAN),
        ("sentiment", "SequenceClassification", "A dull film, saved by its music."),
        only_when_exhaustive("smollm2-base", "CausalLM", "The teacher asked the class to"),
        only_when_exhaustive("granite-moe", "CausalLM", "The teacher asked the class to"),
        only_when_exhaustive("google-t5/t5-small", "Seq2SeqLM", GERMAN),
        only_when_exhaustive("FacebookAI/roberta-base", "MaskedLM", "Paris is in <mask>."),
        only_when_exhaustive("distilbert/distilbert-base-uncased", "MaskedLM", "I am [MASK]."),
    ],
)
def test_real_weights_of_each_later_family(name, task, text, load_model):
    model, source = load_model(name), download.source_of(name)
    folder = download.cached_folder(source)
    reference = getattr(transformers, f"AutoModelFor{task}").from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    assert model.n_parameters == reference.num_parameters() - UNUSED.get(name, 0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for each in (text, LONG_TEXT, *AWKWARD):
        if model.tokenizer.encode(each) and not model.tokenizer.skipped(each):
            assert model.encode(each) == tokenizer(each).input_ids, each
    for each in ("a", text, LONG_TEXT):
        trace = model.trace(each, output="Das Haus ist wunderbar.")
        # Pythia's logits are near 1,000. In float32, `transformers` itself is 0.012 from float64.
        tolerance = (0.15 if each == LONG_TEXT else 0.01) if name == "pythia" else 1e-3
        assert_same_pass(trace, reference, tolerance, scale=lambda x: x.log_softmax(dim=-1))
    if model.config.causal:
        assert_same_generation(model, reference, text)


@pytest.mark.parametrize("prefix", [False, True])
def test_roberta_reads_a_pair_as_its_tokenizer_class_does(tmp_path, prefix):
    reference = save_published(tmp_path, "roberta", type_vocab_size=2, pad_token_id=1)
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    entries = {
        entry: id_ for id_, entry in enumerate(["<s>", "<pad>", "</s>", "<mask>", *alphabet])
    }
    bare = tokenizers.ByteLevelBPETokenizer(entries, [])
    bare.add_special_tokens([*entries][:4])
    bare.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"add_prefix_space": prefix}))
    trace = engine.load(tmp_path).trace("ab</s>cd")
    assert trace.ids == transformers.AutoTokenizer.from_pretrained(tmp_path)("ab</s>cd").input_ids
    assert_same_pass(trace, reference, 5e-5)
