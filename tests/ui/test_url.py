from urllib.parse import parse_qsl

from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Config, Edit
from ui.view import lesson, shared, url
from ui.view.prompt import showing
from ui.view.settings import Whole

seeded = settings(derandomize=True, max_examples=150, deadline=None)
CONFIG = Config(vocab_size=10, context=8, n_encoder_layers=2)


@seeded
@given(st.dictionaries(st.sampled_from(list(lesson.declared_in(shared))), st.text(max_size=40)))
def test_any_view_survives_its_own_link(values):
    assert dict(parse_qsl(url.query(url.fitting(values)), keep_blank_values=True)) == values


def test_only_what_is_too_long_is_left_out_of_a_link():
    assert url.fitting({"model": "tiny", "text": "é" * 3000, "layer": "2"}) == {
        "model": "tiny",
        "layer": "2",
    }


@seeded
@given(st.text() | st.floats().map(str) | st.integers().map(str))
def test_any_text_reads_as_a_number_in_range(raw):
    value, complaint = Whole("n", "N", below=12, default=4).read(raw, None)
    assert value in range(12)
    assert complaint or float(raw) == value


@seeded
@given(st.text("headnorm.,0159_ ") | st.text())
def test_any_text_reads_as_edits_that_fit(raw):
    edits, _ = url.read_edits(raw, CONFIG)
    assert url.read_edits(url.write_edits(edits) or "", CONFIG) == (edits, [])
    assert url.read_ids(raw, 10) is None or max(url.read_ids(raw, 10)) < 10


def test_edits_survive_a_link():
    edits = {Edit("head", 5, 1), Edit("norm", 1, encoder=True), Edit("positions")}
    assert url.read_edits(url.write_edits(edits), CONFIG) == (edits, [])


def test_ids_go_in_the_link_only_when_the_text_would_split_otherwise(load_model):
    model = load_model("gpt2")
    assert showing(model, model.encode("a cat"))[shared.IDS] is None
    half_a_pizza = model.encode("a 🍕")[:-1]
    assert url.read_ids(showing(model, half_a_pizza)[shared.IDS], 50257) == half_a_pizza
