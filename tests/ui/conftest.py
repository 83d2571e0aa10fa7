import pytest

from ui.server import limits


@pytest.fixture(autouse=True, scope="package")
def _as_on_loopback(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLASSFORMER_PUBLIC", "false")
        patch.setenv("GLASSFORMER_DATA_FOLDER", str(tmp_path_factory.mktemp("data")))
        limits._limits.cache_clear()
        yield
    limits._limits.cache_clear()
