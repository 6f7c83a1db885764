from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from morphotex.errors import ConfigError, InputError
from morphotex.segmentation import KMeansSegmenter
from morphotex.segmentation.reference import overlap
from morphotex.tasks.segment.scores import MaskScores, score_table
from tests.segmentation.scenes import cell_folder, dice, drawn, one_cell, stained
from tests.studies import cross_validated, save_image


def segmented(folder, *overrides, **options):
    return cross_validated(
        folder, "task=segment", "evaluation.folds=2", *overrides, masks="{stem}.png", **options
    )


def test_scores_equal_those_of_scikit_learn():
    found, true = np.random.default_rng(0).integers(0, 4, (2, 30, 30), dtype=np.uint8)
    (row,) = score_table(overlap(found, true)[None], finds_nuclei=True, shows_nuclei=True).itertuples()
    found, true = found.ravel(), true.ravel()
    assert row.dice == pytest.approx(f1_score(true == 2, found == 2))
    assert row.dice_cytoplasm == pytest.approx(f1_score(true == 1, found == 1))
    assert row.dice_cell == pytest.approx(f1_score(np.isin(true, (1, 2)), np.isin(found, (1, 2))))
    assert row.sensitivity == pytest.approx(recall_score(true == 2, found == 2))
    assert row.specificity == pytest.approx(recall_score(true != 2, found != 2))
    assert row.precision == pytest.approx(precision_score(true == 2, found == 2))


def test_undefined_ratios_stay_undefined_and_chance_is_the_best_blind_guess():
    empty, half = np.zeros((2, 2), np.uint8), np.eye(2, dtype=np.uint8)
    table = score_table(np.array([overlap(empty, true) for true in (empty, half, half)]), False, False)
    metrics = MaskScores(table.assign(group=list("abc"), label=list("xyy"))).metrics()
    assert table["dice"].tolist() == [1, 0, 0]
    assert metrics["dice"].chance == pytest.approx(4 / 9)
    assert (metrics["sensitivity"].n, metrics["precision"].n) == (2, 0)
    assert np.isnan(metrics["precision"].value)
    assert (metrics["dice.x"].value, metrics["dice.y"].value) == (1, 0)


@pytest.mark.parametrize(
    ("levels", "regions"), [((0, 128, 255), {0, 1, 2}), ((0, 0, 255), {0, 1}), ((0, 255, 255), {0, 1})]
)
def test_a_model_answers_in_the_terms_of_its_training_masks(tmp_path, levels, regions):
    result = segmented(cell_folder(tmp_path, levels=levels), "segment=kmeans", "segment.k=3")
    truth = one_cell(99, side=150)
    (prediction,) = replace(result.model, novelty=None).predict(stained(truth))
    assert result.score.value > 0.9
    assert (prediction.status, set(np.unique(prediction.mask))) == ("ok", regions)
    assert dice(prediction.mask == max(regions), np.array(levels)[truth] == 255) > 0.9


@pytest.mark.parametrize(("marked", "keep"), [(1, "cell"), (2, "all")])
def test_a_neighbour_is_kept_only_if_the_masks_mark_neighbours(tmp_path, marked, keep):
    for number in range(4):
        places = [(46 + number, 48), (14, 14 + number)]
        cells, nuclei = list(zip(places, (20, 12), strict=True)), list(zip(places, (9, 7), strict=True))
        save_image(tmp_path / f"{number}.bmp", stained(drawn(cells, nuclei), seed=number)[..., ::-1])
        save_image(
            tmp_path / f"{number}.png", np.uint8([0, 128, 255])[drawn(cells[:marked], nuclei[:marked])]
        )
    result = segmented(tmp_path, "segment=kmeans")
    assert result.model.recipe.stage("segment").params["keep"] == keep
    assert result.score.value > 0.9


def test_masks_of_one_plain_object_keep_all_that_is_found(tmp_path):
    result = segmented(cell_folder(tmp_path, count=4, levels=(0, 255, 255)), "segment=kmeans")
    assert result.model.recipe.stage("segment").params["keep"] == "all"


def test_a_search_clusters_each_image_once_whatever_the_clean_up(tmp_path, monkeypatch):
    clustered, layers = [], KMeansSegmenter.layers

    def counted(self, image):
        clustered.append(self.k)
        return layers(self, image)

    monkeypatch.setattr(KMeansSegmenter, "layers", counted)
    pinned = ["segment.distance=euclidean", "segment.colour_space=lab", "segment.smoothing=0.005"]
    overrides = ["segment=kmeans", "segment.k=2,3", "compute.workers=1", *pinned]
    result = segmented(cell_folder(tmp_path), *overrides, tune=True)
    assert len(result.trials) == 2 * 4 * 3
    assert result.model.recipe.stage("segment").params["k"] == 3
    # Once for each k in all three searches together, and once more when it is held out.
    assert len(clustered) == 9 * 3


def test_a_trained_segmenter_never_learns_from_the_images_that_score_it(tmp_path):
    """Each image has colours of its own, so they can be learned by heart but predict no other's."""
    random = np.random.default_rng(0)
    for number in range(6):
        mask = cv2.resize(
            random.integers(0, 2, (6, 6), dtype=np.uint8), (48, 48), interpolation=cv2.INTER_NEAREST
        )
        save_image(tmp_path / f"{number}.bmp", (40 * number + 20 * mask).astype(np.uint8))
        save_image(tmp_path / f"{number}.png", 255 * mask)
    result = segmented(tmp_path, "segment=bayes", "segment.clean=false")
    assert result.score.value == 0
    assert dice(result.model.predict(tmp_path / "5.bmp")[0].mask == 1, mask == 1) == 1
    assert "implausible_segmentation" in [finding.kind for finding in result.findings]


def test_masks_follow_a_resize_back_to_the_file(tmp_path):
    result = segmented(
        cell_folder(tmp_path), "segment=bayes", "preprocess=resize", "preprocess.resize.size=48"
    )
    assert result.score.value > 0.85
    assert result.model.predict(tmp_path / "00.bmp")[0].mask.shape == (64, 64)


def test_an_empty_reference_is_named_and_one_of_another_size_is_left_out(tmp_path):
    cell_folder(tmp_path, count=24)
    save_image(tmp_path / "03.png", np.zeros((64, 64), np.uint8))
    save_image(tmp_path / "05.png", np.zeros((63, 64), np.uint8))
    result = segmented(tmp_path, "segment=otsu")
    findings = {finding.files: finding for finding in result.findings}
    assert findings["03.bmp",].kind == "empty_mask"
    assert all(part in findings["05.bmp",].message for part in ("05.png", "64 x 63", "64 x 64"))
    assert "05.bmp" not in result.dataset.ids


def test_what_cannot_be_segmented_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Every mask .* is empty"):
        segmented(cell_folder(tmp_path, levels=(0, 0, 0)))
    with pytest.raises(ConfigError, match="needs a segmenter"):
        segmented(cell_folder(tmp_path), "segment=none")
    with pytest.raises(InputError, match="needs a reference mask"):
        cross_validated(tmp_path, "task=segment")


def test_the_result_does_not_depend_on_the_number_of_workers(tmp_path):
    cell_folder(tmp_path)
    overrides = ["segment=kmeans", "search.trials=4"]
    one, two = (segmented(tmp_path, *overrides, f"compute.workers={count}", tune=True) for count in (1, 2))
    pd.testing.assert_frame_equal(one.outcomes, two.outcomes)
    assert one.trials == two.trials


def test_small_and_large_real_nuclei_are_found(real_data):
    overrides = ["data=herlev", "task=segment", "segment.keep=central", "segment.k=6", "evaluation.folds=2"]
    metrics = cross_validated(real_data / "herlev", *overrides).metrics
    assert metrics["dice"].value > 0.87
    assert min(metric.value for name, metric in metrics.items() if name.startswith("dice.")) > 0.7


def test_stated_mask_colours_replace_the_inferred_ones(tmp_path):
    stated = "data.mask_colours={0:background,128:object,255:object}"
    result = segmented(cell_folder(tmp_path), "segment=kmeans", "segment.k=3", stated)
    assert "dice_cell" not in result.metrics
    assert result.outcomes["true_share"].min() > 0.25
