import numpy as np
import pytest

from morphotex.detection.boxes import overlaps
from morphotex.detection.drawing import FOUND_COLOUR, TRUE_COLOUR
from morphotex.errors import InputError
from morphotex.tasks.detect.task import Detection
from tests.detection.scenes import discs, speckled
from tests.studies import cross_validated, save_image, texture_folder

QUICK = (
    "task=detect",
    "detector.features=[colour]",
    "detector.rounds=30",
    "detector.mining_passes=1",
    "evaluation.folds=2",
)


def disc_folder(root, count=12, seed=0):
    """Write discs with a table of their boxes, and one image with none."""
    images, truths = discs(count, seed)
    rows = ["image,class,top,left,bottom,right"]
    for number, (image, truth) in enumerate(zip(images, truths, strict=True)):
        save_image(root / f"scan{number:02}.png", image)
        rows.append(f"scan{number:02},cyst," + ",".join(f"{edge:.2f}" for edge in truth[0]))
    save_image(root / "unmarked.png", speckled(np.random.default_rng(seed + 1), [], [])[0])
    (root / "boxes.csv").write_text("\n".join(rows))
    return root


def box_of(prediction):
    return np.array(
        [[box[edge] for edge in ("top", "left", "bottom", "right")] for box in prediction["boxes"]]
    )


def test_boxes_come_back_in_the_files_pixels_through_a_resize(tmp_path):
    data = disc_folder(tmp_path / "discs")
    result = cross_validated(data, *QUICK, "preprocess=resize", "preprocess.size=48", regions="boxes.csv")
    assert result.main_metric == "average_precision"
    assert result.score.value > 0.85 > 0.2 > result.score.chance
    (image,), (truth,) = discs(1, seed=9)
    (prediction,) = result.model.predict(image)
    assert prediction.predicted == "cyst"
    assert overlaps(box_of(prediction.details), truth)[0, 0] > 0.6
    row = result.outcomes["found"].idxmax()
    picture = Detection.presentation(result).picture(row)
    assert {FOUND_COLOUR, TRUE_COLOUR} <= set(map(tuple, picture.reshape(-1, 3).tolist()))


def test_a_detector_is_saved_used_and_put_in_front_of_a_classifier(workspace, cli, tmp_path):
    data = disc_folder(tmp_path / "discs")
    (data / "broken.png").write_bytes(b"\x89PNG")
    run = cli(
        "train", "--data", data, "--regions", "boxes.csv", "--name", "cysts", *QUICK, "--json", status=2
    )
    assert "broken.png" in run["error"]["message"]
    (data / "broken.png").unlink()
    cli("train", "--data", data, "--regions", "boxes.csv", "--name", "cysts", *QUICK)

    # Only the grain inside a disc tells these classes apart.
    images, truths = discs(16, seed=5)
    for number, (image, truth) in enumerate(zip(images, truths, strict=True)):
        top, left, bottom, right = (truth[0] + [4, 4, -4, -4]).astype(int)
        if number % 2:
            image[top:bottom, left:right] = 45
        save_image(tmp_path / "kinds" / ("grainy", "smooth")[number % 2] / f"{number}.png", image)
    (found,) = cli("predict", "cysts/1", tmp_path / "kinds/grainy/0.png", "--json")
    assert overlaps(box_of(found), truths[0])[0, 0] > 0.6
    behind = ("segment=model", "segment.model=cysts/1", "descriptor=lbp", "evaluation.folds=2", "--json")
    assert cli("train", "--data", tmp_path / "kinds", *behind)["metrics"]["balanced_accuracy"]["value"] > 0.9


def test_data_with_nothing_marked_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"--regions FILE.*--masks"):
        cross_validated(texture_folder(tmp_path, count=3), "task=detect")


def test_white_cells_are_found_in_real_smears(real_data):
    result = cross_validated(real_data / "bccd", "data=bccd", "task=detect", "evaluation.folds=2")
    assert result.score.value >= 0.9
    assert result.outcomes["objects"].sum() == 104
