"""A Transformer together with its tokenizer: text in, traces and tokens out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .errors import EmptyPromptError, InputError, whole
from .lazy import cached_property
from .memory import require_memory
from .run import echoes, generation, together, tracing
from .run.edits import Edit, Edits, parsed
from .run.patches import TensorEdit, fitted
from .run.runnable import Runnable
from .run.sampling import Sampling
from .run.trace import Trace

Prompt = str | Sequence[int]

MOST_CHARACTERS_PER_TOKEN = 200  # lets a huge text be refused without tokenizing it
LARGE_TRACE_BYTES = 500_000_000  # above this, free memory is checked first


class Rendered(str):
    """A text from a chat template, which has already written every special token it wants."""


def _as_ids(prompt: Iterable[int]) -> list[int]:
    try:
        return [int(id_) for id_ in prompt]
    except (TypeError, ValueError):
        raise InputError(f"Give one text, or a list of token ids, not {prompt!r:.60}.") from None


@dataclass(frozen=True, eq=False, repr=False)
class Model(Runnable):
    """Safe to share among threads: its weights never change."""

    about: str = ""  # what it was trained on
    example: str = ""  # a prompt like its training text
    steps: int = 0  # training steps taken here
    chat_template: str | None = None
    family: str = ""  # its `model_type` on the hub, if it was read from there

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.n_parameters:,} parameters)"

    @cached_property
    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    @property
    def bos_id(self) -> int | None:
        """The start token that `bos=True` adds. None if the model has none, or always adds it."""
        return self.tokenizer.bos_id if self.objective == "next" else None

    def encode(self, prompt: Prompt, limit: int | None = None, *, bos: bool = False) -> list[int]:
        """The ids that the model reads, or an error that says why it can't."""
        limit = min(limit or self.config.context, self.config.context)
        too_long = f"{self.name} reads at most {limit:,} tokens here. Please shorten it."
        if isinstance(prompt, str):
            if len(prompt) > limit * MOST_CHARACTERS_PER_TOKEN:
                raise InputError(f"That is {len(prompt):,} characters, and {too_long}")
            ids = self.own_tokens(prompt)
            if ids and not self._is_framed(prompt, ids):
                ids = self.tokenizer.framed(ids)
        else:
            ids = _as_ids(prompt)
        if not ids:
            raise EmptyPromptError
        if bos:
            ids = self._opened(ids)
        if len(ids) > limit:
            raise InputError(f"That is {len(ids):,} tokens, and {too_long}")
        if not 0 <= min(ids) <= max(ids) < self.config.vocab_size:
            raise InputError(f"Token ids must be from 0 to {self.config.vocab_size - 1}.")
        if self.config.positions_skip_padding and (pad := self.tokenizer.roles.get("pad")) in ids:
            raise InputError(
                f"{self.name} gives {self.tokenizer.token(pad or 0)} no position, which "
                "Glassformer doesn't reproduce. Please remove it."
            )
        return ids

    def own_tokens(self, text: str) -> list[int]:
        """All of a text, however long, with nothing added."""
        if skipped := self.tokenizer.skipped(text):
            raise InputError(
                f"{self.name} has no token for the character U+{ord(skipped[0]):04X}. "
                "Please remove it."
            )
        return self.tokenizer.encode(text)

    def _opened(self, ids: list[int]) -> list[int]:
        """With one start token in front, however it got there."""
        if self.bos_id is not None:
            return ids if ids[0] == self.bos_id else [self.bos_id, *ids]
        if self.tokenizer.own_places(len(ids)).start == 0:
            raise InputError(f"{self.name} was not trained with a start token, so leave bos off.")
        return ids

    def _is_framed(self, text: str, ids: list[int]) -> bool:
        """A template's text, or one that was made from it and still has its opening token."""
        opened = self.chat_template is not None and ids[0] == self.tokenizer.roles.get("bos")
        return opened or isinstance(text, Rendered)

    def trace(
        self,
        text: Prompt,
        edits: Edits = (),
        *,
        output: Prompt | None = None,
        reuse: Trace | None = None,
        bos: bool = False,
    ) -> Trace:
        """Run one pass and keep every stage's numbers.

        A translator also reads its `output` so far, which defaults to its own translation.
        Work is shared with `reuse`, or with this thread's last trace, up to where they differ.
        """
        ids, (off, changes) = self.encode(text, bos=bos), parsed(edits, self.config)
        if (size := self.trace_size(len(ids))) > LARGE_TRACE_BYTES:
            require_memory(size, f"A trace of {len(ids):,} tokens")
        source = []
        if self.objective == "translate":
            output = self._translation(ids, off, changes) if output is None else output
            written = self.tokenizer.encode(output) if isinstance(output, str) else output
            source, ids = ids, self.encode([self.tokenizer.roles["bos"], *written])
        patches = fitted(changes, self.config, len(ids), len(source))
        return tracing.record(self, ids, off, patches, source, reuse)

    def _translation(
        self, source: list[int], off: frozenset[Edit], changes: list[TensorEdit]
    ) -> list[int]:
        """An edit to certain tokens of the output has to wait until there is an output."""
        known = [edit for edit in changes if edit.site.of_source or not edit.picks_tokens]
        steps = self.generate(source, self.config.context - 1, 0, edits=[*off, *known])
        return [step.id for step in steps]

    def trace_size(self, n_tokens: int) -> int:
        """Roughly how many bytes a trace of that many tokens holds."""
        config = self.config
        per_layer = 10 * config.d_model + (3 if config.gated else 2) * config.d_ff
        return 4 * n_tokens * per_layer * (config.n_layers + config.n_encoder_layers)

    def forget(self) -> None:
        """Let go of the last trace that each thread keeps for reuse."""
        tracing.forget(self)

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
        bos: bool = False,
    ) -> generation.Writing:
        """Yield tokens one at a time. Each is a string; joined, they are the continuation."""
        if self.objective == "classify":
            raise InputError(
                f"{self.name} gives a text a label and can't continue it. "
                "Read trace.next_logits, with model.config.labels."
            )
        if self.objective == "masked":
            raise InputError(
                f"{self.name} fills in blanks and can't continue a text. "
                f"Put {self.tokenizer.named_tokens.get('mask_token', '[MASK]')} in the text "
                "and read trace.next_logits."
            )
        ids = self.encode(text, bos=bos)
        translates = self.objective == "translate"
        room = self.config.context - (0 if translates else len(ids))
        if room == 0:
            raise InputError(f"That text fills all {len(ids):,} tokens that {self.name} holds.")
        count = min(room, 50) if max_new_tokens is None else whole("max_new_tokens", max_new_tokens)
        if not 0 <= count <= room:
            raise InputError(
                f"{self.name} holds {self.config.context:,} tokens, so max_new_tokens "
                f"must be from 0 to {room:,} for this text, not {count:,}."
            )
        sampling, (off, changes) = Sampling(temperature, top_k, top_p), parsed(edits, self.config)
        patches = fitted(changes, self.config, 1 if translates else len(ids), len(ids))
        is_plain = not (translates or off or patches or self.without)
        writing = echoes.Echoing if is_plain and temperature == 0 else generation.Writing
        return writing(self, ids, count, sampling, off, seed, (), patches, False)

    def generate_many(
        self,
        texts: Iterable[Prompt],
        max_new_tokens: int | None = None,
        temperature: float = 1.0,
        *,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | Sequence[int] | None = None,
        edits: Edits = (),
        bos: bool = False,
    ) -> list[list[generation.Step]]:
        """What `generate` gives for each text, written side by side. Each may have its own seed."""
        if isinstance(texts, str):
            raise InputError("generate_many takes a list of texts. For one text, use generate.")
        prompts, edits = list(texts), list(edits) if isinstance(edits, Iterator) else edits
        seeds = list(seed) if isinstance(seed, Iterable) else [seed] * len(prompts)
        if len(seeds) != len(prompts):
            raise InputError(f"There are {len(prompts):,} texts and {len(seeds):,} seeds.")
        begin = partial(self.generate, top_k=top_k, top_p=top_p, edits=edits, bos=bos)
        begun = []
        for number, (text, own) in enumerate(zip(prompts, seeds, strict=True), 1):
            try:
                begun.append(begin(text, max_new_tokens, temperature, seed=own))
            except InputError as error:
                raise InputError(f"Text {number:,}: {error}") from error
        return together.write_all(begun)


def require_model(given: object, name: str = "model") -> None:
    if not isinstance(given, Model):
        raise InputError(
            f"{name} must be a Model, not {given!r:.60}. "
            "Get one from engine.load(name) or adapter.on(model)."
        )


def model_of(trace: Trace) -> Model:
    """A trace's own annotation says only what a pass needs of its model."""
    assert isinstance(trace.model, Model)
    return trace.model
