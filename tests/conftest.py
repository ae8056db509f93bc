import os
from pathlib import Path

import numpy as np
import pytest

DATA = Path(os.environ.get("HWS_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository may not hold."""
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No data sets in {DATA}. Set HWS_DATA to their folder.")
    return DATA


@pytest.fixture
def rng():
    return np.random.default_rng(0)
