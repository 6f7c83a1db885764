import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets; a test that asks for it is skipped without them."""
    root = os.environ.get("MORPHOTEX_TEST_DATA")
    if not root:
        pytest.skip("MORPHOTEX_TEST_DATA does not name a folder of the public data sets")
    return Path(root).resolve()
