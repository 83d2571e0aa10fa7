"""Settings that torch reads as it loads, so the engine imports this first."""

import os

from .containers import fit_threads_to_quota

# On Linux its idle threads otherwise spin for so long that one busy neighbour, such as the
# browser, makes a pass several times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
fit_threads_to_quota()
