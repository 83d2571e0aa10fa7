"""Timing a piece of work on a machine that others are using too."""

import sys
import time
from collections.abc import Callable

import torch

from . import pauses


def work_clock(device: torch.device) -> float:
    """Seconds that leave out waiting for other threads, wherever that can be measured finely."""
    is_fine = device.type == "cpu" and sys.platform != "win32"
    return time.thread_time() if is_fine else pauses.clock()


def stopwatch(device: torch.device) -> Callable[[], float]:
    """The seconds of work since now. In some sandboxes a thread's own clock ticks only rarely."""
    began, worked = pauses.clock(), work_clock(device)

    def read() -> float:
        taken = pauses.clock() - began
        return min(taken, work_clock(device) - worked or taken)

    return read
