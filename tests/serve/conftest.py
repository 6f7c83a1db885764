from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from morphotex.serve.app import create_app
from morphotex.serve.current import Current, Served
from morphotex.serve.limits import Limits
from morphotex.serve.resources import Resources
from tests.studies import cross_validated, texture_folder

#: With no memory of its own, a service has the least that work is ever given, whatever pytest holds.
LIMITS = Limits(body_bytes=200_000, queue=2, seconds=60, memory_bytes=0, files=3, rows=5)


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    def client(model, token=None, folder=None, **limits):
        resources = Resources(replace(LIMITS, **limits), folder or tmp_path_factory.mktemp("uploads"), 2)
        app = create_app(Current(Served(model, "m", 7), resources), token)
        app.state.resources = resources
        return TestClient(app, "http://127.0.0.1", raise_server_exceptions=False)

    return client


@pytest.fixture(scope="package")
def photos(tmp_path_factory):
    return texture_folder(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="package")
def model(photos):
    return cross_validated(photos, "descriptor=lbp", "classifier=rvm").model


@pytest.fixture(scope="package")
def image(photos):
    return (photos / "coarse/image000.png").read_bytes()


@pytest.fixture(scope="package")
def service(client, model):
    return client(model)
