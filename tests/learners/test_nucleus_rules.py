import cv2
import numpy as np
import pytest

from morphotex.columns import block
from morphotex.descriptors import Nuclei
from morphotex.errors import ConfigError
from morphotex.learners import NucleusRules
from tests.segmentation.scenes import drawn

PLACES = [(24, 24), (24, 72), (72, 48)]
SEPARATE = [(place, 21) for place in PLACES]
ONE_CELL = [((48, 48), 46)]
CROWDED = [((35, 35), 8), ((35, 61), 8), ((62, 48), 8)]


def features(*masks):
    return Nuclei().transform(masks, masks)


def star():
    angles = np.arange(10) * np.pi / 5
    corners = 48 + np.tile([30, 10], 5)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return cv2.fillPoly(drawn(ONE_CELL, []), [corners.astype(np.int32)], 2)


NORMAL = drawn(SEPARATE, [(place, 8) for place in PLACES])
UNEQUAL = drawn(SEPARATE, zip(PLACES, (8, 8, 16), strict=True))
NO_NUCLEUS = drawn(ONE_CELL, [])


@pytest.mark.parametrize(
    ("mask", "verdict", "reason"),
    [
        (NORMAL, "normal", "no rule fired"),
        (drawn(ONE_CELL, CROWDED[:2]), "normal", "no rule fired; size and shape need three nuclei"),
        (drawn(ONE_CELL, CROWDED), "suspicious", "multinucleation (most_in_a_cell 3 > 2)"),
        # The areas are 197, 197 and 797.
        (UNEQUAL, "suspicious", "size (area_variation 0.873 > 0.35)"),
        (NO_NUCLEUS, "not assessable", "no nucleus lies clear of the border"),
        (drawn(ONE_CELL, [((3, 48), 8)]), "not assessable", "no nucleus lies clear of the border"),
    ],
)
def test_drawn_scenes_get_their_verdicts_with_no_labels(mask, verdict, reason):
    assert NucleusRules().verdicts(features(mask)) == [(verdict, reason)]


def test_a_star_is_distorted_unless_the_limits_allow_it():
    assert (
        NucleusRules()
        .deciding_rules(features(star()))[0]
        .startswith("suspicious: distortion (least_solidity")
    )
    assert (
        NucleusRules(min_solidity=0.2, min_circularity=0.1).verdicts(features(star()))[0].verdict == "normal"
    )


def test_one_long_nucleus_among_round_ones_fires_the_shape_rule():
    mask = cv2.ellipse(
        drawn(SEPARATE, [(place, 8) for place in PLACES[:2]]), (48, 72), (17, 3), 0, 0, 360, 2, -1
    )
    (_, reason), *_ = NucleusRules().verdicts(features(mask))
    assert "shape (circularity_sd" in reason
    assert "most_axis_ratio" in reason


def test_labels_teach_only_which_class_each_verdict_stands_for():
    X = np.column_stack([np.arange(7), features(*[NORMAL] * 4, UNEQUAL, UNEQUAL, NO_NUCLEUS)])
    columns = [*block("other", "numeric", ["x"]), *Nuclei().columns()]
    rules = NucleusRules().fit(X, ["well"] * 4 + ["ill"] * 3, columns=columns)
    assert rules.predict(X[3:5]).tolist() == ["well", "ill"]
    assert rules.predict_proba(X[6:]).tolist() == [[0.5, 0.5]]
    assert [reason is None for reason in rules.abstentions(X[5:])] == [True, False]
    assert rules.rules()[-2:] == ["normal -> class well", "suspicious -> class ill"]


def test_other_features_are_refused():
    with pytest.raises(ConfigError, match="descriptor=nuclei"):
        NucleusRules().fit(np.eye(7), [0, 1] * 3 + [0], columns=block("lbp", "histogram", range(7)))
