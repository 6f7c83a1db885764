import pandas as pd
import pytest

from morphotex.errors import InputError
from tests.data.files import by_id, finding, partition, read, write

FILES = "001.bmp 002.bmp 010.bmp 011.bmp"
LABELS = {"001.bmp": "cat", "002.bmp": "dog", "010.bmp": "dog", "011.bmp": "cat"}


def labelled(root, table, files=FILES, **options):
    (root / "labels.csv").write_bytes(table.encode())
    return read(write(root / "images", files), labels=root / "labels.csv", **options)


@pytest.mark.parametrize(
    "table",
    [
        "image,label\n010,dog\n001,cat\n011,cat\n002,dog\n",
        "\ufeffLabel;Image ID\r\ncat;1\r\ndog;2\r\ndog;10\r\ncat;11\r\n",
        "Study of 3 May\n\nfile\tanimal\n001.bmp\tcat\n002.bmp\tdog \n010.bmp\tdog\n011.bmp\tcat\n",
        "001.bmp,cat\n002.bmp,dog\n010.bmp,dog\n011.bmp,cat\n",
        ",id,class\n0,11.0,cat\n1,10.0,dog\n2,1.0,cat\n3,2.0,dog\n",
        "No.,image,age,class\n1,2,11,dog\n2,1,10,cat\n10,11,2,cat\n11,10,1,dog\n",
        "patient_id,sample,class\n2,1,cat\n1,2,dog\n11,10,dog\n10,11,cat\n",
        "filename, cat, dog\n001.bmp, 1, 0\n002.bmp, 0, 1\n010.bmp, 0, 1\n011.bmp, 1, 0\n",
        "Image Name,cat,dog\n1,X,\n2,,X\n10,,x\n11,X,\n",
        "image,label\n1,cat\n1,cat\n2,dog\n10,dog\n11,Cat\n",
    ],
)
def test_a_table_gives_the_same_labels_however_it_is_saved(tmp_path, table):
    assert by_id(labelled(tmp_path, table), "label") == LABELS


@pytest.mark.parametrize(("suffix", "save"), [("xlsx", "to_excel"), ("parquet", "to_parquet")])
def test_typed_tables_lose_no_id_with_their_zeros(tmp_path, suffix, save):
    frame = pd.DataFrame({"image": [1.0, 2.0, 10.0, 11.0], "label": list(LABELS.values())})
    getattr(frame, save)(write(tmp_path, FILES) / f"labels.{suffix}", index=False)
    assert by_id(read(tmp_path, labels=f"labels.{suffix}"), "label") == LABELS


@pytest.mark.parametrize("two", ["2", "2.0", '"2,00"', "2.0e+00"])
def test_a_numbered_class_has_one_name(tmp_path, two):
    assert labelled(tmp_path, f"image,label\n1,{two}\n2,{two}\n10,3\n11,3\n").classes == {"2": 2, "3": 2}


def test_leftovers_are_listed_on_both_sides(tmp_path):
    dataset = labelled(tmp_path, "image,label\n10,dog\n7,cat\n1,cat\n2,n/a\n")
    assert by_id(dataset, "label") == {"001.bmp": "cat", "010.bmp": "dog"}
    assert finding(dataset, "unlisted").files == ("011.bmp",)
    assert finding(dataset, "unlabelled").files == ("002.bmp",)
    assert "'7' (line 3)" in finding(dataset, "unmatched_row").message


def test_an_image_with_two_labels_is_left_out(tmp_path):
    dataset = labelled(tmp_path, "image,label\n1,cat\n2,dog\n10,dog\n11,cat\n1,dog\n")
    assert finding(dataset, "label_conflict").files == ("001.bmp",)
    assert "001.bmp" not in dataset.ids


def test_patients_parts_and_sites_are_read_unasked(tmp_path):
    table = (
        "file,Patient ID,site,split,label\n"
        "1,P1,north,train,cat\n2,p1,north,Train,dog\n10,P2,south,val,dog\n11,P3,south,test,cat\n"
    )
    dataset = labelled(tmp_path, table)
    assert partition(dataset) == {"001.bmp 002.bmp"}
    assert [sample.part for sample in dataset.samples] == ["train", "train", "valid", "test"]
    assert dataset.samples[2].extras == {"site": "south"}
    assert partition(labelled(tmp_path, table, group="Site")) == {"001.bmp 002.bmp", "010.bmp 011.bmp"}
    assert not partition(labelled(tmp_path, table, infer_groups=False))


def test_a_patient_written_only_on_the_first_of_their_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no value, or two, in column 'patient'.*002\.bmp"):
        labelled(tmp_path, "file,patient,label\n1,P1,cat\n2,,dog\n10,P2,dog\n11,P3,cat\n")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ("ab/1.png ab/2.png cd/1.png ef/1.png", {}),
        ("ab_1.png ab_2.png cd_1.png ef_1.png", {"group_pattern": "(.+)_"}),
    ],
)
def test_a_row_a_patient_labels_and_groups_all_their_images(tmp_path, files, options):
    dataset = labelled(tmp_path, "patient,diagnosis\ncd,well\nab,ill\nef,well\n", files, **options)
    assert list(dataset.labels) == ["ill", "ill", "well", "well"]
    assert list(dataset.groups) == ["ab", "ab", "cd", "ef"]


@pytest.mark.parametrize(
    ("folder", "groups"), [("case{}", 4), ("{}", 4), ("site2/case{}", 4), ("images_part_{}", 0)]
)
def test_folders_are_groups_when_they_look_like_patients(tmp_path, folder, groups):
    files = [f"{folder.format(n // 2 + 1)}/{n}.png" for n in range(8)]
    table = "file,label\n" + "".join(f"{n}.png,{'ab'[n % 2]}\n" for n in range(8))
    assert len(partition(labelled(tmp_path, table, files))) == groups


def test_patient_folders_are_not_classes_when_a_column_could_be(tmp_path):
    table = "file,grade\n" + "".join(f"p{n}/x.png,{'ab'[n % 2]}\n" for n in range(4))
    assert labelled(tmp_path, table, [f"p{n}/x.png" for n in range(4)]).classes == {"a": 2, "b": 2}


def test_a_table_may_add_only_patients_to_class_folders(tmp_path):
    dataset = labelled(tmp_path, "file,who\nx,1\ny,1\nz,2\n", "a/x.png b/y.png b/z.png", group="who")
    assert (dataset.classes, partition(dataset)) == ({"a": 1, "b": 2}, {"a/x.png b/y.png"})


def test_a_table_that_contradicts_the_folders_is_followed_with_a_note(tmp_path):
    dataset = labelled(tmp_path, "file,label\nx,a\ny,a\nz,b\n", "a/x.png b/y.png b/z.png")
    assert dataset.classes == {"a": 2, "b": 1}
    assert finding(dataset, "label_mismatch").files == ("b/y.png",)


def test_two_columns_that_could_name_the_images_are_not_guessed_between(tmp_path):
    table = "left,right,label\n1,2,cat\n2,1,dog\n10,11,dog\n11,10,cat\n"
    with pytest.raises(InputError, match=r"data\.key=COLUMN"):
        labelled(tmp_path, table)
    assert by_id(labelled(tmp_path, table, key="left"), "label") == LABELS


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("name,label\nx,cat\ny,dog\n", {}, "No column .* 001.bmp.* name = 'x'"),
        ("name,class\nx,1\ny,2\nz,1\nw,2\n", {}, "No column"),
        ("row,image,class\n1,x.jpg,a\n2,y.jpg,b\n10,z.jpg,a\n11,w.jpg,b\n", {}, "No column"),
        ("file,label\n1,\n2,\n", {}, "'label' .* is empty"),
        ("file,a,b\n1,x,y\n2,y,z\n", {}, "--label COLUMN.*file, a, b"),
        ("file,grade\n1,x\n2,y\n", {"label": "grad"}, "Did you mean 'grade'"),
        ("file,grade\n1,x\n2,y\n", {"group": "patient"}, "no column 'patient'"),
        ("file,class\n1,x\n2,y\n", {"group": "class"}, "both the label and the group"),
    ],
)
def test_a_table_that_does_not_fit_is_explained(tmp_path, table, options, message):
    with pytest.raises(InputError, match=message):
        labelled(tmp_path, table, **options)


@pytest.mark.parametrize("heading", ["anon_patient_id", "bcr_patient_barcode", "case", "slide_id"])
def test_a_few_patients_or_slides_are_groups(tmp_path, heading):
    table = f"file,{heading},label\n" + "".join(f"x{n}.png,{n // 2},{'ab'[n // 6]}\n" for n in range(12))
    dataset = labelled(tmp_path, table, [f"x{n}.png" for n in range(12)])
    assert by_id(dataset, "group") == {f"x{n}.png": str(n // 2) for n in range(12)}


TICKED = "image,age,cat,dog,spotted\n1,3,X,,X\n2,5,,X,X\n10,4,,x,\n11,9,X,,\n"


def test_a_column_for_each_class_is_named_beside_other_columns_and_read_when_stated(tmp_path):
    with pytest.raises(InputError, match="ticked columns is a class, say so with --label 'cat,dog'"):
        labelled(tmp_path, TICKED)
    assert by_id(labelled(tmp_path, TICKED, label="cat, Dog"), "label") == LABELS


def test_a_row_with_no_tick_has_no_label_and_one_with_two_is_refused(tmp_path):
    dataset = labelled(tmp_path, TICKED.replace("4,,x", "4,,"), label="cat,dog", smallest_class=1)
    assert finding(dataset, "unlabelled").files == ("010.bmp",)
    with pytest.raises(InputError, match="line 4, marks both 'cat' and 'dog'"):
        labelled(tmp_path, TICKED.replace("4,,x", "4,X,x"), label="cat,dog")
    with pytest.raises(InputError, match="line 4, column 'dog', holds 'perhaps'"):
        labelled(tmp_path, TICKED.replace("4,,x", "4,,perhaps"), label="cat,dog")


def test_a_folder_for_each_case_is_no_class(tmp_path):
    files = [f"IMD{n}/IMD{n}_Image/IMD{n}.bmp" for n in range(4)]
    table = "Image Name,Nevus,Melanoma\nIMD0,X,\nIMD1,,X\nIMD2,X,\nIMD3,,X\n"
    assert labelled(tmp_path, table, files).classes == {"Melanoma": 2, "Nevus": 2}
    with pytest.raises(InputError, match="which column holds the class"):
        labelled(tmp_path, table.replace("IMD3,", "IMD3,X"), files)
