import json
import os
import shutil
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


@pytest.fixture(scope="session")
def dinov2_small():
    """The folder of the published network; a test that asks for it is skipped if it cannot be had."""
    from morphotex.descriptors.networks.hub import DINOV2_SMALL, find_weights
    from morphotex.errors import ConfigError

    try:
        return find_weights(DINOV2_SMALL).folder
    except (ConfigError, OSError) as error:
        pytest.skip(str(error))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace, as the current folder."""
    root = tmp_path / "workspace"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return root


@pytest.fixture
def cli(capsys):
    """Run a command in this process. With ``--json`` return its document, else (stdout, stderr)."""
    from morphotex.cli import run

    def command(*arguments, status=0):
        capsys.readouterr()
        found = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed

    return command


@pytest.fixture(scope="session", autouse=True)
def private_dvc_state(tmp_path_factory):
    """DVC's state folder is machine-wide by default."""
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc"))


@pytest.fixture(scope="session")
def promoted_twice(tmp_path_factory):
    """A workspace whose model "m" had version 1 as its champion, has version 2, and has a challenger."""
    from tests.tracking.stores import promote_twice

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return promote_twice(tmp_path_factory.mktemp("promoted"), patch)


@pytest.fixture
def served(promoted_twice, workspace):
    """A copy of that workspace, as the current folder."""
    return shutil.copytree(promoted_twice, workspace, dirs_exist_ok=True)
