import sys

import pytest

from tests.packaging.installation import ROOT, Installation, run


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """The source archive, and the wheel that is made from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


@pytest.fixture(scope="package")
def installed(built, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("wheel"), built[1])
