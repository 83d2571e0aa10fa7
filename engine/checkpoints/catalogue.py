"""The models that Glassformer offers by name."""

from dataclasses import dataclass
from pathlib import Path

BUNDLED_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "models"
BUNDLED = ("tiny", "tiny-encoder", "tiny-translator")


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
}
NAMES = (*BUNDLED, *DOWNLOADED)


def title(name: str) -> str:
    return DOWNLOADED[name].title if name in DOWNLOADED else name
