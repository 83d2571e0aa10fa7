"""A figure's data as the JSON that the browser reads."""

import base64
import json

from torch import Tensor


def _typed_array(value: object) -> object:
    """Tensors travel as float32 bytes, which Plotly reads directly and which can hold NaN."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{type(value).__name__} can't be drawn")
    data = base64.b64encode(value.numpy(force=True).astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": data, "shape": ",".join(map(str, value.shape))}


def encode(spec: object) -> bytes:
    return json.dumps(spec, default=_typed_array, allow_nan=False, separators=(",", ":")).encode()
