"""`cached_property`, as it is from Python 3.12 on.

In 3.11 all instances share one lock, so one visitor's wait for a value would hold up every other.
"""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    def cached_property(work: Callable[[Any], Any]) -> object:
        unlocked = functools.cached_property(work)  # noqa: TID251
        unlocked.lock = nullcontext()
        return unlocked
