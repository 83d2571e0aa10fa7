"""The one way to run a pass.

`tracing.record` makes a trace, and `generation.Writing` continues a text. An analysis starts from a
trace, and gives a list of variants, each of which is some edits:

    rerun(trace, [Add("3.attention.heads", v, head=1)], keep=["5.feed_forward.activated"])
    scores(trace, [f"head.9.{head}" for head in range(12)], only=[mary, john])
    gradients(trace, lambda logits: logits[:, 0], of=["embedding.rows"], only=[mary])

Variants share batches, start at their first edited layer and token, and stop at the last needed.
"""

from .backward import gradients
from .edits import Edit
from .patches import Add, Replace
from .reruns import padded, rerun, scores, with_norms_moved
from .resuming import shared_length
from .runnable import Runnable
from .trace import Trace

__all__ = [
    "Add",
    "Edit",
    "Replace",
    "Runnable",
    "Trace",
    "gradients",
    "padded",
    "rerun",
    "scores",
    "shared_length",
    "with_norms_moved",
]
