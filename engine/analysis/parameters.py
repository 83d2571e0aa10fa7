"""Where a model's learned numbers are."""

from collections import Counter

from ..model import Transformer

_GROUPS = (
    ("norm", "Norms"),
    ("gamma", "Norms"),
    ("router", "Routers"),
    ("distance", "Positions"),
    ("attention", "Attention"),
    ("feed_forward", "Feed-forward"),
    ("embedding.table", "Token embeddings"),
    ("segment", "Segments"),
    ("position", "Positions"),
    ("", "Output layer"),
)


def by_part(network: Transformer) -> list[tuple[str, int]]:
    """Largest first."""
    counts: Counter[str] = Counter()
    for name, weights in network.named_parameters():
        counts[next(group for word, group in _GROUPS if word in name)] += weights.numel()
    if network.config.n_experts:
        counts["Experts"] = counts.pop("Feed-forward")
    return counts.most_common()
