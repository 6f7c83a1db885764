import json

import pytest

from tests.patients import QUICK, write_cases, write_clinic
from tests.studies import cross_validated


@pytest.fixture(scope="module")
def lesions(tmp_path_factory, client):
    folder, new = tmp_path_factory.mktemp("lesions"), tmp_path_factory.mktemp("new")
    write_cases(folder, 24, 3)
    model = cross_validated(folder, *QUICK, labels="labels.csv", case="lesion").model
    table = write_cases(new, 2, 3, seed=1)
    files = [("files", (file.removeprefix("images/"), (new / file).read_bytes())) for file in table["file"]]
    return client(model, files=6, rows=6), files, table, {each.sample: each for each in model.predict(new)}


def answers(response):
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def test_a_request_is_one_case_and_is_pictured_by_its_deciding_image(lesions):
    service, files, table, expected = lesions
    (answer,) = answers(service.post("/predict?pictures=true", files=files[3:]))
    assert answer["probabilities"] == pytest.approx(expected[table["lesion"][3]].probabilities)
    (spot,) = table.index[table["spot"]]
    assert answer["deciding_images"][0]["image"] == files[spot][1][0]
    assert (
        answer["picture"]
        == answers(service.post("/predict?pictures=true", files=[files[spot]]))[0]["picture"]
    )


@pytest.mark.parametrize("way", ["fields", "table"])
def test_fields_or_a_table_tell_several_cases_apart(lesions, way):
    service, files, table, expected = lesions
    sent = {"files": files, "data": {"case": table["lesion"].tolist()}}
    if way == "table":
        sent = {"files": [*files, ("labels", ("visit.csv", table[::-1].to_csv(index=False, sep=";")))]}
    found = {each["sample"]: each["probabilities"] for each in answers(service.post("/predict", **sent))}
    assert found == {name: pytest.approx(each.probabilities) for name, each in expected.items()}


def test_columns_come_as_json_or_as_a_table_and_are_never_left_out(client, tmp_path):
    table = write_clinic(tmp_path, 60, marker=3)
    model = cross_validated(tmp_path, *QUICK, labels="labels.csv", columns="marker,sex").model
    service, row = client(model), table.iloc[1]
    image = [("files", (row["file"], (tmp_path / row["file"]).read_bytes()))]
    (expected,) = model.predict(tmp_path / row["file"], labels=table)
    for sent in (
        {"files": image, "data": {"labels": json.dumps(row[["marker", "sex"]].to_dict())}},
        {"files": [*image, ("labels", ("few.csv", table[:3].to_csv(index=False)))]},
    ):
        (answer,) = answers(service.post("/predict", **sent))
        assert answer["probabilities"] == pytest.approx(expected.probabilities)
    assert "also takes marker, sex" in service.post("/predict", files=image).json()["error"]["message"]
    assert (
        service.post("/predict", files=[*image, ("labels", ("all.csv", table.to_csv()))]).status_code == 413
    )
    assert [column["name"] for column in service.get("/model").json()["columns"]] == ["marker", "sex"]
