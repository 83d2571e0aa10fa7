"""A whole Transformer that is small enough to check with a pencil.

done = worked("id.0=1,query0.3.0=2,learn=0.05")  # the start, after these edits
done.numbers["chances"], done.loss, done.gradients["query0"]
"""

from .design import START, Setup
from .edits import worked
from .working import Worked

__all__ = ["START", "Setup", "Worked", "worked"]
