import os
from pathlib import Path

import pytest

import fastsimi


@pytest.fixture(autouse=True, scope="session")
def _children_import_this_fastsimi():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(fastsimi.__file__).parents[1]), prepend=os.pathsep)
        yield
