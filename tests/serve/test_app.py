import asyncio
import base64
import shutil
import threading

import cv2
import httpx
import numpy as np
import pytest

from morphotex.errors import ConfigError
from morphotex.io.masks import decode_mask
from morphotex.serve.server import require_token
from tests.studies import cross_validated


def test_one_image_or_many_get_the_model_s_own_answer(client, model, image):
    expected = model.predict(image)[0].to_dict()
    service = client(model)
    assert service.post("/predict", content=image).json() == {
        "model": {"name": "m", "version": 7},
        "predictions": [expected],
    }
    response = service.post("/predict", files=[("files", ("a.png", image)), ("files", ("b.png", b"junk"))])
    good, bad = response.json()["predictions"]
    assert (response.status_code, good, bad["status"]) == (200, expected | {"sample": "a.png"}, "error")
    assert service.get("/model").json()["classes"] == ["coarse", "fine"]
    assert "multipart/form-data" in service.get("/openapi.json").text


def test_an_image_that_needs_too_much_memory_fails_alone_and_is_never_decoded(client, model, image):
    large = cv2.imencode(".png", np.tile(cv2.imdecode(np.frombuffer(image, np.uint8), 0), (20, 20)))[
        1
    ].tobytes()
    files = [("files", ("vast.ppm", b"P6 10000 10000 255 ")), ("files", ("large.png", large))]
    vast, answered = client(model, body_bytes=10**6).post("/predict", files=files).json()["predictions"]
    assert all(words in vast["message"] for words in ("10000 x 10000", "--memory-mb"))
    assert answered == model.predict(large)[0].to_dict() | {"sample": "large.png"}


FORM = {"content-type": "multipart/form-data; boundary=b"}


@pytest.mark.parametrize(
    ("request_options", "status"),
    [
        ({"content": b"junk"}, 422),
        ({"content": b"P5 40000 40000 255 "}, 422),
        ({"content": bytes(200_001)}, 413),
        ({"content": iter([bytes(150_000)] * 2)}, 413),
        ({"files": [("files", (f"{n}.png", b"x")) for n in range(4)]}, 413),
        ({"files": [("files", ("a.png", b"x"))], "data": {"region": "1,2"}}, 400),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400),
        ({"content": b"x", "headers": FORM}, 400),
        ({"content": b'--b\r\nContent-Disposition: form-data; filename="a"\r\n\r\nx', "headers": FORM}, 400),
        ({"content": b"x", "headers": {"content-encoding": "gzip"}}, 415),
        ({"json": {"rows": []}}, 400),
        ({"content": b"x", "params": {"pictures": "maybe"}}, 400),
        ({"content": b"x", "headers": {"host": "pages.example"}}, 403),
    ],
)
def test_bad_requests_are_refused_with_a_reason(service, request_options, status):
    response = service.post("/predict", **request_options)
    assert response.status_code == status
    assert (response.json().get("error") or response.json()["predictions"][0])["message"]


@pytest.mark.parametrize("route", ["/", "/page.js", "/health", "/model", "/openapi.json", "/nothing"])
def test_every_route_has_the_size_limit(service, route):
    assert service.request("GET", route, content=bytes(200_001)).status_code == 413


def test_a_full_queue_is_refused_at_once_and_fails_the_health_check(client, model, image, monkeypatch):
    app, release, predict = client(model).app, threading.Event(), model.predictor.predict
    monkeypatch.setattr(model.predictor, "predict", lambda given: release.wait(60) and predict(given))

    async def crowd():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
            waiting = [asyncio.create_task(http.post("/predict", content=image)) for _ in range(2)]
            await asyncio.sleep(0.05)
            during = [await http.post("/predict", content=image), await http.get("/health")]
            release.set()
            return [*during, *await asyncio.gather(*waiting), await http.get("/health")]

    assert [response.status_code for response in asyncio.run(crowd())] == [503, 503, 200, 200, 200]


def test_the_health_check_fails_while_the_model_or_the_disk_does(client, model, image, monkeypatch, tmp_path):
    service = client(model, folder=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(model.predictor, "predict", None)
        assert service.post("/predict", content=image).json()["error"]["kind"] == "internal"
        assert service.get("/health").status_code == 503
    assert service.get("/health").json()["status"] == "ok"
    shutil.rmtree(tmp_path)
    assert service.post("/predict", content=bytes(100_000)).status_code == 503
    assert "folder for uploads" in service.get("/health").json()["message"]


def test_a_token_guards_the_model_and_is_needed_beyond_loopback(client, model, image):
    service = client(model, token="long enough")
    sent = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer long enough"}]
    assert [service.post("/predict", content=image, headers=h).status_code for h in sent] == [401, 401, 200]
    assert (service.get("/model").status_code, service.get("/health").status_code) == (401, 200)
    require_token("::1", None)
    with pytest.raises(ConfigError, match="MORPHOTEX_TOKEN"):
        require_token("0.0.0.0", None)


def test_a_segmenter_sends_its_mask_and_a_picture(client, tmp_path):
    result = cross_validated(
        None,
        "task=segment",
        "segment=otsu",
        "evaluation.folds=2",
        workspace=tmp_path,
        masks="{stem}_mask.png",
    )
    image = result.dataset.samples[0].path.read_bytes()
    (answer,) = client(result.model).post("/predict?pictures=true", content=image).json()["predictions"]
    assert (
        (decode_mask(base64.b64decode(answer["mask"])).array > 0) == (result.model.predict(image)[0].mask > 0)
    ).all()
    assert answer["picture"].startswith("data:image/jpeg")
