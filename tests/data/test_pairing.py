from pathlib import Path

import pytest

from morphotex.data.companions import find_images, masks_of
from morphotex.errors import InputError
from tests.data.files import by_id, finding, read, square, write

CELLS = [(label, stem) for label in "ab" for stem in ("1", "10", "x (2)")]
LAYOUTS = [
    ("{0}/{1}.png", "{0}/{1}_mask.png", "{stem}_mask.png"),
    ("{0}/{1}.BMP", "{0}/{1}-d.bmp", "{stem}-d.bmp"),
    ("{0}/{1}.bmp", "{0}/{1}.png", "{stem}.png"),
    ("{0}/{1}.png", "{0}/outline_{1}.tif", "outline_{stem}.tif"),
    ("{0}/{1}.png", "{0}/{1}.png.tif", "{stem}.png.tif"),
    ("{0}/{1}.png", "{0}/masks/{1}.png", "masks/{stem}.png"),
    ("{0}/images/{1}.png", "{0}/GT/{1}_1.png", "../GT/{stem}_1.png"),
    ("images/{0}/{1}.jpg", "masks/{0}/{1}.png", "../../masks/{folder}/{stem}.png"),
]


def laid_out(root, image, mask):
    pairs = {image.format(*cell): mask.format(*cell) for cell in CELLS}
    write(write(root, pairs), pairs.values(), square())
    return pairs


@pytest.mark.parametrize(("image", "mask", "template"), LAYOUTS)
def test_masks_are_set_aside_and_the_suggested_template_finds_them(tmp_path, image, mask, template):
    pairs = laid_out(tmp_path, image, mask)
    dataset = read(tmp_path)
    assert by_id(dataset, "mask") == dict.fromkeys(pairs)
    assert dataset.classes == {"a": 3, "b": 3}
    assert f"--masks '{template}'" in finding(dataset, "masks").message
    paths = {tmp_path / image: tmp_path / mask for image, mask in pairs.items()}
    assert {sample.path: sample.mask for sample in read(tmp_path, masks=template).samples} == paths
    assert masks_of([image.name for image in find_images([tmp_path])], template) == {
        path: [mask] for path, mask in paths.items()
    }


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{0}/image_{1}.png", "{0}/mask_{1}.png"),
        ("{0}/{1}_img.png", "{0}/{1}_label.png"),
        ("{0}/{1}.png", "{0}/{1}m.png"),
        ("{0}/{1}.png", "TrainMasks/{0}/{1}.png"),
        ("{0}/{1}.png", "outlines/{0}/{1}.png"),
        ("{0}/images/{1}.png", "{0}/1st_manual/{1}.png"),
        ("{0}/imagesTr/{1}_0000.png", "{0}/labelsTr/{1}.png"),
        ("{0}/scan {1}.png", "ground truth/{0} {1}.png"),
    ],
)
def test_masks_are_set_aside_under_other_names_too(tmp_path, image, mask):
    pairs = laid_out(tmp_path, image, mask)
    assert read(tmp_path).ids == sorted(pairs)


def test_photographs_named_like_masks_are_images(tmp_path):
    names = ["gloves/1.png", "gloves/1_2.png", "gloves/1.bmp", "masks/1.png", "masks/mask_7.png"]
    assert read(write(tmp_path, names)).ids == sorted(names)


def test_flat_images_can_be_kept(tmp_path):
    laid_out(tmp_path, "{0}/{1}.png", "{0}/{1}_dapi.png")
    assert (len(read(tmp_path)), len(read(tmp_path, infer_masks=False))) == (6, 12)


def test_second_masks_and_masks_without_an_image_are_not_images(tmp_path):
    pairs = laid_out(tmp_path, *LAYOUTS[0][:2])
    write(tmp_path, "a/1_mask_1.png a/99_mask.png", square())
    assert read(tmp_path).ids == sorted(pairs)
    dataset = read(tmp_path, masks="{stem}_mask.png")
    assert dataset.ids == sorted(pairs)
    assert finding(dataset, "unused_mask").files == ("a/99_mask.png",)


@pytest.mark.parametrize("template", ["masks/{stem}.png", "../masks/{stem}.*", "..\\masks\\{stem}.PNG"])
def test_a_template_is_tried_from_both_folders_in_any_case(tmp_path, monkeypatch, template):
    write(write(tmp_path, "images/1.jpg"), "masks/1.png", square())
    assert by_id(read(tmp_path, False, masks=template), "mask") == {"images/1.jpg": tmp_path / "masks/1.png"}
    monkeypatch.chdir(tmp_path)
    assert masks_of([Path("images/1.jpg")], template) == {Path("images/1.jpg"): [Path("masks/1.png")]}


def test_a_mask_outside_the_data_is_hashed(tmp_path):
    write(tmp_path, "images/1.png")
    digests = set()
    for value in (255, 1):
        write(tmp_path, "masks/1.png", square(value=value))
        digests.add(read(tmp_path / "images", False, masks="../masks/{name}").samples[0].mask_digest)
    assert len(digests) == 2


def test_a_column_can_name_the_mask(tmp_path):
    write(write(tmp_path, "1.png 2.png"), "outlines/x.png outlines/y.png", square())
    (tmp_path / "t.csv").write_text("file,label,roi file\n1.png,a,outlines/y.png\n2.png,b,outlines/x.png\n")
    dataset = read(tmp_path, labels="t.csv", masks="{roi file}")
    assert [sample.mask.name for sample in dataset.samples] == ["y.png", "x.png"]


def test_missing_masks_stop_a_classifier_but_not_a_segmenter(tmp_path):
    laid_out(tmp_path, *LAYOUTS[0][:2])
    (tmp_path / "b/10_mask.png").unlink()
    with pytest.raises(InputError, match=r"1 of the 3 images of class 'b' have no mask .*b/10\.png"):
        read(tmp_path, masks="{stem}_mask.png")
    assert finding(read(tmp_path, False, masks="{stem}_mask.png"), "missing_mask").files == ("b/10.png",)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{stem}_gt.png", "found by --masks '{stem}_mask.png'"),
        ("{stme}_mask.png", "Did you mean 'stem'"),
        ("{stem.__class__}.png", "has no field"),
        ("masks", "found by --masks '{stem}_mask.png'"),
        ("*_mask.png", "the same mask, 'a/10_mask.png', to both"),
        ("*{stem}*.png", "two \\* in one name"),
    ],
)
def test_a_wrong_template_is_explained(tmp_path, template, message):
    laid_out(tmp_path, *LAYOUTS[0][:2])
    with pytest.raises(InputError, match=message):
        read(tmp_path, masks=template)
