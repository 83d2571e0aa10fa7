import pytest

from ui import settings


@pytest.fixture(autouse=True, scope="package")
def _as_on_loopback():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLASSFORMER_PUBLIC", "false")
        settings.limits.cache_clear()
        yield
    settings.limits.cache_clear()
