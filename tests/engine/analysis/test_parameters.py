from engine.analysis import parameters
from tests.engine.analysis.plain import model_of


def test_the_counts_follow_from_the_sizes():
    d, d_ff, layers, vocab, context = 32, 48, 3, 32, 96
    assert parameters.by_part(model_of("segments").network) == [
        ("Attention", layers * 4 * (d * d + d)),
        ("Feed-forward", layers * (2 * d * d_ff + d_ff + d)),
        ("Positions", context * d),
        ("Output layer", d * d + d + vocab),
        ("Token embeddings", vocab * d),
        ("Norms", (2 * layers + 2) * 2 * d),
        ("Segments", 2 * d),
    ]
