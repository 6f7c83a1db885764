import os
import sys

import pytest

import morphotex
from morphotex.data.companions import find_images
from morphotex.errors import InputError
from tests.data.files import contents, encoded, finding, noise, read, write
from tests.studies import texture_folder

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and free file names")


def test_any_name_and_letter_case_loads(tmp_path):
    names = ["Öl/a, b [1]=x.JPG", "Öl/b.Tiff", "细胞/(c).BMP", "细胞/${d}.pgm", "细胞/e.v2.webp"]
    before = contents(write(tmp_path, names))
    dataset = read(tmp_path)
    assert dataset.ids == sorted(names)
    assert dataset.classes == {"Öl": 2, "细胞": 3}
    assert dataset.findings == ()
    assert contents(tmp_path) == before


def test_clutter_is_passed_over(tmp_path):
    clutter = (
        "a/._1.png __MACOSX/a/1.png .cache/1.png a/.ipynb_checkpoints/1.png a/thumbs/1.png a/1_thumb.png"
    )
    write(tmp_path, f"a/1.png b/1.png {clutter}")
    for note in ("a/Thumbs.db", "a/notes.txt", "README", "b/.DS_Store"):
        (tmp_path / note).write_text("x")
    dataset = read(tmp_path)
    assert dataset.ids == ["a/1.png", "b/1.png"]
    assert [finding.files for finding in dataset.findings] == [("a/1_thumb.png", "a/thumbs/1.png")]
    assert [image.name for image in find_images([tmp_path])] == [tmp_path / "a/1.png", tmp_path / "b/1.png"]


def test_spellings_of_a_class_are_one_class(tmp_path):
    names = ["train/Not ckd/1.png", "train/Not ckd/2.png", "test/not  CKD/3.png", "train/\u00d6l/1.png"]
    dataset = read(write(tmp_path, [*names, "train/\u00d6l/2.png", "test/O\u0308l/3.png"]))
    assert dataset.classes == {"Not ckd": 3, "\u00d6l": 3}
    assert "'Not ckd' and 'not CKD'" in finding(dataset, "class_spelling").message


def test_classes_can_be_renamed_merged_and_required_to_be_large(tmp_path):
    write(tmp_path, "1/a.png 2/a.png 3/a.png 3/b.png 4/a.png")
    dataset = read(tmp_path, classes={1: "low", 2: "low"}, smallest_class=2)
    assert dataset.classes == {"3": 2, "low": 2}
    assert finding(dataset, "small_class").files == ("4/a.png",)


def test_classes_can_be_omitted(tmp_path):
    dataset = read(write(tmp_path, "Normal/1.png a/1.png b/1.png"), omit=["normal", "absent"])
    assert dataset.classes == {"a": 1, "b": 1}
    assert finding(dataset, "omitted_class").files == ("Normal/1.png",)


def test_a_class_folder_without_images_is_pointed_out(tmp_path):
    (write(tmp_path, "a/1.png b/1.png") / "c").mkdir()
    assert finding(read(tmp_path), "empty_folder").files == ("c",)


def test_a_picture_of_a_foreign_format_is_a_sample_so_that_it_gets_reported(tmp_path):
    (write(tmp_path, "a/1.png") / "a/2.HEIC").write_bytes(b"x")
    assert read(tmp_path).ids == ["a/1.png", "a/2.HEIC"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("nowhere", {}, "does not exist"),
        ("empty", {}, "which is empty"),
        ("notes", {}, "holds 1 .pdf file"),
        ("flat", {}, "--labels '.*flat.labels.csv'"),
        ("flat/1.png", {}, "is one image"),
        ("photos.zip", {}, "morphotex data add"),
        ("good", {"group": "patient"}, "--group-pattern"),
        ("good", {"labels": "gone.csv"}, "'gone.csv' is neither"),
    ],
)
def test_bad_input_is_explained(tmp_path, path, options, message):
    write(tmp_path, "flat/1.png good/a/1.png good/b/1.png")
    (tmp_path / "empty").mkdir()
    for name in ("notes/a.pdf", "flat/labels.csv", "photos.zip"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=message):
        read(tmp_path / path, **options)


def test_nesting_has_a_limit(tmp_path):
    with pytest.raises(InputError, match="64 levels"):
        read(write(tmp_path, ["d/" * 70 + "1.png"]))


@posix
def test_links_are_followed_but_not_in_circles_and_pipes_are_not_read(tmp_path):
    data = write(tmp_path, "data/a/1.png elsewhere/1.png") / "data"
    (data / "b").symlink_to(tmp_path / "elsewhere")
    (data / "a/up").symlink_to(data)
    (data / "a/2.png").symlink_to("gone.png")
    os.mkfifo(data / "a/3.png")
    digests = {sample.id: bool(sample.digest) for sample in read(data).samples}
    assert digests == {"a/1.png": True, "a/2.png": False, "b/1.png": True}


@posix
def test_a_name_that_is_not_utf8_gets_an_id_that_can_be_written(tmp_path):
    (write(tmp_path, "a/1.png") / os.fsdecode(b"a/\xd6l.png")).write_bytes(encoded(noise()))
    sample = read(tmp_path).samples[1]
    assert sample.id.encode() == rb"a/\udcd6l.png"
    assert sample.path.exists()


def test_find_images_keeps_files_as_given_and_names_an_empty_folder(tmp_path):
    write(tmp_path, "a/2.png a/1.png")
    found = find_images([tmp_path / "a/2.png", tmp_path / "gone.png", tmp_path / "a"])
    assert [path.name for path, *_ in found] == ["2.png", "gone.png", "1.png", "2.png"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no image in"):
        find_images([tmp_path / "empty"])


def test_a_table_s_classes_can_be_renamed_omitted_and_required_to_be_large(tmp_path):
    (tmp_path / "t.csv").write_text("urea,class\n1.5,a\n2.5,b\n3.5,c\n4.5,c\n5.5,d\n")
    dataset = read(tmp_path / "t.csv", classes={"a": "low", "b": "low"}, omit=["c"], smallest_class=2)
    assert (dataset.classes, dataset.table.values.tolist()) == ({"low": 2}, [[1.5], [2.5]])
    assert finding(dataset, "omitted_class").message.startswith("Left out 2 rows of class 'c'")


def test_images_taken_for_thumbnails_are_listed(tmp_path):
    folder = texture_folder(tmp_path / "hands", ("index", "ring", "thumbs"), count=2)
    (finding,) = morphotex.load_dataset(folder, workspace=tmp_path).findings
    assert (finding.kind, finding.files) == ("thumbnails", ("thumbs/image000.png", "thumbs/image001.png"))


def test_class_folders_and_patient_folders_are_text(tmp_path):
    for label in ("1", "1,000"):
        texture_folder(tmp_path / label, [f"{len(label)}.{number}" for number in range(1, 21)], count=2)
    dataset = morphotex.load_dataset(tmp_path)
    assert (dataset.classes, len(set(dataset.groups))) == ({"1": 40, "1,000": 40}, 40)
