import pytest

import morphotex
from tests.studies import texture_folder


@pytest.fixture
def with_table(tmp_path):
    images = sorted(path.relative_to(tmp_path).as_posix() for path in texture_folder(tmp_path).rglob("*.png"))

    def read(header, row, *overrides, first=0):
        lines = [header, *(row(name, number) for number, name in enumerate(images) if number >= first)]
        (tmp_path / "notes.csv").write_text("\n".join(lines))
        return morphotex.load_dataset(tmp_path, *overrides)

    return read


def kinds(dataset):
    return [finding.kind for finding in dataset.findings]


def patients(name, number):
    return f"{name},{name[0]},P{number // 3},site{number % 2}"


def test_its_patients_and_further_columns_are_used_and_no_image_is_lost(with_table):
    dataset = with_table("file,kind,patient,site", patients, first=3)
    assert (len(dataset), len(set(dataset.groups)), kinds(dataset)) == (30, 12, ["groups"])
    assert "notes.csv" in dataset.findings[0].message
    assert dataset.samples[-1].extras == {"site": "site1"}


def test_it_is_only_pointed_out_if_nothing_is_to_be_inferred(with_table):
    dataset = with_table("file,kind,patient,site", patients, "data.infer_groups=false")
    assert (len(set(dataset.groups)), kinds(dataset)) == (30, ["unused_table"])


def test_its_labels_are_pointed_out_and_not_followed(with_table):
    dataset = with_table("file,label", lambda name, number: f"{name},{'xyz'[number % 3]}")
    assert (list(dataset.classes), kinds(dataset)) == (["coarse", "fine"], ["unused_table"])
    assert dataset.findings[0].message.endswith("--labels notes.csv")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("reagent,litres", lambda _, number: f"buffer {number},0.5"),
        ("sample,predicted,status", lambda name, _: f"{name},fine,ok"),
        ("", lambda *_: ""),
    ],
)
def test_other_tables_are_passed_over(with_table, header, row):
    assert not with_table(header, row).findings
