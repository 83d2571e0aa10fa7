"""Where training runs. Asking about CUDA loads its driver, so only a GPU's user pays for it."""

import psutil
import torch

from ..errors import InputError
from ..gpu_lock import turn_on


def built_for() -> list[str]:
    """The devices that this torch could use, found without waking any driver."""
    built = {"cuda": torch.backends.cuda.is_built(), "mps": torch.backends.mps.is_built()}
    return ["cpu", *(name for name, is_built in built.items() if is_built)]


def available_devices() -> list[str]:
    """Fastest first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [*(name for name, there in present.items() if there), "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    if name == "cpu" or (name == "mps" and torch.backends.mps.is_available()):
        return torch.device(name)
    offered = available_devices()
    cards = torch.cuda.device_count() if "cuda" in offered else 0
    if name not in ("auto", *offered, *(f"cuda:{index}" for index in range(cards))):
        raise InputError(f"There is no {name!r} device here. Available: {', '.join(offered)}.")
    return torch.device(offered[0] if name == "auto" else name)


def free_gpu_memory(device: torch.device) -> int | None:
    if device.type == "mps":  # it shares the computer's memory
        with turn_on(device):
            allowed = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return min(allowed, psutil.virtual_memory().available)
    if device.type != "cuda":
        return None
    try:
        free = torch.cuda.mem_get_info(device)[0]
    except RuntimeError as error:  # such as a card too full to start on
        raise InputError(
            f"The {device} device can't be used: {str(error).splitlines()[0]}"
        ) from error
    # What torch keeps from earlier runs looks taken to the driver, but is ours to use again.
    return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):  # torch answers for the current card only
        return torch.cuda.is_bf16_supported(including_emulation=False)


def ran_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception class for it; the CPU and MPS raise RuntimeError."""
    wording = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(words in str(error) for words in wording)
