"""The fine-tuning and inference labs, on small and large inputs: their tabs, and their Python."""

import logging
import os
from collections.abc import Callable, Iterator
from functools import partial

import torch
import transformers

from engine import inference, tuning
from engine.checkpoints import download
from tests.ui.runner import show
from ui.server import library

from .prompts import fresh_prompt
from .timing import Row, medians, print_table, seconds

SIZES, BEAMS, NEW_TOKENS = (8, 256), 4, 16


def beams(name: str) -> Iterator[Row]:
    ours, source = library.open_model(name), download.source_of(name)
    folder = download.fetch(source)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def our_search(ids: list[int]) -> object:
        return inference.beams(ours, ids, width=BEAMS, max_new_tokens=NEW_TOKENS)

    def their_search(ids: list[int]) -> object:
        batch = torch.tensor([ids])
        options = {"num_beams": BEAMS, "max_new_tokens": NEW_TOKENS, "do_sample": False}
        return theirs.generate(batch, attention_mask=torch.ones_like(batch), **options)

    for size in SIZES:
        fresh = partial(lambda size: ours.encode(fresh_prompt(ours, size)), size)
        work = f"{BEAMS} beams of {NEW_TOKENS} tokens after {size}, {source.title}"
        yield Row(work, *medians(fresh, 3, our_search, their_search), 2)


def whole(stage: str, **view: object) -> None:
    if "gf-notice" in (shown := show(stage, **view)).markup:
        raise RuntimeError(f"{view} was refused: {shown.text}")


def works(size: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """`size` is a prompt's tokens. Lists grow with it, and boxes are filled up to their limits."""
    gpt2, smollm2, drafter = map(library.open_model, ("gpt2", "smollm2", "distilgpt2"))
    text = partial(fresh_prompt, gpt2)
    for tab in ("predict", "longer", "bits", "search", "draft", "bill"):
        view = {"model": "gpt2", "tab": tab, "text": text(size)}
        yield f"`/inference?tab={tab}`", partial(whole, "inference", **view)
    for tab, view in {
        "steps": {"question": text(size)[:300]},
        "template": {"question": text(size)[:300]},
        "examples": {"pairs": "\n".join(f"{text(3)} ->{text(2)}" for _ in range(2 + size // 24))},
        "made_up": {"invented": text(size)[:60].strip()},
    }.items():
        yield f"`/fine_tuning?tab={tab}`", partial(whole, "fine_tuning", tab=tab, **view)
    yield "`inference.guess_ahead`", partial(inference.guess_ahead, gpt2, drafter, text(size), 20)
    examples = [(text(8), text(8)) for _ in range(2 + size // 8)]
    yield "`tuning.teach`", partial(tuning.teach, smollm2, examples)
    yield "`tuning.prefer`", partial(tuning.prefer, smollm2, [(text(size), text(8), text(8))])


def main() -> None:
    os.environ["GLASSFORMER_PUBLIC"] = "false"
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    print_table(row for name in ("gpt2", "smollm2") for row in beams(name))
    for stage in ("inference", "fine_tuning"):
        show(stage)  # loads the code and the models
    print("\n| Work | Small | Large |\n|---|--:|--:|")
    for both in zip(*map(works, SIZES), strict=True):
        times = (f"{seconds(lambda work: work(), work):.1f} s" for _, work in both)
        print(f"| {both[0][0]} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
