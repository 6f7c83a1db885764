"""Every field that changes a class or a box is applied, reported or refused."""

import json

import pytest
from PIL import Image

from morphotex.data.regions.samples import as_detection_samples
from morphotex.errors import InputError
from tests.data.files import encoded, noise
from tests.data.regions.annotated import CELL, DUST, HEADER, YOLO, boxes, coco, findings, said, voc

A = "images/a.png"
NAMES = {"classes.txt": "cell\ndust\n"}


def labelme(*shapes, **fields):
    keys = ("label", "shape_type", "points", "group_id")
    return json.dumps({"shapes": [dict(zip(keys, shape, strict=False)) for shape in shapes], **fields})


def with_tags(tags, *objects):
    return voc(*objects or (CELL, DUST)).replace("</object>", f"{tags}</object>", 1)


def yolo_ending(first, second=None):
    return "".join(
        f"{line} {end}\n" for line, end in zip(YOLO.splitlines(), (first, second or first), strict=True)
    )


DRAWN = (("cell", "rectangle", [[60, 30], [20, 10]]), ("dust", "circle", [[80, 50], [86, 58]]))
SAME = {
    "darknet": {"labels/a.txt": YOLO, "obj.data": "names = data/obj.names", "data/obj.names": "cell\ndust"},
    "names in a file": {"labels/a.txt": YOLO, "d.yaml": "names: data/x.txt", "data/x.txt": "cell\ndust"},
    "numbered names": {"labels/a.txt": YOLO, "labels/labels.txt": "1: dust\n0: cell"},
    "a table called labels.txt": {"labels/a.txt": YOLO, "labels/labels.txt": "a.png x\nb.png y", **NAMES},
    "double spaced names": {"labels/a.txt": YOLO, "classes.txt": "cell\n\ndust\n\n"},
    "numpy": {"labels/a.txt": YOLO.replace("0 0.4", "0.0e+00 4.0e-01"), **NAMES},
    "pose": {"labels/a.txt": yolo_ending("0.4 0.3 2 0 0 0", "0.9 0.9 1 0.8 0.6 1"), **NAMES},
    "pose with no flags": {"labels/a.txt": yolo_ending("0.3 0.3 0.5 0.2", "0.8 0.6 0 0"), **NAMES},
    "tracks": {"labels/a.txt": yolo_ending("1", "17"), **NAMES},
    "confident tracks": {"labels/a.txt": yolo_ending("0.9 1"), **NAMES},
    "no crowd": {"c.json": coco(iscrowd="0", ignore="false")},
    "dragged backwards": {"c.json": coco(bbox=[90, 60, -20, -20])},
    "corners": {"c.json": coco(bbox=[70, 40, 90, 60], bbox_mode=0)},
    "polygons alone": {
        "c.json": coco(bbox=[], segmentation=[[70, 40, 75, 45, 70, 45], [90, 60, 85, 55, 90, 55]])
    },
    "runs alone": {
        "c.json": coco(bbox=None, segmentation={"size": [80, 100], "counts": [5640, 20, *[60, 20] * 19]})
    },
    "parts": {"voc/a.xml": with_tags("<part><name>x</name><bndbox><xmin>1</xmin></bndbox></part>")},
    "deleted": {"voc/a.xml": with_tags("<deleted>1</deleted>", ("x", (1, 1, 9, 9)), CELL, DUST)},
    "labelme": {"json/a.json": labelme(*DRAWN, ("_background_", "polygon", [[0, 0], [9, 0], [9, 9]]))},
    "labelme by its path": {"json/7.json": labelme(*DRAWN, imagePath="..\\images\\a.png")},
    "labelme in pieces": {
        "json/a.json": labelme(
            ("cell", "polygon", [[20, 10], [30, 10], [30, 20]], 0),
            ("cell", None, [[60, 30], [50, 30], [50, 20]], 0),
            ("nucleus", "point", [[25, 15]], 0),
            ("dust", "linestrip", [[70, 40], [80, 60], [90, 50]]),
        )
    },
    "four corners": {
        "t.csv": "image,class,x1,y1,x2,y2,x3,y3,x4,y4\na,cell,20,20,40,10,60,20,40,30\n"
        "a,dust,70,50,80,40,90,50,80,60"
    },
}


@pytest.mark.parametrize("form", SAME)
def test_each_tool_s_variant_gives_the_same_boxes(read, form):
    sample = read(SAME[form]).samples[0]
    assert (sample.boxes, sample.unlocated) == ((CELL, DUST), ())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (SAME["dragged backwards"], "dragged backwards, in 1 image (images/a.png)"),
        (SAME["tracks"], "If it is an angle"),
        (SAME["pose"], "not used: keypoints"),
        (SAME["pose with no flags"], "read as a box and its keypoints"),
        (SAME["labelme in pieces"], "one label and group_id are one object"),
        ({"c.json": coco().replace("dust", "cell")}, "share a name are one class: 'cell'"),
        ({"x/a.xml": with_tags("<name>blast</name>")}, "not used: second name"),
        (SAME["parts"], "not used: part"),
        ({"labels/a.txt": "0 .2 .2 .3 .2 .3 .3"}, "were read as polygons"),
        (
            {"labels/a.txt": YOLO, "labels/classes.txt": "dust\ncell", **NAMES},
            "as in 'labels/classes.txt', not",
        ),
        ({"c.json": coco(score=0.4)}, "with a confidence"),
        ({"c.json": coco(attributes={"rotation": 30, "occluded": True})}, "the upright box round it"),
        ({"c.json": coco(attributes={"grade": "high", "rotation": 0})}, "not used: grade."),
        ({"c.json": coco(segmentation=[[1, 1, 9, 1, 9, 9]])}, "far apart"),
        ({"voc/a.xml": with_tags("<difficult>1</difficult>")}, "marked difficult"),
        ({"voc/a.xml": voc(CELL, name="b.png")}, "names another of the images"),
        ({"voc/a.xml": voc(CELL, ("Cell", DUST[1]))}, "read 'cell' as 'Cell'"),
        ({"x/a.xml": voc(CELL), "x/a.txt": YOLO}, "Pascal VOC is followed for 1 image"),
        ({"x/a.txt": YOLO, "x/b.txt": "two cells"}, "no annotations of a known format: b.txt"),
        ({"x/a.json": labelme(*DRAWN, flags={"blurred": True, "dark": False})}, "not used: blurred."),
        ({"x/a.json": labelme(*DRAWN, ("dust", "point", [[5, 5]]))}, "an object that has no box"),
    ],
)
def test_what_is_assumed_or_not_used_is_reported(read, files, message):
    assert message in said(read(files))


@pytest.mark.parametrize(
    "files",
    [
        {"x/a.xml": with_tags("<pose>Unspecified</pose><truncated>1</truncated><difficult>0</difficult>")},
        {"x/a.txt": "0 .2 .25 .4 .125 .6 .25 .4 .375", "x/train.txt": "images/a.png", **NAMES},
        {
            "c.json": coco(
                iscrowd=0, area=400, segmentation=[], attributes={"occluded": False, "rotation": 0.0}
            )
        },
        {"x/a.json": labelme(*DRAWN, version="5.5.0", flags={}, imageData=None)},
    ],
)
def test_an_ordinary_export_raises_no_doubt(read, files):
    assert not findings(read(files)).keys() & {"annotation", "note", "bad_box"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/a.txt": YOLO, "classes.txt": "cell"}, "has no class 1"),
        ({"x/a.txt": YOLO, "obj.names": "dust\ncell", **NAMES}, "give the classes different names"),
        ({"x/a.txt": YOLO, "data.yaml": "names: data/obj.names"}, "'data/obj.names', which is not there"),
        ({"x/a.txt": YOLO, "data.yaml": "names: [cell, dust"}, "cannot be read"),
        (
            {"x/a.txt": yolo_ending("0.5 0.5 2"), "data.yaml": "kpt_shape: [4, 3]"},
            "calls for 16 after the class",
        ),
        ({"x/a.txt": yolo_ending("-0.7")}, "A YOLO line is"),
        ({"c.json": coco(category_id=0)}, "category 0, but the ids are 1, 5"),
        ({"c.json": coco().replace('"id": 5', '"id": 1')}, "both have the category id 1"),
        ({"c.json": coco(bbox=[70, 40, 20, 20, 0.5])}, "give a turned box its corners"),
        ({"c.json": coco(rotation=0.5)}, "the rotation 0.5"),
        ({"x/a.xml": voc(CELL).replace("</bndbox>", "<angle>30</angle></bndbox>")}, "the angle 30"),
        ({"x/a.xml": voc(CELL).replace("<bndbox>", '<bndbox rotation="30">')}, "the rotation 30"),
        ({"c.json": coco(angle=0.5)}, "the angle 0.5, but nothing says in which unit"),
        ({"x/a.xml": voc(*[("cell", (40, 40, 9, 9))] * 3)}, "not the width and the height"),
        ({"x/a.xml": voc(CELL, width=80).replace("80</h", "100</h")}, "EXIF orientation"),
        ({"x/a.json": labelme(("cell", "star", [[1, 1], [9, 9]]))}, "Shape 1 of .* no shape of LabelMe"),
        ({"x/a.json": labelme(*DRAWN, imageHeight=40, imageWidth=50)}, "annotated at 50 x 40"),
        ({"t.csv": "image,x,y,width,height,angle\na,20,10,40,20,30"}, "column 'angle', holds '30'"),
        ({"t.csv": HEADER + "a,cell,2 mm,1 mm,6 mm,3 mm"}, "not a number of pixels"),
        ({"t.csv": "file,width,height,xmin,ymin,xmax,ymax\na,200,160,20,10,60,30"}, "annotated at 200 x 160"),
    ],
)
def test_what_cannot_be_applied_is_refused(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_each_yolo_folder_has_its_own_class_list(read):
    swapped = "1" + YOLO[1:].replace("\n1", "\n0")
    files = {
        "x/p/a.txt": YOLO,
        "x/p/classes.txt": "cell\ndust",
        "x/q/b.txt": swapped,
        "x/q/classes.txt": "dust\ncell",
    }
    assert set(boxes(read(files)).values()) == {(CELL, DUST)}
    with pytest.raises(InputError, match="has no class list, and those of the other folders differ"):
        read(files | {"x/r/c.txt": YOLO})


def test_an_image_whose_file_was_not_understood_or_whose_box_was_lost_is_no_background(read):
    assert read({"x/a.txt": YOLO, "x/b.txt": "two cells"}).ids == [A]
    assert as_detection_samples(read({"t.csv": HEADER + "a,c,20,10,60,30\nb,c,9,9,9,9"}), None).ids == [A]


def test_attributes_can_give_the_class_and_the_patient(read):
    document = json.loads(coco(attributes={"grade": "01"}))
    document["annotations"][0]["attributes"] = {"grade": 1}
    for image in document["images"]:
        image["slide"] = "S1"
    dataset = read({"c.json": json.dumps(document)}, label="Grade", group="slide")
    assert (boxes(dataset)[A], set(dataset.groups)) == ((("1", CELL[1]), ("01", DUST[1])), {"S1"})
    with pytest.raises(InputError, match=r"no field 'grad'\. Did you mean 'grade'"):
        read({"c.json": json.dumps(document)}, label="grad")


def test_previews_of_the_same_name_are_not_the_annotated_images(read):
    images = ["AnnotationsVisualization/a.png", "JPEGImages/a.png"]
    assert boxes(read({"Annotations/a.xml": voc(CELL)}, images)) == {images[1]: (CELL,)}


def test_an_orientation_that_no_size_settles_is_reported(read):
    (image := Image.fromarray(noise((80, 100)))).getexif()[274] = 3
    dataset = read({"x/a.xml": voc(CELL), A: encoded(image, exif=image.getexif())})
    assert boxes(dataset)[A] == (CELL,)
    assert "data.regions_orientation=stored" in said(dataset)


@pytest.mark.parametrize(
    ("name", "encoding"), [("红细胞", "gbk"), ("эритроцит", "cp1251"), ("año", "ISO-8859-1")]
)
def test_the_encoding_of_annotations_can_be_declared_or_stated(read, name, encoding):
    text = voc((name, CELL[1]))
    declared = f'<?xml version="1.0" encoding="{encoding}"?>{text}'
    assert boxes(read({"x/a.xml": declared.encode(encoding)}))[A] == ((name, CELL[1]),)
    assert boxes(read({"x/a.xml": text.encode(encoding)}, encoding=encoding))[A] == ((name, CELL[1]),)
    with pytest.raises(InputError, match="state its encoding with --encoding"):
        read({"x/a.xml": text.encode(encoding)})


@pytest.mark.parametrize("declared", ["utf-8", "UTF-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_xml_is_read_in_any_form_of_unicode_whichever_it_declares(read, declared, encoding):
    text = f'<?xml version="1.0" encoding="{declared}"?>{voc(("红细胞", CELL[1]))}'
    assert boxes(read({"x/a.xml": text.encode(encoding)}))[A] == (("红细胞", CELL[1]),)


@pytest.mark.parametrize(("encoding", "stated"), [("utf-8-sig", None), ("utf-16", None), ("gbk", "gbk")])
def test_json_is_unicode_unless_a_code_page_is_stated(read, encoding, stated):
    text = labelme(DRAWN[0]).replace(CELL[0], "红细胞")
    assert boxes(read({"x/a.json": text.encode(encoding)}, encoding=stated))[A] == (("红细胞", CELL[1]),)


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco(iscrowd=1)},
        {"c.json": coco(attributes={"is_crowd": "True"})},
        {"x/a.xml": with_tags("<ignore>1</ignore>", DUST, CELL)},
        {"x/a.json": labelme(DRAWN[0], ("__ignore__", *DRAWN[1][1:]))},
        {"t.csv": HEADER.strip() + ",IsGroupOf\na,cell,20,10,60,30,0\na,dust,70,40,90,60,1"},
    ],
)
def test_a_crowd_is_neither_an_object_nor_background(read, files):
    dataset = as_detection_samples(read(files), None)
    assert (dataset.samples[0].boxes, dataset.samples[0].ignored) == ((CELL,), (DUST[1],))
    assert findings(dataset)["annotation"] == (A,)


def test_yolo_s_class_names_stay_text(read):
    assert boxes(read({"x/a.txt": YOLO, "data.yaml": "names: [yes, 010]"}))[A] == (
        ("yes", CELL[1]),
        ("010", DUST[1]),
    )
