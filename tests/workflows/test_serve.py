import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

import morphotex
from tests.browser import browsing
from tests.programs import stalled_uploads
from tests.studies import save_image, texture, texture_folder
from tests.workflows.test_promote import same_process  # noqa: F401


@pytest.fixture
def service(workspace, same_process):  # noqa: F811
    morphotex.train(texture_folder(workspace / "photos"), "descriptor=lbp", "classifier=rvm,svm")
    morphotex.promote("photos", 1)
    command = [sys.executable, "-m", "morphotex", "serve", "photos", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")["url"], process
        finally:
            process.terminate()


def test_the_service_follows_the_registry_shows_its_page_and_keeps_to_its_memory(service, workspace):
    url, process = service
    image = save_image(workspace / "<i>new.tif", texture(2, 77))

    def answers_until(version):
        expected = {n: morphotex.load_model(f"photos/{n}").predict(image)[0].probabilities for n in (1, 2)}
        for _ in range(3000):
            answer = httpx.post(f"{url}/predict", content=image.read_bytes()).raise_for_status().json()
            assert answer["predictions"][0]["probabilities"] == expected[answer["model"]["version"]]
            if answer["model"]["version"] == version:
                return
            time.sleep(0.02)
        pytest.fail(f"Version {version} never came into service.")

    answers_until(1)
    morphotex.promote("photos", 2, force=True, reason="a trial")
    answers_until(2)
    morphotex.rollback("photos")
    answers_until(1)

    vast = cv2.imencode(".png", np.zeros((10_900, 10_900), np.uint8))[1].tobytes()
    photograph = cv2.imencode(".jpg", np.dstack([cv2.resize(texture(2, 0), (6000, 4000))] * 3))[1].tobytes()
    with stalled_uploads(httpx.URL(url).port, 64, 10**7), ThreadPoolExecutor(7) as pool:
        post = partial(httpx.post, f"{url}/predict", timeout=300)
        answers = pool.map(lambda body: post(content=body), [vast] * 4 + [photograph] * 3)
        assert [answer.status_code for answer in answers] == [422] * 4 + [200] * 3
    if sys.platform == "linux":
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
        assert int(peak[1]) * 1024 < 10**9

    blank = save_image(workspace / "blank.png", np.zeros((200, 300, 3), np.uint8))
    (broken := workspace / "broken.png").write_text("not an image")
    with browsing(url) as page:
        page.set_input_files("#files", [image, blank, broken])
        page.wait_for_selector("article")
        cards = [(card.get_attribute("class"), card.inner_text()) for card in page.locator("article").all()]
        assert page.locator("article img").first.evaluate("image => image.naturalWidth") == 40
    assert [kind for kind, _ in cards] == ["ok", "unfamiliar", "error"]
    assert all(words in cards[0][1] for words in ("<i>new.tif", "version 1", "coarse", "fine"))
