"""Downloads, from a small hub of the test's own."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from morphotex.descriptors.networks.hub import DINOV2_SMALL, find_weights
from morphotex.errors import ConfigError, VerificationError
from tests.descriptors.small_networks import save_dinov2


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A server that has the same files for every name, and lists in ``asked`` what it was asked for."""
    save_dinov2(folder := tmp_path / "published")

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            *_, revision, name = self.path.split("/")
            content = (folder / name).read_bytes() if (folder / name).exists() else b""
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", "1" * 40 if revision == "main" else revision)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            if not content:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.asked, server.folder = [], folder
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_network_is_downloaded_once_and_a_folder_never(hub):
    digest = hashlib.sha256((hub.folder / "model.safetensors").read_bytes()).hexdigest()
    assert find_weights(str(hub.folder)).digest == digest
    assert not hub.asked
    assert find_weights("lab/network").digest == digest
    assert "/lab/network/resolve/main/model.safetensors" in hub.asked
    hub.asked.clear()
    assert find_weights("lab/network").digest == digest
    assert not hub.asked


def test_other_weights_under_the_default_s_name_are_refused(hub):
    with pytest.raises(VerificationError, match="is not the published file"):
        find_weights(DINOV2_SMALL)
    assert not any("/main/" in path for path in hub.asked)


def test_offline_the_error_says_how_to_bring_the_files(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ConfigError, match=r"cannot be downloaded.*descriptor\.model=FOLDER"):
        find_weights(DINOV2_SMALL)
    assert not hub.asked
