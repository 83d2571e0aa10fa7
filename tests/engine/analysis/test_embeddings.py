import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.metrics.pairwise import cosine_similarity

from engine import Model
from engine.analysis import embeddings
from engine.tokenizers import BytePairTokenizer, CharacterTokenizer
from tests.engine.analysis.plain import Plain, assert_near, model_of, traced, wave
from tests.engine.small_models import small_model

MODEL = model_of("paper")
TABLE = MODEL.network.embedding.table.numpy()


def words(*texts):
    return [embeddings.word(MODEL, text) for text in texts]


def row(text):
    return TABLE[MODEL.encode(text)].mean(axis=0)


def ranked(vector, leave_out):
    cosines = cosine_similarity([vector], TABLE)[0]
    return [(id_, cosines[id_]) for id_ in np.argsort(-cosines) if id_ not in leave_out]


def test_a_word_is_the_average_of_its_tokens():
    assert_near(embeddings.vectors(MODEL, words("cat"))[0], (row("c") + row("a") + row("t")) / 3)
    assert [word.known for word in words("cat", "c4t", "")] == [True, False, False]


def test_cosines_and_neighbours():
    expected = cosine_similarity([row("cat"), row("a"), row("mouse")])
    assert_near(embeddings.cosine_matrix(MODEL, words("cat", "a", "mouse")), expected)
    assert_near(
        embeddings.mean_cosine(MODEL), cosine_similarity(TABLE)[np.triu_indices(31, 1)].mean()
    )
    found = embeddings.neighbours(MODEL, *words("cat"), 5)
    assert_near(found, ranked(row("cat"), MODEL.encode("cat"))[:5])


def test_an_analogy_leaves_its_three_words_out():
    a, b, c = (row(letter) / np.linalg.norm(row(letter)) for letter in "kmw")
    found, expected = (
        embeddings.analogy(MODEL, *words(*"kmw"), 4),
        ranked(a - b + c, MODEL.encode("kmw")),
    )
    assert_near(found.answers, expected[:4])
    best = TABLE[expected[0][0]] / np.linalg.norm(TABLE[expected[0][0]])
    flat = PCA(2).fit([a, b, c, a - b + c, best])
    assert_near(found.explained, flat.explained_variance_ratio_.sum())


@pytest.mark.parametrize("dimensions", [2, 3])
def test_pca(dimensions):
    chosen, points = words(*"abcdefg"), [row(letter) for letter in "abcdefg"]
    ours, theirs = embeddings.project(MODEL, chosen, dimensions, "pca"), PCA(dimensions)
    flat = theirs.fit_transform(points)
    assert_near(ours.points, flat * -np.sign(flat[0]))
    assert_near(ours.explained, theirs.explained_variance_ratio_)
    assert_near(embeddings.from_centre(MODEL, chosen[2], ours.centre), points[2] - theirs.mean_)
    by_cosine = np.argsort(-cosine_similarity(points)[4])[1]
    assert embeddings.nearest_of(MODEL, chosen, 4) == by_cosine


def test_two_points_fill_a_map_of_three_axes():
    flat = embeddings.project(MODEL, words("a", "b"), 3, "tsne")
    half = np.linalg.norm(row("a") - row("b")) / 2
    assert_near(flat.points, [[-half, 0, 0], [half, 0, 0]])


def test_tsne_keeps_neighbours_together():
    texts = [letter * 5 + other for letter in "abc" for other in "wxyz"]
    flat = embeddings.project(MODEL, words(*texts), 2, "tsne").points.numpy()
    points = np.stack([row(text) for text in texts])
    assert trustworthiness(points, flat, n_neighbors=3, metric="cosine") > 0.95


def test_rows_and_their_sizes():
    for id_, first in ((0, 0), (10, 8), (30, 26)):
        ids, rows = embeddings.rows_around(MODEL, id_, 5)
        assert ids == range(first, first + 5)
        assert_near(rows, TABLE[ids])
    sizes = embeddings.input_sizes(traced("paper", text="ab"))
    assert_near(sizes["scaled"][1], np.linalg.norm(row("b") * 32**0.5))
    assert_near(sizes["position"][1], np.linalg.norm([wave(1, d, 32) for d in range(32)]))


def test_a_word_is_found_and_its_respellings_known(load_model):
    model = load_model("tiny")
    trace, cat = model.trace("the cat chased the mouse"), [embeddings.word(model, "Cat")]
    assert [embeddings.find(trace, text) for text in (" The", "cat", "dog")] == [3, 1, None]
    assert embeddings.find(traced("paper"), "chased") == 13
    assert [embeddings.respells(model, id_, cat) for id_ in trace.ids[:3]] == [False, True, False]


def test_a_words_journey_in_two_texts():
    places = [(traced("encoder", text="a cat"), 4), (traced("encoder", text="the mat"), 6)]
    (cosines,), flat = embeddings.journeys(places)
    one, other = (torch.stack(Plain(t).streams)[:, at].detach().numpy() for t, at in places)
    assert_near(cosines, cosine_similarity(one, other).diagonal().tolist())
    one, other = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (one, other))
    expected = PCA(2).fit_transform(np.concatenate([one - other, other - one]) / 2)
    assert_near(flat.flatten(0, 1).abs(), np.abs(expected))


def test_a_tables_spare_rows_are_nobodys_neighbours():
    whole = small_model()
    model = Model("spare", whole.network, CharacterTokenizer("abc"))
    found = embeddings.nearest(model, whole.network.embedding.table[-1], 20, [])
    assert sorted(id_ for id_, _ in found) == [*range(model.tokenizer.vocab_size)]


def test_a_space_that_is_a_token_by_itself_is_no_part_of_a_word():
    model = Model("bytes", small_model().network, BytePairTokenizer.from_merged([]))
    assert embeddings.word(model, "ab").ids == tuple(model.tokenizer.encode("ab"))
