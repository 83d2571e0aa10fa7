"""Working through a long text a little at a time, so that other threads run in between."""

import time
from collections.abc import Callable, Iterator

import regex

Progress = Callable[[float], None]  # hears the share that is done; it may raise to stop the work

PART = 1000  # characters, which take a fraction of a millisecond
LONGEST_PART = 20_000
# No tokenizer of ours reads across the start of a space, or of a sign such as 。 after a letter.
_BREAK = regex.compile(r"(?<=\S)\s|(?<=\p{L})[\p{Po}--\p{ASCII}]", regex.VERSION1)


def parts(
    text: str, progress: Progress | None = None, span: tuple[float, float] = (0, 1)
) -> Iterator[str]:
    """`text` in order. `span` is the stretch of the whole work that reading it stands for."""
    start = 0
    while start < len(text):
        found = _BREAK.search(text, start + PART, start + LONGEST_PART)
        end = found.start() if found else min(start + LONGEST_PART, len(text))
        yield text[start:end]
        start = end
        if progress:
            progress(span[0] + (span[1] - span[0]) * end / len(text))
        # A pass needs Python's lock back after each of its hundreds of operations, and would
        # wait 5 ms each time for a thread that never lets go.
        time.sleep(0)
