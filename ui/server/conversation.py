"""A visitor's chat, with every token of every reply."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from engine import InputError, Model, chat
from engine.chat import Message
from engine.run import generation
from engine.run.generation import Step
from engine.run.sampling import Sampling

from .limits import limits
from .remote_chat import RemoteReply


@dataclass
class Turn:
    """One call: what was sent, and what came back so far."""

    model_name: str
    messages: list[Message]
    text: str  # after the chat template
    ids: list[int]
    sampling: Sampling
    most_tokens: int
    seed: int
    steps: list[Step] = field(default_factory=list)

    @property
    def reply(self) -> str:
        return "".join(step for step in self.steps if step.stop != "end")

    @property
    def stop(self) -> str | None:
        """None until the reply is complete."""
        return self.steps[-1].stop if self.steps else None

    def remaining(self, model: Model) -> tuple[int, Iterator[Step]]:
        """How many tokens it has, and the rest: the same, however often it was interrupted."""
        steps = [*self.steps]  # another tab may be adding to them
        count = 0 if steps and steps[-1].stop else self.most_tokens - len(steps)
        written = [step.id for step in steps]
        return len(steps), generation.Writing(
            model, self.ids, count, self.sampling, seed=self.seed, written=written
        )

    def request(self) -> dict[str, object]:
        return {
            "model": self.model_name,
            "messages": self.messages,
            "temperature": self.sampling.temperature,
            "max_tokens": self.most_tokens,
        }


@dataclass(frozen=True)
class Request:
    """A message, with the settings that held when it was sent."""

    said: str
    system: str
    sampling: Sampling
    most_tokens: int
    seed: int


@dataclass
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    waiting: list[Request] = field(default_factory=list)  # sent while a reply was being written
    wants_remote: bool = False
    remote: dict[str, RemoteReply] = field(default_factory=dict)  # by the text that was sent

    @property
    def unfinished(self) -> Turn | None:
        return self.turns[-1] if self.turns and not self.turns[-1].stop else None

    def prepare(self, model: Model, request: Request) -> Turn:
        """The whole history goes into every call: the model remembers nothing by itself."""
        most_tokens = request.most_tokens
        messages = [Message(role="system", content=request.system)] if request.system else []
        for turn in self.turns:
            messages += [turn.messages[-1], Message(role="assistant", content=turn.reply)]
        messages.append(Message(role="user", content=request.said))
        text, most = chat.render(model, messages), min(limits().chat_tokens, model.config.context)
        # The template writes the special tokens itself, so the tokenizer adds none.
        ids = model.tokenizer.encode(text) if len(text) < 50 * most else None
        if ids is None or len(ids) + most_tokens > most:
            raise InputError(
                f"The conversation and a reply of {most_tokens} tokens would pass this page's "
                f"limit of {most:,} tokens. Shorten the message, or start a new conversation."
            )
        return Turn(model.name, messages, text, ids, request.sampling, most_tokens, request.seed)
