"""Numbered masks, class images and points, as users save them."""

import json

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import morphotex
from morphotex.errors import ConfigError, ImageError, InputError
from morphotex.io.image_ref import ImageRef
from morphotex.io.instances import read_instances
from morphotex.masks.numbered import numbered
from morphotex.masks.values import MaskValues
from tests.audit import planted
from tests.studies import save_image

POINTS = (("blast", (6, 5, 6, 5)), ("lymphocyte", (20, 30.5, 20, 30.5)))


def squares(across=18, gap=0):
    """Return a grid of squares, numbered from 1, that touch unless they have a ``gap``."""
    labels = np.kron(np.arange(1, across**2 + 1).reshape(across, -1), np.pad(np.ones((7, 7), int), (0, gap)))
    return np.pad(labels, 6)


def load(root, shape, *overrides, **options):
    for name in "ab":
        save_image(root / f"images/{name}.png", np.random.default_rng(0).integers(0, 255, shape, np.uint8))
    return morphotex.load_dataset(root, "task=instances", *overrides, workspace=root.parent, **options)


def read(root, mask, suffix=".png"):
    for name in "ab":
        (root / "masks").mkdir(parents=True, exist_ok=True)
        if isinstance(mask, Image.Image):
            mask.save(root / f"masks/{name}{suffix}")
        else:
            (tifffile.imwrite if suffix == ".tif" else save_image)(root / f"masks/{name}{suffix}", mask)
    dataset = load(root, np.shape(mask)[:2], masks="masks/{stem}.*")
    return read_instances(dataset.samples[0].image, dataset.decoding)


def same_objects(first, second):
    pairs = set(zip(first.ravel().tolist(), second.ravel().tolist(), strict=True))
    return (0, 0) in pairs and len(pairs) == len(np.unique(first)) == len(np.unique(second))


def coloured(labels, ground):
    colours = np.random.default_rng(0).integers(30, 226, (labels.max() + 1, 3), np.uint8)
    colours[0] = ground
    return colours[labels]


def paletted(labels):
    image = Image.fromarray(np.where(labels, (labels - 1) % 7 + 1, 0).astype(np.uint8))
    image.putpalette(coloured(np.arange(8), 0).tobytes())
    return image


@pytest.mark.parametrize(
    ("saved", "suffix"),
    [
        (lambda labels: labels.astype(np.uint16), ".png"),
        (lambda labels: (labels * 199).astype(np.uint16), ".tif"),
        (lambda labels: (labels * 1_000_003).astype(np.uint32), ".tif"),
        (lambda labels: labels.astype(np.float32), ".tif"),
        (lambda labels: np.where(labels, (labels - 1) % 255 + 1, 0).astype(np.uint8), ".png"),
        (lambda labels: coloured(labels, 0), ".png"),
        (lambda labels: coloured(labels, 255), ".png"),
        (paletted, ".png"),
    ],
    ids=["16 bits", "gaps", "32 bits", "floats", "wrapped", "colours", "on white", "few colours"],
)
def test_324_touching_objects_are_read_however_they_are_saved(tmp_path, saved, suffix):
    assert same_objects(read(tmp_path / "data", saved(squares()), suffix), squares())


@pytest.mark.parametrize(("ground", "value"), [(0, 1), (0, 255), (255, 0)])
def test_each_blob_of_a_binary_mask_is_an_object(tmp_path, ground, value):
    mask = np.where(labels := squares(5, gap=4), value, ground).astype(np.uint8)
    assert same_objects(read(tmp_path / "data", mask), labels)


def test_jpeg_is_harmless_to_a_binary_mask_and_refused_for_a_numbered_one(tmp_path):
    labels = squares(5, gap=4).repeat(3, axis=0).repeat(3, axis=1)
    assert same_objects(read(tmp_path / "binary", np.uint8(255) * (labels > 0), ".jpg"), labels)
    with pytest.raises(ImageError, match="saved as JPEG"):
        read(tmp_path / "numbered", (labels * 10).astype(np.uint8), ".jpg")


def test_a_cut_object_stays_one_but_a_number_used_far_apart_is_two(tmp_path):
    labels = squares(4, gap=2)
    mask = np.where(labels == 16, 1, labels).astype(np.uint8)
    mask[labels == 6] = labels[labels == 6] = 6 * (np.arange(49) % 7 != 3)
    assert same_objects(read(tmp_path / "data", mask), labels)


def test_empty_masks_ignored_pixels_and_a_file_for_each_object(tmp_path):
    labels, root = squares(2), tmp_path / "data"
    save_image(root / "masks/b/empty.png", np.zeros_like(labels, np.uint8))
    for number in range(1, 5):
        save_image(root / f"masks/a/{number}.png", np.uint8(255) * (labels == number))
    dataset = load(root, labels.shape, masks="masks/{stem}/*.png")
    first, second = (read_instances(sample.image, dataset.decoding) for sample in dataset.samples)
    assert same_objects(first, labels)
    assert not second.any()
    labels[:3] = -1
    np.testing.assert_array_equal(read(tmp_path / "ignoring", labels.astype(np.int16), ".tif"), labels)


@given(st.permutations(range(1, 17)), st.integers(1, 4000))
def test_the_objects_do_not_depend_on_their_numbers(order, step):
    mask = np.r_[0, order][squares(4)] * step
    assert same_objects(numbered(MaskValues.of_array(mask), mask > 0), squares(4))


def with_classes(root, classes, *overrides):
    for name in "ab":
        save_image(root / f"masks/{name}.png", squares(2).astype(np.uint8))
        save_image(root / f"types/{name}.png", classes.astype(np.uint8))
    return load(root, (26, 26), *overrides, masks="masks/{stem}.png", mask_classes="types/{stem}.png")


def test_an_object_takes_the_class_of_most_of_its_pixels(tmp_path):
    classes = np.array([0, 2, 1, 0, 3])[squares(2)]
    classes[6:8] = 0
    classes[8:10, 6:13] = 1
    dataset = with_classes(tmp_path / "data", classes, "data.classes={2:blast}", "data.omit=[3]")
    assert dataset.ids == ["images/a.png", "images/b.png"]
    assert dataset.samples[0].boxes == (("blast", (6, 6, 13, 13)), ("1", (6, 13, 13, 20)))
    named = with_classes(tmp_path / "data", np.array([0, 2, 1, 0, 3])[squares(2)], "data.classes={0:other}")
    assert [name for name, _ in named.samples[0].boxes] == ["2", "1", "other", "3"]


def test_class_images_that_cannot_serve_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.png.*is 9 x 8 but its mask is 26 x 26"):
        with_classes(tmp_path / "data", np.ones((8, 9)))
    with pytest.raises(InputError, match="gives the objects 0 different values"):
        with_classes(tmp_path / "data", np.zeros((26, 26)))
    with pytest.raises(InputError, match=r"--mask-classes 'kinds/.*finds no file"):
        load(tmp_path / "data", (26, 26), masks="masks/{stem}.png", mask_classes="kinds/{stem}.png")
    with pytest.raises(ConfigError, match="Give those"):
        load(tmp_path / "data", (26, 26), mask_classes="types/{stem}.png")


COUNTER = (
    "<CellCounter_Marker_File><Image_Properties><Image_Filename>a.png</Image_Filename></Image_Properties>"
    "<Marker_Data><Marker_Type><Type>1</Type><Name>blast</Name><Marker><MarkerX>5</MarkerX>"
    "<MarkerY>6</MarkerY></Marker></Marker_Type><Marker_Type><Type>2</Type><Name>lymphocyte</Name><Marker>"
    "<MarkerX>30.5</MarkerX><MarkerY>20</MarkerY></Marker></Marker_Type></Marker_Data></CellCounter_Marker_File>"
)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("points.csv", "image,x,y,class\na.png,5,6,blast\na.png,30.5,20,lymphocyte\n"),
        ("points.csv", "Image;X;Y;Label\r\na;5;6;blast\r\na;30,5;20;lymphocyte\r\n"),
        (
            "points.tsv",
            "Image\tName\tClassification\tCentroid X px\tCentroid Y px\n"
            "a.png\tc1\tblast\t5\t6\na.png\tc2\tlymphocyte\t30.5\t20\n",
        ),
        ("points/a.png-points.tsv", "x\ty\tclass\tname\n5\t6\tblast\tc1\n30.5\t20\tlymphocyte\tc2\n"),
        (
            "points/Results_a.csv",
            " ,Type,Slice,X,Y,X(µm),Y(µm)\n1,blast,1,5,6,1,2\n2,lymphocyte,1,30.5,20,3,4\n",
        ),
        ("points.csv", " ,Label,X,Y,Counter\n1,a.png:0006-0005,5,6,blast\n2,a.png,30.5,20,lymphocyte\n"),
        ("points/CellCounter_a.xml", COUNTER),
    ],
)
def test_points_are_read_as_programs_export_them(tmp_path, file, text):
    (path := tmp_path / "data" / file).parent.mkdir(parents=True)
    path.write_text(text, encoding="utf-8")
    regions = file.partition("/")[0]
    assert load(tmp_path / "data", (40, 40), regions=regions).samples[0].boxes == POINTS
    with pytest.raises(InputError, match="use task=instances"):
        morphotex.load_dataset(tmp_path / "data", workspace=tmp_path, regions=regions)


def test_micrometres_need_the_size_of_a_pixel(tmp_path):
    (root := tmp_path / "data").mkdir()
    rows = "Image,Class,Centroid X µm,Centroid Y µm\n{0},blast,2.5,3\n{0},lymphocyte,15.25,10\n"
    pixels = np.zeros((40, 40), np.uint8)
    tifffile.imwrite(root / "c.tif", pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    (root / "points.csv").write_text(rows.format("c.tif"), encoding="utf-8")
    assert load(root, (40, 40), regions="points.csv").samples[0].boxes == POINTS
    (root / "points.csv").write_text(rows.format("a.png"), encoding="utf-8")
    with pytest.raises(InputError, match=r"micrometres, but 'images/a\.png'"):
        load(root, (40, 40), regions="points.csv")


def test_points_of_another_scale_and_broken_answers_are_refused(tmp_path):
    (root := tmp_path / "data").mkdir()
    (root / "points.csv").write_text("image,x,y\na.png,5,6\na.png,300,200\n")
    with pytest.raises(InputError, match="outside their images"):
        load(root, (40, 40), regions="points.csv")
    (root / "found.json").write_text(json.dumps([{"sample": "a.png", "status": "ok", "boxes": [{"top": 1}]}]))
    with pytest.raises(InputError, match="lacks a number"):
        load(root, (40, 40), regions="found.json")


@pytest.mark.parametrize("folder", ["instances", "masks"])
def test_both_kinds_of_bbbc039_masks_give_its_2067_nuclei(real_data, tmp_path, folder):
    images, template = real_data / "bbbc039_nuclei/images", f"../{folder}/{{stem}}.png"
    dataset = morphotex.load_dataset(images, "task=instances", masks=template, workspace=tmp_path)
    assert sum(read_instances(sample.image, dataset.decoding).max() for sample in dataset.samples) == 2067


def test_consep_s_tiles_are_grouped_by_field_unasked_and_have_their_classes(real_data, tmp_path):
    options = {
        "masks": "../instances/{stem}.png",
        "mask_classes": "../types/{stem}.png",
        "workspace": tmp_path,
    }
    dataset = morphotex.check(real_data / "consep_cells/images", "task=instances", **options).dataset
    fields = {(sample.id.rpartition("_")[0], sample.group) for sample in dataset.samples}
    assert (len(dataset), len(fields), len(set(dataset.groups))) == (164, 41, 41)
    classes = [name for sample in dataset.samples for name, _ in sample.boxes]
    assert np.unique(classes, return_counts=True)[1].tolist() == [361, 1637, 2688, 2599]


@pytest.mark.parametrize("task", ["segment", "detect"])
def test_the_tiles_of_a_field_stay_together_in_other_tasks_with_no_labels(tmp_path, task):
    rng, rows = np.random.default_rng(0), ["image,top,left,bottom,right"]
    for field in range(24):
        for place, tile in enumerate(planted.tiles(rng, planted.film(rng))):
            name, mask = f"f{field}_{place}.png", np.zeros(tile.shape[:2], np.uint8)
            mask[5:25, 5 + place : 25 + field] = 255
            save_image(tmp_path / "images" / name, tile)
            save_image(tmp_path / "masks" / name, mask)
            rows.append(f"{name},5,{5 + place},25,{25 + field}")
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    marks = {"masks": "../masks/{stem}.png"} if task == "segment" else {"regions": tmp_path / "boxes.csv"}
    dataset = morphotex.check(tmp_path / "images", f"task={task}", workspace=tmp_path, **marks).dataset
    fields = {(sample.id.partition("_")[0], sample.group) for sample in dataset.samples}
    assert len(fields) == len(set(dataset.groups)) == 24 < len(dataset)


def test_a_mask_may_have_colours_that_the_surveyed_ones_lack(tmp_path):
    for name in "ab":
        save_image(tmp_path / f"data/masks/{name}.png", coloured(squares(3), 255))
    decoding = load(tmp_path / "data", (33, 33), masks="masks/{stem}.png").decoding
    assert same_objects(read_instances(ImageRef(b"", coloured(squares(), 255)), decoding), squares())


def test_a_folder_of_tables_may_have_an_empty_one_for_an_empty_image(tmp_path):
    (folder := tmp_path / "data/points").mkdir(parents=True)
    (folder / "a.csv").write_text("x,y,class\n5,6,blast\n30.5,20,lymphocyte\n")
    (folder / "b.csv").write_text("x,y,class\n")
    dataset = load(tmp_path / "data", (40, 40), regions="points")
    assert [sample.boxes for sample in dataset.samples] == [POINTS, ()]
