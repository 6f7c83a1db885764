import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from morphotex.tasks.detect.scores import BoxScores, box_outcome
from tests.detection.scenes import marked


def outcomes(images, apart=100):
    """Each image is (scores, hits, objects); ``apart`` moves each one's boxes away from the others'."""
    rows = []
    for number, (scores, hit, objects) in enumerate(images):
        boxes, truth = (each + apart * number for each in marked(hit, objects))
        rows.append({"group": f"g{number}"} | box_outcome(boxes, np.array(scores), truth, 0.6))
    return pd.DataFrame(rows)


def test_metrics_of_a_small_case_survive_a_csv_file():
    table = outcomes([([0.9, 0.8], [True, False], 2), ([0.7, 0.5], [False, True], 1), ([], [], 0)])
    metrics = BoxScores(pd.read_csv(io.StringIO(table.to_csv()))).metrics()
    assert {name: estimate.value for name, estimate in metrics.items()} == pytest.approx(
        {
            "average_precision": (1 + 2 / 4) / 3,
            "sensitivity": 1 / 3,
            "precision": 1 / 3,
            "false_alarms_per_image": 2 / 3,
            "sensitivity_at_1_false_alarm": 2 / 3,
        }
    )
    assert all(e.low < e.value < e.high and e.n == 3 for e in metrics.values())


def test_a_faultless_detector_has_the_interval_of_thirty_right_answers():
    score = BoxScores(outcomes([([0.9], [True], 1)] * 30)).metrics()["average_precision"]
    assert (score.value, score.low, score.chance) == pytest.approx(
        (1, beta.ppf(0.025, 30 * 0.6, 0.4), 0), abs=0.02
    )


def test_finding_objects_that_are_always_in_one_place_is_chance():
    assert BoxScores(outcomes([([0.9], [True], 1)] * 10, apart=0)).metrics()["average_precision"].chance == 1


def test_the_interval_covers_the_true_average_precision():
    rng = np.random.default_rng(0)

    def images(count):
        scores = rng.normal([0.7, 0.55], 0.1, (count, 2)).round(2)
        return outcomes([(np.sort(pair)[::-1], np.argsort(-pair) == 0, 1) for pair in scores], apart=0)

    truth = BoxScores(images(2000)).value()
    found = [BoxScores(images(20)).metrics()["average_precision"] for _ in range(20)]
    assert sum(each.low <= truth <= each.high for each in found) >= 19
    assert np.mean([each.high - each.low for each in found]) < 0.45
