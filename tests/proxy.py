"""A real nginx on loopback, with the settings of a page of the manual."""

import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from tests.manual import blocks
from tests.programs import answers, free_port, running, wait_until

#: Stands for the page's host name. It is loopback, and yet no server takes it for its own name.
HOST = "127.0.0.2"
_EXAMPLE = r"\w+\.example\.org"


@dataclass
class Proxy:
    url: str
    certificate: Path

    def addressed(self, text):
        """Put this proxy in place of the manual's example."""
        return re.sub(_EXAMPLE, HOST, re.sub(f"https://{_EXAMPLE}", self.url, text))

    def client(self):
        trust = ssl.create_default_context(cafile=self.certificate)
        return httpx.Client(base_url=self.url, verify=trust, trust_env=False, timeout=180)


@contextmanager
def proxying(page, upstream_port, login=":"):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)  # Under root, its workers run as another user.
        port = free_port()
        proxy = Proxy(f"https://{HOST}:{port}", folder / "cert.pem")
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=team -addext subjectAltName=IP:{HOST}"
        files = ("-keyout", folder / "key.pem", "-out", proxy.certificate)
        subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
        (folder / "users").write_text(login.replace(":", ":{PLAIN}"))
        (server,) = blocks(page, "nginx")
        server = proxy.addressed(server.replace("443", f"{HOST}:{port}")).replace("/etc/nginx/team", name)
        server = re.sub(r"(?<=127\.0\.0\.1:)\d+", str(upstream_port), server)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {temporary} {server} }}"
        )
        with running(nginx, "-p", folder, "-c", "nginx.conf", "-e", "errors") as process:
            wait_until(lambda: process.poll() is not None or answers(port, HOST))
            assert process.poll() is None, (folder / "errors").read_text()
            yield proxy
