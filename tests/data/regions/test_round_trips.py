"""What globox, pycocotools, OpenCV and Pillow write is read back as they mean it."""

import base64
import json
import math

import cv2
import globox
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pycocotools import mask as rle

from tests.data.files import encoded
from tests.data.regions.annotated import boxes, read_files, voc

NAMES = ["cell", "01", "1", "no", "a & <b>", "größe", "细胞"]
seeds = st.integers(0, 2**32 - 1)


def random_box(rng, rows=80, columns=100):
    top, left = int(rng.integers(1, rows - 12)), int(rng.integers(1, columns - 12))
    return top, left, int(rng.integers(top + 4, rows)), int(rng.integers(left + 4, columns))


def extent(mask):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return top, left, top + height, left + width


def only_box(root, files, **options):
    ((_, box),) = read_files(root, files, images=["a.png"], **options).samples[0].boxes
    return box


def coco_of(annotation):
    annotation = {"image_id": 1, "category_id": 1, **annotation}
    return json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [annotation]})


@pytest.mark.parametrize("form", ["voc", "coco", "labelme", "yolo"])
@given(seed=seeds)
def test_boxes_and_classes_come_back_from_globox(tmp_path_factory, form, seed):
    rng, root = np.random.default_rng(seed), tmp_path_factory.mktemp(form)
    truth = {
        image: {(str(rng.choice(NAMES)), random_box(rng)) for _ in range(rng.integers(least, 5))}
        for image, least in (("1.png", 1), ("01.png", 0), ("é b.png", 0))
    }
    shift = form == "voc"  # VOC counts pixels from 1.
    written = globox.AnnotationSet(
        globox.Annotation(
            image,
            (100, 80),
            [
                globox.BoundingBox(label=name, xmin=left + shift, ymin=top + shift, xmax=right, ymax=bottom)
                for name, (top, left, bottom, right) in sorted(objects)
            ],
        )
        for image, objects in truth.items()
    )
    (out := root / "out").mkdir()
    order = rng.permutation(NAMES).tolist()
    if form == "yolo":
        written.save_yolo_v5(out, label_to_id={name: order.index(name) for name in NAMES})
        (root / "data.yaml").write_text(f"names: [{', '.join(order)}]", encoding="utf-8")
    elif form == "coco":
        written.save_coco(out / "instances.json", auto_ids=True)
    else:
        (written.save_pascal_voc if form == "voc" else written.save_labelme)(out)
    found = boxes(read_files(root, {}, images=list(truth), regions=out))
    assert {image: set(objects) for image, objects in found.items()} == truth


@given(seed=seeds)
def test_a_run_length_mask_has_the_box_that_pycocotools_gives(tmp_path_factory, seed):
    rng, mask = np.random.default_rng(seed), np.zeros((80, 100), np.uint8, order="F")
    for top, left, bottom, right in (random_box(rng) for _ in range(rng.integers(1, 4))):
        mask[top * rng.integers(2) : bottom + 80 * rng.integers(2), left:right] = 1
    packed = rle.encode(mask)
    left, top, width, height = rle.toBbox(packed)
    text = coco_of({"segmentation": {"size": [80, 100], "counts": packed["counts"].decode()}})
    assert only_box(tmp_path_factory.mktemp("rle"), {"a.json": text}) == (
        top,
        left,
        top + height,
        left + width,
    )


@given(seed=seeds)
def test_a_turned_box_encloses_the_corners_that_opencv_gives(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    x, y, width, height, degrees = rng.uniform([35, 30, 5, 5, 1], [65, 50, 35, 35, 359]).round(2).tolist()
    corners = cv2.boxPoints(((x, y), (width, height), degrees)).astype(float)
    left, top = x - width / 2, y - height / 2
    turned = f"<cx>{x}</cx><cy>{y}</cy><w>{width}</w><h>{height}</h><angle>{math.radians(degrees)}</angle>"
    rotation = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    forms = {
        "cvat.json": coco_of({"bbox": [left, top, width, height], "attributes": {"rotation": degrees}}),
        "detectron.json": coco_of({"bbox": [x, y, width, height, degrees], "bbox_mode": 4}),
        "cvat/a.xml": voc(("cell", (top, left, top + height, left + width))).replace(
            "</object>", f"<attributes>{rotation}</attributes></object>"
        ),
        "rolabelimg/a.xml": f"<annotation><object><robndbox>{turned}</robndbox></object></annotation>",
        "obb/a.txt": "0 " + " ".join(map(str, (corners / (100, 80)).ravel())),
        "a.json": json.dumps(
            {"shapes": [{"label": "", "shape_type": "rotation", "points": corners.tolist()}]}
        ),
        "t.csv": f"image,cx,cy,width,height,angle_deg\na,{x},{y},{width},{height},{degrees}\n",
    }
    expected = pytest.approx([*corners.min(axis=0)[::-1], *corners.max(axis=0)[::-1]], abs=0.02)
    for name, text in forms.items():
        assert only_box(tmp_path_factory.mktemp("turned"), {name: text}) == expected, name


@pytest.mark.parametrize("keypoints", [0, 2, 3])
@given(seed=seeds, stated=st.booleans(), trailing=st.sampled_from(["", " 0.87", " 0.87 12"]))
def test_ultralytics_outlines_and_poses_give_their_boxes(tmp_path_factory, keypoints, seed, stated, trailing):
    rng, lines, truth = np.random.default_rng(seed), [], []
    for count in range(3, 9):
        top, left, bottom, right = box = random_box(rng)
        points = rng.uniform((left, top), (right, bottom), (5 if keypoints else count, 2))
        if keypoints:
            values = np.array(
                [(left + right) / 200, (top + bottom) / 160, (right - left) / 100, (bottom - top) / 80]
            )
            points = np.column_stack([points / (100, 80), rng.integers(0, 3, 5)])[:, :keypoints]
            values = np.append(values, points)
        else:
            points[:2] = (left, top), (right, bottom)
            values = (rng.permutation(points) / (100, 80)).ravel()
        lines.append("0 " + " ".join(f"{value:g}" for value in values) + trailing)
        truth.append(box)
    files = {"labels/a.txt": "\n".join(lines)}
    # Nothing in its numbers proves that a line with no visibilities is a pose.
    if keypoints and (stated or keypoints == 2):
        files["data.yaml"] = f"kpt_shape: [5, {keypoints}]"
    found = read_files(tmp_path_factory.mktemp("yolo"), files, images=["a.png"]).samples[0].boxes
    assert [box for _, box in found] == sorted(set(truth))


@given(seed=seeds)
def test_a_labelme_mask_has_the_box_of_its_pixels(tmp_path_factory, seed):
    rng, mask = np.random.default_rng(seed), np.zeros((80, 100), np.uint8)
    top, left, bottom, right = random_box(rng)
    mask[top + rng.integers(2) : bottom, left : right - rng.integers(2)] = 1
    shape = {
        "label": "cell",
        "shape_type": "mask",
        "points": [[left, top], [right - 1, bottom - 1]],
        "mask": base64.b64encode(encoded(mask[top:bottom, left:right])).decode(),
    }
    assert only_box(tmp_path_factory.mktemp("mask"), {"a.json": json.dumps({"shapes": [shape]})}) == extent(
        mask
    )


@given(seed=seeds, orientation=st.integers(2, 8))
def test_boxes_on_stored_pixels_turn_as_pillow_turns_the_image(tmp_path_factory, seed, orientation):
    top, left, bottom, right = box = random_box(np.random.default_rng(seed))
    mask = np.zeros((80, 100), np.uint8)
    mask[top:bottom, left:right] = 255
    (image := Image.fromarray(mask)).getexif()[274] = orientation
    files = {"voc/a.xml": voc(("cell", box)), "a.png": encoded(image, exif=image.getexif())}
    # The stated size tells only if the sides are swapped.
    stated = "auto" if orientation > 4 else "stored"
    found = only_box(tmp_path_factory.mktemp("exif"), files, regions_orientation=stated)
    assert found == extent(np.array(ImageOps.exif_transpose(image)))
