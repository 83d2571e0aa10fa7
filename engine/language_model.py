"""A Transformer together with its tokenizer: text in, traces and tokens out."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

import torch
from torch import Tensor

from .errors import EmptyPromptError, InputError, NumbersOverflowedError
from .gpu_lock import takes_turns
from .memory import require_memory
from .model import Config, KVCache, Transformer
from .run import generation
from .run.edits import Edit, checked
from .run.probe import Probe
from .run.sampling import Sampling
from .run.trace import Chunk, Trace
from .tokenizers import Tokenizer

Objective = Literal["next", "masked", "translate"]
Prompt = str | Sequence[int]
Edits = Iterable[Edit | str] | Edit | str

MOST_CHARACTERS_PER_TOKEN = 200  # lets a huge text be refused without tokenizing it
SHORTEST_REUSED_PREFIX = 16  # below this a whole pass costs about the same
MOST_CHUNKS = 24  # then start afresh, so that a long chain doesn't pin old memory
LARGE_TRACE_BYTES = 500_000_000  # above this, free memory is checked first


class Rendered(str):
    """A text from a chat template, which has already written every special token it wants."""


def _overflowed(trace: Trace) -> NumbersOverflowedError:
    error = NumbersOverflowedError(
        "The numbers grew past what a 32-bit float can hold, so nothing is predicted."
    )
    error.trace = trace
    return error


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Safe to share among threads: its weights never change."""

    name: str
    network: Transformer
    tokenizer: Tokenizer
    objective: Objective = "next"
    without: frozenset[Edit] = frozenset()  # parts that it was trained without
    about: str = ""  # what it was trained on
    example: str = ""  # a prompt like its training text
    steps: int = 0  # training steps taken here
    chat_template: str | None = None
    _thread: threading.local = field(default_factory=threading.local, init=False)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.n_parameters:,} parameters)"

    @property
    def config(self) -> Config:
        return self.network.config

    @property
    def device(self) -> torch.device:
        return self.network.embedding.table.device

    @cached_property
    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def encode(self, prompt: Prompt, limit: int | None = None) -> list[int]:
        """The ids that the model reads, or an error that says why it can't."""
        limit = min(limit or self.config.context, self.config.context)
        too_long = f"{self.name} reads at most {limit:,} tokens here. Please shorten it."
        if isinstance(prompt, str):
            if len(prompt) > limit * MOST_CHARACTERS_PER_TOKEN:
                raise InputError(f"That is {len(prompt):,} characters, and {too_long}")
            if skipped := self.tokenizer.skipped(prompt):
                raise InputError(
                    f"{self.name} has no token for the character U+{ord(skipped[0]):04X}. "
                    "Please remove it."
                )
            ids = self.tokenizer.encode(prompt)
            if ids and not self._is_framed(prompt, ids):
                ids = self.tokenizer.framed(ids)
        else:
            ids = [int(id_) for id_ in prompt]
        if not ids:
            raise EmptyPromptError
        if len(ids) > limit:
            raise InputError(f"That is {len(ids):,} tokens, and {too_long}")
        if not 0 <= min(ids) <= max(ids) < self.config.vocab_size:
            raise InputError(f"Token ids must be from 0 to {self.config.vocab_size - 1}.")
        return ids

    def _is_framed(self, text: str, ids: list[int]) -> bool:
        """A template's text, or one that was made from it and still has its opening token."""
        opened = self.chat_template is not None and ids[0] == self.tokenizer.roles.get("bos")
        return opened or isinstance(text, Rendered)

    def batch_of(self, ids: Sequence[int]) -> Tensor:
        return torch.tensor([ids], device=self.device)

    def segments_of(self, ids: Sequence[int]) -> Tensor | None:
        """Tokens after the first separator belong to a second sentence."""
        if self.config.n_segments < 2:
            return None
        separators = (self.batch_of(ids) == self.tokenizer.roles.get("separator", -1)).long()
        return (separators.cumsum(dim=1) - separators).clamp(max=1)

    @takes_turns
    @torch.no_grad()
    def logits(self, final: Tensor) -> Tensor:
        return self.network.logits(final)

    @takes_turns
    def trace(
        self,
        text: Prompt,
        edits: Edits = (),
        *,
        output: Prompt | None = None,
        reuse: Trace | None = None,
    ) -> Trace:
        """Run one pass and keep every stage's numbers.

        A translator also reads its `output` so far, which defaults to its own translation.
        Work is shared with `reuse`, or with this thread's last trace, where they begin alike.
        """
        ids, parsed = self.encode(text), checked(edits, self.config)
        if (size := self.trace_size(len(ids))) > LARGE_TRACE_BYTES:
            require_memory(size, f"A trace of {len(ids):,} tokens")
        with torch.inference_mode():
            if self.objective == "translate":
                trace = self._trace_translation(ids, parsed, output)
            else:
                trace = self._trace_stack(ids, parsed, reuse or self._last_trace())
            if not trace["final"].square().sum().isfinite():
                raise _overflowed(trace)
        worth_keeping = trace.causal and len(ids) >= SHORTEST_REUSED_PREFIX
        # Not the trace itself: it refers to this model, which a cycle would keep in memory.
        self._thread.last = (ids, parsed, trace.chunks) if worth_keeping and not reuse else None
        return trace

    def trace_size(self, n_tokens: int) -> int:
        """Roughly how many bytes a trace of that many tokens holds."""
        config = self.config
        per_layer = 10 * config.d_model + (2 + config.gated) * config.d_ff
        return 4 * n_tokens * per_layer * (config.n_layers + config.n_encoder_layers)

    def forget(self) -> None:
        """Let go of the last trace that each thread keeps for reuse."""
        object.__setattr__(self, "_thread", threading.local())

    def _last_trace(self) -> Trace | None:
        last = getattr(self._thread, "last", None)
        return Trace(self, *last) if last else None

    def _trace_stack(self, ids: list[int], edits: frozenset[Edit], earlier: Trace | None) -> Trace:
        shared, cache = 0, None
        if earlier and earlier.model is self and earlier.edits == edits and earlier.causal:
            pairs = zip(ids[:-1], earlier.ids, strict=False)
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        chunks: tuple[Chunk, ...] = ()
        if earlier and shared >= SHORTEST_REUSED_PREFIX and len(earlier.chunks) < MOST_CHUNKS:
            chunks, cache = earlier.first(shared), KVCache()
            for layer in range(earlier.n_layers):
                k, v = (earlier[f"{layer}.attention.{name}"] for name in ("keys", "values"))
                cache.extend(layer, k[None, :, :shared], v[None, :, :shared])
        new = ids[shared:] if chunks else ids
        probe = Probe(edits | self.without, record=True)
        self.network(self.batch_of(new), probe, segments=self.segments_of(new), cache=cache)
        return Trace(self, ids, edits, (*chunks, Chunk(probe.recorded, len(new))))

    def _trace_translation(
        self, source: list[int], edits: frozenset[Edit], output: Prompt | None
    ) -> Trace:
        if output is None:
            steps = generation.steps(self, source, self.config.context - 1, Sampling(0), edits)
            output = [step.id for step in steps if step.stop != "end"]
        written = self.tokenizer.encode(output) if isinstance(output, str) else output
        ids = self.encode([self.tokenizer.roles["bos"], *written])
        probe = Probe(edits | self.without, record=True)
        cross = self.network.encode(self.batch_of(source), probe)
        self.network(self.batch_of(ids), probe, cross=cross)
        chunks = (Chunk(probe.recorded, len(ids)),)
        return Trace(self, ids, edits, chunks, Trace(self, source, edits, chunks, is_encoder=True))

    def generate(
        self,
        text: Prompt,
        max_new_tokens: int | None = None,
        temperature: float = 1.0,
        *,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | None = None,
        edits: Edits = (),
    ) -> Iterator[generation.Step]:
        """Yield tokens one at a time. Each is a string; joined, they are the continuation."""
        if self.objective == "masked":
            raise InputError(
                f"{self.name} fills in blanks and can't continue a text. "
                "Put [MASK] in the text and read trace.next_logits."
            )
        ids = self.encode(text)
        room = self.config.context - (0 if self.objective == "translate" else len(ids))
        if room == 0:
            raise InputError(f"That text fills all {len(ids):,} tokens that {self.name} holds.")
        count = min(room, 50) if max_new_tokens is None else max_new_tokens
        if not 0 <= count <= room:
            raise InputError(
                f"{self.name} holds {self.config.context:,} tokens, so max_new_tokens "
                f"must be from 0 to {room:,} for this text, not {count:,}."
            )
        sampling, parsed = Sampling(temperature, top_k, top_p), checked(edits, self.config)
        steps = generation.steps(self, ids, count, sampling, parsed, seed)
        return (step for step in steps if step.stop != "end")
