"""Weights that were published in 16 bits, and stay in 16 bits. All sums are still float32.

A short pass spends its time reading weights, so half the bytes take about half the time.
"""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .errors import InputError

CAN_PACK = "fbgemm" in torch.backends.quantized.supported_engines and (
    torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
)
# Weights under 1e-5 are rounded by up to 3e-8, which must be nothing beside a matrix's largest.
SMALLEST_LARGEST = 1 / 16
READ_ONLY = "These weights are packed, and can't be changed. Load the model with editable=True."


def fits_16_bits(weight: Tensor) -> bool:
    """They are packed as float16, which holds every bfloat16 of a usual size exactly."""
    if not CAN_PACK or weight.dtype not in (torch.float16, torch.bfloat16) or not weight.numel():
        return False
    least, most = weight.aminmax()
    largest = max(-float(least), float(most))
    return SMALLEST_LARGEST <= largest <= torch.finfo(torch.float16).max


class _Store:
    def __init__(self, weight: Tensor) -> None:
        plain = weight.float().contiguous()
        self.shape = plain.shape
        self.forwards = torch.ops.quantized.linear_prepack_fp16(plain, None)

    def plain(self) -> Tensor:
        plain: Tensor = torch.ops.quantized.linear_unpack_fp16(self.forwards)[0]
        return plain

    def backwards(self) -> object:
        """The transpose, which only gradients need."""
        if (packed := _transposes.get(self)) is None:
            transpose = self.plain().T.contiguous()
            packed = _transposes[self] = torch.ops.quantized.linear_prepack_fp16(transpose, None)
        return packed


_transposes: WeakKeyDictionary[_Store, object] = WeakKeyDictionary()


def forget_transposes() -> bool:
    """To free their memory. True if there were any."""
    had_any = bool(_transposes)
    _transposes.clear()
    return had_any


def _times(x: Tensor, packed: object) -> Tensor:
    # Otherwise torch asks `packed` for an override, and its refusal is a slow C++ exception.
    with torch._C.DisableTorchFunctionSubclass():
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16.default._op(x, packed)
    return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, store: _Store) -> Tensor:
        ctx.store = store
        return _times(x, store.forwards)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _times(gradients[0], ctx.store.backwards()), None


class Packed(Tensor):
    """To all but `product`, it is a float32 matrix, which is unpacked for each use."""

    store: _Store
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, store: _Store) -> "Packed":
        matrix: Packed = Tensor._make_wrapper_subclass(cls, store.shape, dtype=torch.float32)
        matrix.store = store
        return matrix

    @classmethod
    def of(cls, weight: Tensor) -> "Packed":
        return cls(_Store(weight))

    @classmethod
    def __torch_dispatch__(
        cls, work: Any, _types: object, given: Any = (), named: Any = None
    ) -> Any:
        if work._schema.is_mutable and isinstance(given[0], cls):
            raise InputError(READ_ONLY)
        with torch.inference_mode(False):  # a view must be of the same kind as what it views
            if work is torch.ops.aten.detach.default:
                return cls(given[0].store)
            given, named = tree_map_only(cls, lambda it: it.store.plain(), (given, named or {}))
        return work(*given, **named)

    @property
    def data(self) -> Tensor:
        """torch's own would hide a change from `product`."""
        return self.detach()

    @data.setter
    def data(self, new: Tensor) -> None:
        """As when a network is moved to a GPU: this becomes a plain matrix."""
        if new is not self:
            torch.utils.swap_tensors(self, torch.nn.Parameter(new, self.requires_grad))

    def numpy(self, *, force: bool = False) -> Any:
        return self.clone().numpy(force=force)

    def tolist(self) -> list[Any]:
        return self.clone().tolist()

    def __deepcopy__(self, memo: object) -> Tensor:
        return torch.nn.Parameter(self.clone(), self.requires_grad)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.clone().__reduce_ex__(protocol)

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(self.clone())

    def product(self, x: Tensor) -> Tensor:
        """x Wᵀ."""
        if self._version or self.requires_grad:  # a write to a row of it went to a copy
            raise InputError(READ_ONLY)
        if x.requires_grad:
            result: Tensor = _Product.apply(x, self.store)
            return result
        return _times(x, self.store.forwards)
