"""Every tab of every page with every model, on the server's side, and the work on large texts."""

import argparse
import logging
import os
import random
import statistics
import time
from collections.abc import Iterator, Sequence

from engine.tokenizers.corpus_trainer import train_on_corpus
from engine.training import corpora
from tests.ui.runner import STAGE_PAGES, show, tab_names
from ui.host import bridge
from ui.server import library

from .prompts import MODELS, fresh_prompt

SIZES = (8, 64, 256)
COSTLY_CONTROLS: dict[str, list[dict[str, object]]] = {
    "embeddings": [{"map": "pca3"}, {"map": "tsne2"}, {"map": "tsne3"}],
    "attention": [
        {"whole": 1},
        {"tab": "steps", "step": "project"},
        {"tab": "switch_off", "rank": 1},
    ],
    "layer_norm": [{"tab": "no_norms", "through": "deep"}],
    "block": [{"tab": "gradients", "through": "deep"}],
    "next_token": [{"top_p": 0.9}],
}


def views(names: Sequence[str]) -> Iterator[tuple[float, float, str]]:
    """Seconds, megabytes sent and a name, for each view with its pass already done."""
    for name in names:
        model = library.open_model(name)
        for size in sorted({min(size, model.config.context) for size in SIZES}):
            prompt = {"model": name, "text": fresh_prompt(model, size)}
            show("block", **prompt)
            for stage in STAGE_PAGES:
                for view in [{"tab": tab} for tab in tab_names(stage)] + COSTLY_CONTROLS.get(
                    stage, []
                ):
                    began = time.perf_counter()
                    shown = show(stage, **prompt, **view)
                    taken = time.perf_counter() - began
                    sent = len(bridge.encode(shown.specs)) + len(shown.markup)
                    settings = "&".join(f"{key}={value}" for key, value in view.items())
                    yield taken, sent / 1e6, f"{name}, {size} tokens, {stage}?{settings}"


def made_up_text(size: int) -> str:
    """Invented words with a natural spread of frequencies, so that the vocabulary keeps growing."""
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(random.choices(syllables, k=random.randint(1, 4))) for _ in range(size // 100)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return " ".join(random.choices(words, weights, k=size // 3))[:size]


def large_texts() -> None:
    print("\n| Text | BPE training | Loading as characters | As words |\n|---|--:|--:|--:|")
    for megabytes in (1, 10):
        text, marks = made_up_text(megabytes * 10**6), [time.perf_counter()]
        train_on_corpus(text, corpora.BPE_MERGES)
        marks.append(time.perf_counter())
        for tokens in ("char", "word"):
            corpora.from_text(text, tokens)
            marks.append(time.perf_counter())
        print(
            f"| {megabytes} MB | "
            f"{' | '.join(f'{marks[n + 1] - marks[n]:.2f} s' for n in range(3))} |"
        )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--slowest", type=int, default=10)
    args = parser.parse_args(argv)
    os.environ["GLASSFORMER_PUBLIC"] = "false"
    logging.disable(logging.WARNING)
    found = sorted(views(args.models), reverse=True)
    times, (_, most, heaviest) = [each[0] for each in found], max(found, key=lambda each: each[1])
    print(
        f"{len(found):,} views: median {statistics.median(times):.3f} s, "
        f"{sum(taken > 1 for taken in times)} over a second. Largest: {most:.2f} MB ({heaviest}).\n"
    )
    print("| Slowest views | Time |\n|---|--:|")
    for taken, _, name in found[: args.slowest]:
        print(f"| {name} | {taken:.2f} s |")
    large_texts()


if __name__ == "__main__":
    main()
