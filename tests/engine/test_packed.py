"""Weights that stay in 16 bits give the numbers of their float32 twins."""

import copy
import io

import pytest
import torch

import engine
from engine import InputError, explain
from engine.packed import CAN_PACK, Packed, fits_16_bits, forget_transposes
from tests.engine.small_models import assert_close, save_published

pytestmark = pytest.mark.skipif(not CAN_PACK, reason="only x86 has the 16-bit product")
TEXT = "packed or not"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    save_published(folder := tmp_path_factory.mktemp("half"), "llama", torch.bfloat16)
    return folder


def query(model):
    return model.network.stack.blocks[0].attention.query.weight


def test_scores_gradients_and_weights_are_those_of_float32(folder):
    packed, plain = engine.load(folder), engine.load(folder, editable=True)
    assert (type(query(packed)), type(query(plain))) == (Packed, torch.nn.Parameter)
    assert_close(packed.trace(TEXT).logits, plain.trace(TEXT).logits)
    ours, twin = (explain.words(model.trace(TEXT), " ").to_pandas() for model in (packed, plain))
    numbers = (torch.tensor(table.select_dtypes("number").to_numpy()) for table in (ours, twin))
    assert_close(*numbers, 1e-4)
    assert forget_transposes() and not forget_transposes()
    assert_close(packed.network.state_dict(), plain.network.state_dict(), 3e-8)


def test_it_can_be_read_copied_saved_and_moved_like_any_network(folder):
    model = engine.load(folder)
    plain = query(model).clone()
    with torch.inference_mode():
        assert query(model)[:, 3].equal(plain[:, 3])
    assert query(model).numpy().tolist() == query(model).tolist() == plain.tolist()
    torch.save(query(model), file := io.BytesIO())
    assert torch.load(io.BytesIO(file.getvalue())).equal(plain)
    assert copy.deepcopy(query(model)).zero_().sum() == 0
    model.network.to("cpu").double()
    assert query(model).equal(plain.double())


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.zero_(),
        lambda weight: weight[0].zero_(),
        lambda weight: weight.data[:, 1].mul_(2),
        lambda weight: weight.requires_grad_(),
    ],
)
def test_a_change_to_a_packed_weight_is_never_lost_in_silence(folder, change):
    model = engine.load(folder)
    with pytest.raises(InputError, match="editable=True"):
        change(query(model))
        model.trace(TEXT)


@pytest.mark.parametrize("size", [1e-3, 1e6, torch.nan])
def test_what_float16_would_spoil_is_not_packed(size):
    assert not fits_16_bits(torch.full((2, 2), size).bfloat16())
