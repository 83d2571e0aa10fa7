"""Learn a BPE vocabulary: again and again, glue together the commonest neighbouring pair."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from .base import well_formed
from .bpe import CHUNK_PATTERN, BytePairTokenizer

Pair = tuple[bytes, bytes]
LONGEST_CHUNK = 64  # bytes; each merge rewrites whole chunks, so unspaced text is counted in parts


@dataclass(frozen=True)
class Merge:
    left: bytes
    right: bytes
    count: int  # how often the pair occurred when it was chosen


def chunks_of(text: str) -> Iterator[bytes]:
    """The stretches of `text` within which pairs are counted."""
    for chunk in regex.findall(CHUNK_PATTERN, well_formed(text)):
        data = chunk.encode()
        for start in range(0, len(data), LONGEST_CHUNK):
            yield data[start : start + LONGEST_CHUNK]


def learn_merges(text: str, most: int) -> list[Merge]:
    """Up to `most` merges. It stops early when no pair occurs twice."""
    chunks = Counter(chunks_of(text))
    words = [[chunk[at : at + 1] for at in range(len(chunk))] for chunk in chunks]
    weights = list(chunks.values())

    counts: defaultdict[Pair, int] = defaultdict(int)
    holders: defaultdict[Pair, set[int]] = defaultdict(set)
    for index, word in enumerate(words):
        for pair in pairwise(word):
            counts[pair] += weights[index]
            holders[pair].add(index)
    queue = [(-count, pair) for pair, count in counts.items()]
    heapq.heapify(queue)

    merges: list[Merge] = []
    while queue and len(merges) < most:
        negated, best = heapq.heappop(queue)
        if -negated != counts[best]:  # its count has changed since it was queued
            continue
        if -negated < 2:
            break
        merges.append(Merge(*best, -negated))
        changes: defaultdict[Pair, int] = defaultdict(int)
        for index in holders.pop(best):
            for pair in pairwise(words[index]):
                changes[pair] -= weights[index]
            words[index] = _merged(words[index], best)
            for pair in pairwise(words[index]):
                changes[pair] += weights[index]
                holders[pair].add(index)
        for pair, change in changes.items():
            if change:
                counts[pair] += change
                heapq.heappush(queue, (-counts[pair], pair))
    return merges


def _merged(word: list[bytes], pair: Pair) -> list[bytes]:
    result: list[bytes] = []
    for piece in word:
        if result and piece == pair[1] and result[-1] == pair[0]:
            result[-1] += piece
        else:
            result.append(piece)
    return result


def tokenizer_from(merges: list[Merge], mask: bool = False) -> BytePairTokenizer:
    # Two different pairs can spell the same piece, which needs only one id.
    return BytePairTokenizer.from_merged(dict.fromkeys(m.left + m.right for m in merges), mask)
