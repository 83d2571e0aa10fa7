"""Patching against TransformerLens, and integrated gradients against Captum on `transformers`.

    python -m benchmarks.explain [--repeats N] [--only gpt2:15 ...] [--starts]

Both sides run in one process on the same threads, and must give the same values. Each side's time
starts from the token ids. Without TransformerLens, the patching rows are left out.
"""

import argparse
import importlib.util
import itertools
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from unittest.mock import patch

import pandas
import torch
import transformers
from captum.attr import IntegratedGradients

import engine
from engine.analysis.head_ranking import strongest
from engine.analysis.why import words
from engine.analysis.why.question import Question
from engine.checkpoints import catalogue, download
from engine.lazy import cached_property
from engine.training import world

from .timing import Row, medians, print_table, seconds

NAMES = "<|endoftext|>When Mary and John went to the store, John gave a drink to"
TARGETS = {"stream": 50, "heads": 20, "gradients": 2}
SAMPLE = 12  # of the peer's passes, where all of them would take minutes
PEER_TOKENS_AT_ONCE = 512
LONG = 64  # tokens, from which each side is timed only once
QUESTIONS = {  # with the answer and any rival, and the word that gives it away
    "She grew up in France, so she speaks fluent": (" French", " France"),
    "He was born in Tokyo, the capital of": (" Japan", " Tokyo"),
    "The keys to the cabinet": (" are is", " keys"),
    "When Mary and John went to the store, John gave a drink to": (" Mary John", " Mary"),
    "red lamp seven river, red lamp seven": (" river", " river"),
    "She lives in Spain and speaks": (" Spanish", " Spain"),
}
STARTS = {  # what stands for an erased token, and whether the first token is kept
    "gpt2": [("zeros", True), ("zeros", False), ("the average row", True), ("` the`", True)],
    "smollm2": [("` the`", True), ("` the`", False), ("the average row", True), ("zeros", True)],
}


class Case(NamedTuple):
    model: str
    tokens: int
    changed: int  # the place at which the two prompts differ

    def __str__(self) -> str:
        return f"{self.model}:{self.tokens}" + (":first" if self.changed == 1 else "")


# The change is two thirds of the way along, as in NAMES, or else in the first word.
CASES = [
    Case("gpt2", 15, 10),
    Case("gpt2", 15, 1),
    Case("gpt2", 64, 43),
    Case("gpt2", 256, 171),
    Case("smollm2", 15, 10),
]


@dataclass(frozen=True)
class Untargeted(Row):
    def __str__(self) -> str:
        return "|".join(super().__str__().split("|")[:5]) + "| | |"


class Contest:
    """One model, loaded by every side."""

    def __init__(self, name: str, repeats: int) -> None:
        source = catalogue.DOWNLOADED[name]
        self.title, self.repeats, self.ours = source.title, repeats, engine.load(name)
        self.folder = str(download.fetch(source))
        self.theirs: Any = transformers.AutoModelForCausalLM.from_pretrained(
            self.folder, dtype=torch.float32
        ).requires_grad_(False)
        self.pair = [self.ours.encode(name)[0] for name in (" Mary", " John")]

    @cached_property
    def lens(self) -> Any:
        from transformer_lens import TransformerBridge

        # Ids are given, so its tokenizer is never used.
        tokenizer = transformers.GPT2Tokenizer({"<|endoftext|>": 0}, [])
        bridge = TransformerBridge.boot_transformers(
            self.folder, device="cpu", dtype=torch.float32, tokenizer=tokenizer
        )
        return bridge.eval()

    def prompts(self, case: Case) -> tuple[list[int], list[int]]:
        """NAMES, with other text before and after the giver's name until it is long enough."""
        names, filler = self.ours.encode(NAMES), self.ours.encode(" ".join(world.sentences(60)))
        giver = len(names) - 1 - names[::-1].index(self.pair[1])
        clean = names
        if case.tokens > len(names):
            before = filler[: case.changed - giver]
            between = filler[len(before) : case.tokens - len(names)]
            clean = [*names[:giver], *before, names[giver], *between, *names[giver + 1 :]]
        assert len(clean) == case.tokens
        return clean, [*clean[: case.changed], self.pair[0], *clean[case.changed + 1 :]]

    def lead(self, logits: torch.Tensor) -> torch.Tensor:
        return logits[:, -1, self.pair[0]] - logits[:, -1, self.pair[1]]

    def row(self, case: Case, kind: str, work: str, ours: float, theirs: float) -> Row:
        first = ", first word changed" if case.changed == 1 else ""
        made = Row if case == CASES[0] else Untargeted
        return made(
            f"{work}, {self.title}, {case.tokens} tokens{first}", ours, theirs, TARGETS[kind]
        )

    @torch.no_grad()
    def their_patches(
        self, clean: list[int], changed: list[int], site: str, cells: list[list[int]]
    ) -> tuple[torch.Tensor, float, float]:
        """The leads; the time for the clean pass; and the time for these cells."""
        from transformer_lens import patching

        start = time.perf_counter()
        _, cache = self.lens.run_with_cache(torch.tensor([clean]))
        cached = time.perf_counter()
        sweep, column = {
            "stream": (patching.get_act_patch_resid_pre, "pos"),
            "heads": (patching.get_act_patch_attn_head_out_all_pos, "head"),
        }[site]
        leads = sweep(
            self.lens,
            torch.tensor([changed]),
            cache,
            lambda logits: self.lead(logits)[0],
            index_axis_names=None,
            index_df=pandas.DataFrame(cells, columns=["layer", column]),
        )
        return leads, cached - start, time.perf_counter() - cached

    def patching(self, case: Case, site: str) -> Row:
        clean, changed = self.prompts(case)
        results, times = [], []
        for _ in range(self.repeats + 1 if case.tokens < LONG else 1):
            self.ours.forget()
            start = time.perf_counter()
            results.append(engine.explain.patch(self.ours, clean, changed, *self.pair, site))
            times.append(time.perf_counter() - start)
        found, work = results[-1], "Stream patching" if site == "stream" else "Head patching"
        every = cells = torch.ones_like(found.values).nonzero().tolist()
        if case != CASES[0]:  # its passes all take as long. The largest values test the most
            largest = [[layer, at] for layer, at, _ in strongest(found.values, SAMPLE // 2)]
            cells = largest + random.Random(0).sample(every, SAMPLE // 2)
            work += f" ({SAMPLE} of {len(every):,} passes)"
        self.their_patches(clean, changed, site, cells[:1])
        leads, once, sweep = self.their_patches(clean, changed, site, cells)
        gap = found.clean_lead - found.corrupted_lead
        ours = found.corrupted_lead + gap * found.values[tuple(zip(*cells, strict=True))]
        torch.testing.assert_close(ours, leads, atol=1e-3, rtol=0)
        theirs = once + sweep * len(every) / len(cells)
        return self.row(case, site, work, statistics.median(times[1:] or times), theirs)

    def gradients(self, case: Case, scored: int = 1) -> Row:
        """`transformers` scores that many tokens from the end, or all of them for 0."""
        ids, found = self.prompts(case)[0], {}

        def ours(_: object) -> None:
            trace, question = self.ours.trace(ids), Question(len(ids) - 1, *self.pair)
            found["ours"] = words.fading(trace, question, words.STEPS).whole().effects.nan_to_num(0)

        table = self.theirs.get_input_embeddings().weight
        erased = words.erased_row(self.ours.trace(ids)).repeat(1, len(ids), 1)
        erased[0, 0] = table[ids[0]]  # the start mark stays

        def lead(rows: torch.Tensor) -> torch.Tensor:
            output = self.theirs(inputs_embeds=rows, logits_to_keep=scored, use_cache=False)
            return self.lead(output.logits)

        def theirs(_: object) -> None:
            at_once = max(1, PEER_TOKENS_AT_ONCE // len(ids))
            shares = IntegratedGradients(lead).attribute(
                table[ids][None], erased, n_steps=words.STEPS, internal_batch_size=at_once
            )
            found["theirs"] = shares[0].sum(dim=-1).float()

        if case.tokens < LONG:
            times = medians(self.ours.forget, self.repeats, ours, theirs)
        else:
            self.ours.forget()
            times = [seconds(side, None) for side in (ours, theirs)]
        scale = float(found["theirs"].abs().max())
        torch.testing.assert_close(found["ours"], found["theirs"], atol=5e-3 * scale, rtol=0)
        work = (
            f"Integrated gradients ({words.STEPS} steps{'' if scored else ', every token scored'})"
        )
        return self.row(case, "gradients", work, *times)


def rows(cases: Sequence[Case], repeats: int, sites: Sequence[str]) -> Iterator[Row]:
    for name, some in itertools.groupby(cases, lambda case: case.model):
        contest = Contest(name, repeats)
        for case in some:
            yield from (contest.patching(case, site) for site in sites)
            if case.changed != 1:
                yield contest.gradients(case)
            if case == CASES[0]:
                yield contest.gradients(case, scored=0)


def starts() -> None:
    """How nearly integrated gradients add up, from other starts than the ones in use."""
    print("| Model | Erased row | First token | Mean error in the sum | Worst | Clues found |")
    print("|---|---|---|--:|--:|--:|")
    for name, tried in STARTS.items():
        model = engine.load(name)
        table = model.network.embedding.table
        named = {"zeros": torch.zeros_like(table[0]), "the average row": table.mean(dim=0)}
        for start, is_kept in tried:
            row = named[start] if start in named else table[model.encode(start.strip("`"))[0]]
            errors, clues = [], 0
            for text, (answers, clue) in QUESTIONS.items():
                trace = model.trace(text)
                question = Question(len(trace) - 1, *model.encode(answers))
                with (
                    patch.object(words, "erased_row", return_value=row),
                    patch.object(words, "keeps_first", return_value=is_kept),
                ):
                    found = words.fading(trace, question, words.STEPS).whole()
                errors.append(abs(found.total - found.change))
                clues += trace.tokens[int(found.effects.nan_to_num(0).argmax())] == clue
            print(
                f"| {catalogue.title(name)} | {start} | {'kept' if is_kept else 'faded'} "
                f"| {statistics.mean(errors):.1f} | {max(errors):.1f} "
                f"| {clues} of {len(QUESTIONS)} |",
                flush=True,
            )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=[*map(str, CASES)])
    parser.add_argument("--starts", action="store_true", help=starts.__doc__)
    args = parser.parse_args(argv)
    if args.starts:
        starts()
        return
    transformers.logging.disable_progress_bar()
    has_lens = importlib.util.find_spec("transformer_lens") is not None
    cases = [case for case in CASES if str(case) in (args.only or [str(case)])]
    print_table(rows(cases, args.repeats, ["stream", "heads"] if has_lens else []))
    if not has_lens:
        print("\nPatching was not timed. docs/performance.md says how to get TransformerLens.")


if __name__ == "__main__":
    main()
