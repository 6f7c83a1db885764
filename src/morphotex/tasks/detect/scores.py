"""The outcome of a detector on one image, and the metrics of many."""

import json
from typing import Any

import numpy as np
import pandas as pd

from morphotex.detection.scoring import Curve, Tally, hits
from morphotex.study.intervals import Bounds, Extremes, estimates, mean_bounds
from morphotex.study.metric import Metric, Scores

_ALARM_RATES = (0, 0.125, 0.25, 0.5, 1, 2, 4, 8)
_SHUFFLES = 5


def box_outcome(boxes: np.ndarray, scores: np.ndarray, truth: np.ndarray, threshold: float) -> dict[str, Any]:
    """Return an image's row: its counts at the threshold, and as JSON its true boxes and all candidates."""
    hit = hits(boxes[scores >= threshold], truth)
    return {
        "objects": len(truth),
        "found": int(hit.sum()),
        "false_alarms": int((~hit).sum()),
        "truth": json.dumps(truth.tolist()),
        "candidates": json.dumps(np.column_stack([boxes, scores]).tolist()),
    }


class BoxScores(Scores):
    """Scored by average precision, from `box_outcome` rows."""

    def __init__(self, outcomes: pd.DataFrame, positive: str | None = None) -> None:
        super().__init__(outcomes)
        candidates = [np.reshape(json.loads(text), (-1, 5)) for text in outcomes["candidates"]]
        self.boxes, self.scores = [each[:, :4] for each in candidates], [each[:, 4] for each in candidates]
        self.truths = [np.reshape(json.loads(text), (-1, 4)) for text in outcomes["truth"]]
        self._tally = Tally.of(self.boxes, self.scores, self.truths)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        return self._tally.curve(weights).average_precision()

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        return self._extremes(weights, np.zeros((len(weights), 1)))[name][0]

    def metrics(self) -> dict[str, Metric]:
        return self._estimates(self._extremes, self._chance())

    def free_response(self) -> pd.DataFrame:
        """Return sensitivity, with its interval, at several rates of false alarms."""

        def extremes(weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
            worst, best = self._curves(weights, pseudo)
            return {
                str(rate): (worst.sensitivity_at(rate), best.sensitivity_at(rate)) for rate in _ALARM_RATES
            }

        rows = [(float(rate), e.value, e.low, e.high) for rate, e in self._estimates(extremes, {}).items()]
        return pd.DataFrame(rows, columns=["false alarms per image", "sensitivity", "low", "high"])

    def _estimates(self, extremes: Bounds, chance: dict[str, float]) -> dict[str, Metric]:
        return estimates(
            extremes,
            np.zeros(len(self.truths)),
            self.outcomes["group"].to_numpy(),
            chance,
            ["false_alarms_per_image"],
        )

    def _pseudo_objects(self, pseudo: np.ndarray) -> np.ndarray:
        """Return the weight of objects in the pseudo-group, as if its images held the usual number."""
        objects = self._tally.objects
        return pseudo[:, 0] * objects.sum() / max(np.count_nonzero(objects), 1)

    def _curves(self, weights: np.ndarray, pseudo: np.ndarray) -> tuple[Curve, Curve]:
        curve, extra = self._tally.curve(weights), self._pseudo_objects(pseudo)
        return curve.with_more(extra, found=False), curve.with_more(extra, found=True)

    def _extremes(self, weights: np.ndarray, pseudo: np.ndarray) -> Extremes:
        worst, best = self._curves(weights, pseudo)
        found, alarms = (self.outcomes[name].to_numpy(float) for name in ("found", "false_alarms"))
        hit, extra = weights @ found, self._pseudo_objects(pseudo)
        reported = hit + weights @ alarms + extra
        return {
            "average_precision": (worst.average_precision(), best.average_precision()),
            "sensitivity": (hit / worst.objects, (hit + extra) / worst.objects),
            "precision": (hit / reported, (hit + extra) / reported),
            "false_alarms_per_image": mean_bounds(alarms, weights, pseudo, most=alarms.max() + 1),
            "sensitivity_at_1_false_alarm": (worst.sensitivity_at(1), best.sensitivity_at(1)),
        }

    def _chance(self) -> dict[str, float]:
        """Score each image's boxes on another image: what knowing only where objects tend to lie achieves."""
        random, count = np.random.default_rng(0), len(self.truths)
        reported = (self.outcomes["found"] + self.outcomes["false_alarms"]).to_numpy()
        drawn = []
        for _ in range(_SHUFFLES if count > 1 else 0):
            ring = random.permutation(count)
            truths = [self.truths[other] for other in np.roll(ring, 1)[np.argsort(ring)]]
            curve = Tally.of(self.boxes, self.scores, truths).curve()
            hit = sum(
                hits(b[:n], truth).sum() for b, n, truth in zip(self.boxes, reported, truths, strict=True)
            )
            drawn.append(
                {
                    "average_precision": curve.average_precision()[0],
                    "sensitivity": hit / (curve.objects[0] or np.nan),
                    "precision": hit / (reported.sum() or np.nan),
                    "false_alarms_per_image": (reported.sum() - hit) / count,
                    "sensitivity_at_1_false_alarm": curve.sensitivity_at(1)[0],
                }
            )
        return pd.DataFrame(drawn).mean().to_dict()
