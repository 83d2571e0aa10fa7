import pytest

from engine.checkpoints.catalogue import DOWNLOADED
from tests.ui.runner import Shown
from ui.server import library, limits


@pytest.fixture(autouse=True, scope="package")
def _as_on_loopback(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLASSFORMER_PUBLIC", "false")
        patch.setenv("GLASSFORMER_DATA_FOLDER", str(tmp_path_factory.mktemp("data")))
        limits._limits.cache_clear()
        yield
    library.drop_all()  # other tests load copies of their own
    limits._limits.cache_clear()


@pytest.fixture(autouse=True)
def _pages_get_the_models_that_they_name(load_model, monkeypatch):
    """Otherwise a stand-in would be tested, unless an earlier test had downloaded the model."""
    run = Shown.run

    def with_its_models(shown):
        for view in (shown.app.query_params, *(event.set for event in shown.events)):
            if view.get("model") in DOWNLOADED:
                load_model(view["model"])
        return run(shown)

    monkeypatch.setattr(Shown, "run", with_its_models)
