from engine.analysis.why import patching
from engine.analysis.why.question import Question
from tests.engine.small_models import small_model


def test_a_narrow_deep_models_sweep_is_cut_into_parts_too():
    model = small_model(d_model=16, d_ff=16, n_heads=8, n_layers=12, context=250)
    clean, changed = model.trace("a" * 250), model.trace("b" * 250)
    parts = patching.sweep(clean, changed, Question(249, 5), "feed_forward").parts
    assert len(parts) > 50
