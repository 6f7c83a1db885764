import io
import json
import sys

import openpyxl
import pytest
from sklearn.datasets import load_breast_cancer

from tests.studies import cross_validated

FRAME = load_breast_cancer(as_frame=True).data.iloc[[0, 19]]
ROWS = FRAME.to_dict("records")
JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def service(client):
    return client(cross_validated(None, "data=table", "classifier=logistic").model)


def as_file(suffix, frame):
    write = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[suffix]
    write(file := io.BytesIO(), index=False)
    return "files", (f"visits{suffix}", file.getvalue())


def requests(frame):
    yield {"json": {"rows": frame.to_dict("records")}}
    yield {"content": frame.to_csv(index=False)}
    yield from ({"files": [as_file(suffix, frame)]} for suffix in (".csv", ".xlsx", ".parquet"))


def test_rows_come_as_json_or_as_a_file_with_one_limit(service):
    for request in requests(FRAME):
        answers = service.post("/predict", **request).json()["predictions"]
        assert [answer["predicted"] for answer in answers] == ["malignant", "benign"]
    for request in (*requests(FRAME.iloc[[0, 1] * 3]), {"files": [as_file(".csv", FRAME)] * 3}):
        response = service.post("/predict", **request)
        assert (response.status_code, response.json()["error"]["message"][:17]) == (413, "There are 6 rows.")


def test_a_long_text_is_refused_unread_but_empty_rows_do_not_count(service):
    text = FRAME.to_csv(index=False)
    assert "over 50 lines" in service.post("/predict", content=text + '"1\n' * 50).text
    assert service.post("/predict", content=text + ",,,\r\n" * 50).status_code == 200


def test_a_stated_encoding_is_used(service):
    body = FRAME.assign(id=["Ђ1", "Ђ2"]).to_csv(index=False).encode("cp855")
    for stated in (
        {"params": {"encoding": "cp855"}},
        {"headers": {"content-type": "text/csv; charset=cp855"}},
    ):
        assert service.post("/predict", content=body, **stated).json()["predictions"][0]["sample"] == "Ђ1"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"age": 3}', "lacks"),
        (json.dumps([ROWS[0] | {"id": "\ud800"}]), "surrogate"),
        (json.dumps([ROWS[0] | {"\udfff": 1}]), "surrogate"),
        ("[" * 100_000, "not JSON"),
        ('{"age": %s}' % ("9" * 5000), "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        ('{"rows": [{"age": [1]}]}', "numbers, text or null"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_json_gets_400_and_its_cause(service, body, words):
    response = service.post("/predict", content=body, headers=JSON)
    assert response.status_code == 400
    assert words in response.json()["error"]["message"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_damaged_file_fails_alone(service, suffix):
    field, (name, content) = good = as_file(suffix, FRAME)
    answers = service.post("/predict", files=[(field, (name, content[:99])), good]).json()["predictions"]
    assert [answer["status"] == "error" for answer in answers] == [True, False, False]
    assert name in answers[0]["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps a process's memory")
def test_a_small_workbook_of_very_many_cells_is_refused_and_the_next_table_is_answered(service):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ALL100000"] = 1
    book.save(file := io.BytesIO())
    response = service.post("/predict", files={"files": ("far.xlsx", file.getvalue())})
    assert response.status_code == 413
    assert "MB to read" in response.json()["error"]["message"]
    assert service.post("/predict", json=ROWS).status_code == 200
