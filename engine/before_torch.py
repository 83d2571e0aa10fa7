"""Settings that torch reads as it loads, so the engine imports this first."""

import os

from .containers import fit_threads_to_quota

# On Linux its idle threads otherwise spin for so long that one busy neighbour, such as the
# browser, makes a pass several times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
# oneDNN keeps code for each size of product that it has met: by default 1,024, which is 165 MB.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
fit_threads_to_quota()
