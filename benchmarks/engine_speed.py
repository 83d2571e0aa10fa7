"""The engine against `transformers` (float32, eager, attentions and hidden states).

    python -m benchmarks.engine_speed [--repeats N] [MODEL ...]

Both sides run in one process on the same threads, on texts drawn afresh for every run. A traced
pass of ours includes tokenizing, the next token's logits and every layer's attention weights.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

import engine
from engine import kernels
from engine.analysis import head_ranking
from engine.checkpoints import download
from engine.lazy import cached_property

from .timing import Row, medians, print_table

PASS_TARGETS = {"gpt2": {8: 2.5, 32: 2.0, 128: 1.5}, "bert": {16: 2.0}, "smollm2": {16: 2.0}}
# One of each later family. They are timed only when named, as they take 4 GB to download.
FAMILIES = ("pythia", "flan-t5", "sentiment", "FacebookAI/roberta-base", "granite-moe")
PASS_TARGETS |= {name: {16: 2.0, 128: 2.0} for name in FAMILIES}
TASKS = {
    "next": "CausalLM",
    "masked": "MaskedLM",
    "translate": "Seq2SeqLM",
    "classify": "SequenceClassification",
}
NEW_TOKENS = 32
WRITTEN = [*range(100, 115)]  # an encoder-decoder's output so far


@dataclass(frozen=True)
class Prompt:
    text: str
    ids: torch.Tensor  # (1, tokens)


class Contest:
    """One model, loaded by both sides."""

    def __init__(self, name: str, repeats: int) -> None:
        source = download.source_of(name)
        self.title, self.repeats = source.title, repeats
        self.ours = engine.load(name)
        auto: Any = getattr(transformers, f"AutoModelFor{TASKS[self.ours.objective]}")
        self.theirs = auto.from_pretrained(
            download.fetch(source), dtype=torch.float32, attn_implementation="eager"
        ).requires_grad_(False)

    @cached_property
    def words(self) -> list[str]:
        """Words that are one token each, so that a text has exactly the length wanted."""
        tokenizer = self.ours.tokenizer
        words = (f" {tokenizer.token(id_).strip()}" for id_ in range(2000, 12_000))
        return [w for w in words if w[1:].isalpha() and len(tokenizer.encode(w)) == 1]

    def prompt(self, length: int, start: str = "") -> Prompt:
        tokenizer = self.ours.tokenizer
        missing = length - len(tokenizer.framed(tokenizer.encode(start)))
        text = start + "".join(random.choices(self.words, k=missing))
        return Prompt(text, torch.tensor([self.ours.encode(text)]))

    def our_pass(self, prompt: Prompt) -> object:
        trace = self.ours.trace(prompt.text, output=WRITTEN)
        grids = [trace.attention(layer) for layer in range(trace.n_layers)]
        if source := trace.encoder:
            grids += [trace.attention(layer, cross=True) for layer in range(trace.n_layers)]
            grids += [source.attention(layer) for layer in range(source.n_layers)]
        return trace.next_logits, grids

    @torch.inference_mode()
    def their_pass(self, prompt: Prompt) -> object:
        more = {}
        if self.ours.config.n_encoder_layers:
            more["decoder_input_ids"] = torch.tensor([[self.ours.tokenizer.roles["bos"], *WRITTEN]])
        return self.theirs(prompt.ids, output_attentions=True, output_hidden_states=True, **more)

    def new_text(self, length: int, target: float) -> Row:
        times = medians(lambda: self.prompt(length), self.repeats, self.our_pass, self.their_pass)
        return Row(f"Traced {self.title} pass, {length} tokens", times[0], times[1], target)

    def one_more_word(self) -> Row:
        def typed() -> Prompt:
            before = self.prompt(128).text
            self.ours.trace(before)
            return self.prompt(129, start=before)

        ours, theirs = medians(typed, self.repeats, self.our_pass, self.their_pass)
        return Row(f"One word added to 128 tokens, {self.title}", ours, theirs, 10)

    def generation(self) -> Row:
        def unended() -> Prompt:
            """A prompt after which neither side stops early."""
            start = "translate English to German:" if self.ours.config.n_encoder_layers else ""
            while len(our_tokens(prompt := self.prompt(48 if start else 8, start))) < NEW_TOKENS:
                pass
            return prompt

        def our_tokens(prompt: Prompt) -> list[str]:
            return list(self.ours.generate(prompt.text, NEW_TOKENS, temperature=0))

        def their_tokens(prompt: Prompt) -> object:
            return self.theirs.generate(
                prompt.ids,
                attention_mask=torch.ones_like(prompt.ids),
                max_new_tokens=NEW_TOKENS,
                do_sample=False,
            )

        ours, theirs = medians(unended, max(self.repeats // 3, 1), our_tokens, their_tokens)
        return Row(f"Generating {NEW_TOKENS} tokens, {self.title}", ours, theirs, 2)

    def head_ranking(self) -> Row:
        count = self.ours.config.n_layers * self.ours.config.n_heads

        def our_ranking(prompt: Prompt) -> object:
            trace = self.ours.trace(prompt.text)
            at, groups = trace.predicts_at, head_ranking.groups(trace)
            return [head_ranking.chances_without(trace, at, False, group) for group in groups]

        def their_passes(prompt: Prompt) -> None:
            for _ in range(count):  # silencing a head would only add to each pass
                self.their_pass(prompt)

        repeats = max(self.repeats // 5, 1)
        ours, theirs = medians(lambda: self.prompt(16), repeats, our_ranking, their_passes)
        return Row(f"Ranking {count} heads, 16 tokens, {self.title}", ours, theirs, 5)


def measure(names: Sequence[str], repeats: int) -> Iterator[Row]:
    for name in names:
        contest = Contest(name, repeats)
        for length, target in PASS_TARGETS[name].items():
            yield contest.new_text(length, target)
        if contest.ours.config.causal:
            yield contest.generation()
        if name == "gpt2":
            yield contest.one_more_word()
            yield contest.head_ranking()


def machine_limits() -> str:
    """What no float32 pass can beat: it reads every weight, and multiplies each for each token."""
    weights, square = torch.ones(2**27), torch.ones(2048, 2048)
    with torch.inference_mode():
        read, multiply = medians(
            lambda: None, 9, lambda _: weights.sum(), lambda _: kernels.linear(square, square)
        )
    return (
        f"This machine reads {weights.nbytes / read / 1e9:.0f} GB/s, "
        f"and multiplies at {2 * len(square) ** 3 / multiply / 1e9:.0f} GFLOP/s."
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Time the engine against transformers.")
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(PASS_TARGETS))
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args(argv)
    if args.repeats < 1 or not set(args.models) <= set(PASS_TARGETS):
        parser.error(f"use 1 or more repeats, and models from {', '.join(PASS_TARGETS)}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"Engine against transformers, on {torch.get_num_threads()} threads\n")
    print_table(
        measure(args.models or [n for n in PASS_TARGETS if n not in FAMILIES], args.repeats)
    )
    print(f"\n{machine_limits()}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
