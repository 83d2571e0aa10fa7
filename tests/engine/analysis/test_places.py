import torch

from engine.analysis import places


def test_the_patterns_are_what_a_pass_adds(load_model):
    trace = load_model("tiny").trace("the cat chased the mouse")
    added = trace["embedding.output"] - trace["embedding.scaled"]
    torch.testing.assert_close(places.patterns(trace.model, len(trace)), added)


def test_the_degrees_are_those_by_which_a_pass_turns_a_key(load_model):
    trace = load_model("smollm2").trace("The cat chased the mouse")
    before, after = (
        torch.complex(*trace.per_head(0, name)[0].chunk(2, dim=-1))
        for name in ("unrotated_keys", "keys")
    )
    turns = torch.exp(1j * places.degrees(trace.model, len(trace)).deg2rad())
    torch.testing.assert_close(before * turns, after, atol=1e-4, rtol=1e-4)


def test_the_telling_dimensions_ignore_a_huge_constant_and_the_first_place():
    vectors = torch.tensor([[9.0, 50, 0, 0], [9, 0, 1, 0], [9, 0, 2, 3], [9, 0, 3, 0]])
    assert places.most_telling(vectors, 2) == [2, 3]
