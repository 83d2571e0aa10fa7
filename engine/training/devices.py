"""Where training runs."""

import torch

from ..errors import InputError


def available_devices() -> list[str]:
    """Fastest first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [*(name for name, there in present.items() if there), "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    offered = available_devices()
    numbered = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in ("auto", *offered, *numbered):
        raise InputError(f"There is no {name!r} device here. Available: {', '.join(offered)}.")
    return torch.device(offered[0] if name == "auto" else name)


def free_gpu_memory(device: torch.device) -> int | None:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None


def ran_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception class for it; the CPU and MPS raise RuntimeError."""
    wording = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(words in str(error) for words in wording)
