"""Slow clients, on real sockets."""

import socket
import threading
import time
from contextlib import contextmanager
from http.client import HTTPResponse

import httpx
import pytest

from morphotex.serve import server
from tests.programs import stalled_uploads, wait_until

HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"


@contextmanager
def serving(app):
    listener, _ = server.listen("127.0.0.1", 0)
    uvicorn = server.create_server(app, app.state.resources.limits)
    (thread := threading.Thread(target=uvicorn.run, args=([listener],))).start()
    try:
        yield listener.getsockname()[1]
    finally:
        uvicorn.should_exit = True
        thread.join()


def status_of(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status


@pytest.fixture(scope="module")
def impatient(client, model):
    with serving(client(model, seconds=0.4).app) as port:
        yield port


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHo", HEAD % 100 + b"half"])
def test_a_client_that_stalls_anywhere_gets_408(impatient, sent):
    with socket.create_connection(("127.0.0.1", impatient), 60) as connection:
        connection.sendall(sent)
        assert status_of(connection) == 408


def test_a_trickle_is_cut_off_and_a_slow_steady_upload_is_not(impatient, image):
    def upload(body, step):
        with socket.create_connection(("127.0.0.1", impatient), 60) as connection:
            connection.sendall(HEAD % len(body))
            for start in range(0, len(body), step):
                connection.sendall(body[start : start + step])
                time.sleep(0.01)
            return status_of(connection)

    assert upload(image.ljust(100_000, b"\0"), 1000) == 200
    with pytest.raises(ConnectionError):
        upload(image, 1)


@pytest.mark.parametrize(("count", "size"), [(64, 1000), (2, 199_999), (270, 10)])
def test_stalled_uploads_keep_nobody_out_and_leave_nothing_behind(service, image, count, size):
    disk = service.app.state.resources.disk
    free = disk.free
    with serving(service.app) as port, stalled_uploads(port, count, size):
        url = f"http://127.0.0.1:{port}"
        assert (
            httpx.post(f"{url}/predict", content=image.ljust(100_000, b"\0"), timeout=50).status_code == 200
        )
        assert httpx.get(f"{url}/health", timeout=50).status_code == 200
    wait_until(lambda: disk.free == free, 10)
