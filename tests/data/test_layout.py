import pytest

from morphotex.errors import InputError
from tests.data.files import by_id, finding, partition, read, write


@pytest.mark.parametrize(
    "pattern",
    [
        "{}/1.png",
        "{}/images/1.png",
        "images/{}/1.png",
        "{}/raw/1.png",
        "Dataset_2021/{}/1.png",
        "{0}/{0}/1.png",
        "train/{}/1.png",
        "export/Test/{}/1.png",
    ],
)
def test_the_class_is_found_through_wrapping_folders(tmp_path, pattern):
    names = {pattern.format(label): label for label in ("cat", "dog")}
    dataset = read(write(tmp_path, names))
    assert (by_id(dataset, "label"), partition(dataset)) == (names, set())


@pytest.mark.parametrize(
    "pattern", ["{part}/{label}", "{label}/{part}", "seg_{part}/{label}", "{part} set/{label}"]
)
def test_a_given_split_is_recorded(tmp_path, pattern):
    parts = {"Training": "train", "val": "valid", "test": "test"}
    expected = {
        pattern.format(part=written, label=label) + "/1.png": (label, part)
        for written, part in parts.items()
        for label in ("cat", "dog")
    }
    dataset = read(write(tmp_path, expected))
    assert {sample.id: (sample.label, sample.part) for sample in dataset.samples} == expected
    assert not partition(dataset)


@pytest.mark.parametrize("classes", [("control", "test"), ("invalid", "valid"), ("car", "train")])
@pytest.mark.parametrize("parts", [[""], ["train/", "test/"]])
def test_classes_may_be_named_like_parts(tmp_path, classes, parts):
    write(tmp_path, [f"{part}{label}/1.png" for part in parts for label in classes])
    assert read(tmp_path).classes == dict.fromkeys(classes, len(parts))


def test_images_outside_the_classes_are_left_out_and_listed(tmp_path):
    dataset = read(write(tmp_path, "train/a/1.png train/b/1.png test/9.png to_predict/1.png figure.png"))
    assert dataset.classes == {"a": 1, "b": 1}
    listed = {file for each in dataset.findings if each.kind == "unlabelled" for file in each.files}
    assert listed == {"test/9.png", "to_predict/1.png", "figure.png"}


def test_a_patient_folder_is_a_group_across_classes_and_parts(tmp_path):
    write(tmp_path, "train/a/p1/1.png train/a/p1/left/2.png test/b/P1/3.png train/b/p2/1.png train/b/2.png")
    assert partition(read(tmp_path)) == {"test/b/P1/3.png train/a/p1/1.png train/a/p1/left/2.png"}
    assert not partition(read(tmp_path, infer_groups=False))


def test_numbered_experiments_are_groups_and_not_parts(tmp_path):
    dataset = read(write(tmp_path, "a/test1/1.png a/test1/2.png b/test2/1.png"))
    assert partition(dataset) == {"a/test1/1.png a/test1/2.png"}
    assert not any(sample.part for sample in dataset.samples)


def test_a_patient_is_found_below_a_magnification(tmp_path):
    write(tmp_path, "a/40X/patient1/1.png a/100X/patient1/1.png a/40X/patient2/1.png b/40X/patient3/1.png")
    assert partition(read(tmp_path)) == {"a/100X/patient1/1.png a/40X/patient1/1.png"}


def test_patients_may_come_before_classes(tmp_path):
    dataset = read(
        write(tmp_path, [f"{patient}/{label}/1.png" for patient in range(8863, 8868) for label in "01"])
    )
    assert dataset.classes == {"0": 5, "1": 5}
    assert "8863/0/1.png 8863/1/1.png" in partition(dataset)
    assert "data.layout=class/group" in finding(dataset, "layout").message
    assert len(read(tmp_path, layout="class/group").classes) == 5


def test_the_order_of_levels_can_be_stated(tmp_path):
    dataset = read(write(tmp_path, "north/a/1.png north/b/1.png south/a/1.png"), layout="group/class")
    assert (dataset.classes, partition(dataset)) == ({"a": 2, "b": 1}, {"north/a/1.png north/b/1.png"})


def test_one_class_s_patients_are_not_taken_for_classes(tmp_path):
    assert read(write(tmp_path, "benign/p1/1.png benign/p2/1.png")).classes == {"benign": 2}


def test_patient_folders_are_groups_when_there_are_no_classes(tmp_path):
    dataset = read(write(tmp_path, [f"case_{n}/{i}.png" for n in range(4) for i in "xy"]), labelled=False)
    assert (dataset.classes, len(partition(dataset))) == ({}, 4)


@pytest.mark.parametrize("other", ["holdout", "testA", "external_test", "eval"])
def test_a_part_may_have_a_less_usual_name(tmp_path, other):
    dataset = read(write(tmp_path, [f"{part}/{label}/1.png" for part in ("train", other) for label in "ab"]))
    assert dataset.classes == {"a": 2, "b": 2}
    assert by_id(dataset, "part")[f"{other}/a/1.png"] == ("valid" if other == "eval" else "test")


@pytest.mark.parametrize("source", ["fold{}", "Site {}", "patient{}", "2024-01-0{}"])
def test_sources_above_the_classes_are_groups(tmp_path, source):
    dataset = read(write(tmp_path, [f"{source.format(n)}/{label}/1.png" for n in "12" for label in "abc"]))
    assert (dataset.classes, set(dataset.groups)) == (dict.fromkeys("abc", 2), set(map(source.format, "12")))


@pytest.mark.parametrize("pattern", ["{zoom}/{label}/K{label}{n}", "{label}/{zoom}/K{label}{n}"])
def test_a_magnification_is_neither_class_nor_group(tmp_path, pattern):
    folders = [pattern.format(zoom=z, label=c, n=n) for z in ("40X", "100X") for c in "ab" for n in "12"]
    dataset = read(write(tmp_path, [f"{folder}/1.png" for folder in folders]))
    assert (dataset.classes, set(dataset.groups)) == ({"a": 4, "b": 4}, {"Ka1", "Ka2", "Kb1", "Kb2"})


@pytest.mark.parametrize("classes", [("CIN1", "CIN2"), ("01_TUMOR", "02_STROMA"), ("100X", "40X")])
def test_numbered_classes_are_found_in_a_lone_folder(tmp_path, classes):
    write(tmp_path, [f"export/{label}/1.png" for label in classes])
    assert read(tmp_path).classes == dict.fromkeys(classes, 1)


def test_magnifications_are_the_classes_when_only_patients_lie_below(tmp_path):
    assert read(write(tmp_path, "10x/p1/1.png 40x/p2/1.png")).classes == {"10x": 1, "40x": 1}


def test_two_levels_that_could_each_be_the_classes_are_not_guessed_between(tmp_path):
    write(tmp_path, "north/ill/1.png north/well/1.png south/ill/1.png south/well/1.png")
    with pytest.raises(InputError, match=r"north, south hold the same subfolders, ill, well.*data\.layout"):
        read(tmp_path)
    assert read(tmp_path, layout="group/class").classes == {"ill": 2, "well": 2}
    assert read(tmp_path, layout="class/group").classes == {"north": 2, "south": 2}


def test_patients_are_found_below_a_folder_that_every_class_has(tmp_path):
    write(tmp_path, "a/raw/K1/1.png a/raw/K1/2.png a/raw/K2/1.png b/raw/K3/1.png figure.png")
    assert partition(read(tmp_path)) == {"a/raw/K1/1.png a/raw/K1/2.png"}
