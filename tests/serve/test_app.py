import asyncio
import base64

import httpx
import pytest
from fastapi.testclient import TestClient
from sklearn.datasets import load_breast_cancer

from morphotex.errors import ConfigError
from morphotex.io.masks import decode_mask
from morphotex.serve.app import create_app
from morphotex.serve.current import Current, Served
from morphotex.serve.guard import Limits
from morphotex.serve.server import require_token
from tests.studies import cross_validated, texture_folder

LIMITS = Limits(body_bytes=200_000, queue=2, files=3, rows=5)


def client(model, **options):
    return TestClient(create_app(Current(Served(model, "m", 7)), LIMITS, **options), "http://127.0.0.1")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return cross_validated(
        texture_folder(tmp_path_factory.mktemp("data")), "descriptor=lbp", "classifier=rvm"
    )


@pytest.fixture(scope="module")
def image(result):
    return result.dataset.samples[0].path.read_bytes()


def test_one_image_or_many_get_the_model_s_own_answer(result, image):
    expected = result.model.predict(image)[0].to_dict()
    service = client(result.model)
    assert service.post("/predict", content=image).json() == {
        "model": {"name": "m", "version": 7},
        "predictions": [expected],
    }
    response = service.post("/predict", files=[("files", ("a.png", image)), ("files", ("b.png", b"junk"))])
    good, bad = response.json()["predictions"]
    assert (response.status_code, good, bad["status"]) == (200, expected | {"sample": "a.png"}, "error")
    assert service.get("/model").json()["classes"] == ["coarse", "fine"]
    assert "multipart/form-data" in service.get("/openapi.json").text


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
        ({"json": {"rows": []}}, 400),
        ({"content": b"x", "params": {"pictures": "maybe"}}, 400),
        ({"content": b"x", "headers": {"host": "pages.example"}}, 403),
    ],
)
def test_bad_requests_are_refused_with_a_reason(result, request_options, status):
    response = client(result.model).post("/predict", **request_options)
    assert response.status_code == status
    assert (response.json().get("error") or response.json()["predictions"][0])["message"]


def test_a_full_queue_answers_at_once_and_then_recovers(result, image):
    async def crowd():
        release = asyncio.Event()

        async def slow_body():
            await release.wait()
            yield image

        transport = httpx.ASGITransport(client(result.model).app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            waiting = [asyncio.create_task(http.post("/predict", content=slow_body())) for _ in range(2)]
            await asyncio.sleep(0.05)
            during = [await http.post("/predict", content=image), await http.get("/health")]
            release.set()
            return [*during, *await asyncio.gather(*waiting), await http.post("/predict", content=image)]

    assert [response.status_code for response in asyncio.run(crowd())] == [503, 200, 200, 200, 200]


def test_a_token_guards_the_model_and_is_needed_beyond_loopback(result, image):
    service = client(result.model, token="long enough")
    sent = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer long enough"}]
    assert [service.post("/predict", content=image, headers=h).status_code for h in sent] == [401, 401, 200]
    assert (service.get("/model").status_code, service.get("/health").status_code) == (401, 200)
    require_token("::1", None)
    with pytest.raises(ConfigError, match="MORPHOTEX_TOKEN"):
        require_token("0.0.0.0", None)


def test_table_rows_come_as_json_or_as_a_file():
    model = cross_validated(None, "data=table", "classifier=logistic").model
    frame = load_breast_cancer(as_frame=True).data.iloc[[0, 19]]
    service, rows = client(model), frame.to_dict("records")
    for options in ({"json": {"rows": rows}}, {"content": frame.to_csv(index=False)}):
        answers = service.post("/predict", **options).json()["predictions"]
        assert [answer["predicted"] for answer in answers] == ["malignant", "benign"]
    assert service.post("/predict", json=rows * 3).status_code == 413
    assert "lacks" in service.post("/predict", json={"age": 3}).json()["error"]["message"]


def test_a_segmenter_sends_its_mask_and_a_picture(tmp_path):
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
