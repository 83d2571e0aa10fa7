"""torch's MPS backend aborts the process if two threads use it at once, so they take turns."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import torch

ONE_THREAD_AT_A_TIME = {"mps"}
_lock = threading.RLock()


class _OnDevice(Protocol):
    @property
    def device(self) -> torch.device: ...


Owner = TypeVar("Owner", bound=_OnDevice)
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def turn_on(device: torch.device) -> AbstractContextManager[object]:
    return _lock if device.type in ONE_THREAD_AT_A_TIME else nullcontext()


def takes_turns(
    work: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """For a function whose first argument has a `device`."""

    @wraps(work)
    def in_turn(owner: Owner, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with turn_on(owner.device):
            return work(owner, *arguments, **options)

    return in_turn
