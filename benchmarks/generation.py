"""Generation against CTranslate2 in float32, from ids to ids, on the same threads.

pip install ctranslate2
python -m benchmarks.generation [--repeats N] [MODEL ...]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence

import ctranslate2
import torch
import transformers

import engine
from engine.checkpoints import download

from .prompts import fresh_prompt
from .timing import Row, medians, print_table

TARGETS = {"smollm2": 2.0, "gpt2": 1.3}
# Texts, tokens read, tokens written, temperature. Only a greedy text gains from its repeats.
SIZES = ((1, 8, 32, 0), (1, 256, 128, 0), (1, 8, 32, 1), (1, 256, 128, 1), (32, 12, 32, 0))
RESTING_SECONDS = 0.3  # its idle threads spin for a while, which would slow ours
Texts = list[list[int]]


def measure(name: str, repeats: int) -> Iterator[Row]:
    ours, source = engine.load(name), download.source_of(name)
    ours.tokenizer.end_ids = frozenset()  # so that both sides write every token
    spelling = transformers.AutoTokenizer.from_pretrained(source.repo, revision=source.commit)
    converter = ctranslate2.converters.TransformersConverter(source.repo, revision=source.commit)
    with tempfile.TemporaryDirectory() as folder:
        converter.convert(folder, quantization="float32", force=True)
        threads = torch.get_num_threads()
        theirs = ctranslate2.Generator(folder, compute_type="float32", intra_threads=threads)

    def contest(count: int, read: int, written: int, heat: int) -> Row:
        found: list[Texts] = []

        def fresh() -> Texts:
            time.sleep(RESTING_SECONDS)
            return [ours.encode(fresh_prompt(ours, read)) for _ in range(count)]

        def our_texts(texts: Texts) -> None:
            alone = (ours.generate(text, written, heat) for text in texts)
            each = ours.generate_many(texts, written, heat) if count > 1 else alone
            found.append([[step.id for step in steps] for steps in each])

        def their_texts(texts: Texts) -> None:
            results = theirs.generate_batch(
                [spelling.convert_ids_to_tokens(text) for text in texts],
                max_length=written,
                include_prompt_in_result=False,
                end_token=[],
                sampling_topk=0 if heat else 1,
            )
            found.append([result.sequences_ids[0] for result in results])

        times = medians(fresh, repeats, our_texts, their_texts)
        rounds = zip(found[::2], found[1::2], strict=True)
        agree = [a == b for both in rounds for a, b in zip(*both, strict=True)]
        if not heat and sum(agree) < 0.9 * len(
            agree
        ):  # rounding may tip a close choice now and then
            raise RuntimeError(f"Only {sum(agree)} of {len(agree)} texts are the same.")
        work = f"{source.title}, {written} {'drawn' if heat else 'top'} tokens after {read}"
        return Row(work + (f", {count} texts at once" if count > 1 else ""), *times, TARGETS[name])

    return (contest(*size) for size in SIZES)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(TARGETS))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(argv)
    if args.repeats < 1 or not set(args.models) <= set(TARGETS):
        parser.error(f"use 1 or more repeats, and models from {', '.join(TARGETS)}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print_table(row for name in args.models or TARGETS for row in measure(name, args.repeats))


if __name__ == "__main__":
    main()
