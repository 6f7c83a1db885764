import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.data.load import read_dataset
from morphotex.data.options import DataOptions
from morphotex.data.regions.from_masks import mask_boxes
from morphotex.data.regions.samples import as_detection_samples, as_region_samples, regions_of
from morphotex.errors import InputError
from morphotex.model.inputs import image_refs
from tests.data.regions.annotated import CELL, DUST, EXPECTED, HEADER, YOLO, boxes, coco, findings, voc

FORMS = {
    "voc": {"voc/a.xml": voc(CELL, DUST, name="stale.jpg"), "voc/b.xml": voc(name="b.png")},
    "voc under other names": {"voc/1.xml": voc(DUST, CELL), "voc/2.xml": voc(name="b.png")},
    "coco": {"coco.json": coco()},
    "coco in a folder": {"annotations/instances.json": "\ufeff" + coco()},
    "yolo": {"labels/a.txt": YOLO, "labels/classes.txt": "cell\ndust\n"},
    "yolo with data.yaml": {"labels/a.txt": YOLO, "labels/b.txt": "", "data.yaml": "names: [cell, dust]"},
    "yolo from windows": {"labels/a.txt": "\ufeff" + YOLO.replace("\n", "\r\n"), "obj.names": "cell\r\ndust"},
    "yolo polygon": {
        "labels/a.txt": "0 .2 .125 .6 .2 .3 .375\n1 0.8 0.625 0.2 0.25 0.97",
        "data.yaml": "names: {0: cell, 1: dust}",
    },
    "corners": {"t.csv": HEADER + "a.png,cell,20,10,60,30\na.png,dust,70,40,90,60\nb.png,,,,,\n"},
    "typed": {
        "t.csv": HEADER
        + "a.png,cell,60,30,20,10\nA.PNG ,dust,70,40,90,60\na,Dust,70,40,90,60\na,dust,70,40,90,60"
    },
    "image size beside corners": {
        "t.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na,100,80,cell,20,10,60,30\n"
        "a,100,80,dust,70,40,90,60"
    },
    "sizes": {
        "t.csv": "File Name;X;Y;Width;Height;Label\nC:\\x\\images\\a.png;20,0;10;40;20;cell\n"
        "a.png;70;40;20;20;dust"
    },
    "centres": {
        "t.tsv": "image\tx_center\ty_center\tw\th\tname\na\t40\t20\t40\t20\tcell\na\t80\t50\t20\t20\tdust"
    },
    "fractions": {"t.csv": HEADER + "a.png,cell,0.2,0.125,0.6,0.375\na.png,dust,0.7,0.5,0.9,0.75\n"},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_boxes(read, form):
    assert boxes(read(FORMS[form])) == EXPECTED


def test_circles_can_count_rows_from_the_bottom(read):
    dataset = read({"t.csv": "image,class,x,y,radius\na,dust,80,30,10\n"}, regions_origin="bottom-left")
    assert boxes(dataset)["images/a.png"] == (DUST,)


def test_folders_tell_images_of_one_name_apart(read):
    files = {"labels/train/a.txt": YOLO, "labels/val/a.txt": YOLO[:20], "classes.txt": "cell\ndust"}
    dataset = read(files, images=["images/train/a.png", "images/val/a.png"])
    assert boxes(dataset) == {"images/train/a.png": (CELL, DUST), "images/val/a.png": (CELL,)}


def test_an_image_with_no_voc_file_is_left_out_but_one_missing_from_a_table_is_background(read):
    dataset = read({"voc/a.xml": voc(CELL), "voc/c.xml": voc(CELL, name="c.png")})
    assert dataset.ids == ["images/a.png"]
    assert findings(dataset).items() >= {"unannotated": ("images/b.png",), "missing_image": ("c",)}.items()
    dataset = read({"t.csv": HEADER + "a.png,cell,20,10,60,30\n"})
    assert (len(dataset), findings(dataset)["no_region"]) == (2, ("images/b.png",))


def test_unlisted_images_are_no_background_when_the_regions_are_plainly_incomplete(read):
    images = ["train/a.png", "train/b.png", "test/c.png"]
    assert read({"labels/a.txt": YOLO}, images=images).ids == images[:2]
    assert read({"t.csv": HEADER + "a,cell,20,10,60,30\nc,,,,,\n"}, images=images).ids == images[::-2]


def test_classes_of_boxes_can_be_renamed_and_omitted(read):
    dataset = read(FORMS["coco"], classes={"Cell": "blast"}, omit=["dust"])
    assert boxes(dataset)["images/a.png"] == (("blast", CELL[1]),)


def test_boxes_are_cut_at_the_edge_and_dots_are_dropped(read):
    dataset = read({"t.csv": HEADER + "a,cell,-5,70,20,90\nb,cell,9,9,9,9\n"})
    assert boxes(dataset) == {"images/a.png": (("cell", (70, 0, 80, 20)),), "images/b.png": ()}
    assert findings(dataset)["bad_box"] == ("images/b.png",)


def test_an_image_with_an_unboxed_object_is_no_background_for_that_class(read):
    dataset = read({"coco.json": coco(image_id=8, bbox=None)})
    assert as_detection_samples(dataset, None).ids == ["images/a.png"]
    assert boxes(as_detection_samples(dataset, "Cell")) == {"images/a.png": (CELL,), "images/b.png": ()}


def test_mias_rows_count_from_the_bottom_and_films_pair_into_patients(read):
    info = "mdb001 G CIRC B 535 425 197\nmdb002 G CALC M *NOTE 3*\nmdb003 D NORM \nmdb004 F CIRC M 100 900 4"
    dataset = read({"Info.txt": info}, images=[f"mdb00{n}.png" for n in range(1, 5)], shape=(1024, 1024))
    assert dataset.samples[0].boxes == (("benign", (401.5, 338.5, 795.5, 732.5)),)
    assert np.unique(dataset.groups, return_inverse=True)[1].tolist() == [0, 0, 1, 1]
    assert as_detection_samples(dataset, None).ids == ["mdb001.png", "mdb003.png", "mdb004.png"]


def test_regions_keep_their_images_patient_and_gain_a_margin_inside_the_image(read):
    table = (
        "patient,image,class,x1,y1,x2,y2\np1,a,cell,20,8,60,48\np1,a,dust,94,70,98,74\np1,b,cell,0,0,80,80\n"
    )
    regions = as_region_samples(read({"t.csv": table}, group="patient"))
    assert [(sample.id, sample.label, sample.region) for sample in regions.samples] == [
        ("images/a.png#1", "cell", (3, 15, 53, 65)),
        ("images/a.png#2", "dust", (56, 80, 80, 100)),
        ("images/b.png#1", "cell", (0, 0, 80, 90)),
    ]
    assert set(regions.groups) == {"p1"}


def test_regions_for_prediction_are_cut_as_in_training(read):
    dataset = read(FORMS["coco"])
    found = regions_of([sample.path for sample in dataset.samples], dataset.root / "coco.json")
    assert list(found.values()) == [[sample.region for sample in as_region_samples(dataset).samples], []]


def test_regions_for_prediction_may_have_a_stated_encoding(read):
    text = voc(("болен", CELL[1]))
    dataset = read({"voc/a.xml": text.encode("cp1251")}, encoding="cp1251")
    ((_, ref),) = image_refs(dataset.samples[0].path, regions=dataset.root / "voc", encoding="cp1251")
    assert ref.region == as_region_samples(dataset).samples[0].region


def test_positive_chooses_the_class_to_find(read):
    dataset = read(FORMS["coco"])
    assert boxes(as_detection_samples(dataset, "dust"))["images/a.png"] == (DUST,)
    with pytest.raises(InputError, match="Did you mean 'cell'"):
        as_detection_samples(dataset, "cel")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"voc/a.xml": voc(CELL, width=200)}, "is 100 x 80 pixels, but was annotated at 200 x 80"),
        ({"voc/a.xml": voc(CELL)[:-9]}, r"a\.xml' is not well-formed"),
        ({"voc/a.xml": voc(CELL).replace("60", "sixty")}, "Object 1 of"),
        ({"voc/a.xml": "<annotations/>"}, "not a Pascal VOC file"),
        ({"coco.json": "{"}, "not valid JSON"),
        ({"coco.json": "[]"}, "not a COCO file"),
        ({"coco.json": coco(image_id=9)}, "image 9, which is not listed"),
        ({"coco.json": coco(bbox=[1, 2])}, "not a COCO file"),
        ({"labels/a.txt": "0 40 20 40 20"}, "line 1, is '0 40 20 40 20'"),
        ({"labels/notes.md": "hello"}, "holds no Pascal VOC"),
        ({"t.csv": "image,a,b\na,1,2\n"}, "no columns that make a box; it has image, a, b"),
        ({"t.csv": HEADER + "a,cell,20,10,60,30\na,cell,20,,60,30\n"}, "line 3, column 'ymin'"),
        ({"t.csv": HEADER + "a,cell,20,10,60,30\na,cell,2O,10,60,30\n"}, "holds '2O'"),
        ({"t.csv": HEADER + "a,cell,20,10,60,30\n,cell,20,10,60,30\n"}, "line 3, column 'image'"),
        ({"t.csv": HEADER + "a,cell,200,100,600,300\n"}, "mostly outside"),
        ({"t.csv": HEADER + "z,cell,20,10,60,30\n"}, "names no image"),
    ],
)
def test_bad_regions_get_a_message_that_names_the_cause(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_a_name_that_fits_two_files_is_refused(read):
    with pytest.raises(InputError, match="several files could be meant"):
        read({"t.csv": HEADER + "a.png,cell,20,10,60,30\n"}, images=["x/a.png", "y/a.png"])


@given(st.lists(st.tuples(*[st.integers(4, 14)] * 2), max_size=4))
def test_each_piece_of_a_mask_is_a_box_but_a_speck_is_not(sizes):
    mask = np.zeros((20, 90), np.uint8)
    mask[19, 89] = 1
    expected = [(2, 20 * n, 2 + height, 20 * n + width) for n, (height, width) in enumerate(sizes)]
    for top, left, bottom, right in expected:
        mask[top:bottom, left:right] = 1
    assert mask_boxes(mask) == expected


def test_the_lesions_sample_is_stable_and_its_masks_agree_with_its_table(tmp_path):
    masked, tabled = (
        as_detection_samples(
            read_dataset(DataOptions(sample="lesions", **source), samples_dir=tmp_path), None
        )
        for source in ({"masks": "{stem}_mask.png"}, {"regions": "boxes.csv"})
    )
    assert boxes(masked) == boxes(tabled)
    assert (len(masked), sum(map(len, boxes(masked).values())), len(set(masked.groups))) == (70, 60, 35)
    assert masked.version == "f4ffbd79b4c646b0b523bfc12c9b6da1.dir"


def test_the_real_sets_hold_what_their_makers_list(real_data, tmp_path):
    bccd, mias = (
        as_region_samples(
            read_dataset(DataOptions(path=real_data / name, regions=file), samples_dir=tmp_path)
        )
        for name, file in (("bccd", "Annotations"), ("mias", "Info.txt"))
    )
    assert bccd.classes == {"Platelets": 104, "RBC": 1062, "WBC": 104}
    assert (mias.classes, len(set(mias.groups))) == ({"benign": 68, "malignant": 51}, 104)


def patients_table(*patients):
    rows = (
        f"{image},{patient},cell,20,10,60,30\n" for image, patient in zip("abcdef", patients, strict=True)
    )
    return {"t.csv": "image,patient,class,xmin,ymin,xmax,ymax\n" + "".join(rows)}


def test_a_patient_column_is_read_as_a_label_table_s_is(read):
    images = [f"images/{name}.png" for name in "abcdef"]
    table = patients_table("P1", "p1", "P2", "P2", "P3", "P 3")
    assert np.unique(read(table, images).groups, return_inverse=True)[1].tolist() == [1, 1, 2, 2, 0, 0]
    assert len(set(read(table, images, infer_groups=False).groups)) == 6
    with pytest.raises(InputError, match="no value, or two, in column 'patient'"):
        read(patients_table("P1", "", "P2", "", "P3", ""), images)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_yolo_files_may_be_saved_in_a_windows_encoding(read, encoding):
    files = {"labels/a.txt": "0 0.4 0.25 0.4 0.25\n", "labels/b.txt": "", "labels/classes.txt": "hématie\n"}
    dataset = read({name: text.encode(encoding) for name, text in files.items()})
    assert boxes(dataset) == {"images/a.png": (("hématie", CELL[1]),), "images/b.png": ()}


@pytest.mark.parametrize("line", ["cell 0.5 0.5 0.2 0.2", "0,0.5,0.5,0.2,0.2"])
def test_a_miswritten_yolo_file_does_not_make_its_image_background(read, line):
    with pytest.raises(InputError, match=r"b\.txt', line 1, .* A YOLO line is"):
        read({"labels/a.txt": "0 0.5 0.5 0.2 0.2", "labels/b.txt": line})
