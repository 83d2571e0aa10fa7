"""How a pass is watched and edited. Threads share a model, so each call brings its own probe."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field

from torch import Tensor

Change = Callable[[Tensor], Tensor]


@dataclass(slots=True)
class Plan:
    """What to do in one pass. `engine.run` writes it; an empty plan does nothing."""

    changes: Mapping[str, Sequence[Change]] = field(default_factory=dict)  # by tensor name
    off: Container[tuple[str, str]] = ()  # steps to skip, each with its layer or else ""
    unfused: Container[str] = ()  # prefixes of the parts that must run step by step
    keep: Container[str] | None = ()  # the names to record; None is all of them
    recorded: dict[str, Tensor] = field(default_factory=dict)


@dataclass(slots=True)
class Probe:
    """`x = probe("queries", x)` names a tensor. Unless it is edited, x comes back as it was."""

    plan: Plan = field(default_factory=Plan)
    prefix: str = ""  # as in "3.attention."
    layer: str = ""  # as in "3."

    def at(self, place: str | int) -> "Probe":
        """The same probe, one level deeper. A number is a layer."""
        prefix = f"{self.prefix}{place}."
        return Probe(self.plan, prefix, prefix if isinstance(place, int) else self.layer)

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        plan = self.plan
        if not (plan.keep is None or plan.keep or plan.changes):
            return tensor
        name = self.prefix + name
        for change in plan.changes.get(name, ()):
            tensor = change(tensor)
        if plan.keep is None or name in plan.keep:
            plan.recorded[name] = tensor
        return tensor

    def off(self, step: str) -> bool:
        return (step, "") in self.plan.off or (step, self.layer) in self.plan.off

    def changes(self, *names: str) -> bool:
        return any(self.prefix + name in self.plan.changes for name in names)

    @property
    def wants_steps(self) -> bool:
        """Does the plan name a tensor that a fused call would never make?"""
        return self.prefix in self.plan.unfused
