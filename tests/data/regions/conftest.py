from functools import partial

import pytest

from tests.data.regions.annotated import read_files


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path)
