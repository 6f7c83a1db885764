"""Pixels to ignore are neither object nor background."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import f1_score, recall_score

from morphotex.data.regions.from_masks import ignored_boxes, mask_boxes
from morphotex.descriptors import Shape
from morphotex.io.masks import decode_mask
from morphotex.pixels import Region
from morphotex.segmentation import BayesSegmenter, RefinedKMeans
from morphotex.segmentation.overlay import overlay
from morphotex.segmentation.reference import overlap
from morphotex.tasks.segment.scores import MaskScores, score_table
from tests.data.files import encoded, finding, read, write
from tests.detection.scenes import speckled
from tests.masks.writers import indexed, read_together, tiff
from tests.segmentation.scenes import disc, one_cell, stained
from tests.studies import cross_validated, save_image

LESION, RIM = disc((30, 34), 12, 64), disc((30, 34), 14, 64)
#: 0 is background, 1 the lesion and 2 its rim.
PARTS = np.select([LESION, RIM], [1, 2])
REGIONS = np.array([0, 1, Region.IGNORE], np.uint8)[PARTS]
VOC = {0: (0, 0, 0), 1: (128, 0, 0), 15: (192, 128, 128), 255: (224, 224, 192)}


def coded(*values, dtype=np.uint8):
    return np.array(values, dtype)[PARTS]


CONVENTIONS = {
    "255": encoded(coded(0, 1, 255)),
    "250": encoded(coded(0, 7, 250)),
    "VOC": indexed(coded(0, 15, 255), VOC),
    "VOC as RGB": encoded(coded(VOC[0], VOC[1], VOC[255])),
    "VOC as GIF": indexed(coded(0, 1, 255), VOC, "GIF"),
    "65535": encoded(coded(0, 300, 65535, dtype=np.uint16)),
    "-1": tiff(coded(0, 1, -1, dtype=np.int8)),
    "-100": tiff(coded(0, 1, -100, dtype=np.int64)),
    "NaN": tiff(coded(0, 1, np.nan, dtype=np.float32)),
    "trimap": encoded(coded(2, 1, 3)),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_the_common_conventions_are_recognised(tmp_path, convention):
    assert_array_equal(read_together(tmp_path, [CONVENTIONS[convention]])[1][0], REGIONS)


def test_a_finding_says_what_was_taken_as_what(tmp_path):
    write(write(tmp_path, "1.png"), "1_mask.png", coded(0, 1, 255))
    message = finding(read(tmp_path, False, masks="{stem}_mask.png"), "masks").message
    assert "0 for background, 255 for pixels to ignore, every other value for the object" in message


def test_a_mask_with_no_object_is_read_like_the_others_of_its_set(tmp_path):
    _, (_, without) = read_together(tmp_path, [encoded(coded(0, 1, 255)), encoded(coded(0, 0, 255))])
    assert_array_equal(without, coded(0, 0, Region.IGNORE))


def test_a_white_object_is_not_the_void_of_its_palette(tmp_path):
    colours = {0: (0, 0, 0), 1: (255, 255, 255), 255: (255, 0, 0)}
    files = [indexed(coded(0, 1, 255), colours), indexed(coded(0, 1, 0), colours)]
    for stated in (None, {0: "background", 1: "object", 255: "ignore"}):
        assert_array_equal(read_together(tmp_path, files, stated)[1], [REGIONS, LESION])


@pytest.mark.parametrize("cell", [False, True])
def test_a_rim_is_recognised_in_a_mask_that_the_legend_did_not_come_from(tmp_path, cell):
    plain = np.where(disc((30, 34), 5, 64), 1 + cell, LESION).astype(np.uint8)
    legend, _ = read_together(tmp_path, [encoded(plain)])
    mask = decode_mask(encoded(np.where(PARTS == 2, np.uint8(255), plain)), legend).array
    assert_array_equal(mask, np.where(PARTS == 2, Region.IGNORE, plain))


def test_a_rim_round_the_nucleus_does_not_hide_that_cytoplasm_encloses_it(tmp_path):
    regions = np.select([LESION, RIM, disc((30, 34), 25, 64)], [2, Region.IGNORE, 1])
    values = np.where(regions == Region.IGNORE, 255, regions).astype(np.uint8)
    colours = {0: (0, 0, 0), 1: (128, 128, 128), 2: (255, 255, 255), 255: (255, 0, 0)}
    for file in (encoded(values), indexed(values, colours)):
        assert_array_equal(read_together(tmp_path, [file])[1][0], regions)


def test_255_is_an_object_among_numbered_objects(tmp_path):
    many = np.kron(np.arange(1, 256, 16).reshape(4, 4), np.pad(np.ones((8, 8), int), 4)).astype(np.uint8)
    _, (_, tile) = read_together(tmp_path, [encoded(many), encoded(coded(0, 3, 255))])
    assert_array_equal(tile, RIM)


def test_specks_in_the_black_of_a_plain_mask_are_no_class_codes():
    specks = np.random.default_rng(0).integers(0, 4, LESION.shape, dtype=np.uint8)
    assert_array_equal(decode_mask(encoded(np.where(LESION, np.uint8(255), specks))).array, LESION)


@pytest.mark.parametrize(
    ("values", "stated", "regions"),
    [
        ((0, 255, 128), {128: "ignore"}, (0, 1, 4)),
        ((0, 1, 2), {"2": "Ignore"}, (0, 1, 4)),
        ((255, 0, 128), {128: "ignore"}, (0, 1, 4)),
        ((0, 1, 255), {255: "object"}, (0, 1, 1)),
        ((0, 1, 255), {0: "background", 1: "nucleus", 255: "cytoplasm"}, (0, 2, 1)),
    ],
    ids=str,
)
def test_users_can_say_what_is_ignored_and_what_is_not(tmp_path, values, stated, regions):
    assert_array_equal(read_together(tmp_path, [encoded(coded(*values))], stated)[1][0], coded(*regions))


def test_scores_are_those_of_the_other_pixels():
    random = np.random.default_rng(0)
    found, true = random.integers(0, 2, (30, 30), np.uint8), random.choice(np.uint8([0, 1, 4]), (30, 30))
    overlaps = [overlap(found, true), overlap(found, np.full_like(true, Region.IGNORE))]
    table, known = score_table(np.array(overlaps), False, False), true != Region.IGNORE
    scores = MaskScores(table.assign(group=["a", "b"], label=""))
    metrics = scores.metrics()
    assert scores.value() == pytest.approx(f1_score(true[known], found[known]))
    assert (metrics["dice"].value, metrics["dice"].n) == (pytest.approx(scores.value()), 1)
    assert metrics["specificity"].value == pytest.approx(recall_score(true[known] == 0, found[known] == 0))
    assert table["true_share"][0] == pytest.approx(true[known].mean())


@pytest.mark.parametrize(
    "segmenter", [BayesSegmenter(), RefinedKMeans(k=3, side=64)], ids=["bayes", "refined"]
)
def test_a_segmenter_learns_nothing_from_ignored_pixels(segmenter):
    """Most of each cell is left unlabelled, so calling that background would lose the cells."""
    cells = [one_cell(seed) for seed in range(4)]
    masks = [np.where(np.arange(64) < 38, 255, cell) for cell in cells]
    masks[0][:], masks[1] = Region.IGNORE, masks[1].T
    cells[1] = cells[1].T
    found = segmenter.fit(map(stained, cells), masks).segment(stained(one_cell(9)))
    assert set(np.unique(found)) <= {0, 1, 2}
    assert f1_score(one_cell(9).ravel() > 0, found.ravel() > 0) > 0.9


def test_a_study_neither_counts_a_rim_nor_draws_one(tmp_path):
    """The rims hide the outer part of each lesion, and a stretch of the background."""
    for number in range(6):
        centre = np.random.default_rng(number).integers(24, 40, 2)
        image = stained(disc(centre, 15, 64).astype(int), seed=number)
        save_image(tmp_path / f"{number}.bmp", image)
        mask = np.select([disc(centre, 10, 64), disc(centre, 20, 64)], [1, 255])
        save_image(tmp_path / f"{number}.png", mask.astype(np.uint8))
    result = cross_validated(
        tmp_path,
        "task=segment",
        "segment=otsu",
        "evaluation.folds=2",
        "data.infer_groups=false",
        masks="{stem}.png",
    )
    assert result.score.value == 1
    assert any("6 of 6 reference masks mark pixels to ignore" in each.message for each in result.findings)


def test_a_descriptor_measures_the_object_alone():
    image = stained(PARTS)
    assert_array_equal(*(Shape().transform([image], [mask]) for mask in (coded(0, 1, 255), LESION)))


def test_an_overlay_hatches_what_is_ignored():
    reference = np.zeros((400, 400), np.uint8)
    reference[:100] = Region.IGNORE
    picture = overlay(np.full((400, 400), 100, np.uint8), np.zeros_like(reference), reference)
    assert (set(np.unique(picture[:100])), set(np.unique(picture[100:]))) == ({50, 177}, {100})


def test_a_rim_widens_no_box_and_larger_parts_are_tiled():
    assert (mask_boxes(REGIONS), ignored_boxes(REGIONS)) == ([(18, 22, 43, 47)], ())
    outside = ~disc((300, 300), 280, 600)
    painted = np.zeros(outside.shape, int)
    for top, left, bottom, right in ignored_boxes(outside * np.uint8(Region.IGNORE)):
        painted[top:bottom, left:right] += 1
    assert painted.max() == 1
    assert np.mean(painted == outside) > 0.98


def test_a_detector_is_neither_taught_nor_blamed_where_the_mask_ignores(tmp_path):
    """Each image has one labelled disc, and two more in a part that was not labelled."""
    random = np.random.default_rng(0)
    for number in range(10):
        centres = random.uniform(-5, 5, (3, 2)) + np.array([(36, 20), (36, 64), (36, 104)])
        save_image(tmp_path / f"{number}.bmp", speckled(random, centres, [(11, 11)] * 3, (72, 128))[0])
        mask = disc(centres[0], 11, 128)[:72].astype(np.uint8)
        mask[:, 42:] = 255
        save_image(tmp_path / f"{number}.png", mask)
    quick = ("detector.features=[colour]", "detector.rounds=30", "detector.mining_passes=1")
    result = cross_validated(tmp_path, "task=detect", *quick, "evaluation.folds=2", masks="{stem}.png")
    assert result.score.value > 0.9
    assert result.model.predict(tmp_path / "0.bmp")[0].details["count"] == 3
