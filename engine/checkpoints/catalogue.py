"""The models that Glassformer offers by name."""

from dataclasses import dataclass
from pathlib import Path

BUNDLED_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "models"
BUNDLED = ("tiny", "tiny-encoder", "tiny-translator", "tiny-experts")


@dataclass(frozen=True)
class HubModel:
    repo: str
    commit: str | None = None  # pinned, so that every visitor sees the same numbers
    title: str = ""
    megabytes: int = 0  # to download
    parameters: int = 0
    about: str = ""
    tokenizer_files: tuple[str, ...] = ("tokenizer.json", "tokenizer_config.json")

    @property
    def files(self) -> tuple[str, ...]:
        return ("config.json", *self.tokenizer_files, "model.safetensors")


DOWNLOADED = {
    "gpt2": HubModel(
        "openai-community/gpt2",
        "607a30d783dfa663caf39e06633721c8d4cfcd7e",
        "GPT-2",
        548,
        124_439_808,
        "OpenAI's 2019 model, trained to predict the next token of web pages.",
        ("vocab.json",),
    ),
    "distilgpt2": HubModel(
        "distilbert/distilgpt2",
        "2290a62682d06624634c1f46a6ad5be0f47f38aa",
        "DistilGPT-2",
        353,
        81_912_576,
        "Hugging Face's six-layer model, trained to imitate GPT-2 on web pages.",
        ("vocab.json",),
    ),
    "bert": HubModel(
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        "BERT",
        440,
        109_514_298,
        "Google's 2018 encoder, trained to fill in masked words in books and Wikipedia.",
    ),
    "smollm2": HubModel(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        "SmolLM2",
        269,
        134_515_008,
        "Hugging Face's 2024 Llama-style model, trained on web text and code, then to chat.",
    ),
    "smollm2-base": HubModel(
        "HuggingFaceTB/SmolLM2-135M",
        "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
        "SmolLM2 base",
        269,
        134_515_008,
        "SmolLM2 before it was trained to chat: it only continues web text and code.",
    ),
    "pythia": HubModel(
        "EleutherAI/pythia-70m",
        "a39f36b100fe8a5377810d56c3f4789b9c53ac42",
        "Pythia",
        166,
        70_426_624,
        "EleutherAI's 2023 research model, trained to predict the next token of mixed texts.",
    ),
    "flan-t5": HubModel(
        "google/flan-t5-small",
        "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
        "Flan-T5",
        308,
        76_961_152,
        "Google's 2022 encoder-decoder, trained to read an instruction and write the answer.",
    ),
    "sentiment": HubModel(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "714eb0fa89d2f80546fda750413ed43d93601a13",
        "DistilBERT sentiment",
        268,
        66_955_010,
        "A small BERT, trained further to call film reviews positive or negative.",
        ("vocab.txt", "tokenizer_config.json"),
    ),
    "granite-moe": HubModel(
        "ibm-granite/granite-3.1-1b-a400m-instruct",
        "0da7a48b0276d500ce5922fd2b33944091fc6c09",
        "Granite MoE",
        2669,
        1_334_628_352,
        "IBM's 2024 chat model, a mixture in which each token uses 8 of a block's 32 experts.",
    ),
}
NAMES = (*BUNDLED, *DOWNLOADED)
_BUNDLED_PARAMETERS = {
    "tiny": 228_672,
    "tiny-encoder": 228_736,
    "tiny-translator": 243_136,
    "tiny-experts": 360_512,
}
# For the picker: what each is for, and one line for someone who has heard of none of them.
PURPOSES = {
    "Continue a text": {
        "tiny": "A toy that knows a small made-up world",
        "tiny-experts": "The same toy, as a mixture of experts",
        "gpt2": "The 2019 ancestor of ChatGPT",
        "distilgpt2": "GPT-2 with half the blocks",
        "pythia": "A small model that was made to be studied",
        "smollm2-base": "Built like Llama, before it learned to chat",
    },
    "Chat": {
        "smollm2": "Built like Llama, and trained to answer",
        "granite-moe": "Sends each token to a few of many experts",
    },
    "Fill in a blank": {
        "tiny-encoder": "A toy that reads both ways",
        "bert": "Google's 2018 reader of whole sentences",
    },
    "Read one text, write another": {
        "tiny-translator": "A toy in the 2017 design, into simple Japanese",
        "flan-t5": "Translates, and follows short instructions",
    },
    "Give a text a label": {"sentiment": "Calls a review positive or negative"},
}


def parameters(name: str) -> int:
    return DOWNLOADED[name].parameters if name in DOWNLOADED else _BUNDLED_PARAMETERS[name]


def title(name: str) -> str:
    return DOWNLOADED[name].title if name in DOWNLOADED else name
