"""Masks are paired with their images as public data sets lay them out, and never by a guess."""

import re
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from morphotex.data.companions import find_images, masks_of
from morphotex.data.listings import WILDCARD, Listing
from morphotex.errors import InputError
from morphotex.model.inputs import image_refs
from tests.data.files import finding, read, square, write

NUMBERS = (1, 2, 3, 10, 11, 21)

#: The image of case `n`, its masks, the masks that are not meant, and the template to be offered first.
LAYOUTS = {
    "DRIVE": (
        "{part}/images/{n:02}_{part}.tif",
        "{part}/1st_manual/{n:02}_manual1.gif",
        "{part}/mask/{n:02}_{part}_mask.gif|{part}/2nd_manual/{n:02}_manual2.gif",
        "../1st_manual/{stem[0]}_manual1.gif",
    ),
    "PH2": (
        "IMD{n:03}/IMD{n:03}_Dermoscopic_Image/IMD{n:03}.bmp",
        "IMD{n:03}/IMD{n:03}_lesion/IMD{n:03}_lesion.bmp",
        "IMD{n:03}/IMD{n:03}_roi/IMD{n:03}_R1_Label{n}.bmp",
        "../{stem}_lesion/{stem}_lesion.bmp",
    ),
    "ISIC": (
        "ISIC_{part}_Data/ISIC_{n:07}.jpg",
        "ISIC_{part}_Part1_GroundTruth/ISIC_{n:07}_segmentation.png",
        "ISIC_{part}_Data/ISIC_{n:07}_superpixels.png",
        "../{folder[:2]}_Part1_GroundTruth/{stem}_segmentation.png",
    ),
    "STARE": (
        "stare-images/im{n:04}.ppm",
        "labels-ah/im{n:04}.ah.ppm",
        "labels-vk/im{n:04}.vk.ppm",
        "../labels-ah/{stem}.ah.ppm",
    ),
    "CHASE": ("Image_{n:02}L.jpg", "Image_{n:02}L_1stHO.png", "Image_{n:02}L_2ndHO.png", "{stem}_1stHO.png"),
    "Kvasir": ("images/{hash}.jpg", "masks/{hash}.jpg", "", "../masks/{stem}.jpg"),
    "GlaS": ("{part}_{n}.bmp", "{part}_{n}_anno.bmp", "", "{stem}_anno.bmp"),
    "Montgomery": (
        "CXR_png/MCUCXR_{n:04}_0.png",
        "ManualMask/leftMask/MCUCXR_{n:04}_0.png|ManualMask/rightMask/MCUCXR_{n:04}_0.png",
        "",
        "../ManualMask/*Mask/{stem}.png",
    ),
    "BUSI": ("a/a ({n}).png", "a/a ({n})_mask.png|a/a ({n})_mask_1.png", "", "{stem}_mask.png"),
    "Data Science Bowl": (
        "{hash}/images/{hash}.png",
        "{hash}/masks/a{hash:.9}.png|{hash}/masks/b{n}f.png",
        "",
        "../masks/*.png",
    ),
    "Cell Tracking": (
        "0{half}/t{step:03}.tif",
        "0{half}_GT/SEG/man_seg{step:03}.tif",
        "",
        "../{folder}_GT/SEG/man_seg{stem[1]}.tif",
    ),
    "nnU-Net": ("imagesTr/case_{n}_0000.png", "labelsTr/case_{n}.png", "", "../labelsTr/{stem[:2]}.png"),
    "Cellpose": ("{hash}_img.png", "{hash}_masks.png", "", "{stem[:-1]}_masks.png"),
    "padding": ("images/img{n:03}.png", "masks/mask{n}.png", "", "../masks/mask{stem[1]}.png"),
    "case folders": ("case{n}/scan.png", "case{n}/mask.png", "", "mask.png"),
    "split folders": (
        "{part}_images/{step}.png",
        "{part}_masks/{step}.png",
        "",
        "../{folder[0]}_masks/{stem}.png",
    ),
    "numbered objects": ("{n}.png", "{n}_mask_1.png|{n}_mask_2.png", "", "{stem}_mask_*.png"),
    "any folder beside the images": ("images/{n}.png", "nuclei/{n}.png", "", "../nuclei/{stem}.png"),
    "mixed formats": ("images/{n}.jpg", "masks/{n}.{suffix}", "", "../masks/{stem}.*"),
}


def blob(case, number=0):
    """Return an object that differs from case to case, and that no other of its case touches."""
    mask = np.zeros((24, 32), np.uint8)
    mask[2 * case : 2 * case + 8, 16 * number : 16 * number + 8] = 255
    return mask


def laid_out(root, image, masks, others=""):
    pairs = {}
    for case, n in enumerate(NUMBERS):
        half, step = divmod(case, 3)
        fields = {"n": n, "half": half, "step": step, "hash": sha256(bytes([n])).hexdigest()}
        fields |= {"part": ("training", "test")[half], "suffix": ("png", "tif")[half]}
        own = pairs[image.format(**fields)] = masks.format(**fields).split("|")
        for number, mask in enumerate(own):
            write(root, [mask], blob(case, number))
        for other in filter(None, others.format(**fields).split("|")):
            write(root, [other], square() if "_mask" in other else blob(case))
    write(root, pairs)
    return pairs


def offered(root):
    return re.findall(
        r"--masks '([^']*)'", finding(read(root, False), "masks").message.partition("To use")[2]
    )


def paired(dataset):
    return {
        s.id: [mask.relative_to(dataset.root).as_posix() for mask in (s.mask, *s.other_masks)]
        for s in dataset.samples
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_first_template_offered_gives_each_image_its_masks(tmp_path, layout):
    *names, template = LAYOUTS[layout]
    pairs = laid_out(tmp_path, *names)
    assert read(tmp_path, False).ids == sorted(pairs)
    assert offered(tmp_path)[0] == template
    assert paired(read(tmp_path, False, masks=template)) == pairs
    paths = {tmp_path / image: [tmp_path / mask for mask in masks] for image, masks in pairs.items()}
    assert masks_of([image.name for image in find_images([tmp_path])], template) == paths
    assert masks_of([min(paths)], template) == {min(paths): paths[min(paths)]}


def test_raters_are_offered_as_a_choice_and_the_field_of_view_is_not(tmp_path):
    laid_out(tmp_path, *LAYOUTS["DRIVE"][:3])
    assert offered(tmp_path) == ["../1st_manual/{stem[0]}_manual1.gif", "../2nd_manual/{stem[0]}_manual2.gif"]


def test_another_raters_mask_is_no_image_though_the_template_leads_from_it(tmp_path):
    pairs = laid_out(tmp_path, "images/{n}.png", "gt_a/{n}.png", "gt_b/{n}.png")
    assert paired(read(tmp_path, False, masks="../gt_a/{stem}.png")) == pairs
    assert offered(tmp_path) == ["../gt_a/{stem}.png", "../gt_b/{stem}.png"]


def test_an_offer_says_how_many_images_it_misses(tmp_path):
    laid_out(tmp_path, *LAYOUTS["GlaS"][:2])
    (tmp_path / "test_10_anno.bmp").unlink()
    assert "'{stem}_anno.bmp' (for 5 of the 6 images)" in finding(read(tmp_path, False), "masks").message


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("img/0_x.png img/1_x.png img/2_x.png", "masks/m1.png masks/m2.png masks/m3.png"),
        ("a/1.png a/2.png b/1.png b/2.png", "masks/1.png masks/2.png"),
        ("1_left.png 1_right.png 2_left.png 2_right.png", "mask_1.png mask_2.png"),
    ],
    ids=["counted from 0 and from 1", "one name in two folders", "one id in two names"],
)
def test_nothing_is_offered_that_could_pair_wrongly(tmp_path, images, masks):
    assert offered(write(write(tmp_path, images), masks, square())) == []


@pytest.mark.parametrize("template", ["masks/{stem}.png", "../masks/{stem[0]}.png", "../masks/*.png"])
def test_a_mask_that_two_images_lead_to_is_refused_unless_they_share_it(tmp_path, template):
    write(write(tmp_path, "a/1.png b/1.png"), "masks/1.png", square())
    message = r"the same mask, '.*masks/1\.png', to both '.*a/1\.png' and '.*b/1\.png'"
    with pytest.raises(InputError, match=message):
        read(tmp_path, masks=template)
    with pytest.raises(InputError, match=message):
        image_refs(tmp_path, template)
    assert len(read(tmp_path, masks=template, share_masks=True)) == 2


def test_a_folder_may_have_one_mask(tmp_path):
    write(write(tmp_path, "a/1.png a/2.png"), "masks/a.png", square())
    assert paired(read(tmp_path, False, masks="masks/{folder}.png"))["a/2.png"] == ["masks/a.png"]


def test_a_wildcard_neither_lengthens_a_number_nor_swallows_an_image(tmp_path):
    write(write(tmp_path, "1.png 10.png"), "1_mask.png 10_mask.png", square())
    assert paired(read(tmp_path, False, masks="{stem}*.png")) == {
        f"{n}.png": [f"{n}_mask.png"] for n in (1, 10)
    }
    write(write(tmp_path, "1_2.png"), "1_2_mask.png", square())
    with pytest.raises(InputError, match=r"takes '1_2\.png' for both an image and a mask"):
        read(tmp_path, False, masks="{stem}*.png")


def test_a_number_that_is_padded_in_two_ways_finds_no_mask(tmp_path):
    write(write(tmp_path, "im001.png im002.png"), "mask1.png mask01.png mask2.png", square())
    assert paired(read(tmp_path, False, masks="mask{stem[1]}.png")) == {"im002.png": ["mask2.png"]}


def test_a_second_mask_is_used_in_training_in_the_version_and_in_prediction(tmp_path):
    write(write(write(tmp_path, "data/1.png"), "gt/1_mask.png", blob(0)), "gt/1_mask_1.png", blob(3, 1))
    dataset = read(tmp_path / "data", False, masks="../gt/{stem}_mask.png")
    ((_, given),) = image_refs(tmp_path / "data", "../gt/{stem}_mask.png")
    for ref in (dataset.samples[0].image, given):
        assert_array_equal(ref.open(dataset.decoding)[1].array, (blob(0) | blob(3, 1)) > 0)
    assert "laid over each other for 1 image" in finding(dataset, "masks").message
    write(tmp_path, "gt/1_mask_1.png", blob(4, 1))
    changed = read(tmp_path / "data", False, masks="../gt/{stem}_mask.png")
    assert changed.version != dataset.version
    assert changed.samples[0].image.key != dataset.samples[0].image.key


def test_a_numbered_name_is_no_second_mask_where_it_could_be_another_images(tmp_path):
    write(write(tmp_path, "images/a.png"), "masks/a.png masks/a_1.png", square())
    assert paired(read(tmp_path, False, masks="masks/{stem}.png")) == {"images/a.png": ["masks/a.png"]}


PIECES = st.lists(st.sampled_from(["1_", "10_", "a_", "ab_"]), max_size=3).map("".join)


@given(st.sets(PIECES), PIECES, PIECES)
def test_a_wildcard_finds_what_a_search_of_every_name_does(names, before, after):
    expected = sorted(name for name in names if re.fullmatch(rf"{before}([^_]+_)*{after}", name))
    assert Listing({name: [""] for name in names}).matching(before + WILDCARD + after) == expected
