"""Figures that the lessons quote, measured with `transformers` or taken from the 2017 paper."""

import pytest
import torch
import torch.nn.functional as F
from pytest import approx

from engine import Config
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import DOWNLOADED
from engine.model.positions import angles, rotate, rotation
from engine.run.sampling import Sampling, distribution
from tests.engine.small_models import assert_close
from tests.exhaustive import each_of


@pytest.fixture(scope="module")
def gpt2(load_model):
    return load_model("gpt2")


def test_gpt2_ids(gpt2):
    assert gpt2.encode("Hey, this is a quick test") == [10814, 11, 428, 318, 257, 2068, 1332]


@pytest.mark.parametrize("name", each_of(DOWNLOADED))
def test_the_catalogue_states_true_sizes(name, load_model, folder_of):
    assert load_model(name).n_parameters == DOWNLOADED[name].parameters
    size = (folder_of(name) / "model.safetensors").stat().st_size
    assert round(size / 1e6) == DOWNLOADED[name].megabytes


def test_the_papers_parameter_counts():
    base = {"vocab_size": 37_000, "context": 512, "n_encoder_layers": 6}
    assert count_parameters(Config(**base)) == 63_082_496
    big = Config(**base, d_model=1024, d_ff=4096, n_heads=16)
    assert count_parameters(big) == approx(214.25e6, abs=5e3)


def test_gpt2_predictions(gpt2):
    logits = gpt2.trace("The teacher asked the class to read the").next_logits
    best = logits.softmax(dim=-1).topk(3)
    assert list(map(gpt2.tokenizer.token, best.indices.tolist())) == [
        " book",
        " following",
        " poem",
    ]
    assert best.values.tolist() == approx([0.0349, 0.0275, 0.0264], abs=5e-5)
    assert float(distribution(logits, Sampling(top_k=50)).max()) == approx(0.0870, abs=5e-5)

    text = "When Mary and John went to the store, John gave a drink to"
    (token,) = gpt2.generate(text, max_new_tokens=1, temperature=0)
    assert (token, token.probability) == (" Mary", approx(0.446, abs=5e-4))


def test_gpt2_induction_and_previous_token_heads(gpt2):
    ids = torch.randint(1000, 20_000, (25,), generator=torch.Generator().manual_seed(0)).tolist()
    trace = gpt2.trace(ids * 2)
    weights = torch.stack([trace.attention(layer) for layer in range(12)])

    def best(offset, count):
        scores = weights.diagonal(-offset, 2, 3).mean(dim=-1).flatten()
        return {divmod(at, 12) for at in scores.topk(count).indices.tolist()}

    assert best(24, 5) == {(5, 5), (7, 10), (6, 9), (5, 1), (7, 2)}
    assert best(1, 1) == {(4, 11)}


def test_gpt2_embeddings(gpt2):
    rows = F.normalize(gpt2.network.embedding.table)

    def ids(*words):
        return [gpt2.encode(f" {word}")[0] for word in words]

    def analogy(*words):
        a, b, c = rows[ids(*words)]
        scores = (rows @ (a - b + c)).index_fill(0, torch.tensor(ids(*words)), -1)
        return gpt2.tokenizer.token(int(scores.argmax()))

    pizza, burger, italy, india = rows[ids("pizza", "burger", "Italy", "India")]
    cosines = [float(pizza @ burger), float(italy @ india), float(italy @ pizza)]
    assert cosines == approx([0.60, 0.56, 0.39], abs=0.005)
    assert analogy("king", "man", "woman") == " queen"
    assert analogy("pizza", "Italy", "Japan") == " sushi"


def test_gpt2s_first_token_grows_huge(gpt2):
    trace = gpt2.trace("The teacher asked")
    norms = [float(trace.hidden(depth)[0].norm()) for depth in range(13)]
    assert (norms[0], max(norms)) == approx((10, 3100), rel=0.05)


def test_bert_tells_the_senses_of_match_apart(load_model):
    def match(text):
        trace = load_model("bert").trace(text)
        return torch.stack([trace.hidden(d)[trace.tokens.index("match")] for d in (0, 4, 8, 12)])

    cricket = match("Cricket match")
    different = F.cosine_similarity(cricket, match("Match the colors")).tolist()
    alike = F.cosine_similarity(cricket, match("Football match")).tolist()
    assert different == approx([0.95, 0.52, 0.43, 0.25], abs=0.005)
    assert alike == approx([1.00, 0.95, 0.95, 0.88], abs=0.005)


def test_the_slowest_wave_does_not_overflow():
    assert float(1 / angles(torch.tensor([1]), 512, 10_000)[0, -1]) == approx(9646.6, abs=0.05)


def test_rotated_scores_depend_on_distance_alone():
    q, k = torch.randn(2, 1, 16, generator=torch.Generator().manual_seed(0)).expand(2, 12, 16)
    turn = rotation(torch.arange(12), 16, 10_000)
    scores = rotate(q, *turn) @ rotate(k, *turn).T
    assert_close(scores[1:, 1:], scores[:-1, :-1])
    assert scores[0].std() > 0.1
