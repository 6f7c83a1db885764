"""The outcome of one segmented image, and the metrics of many."""

import numpy as np
import pandas as pd

from morphotex.segmentation.reference import CELL, CYTOPLASM, NUCLEUS, dice, tally
from morphotex.study.intervals import estimates, mean_bounds
from morphotex.study.metric import Metric, Scores

_METRICS = ("dice", "dice_cell", "dice_cytoplasm", "sensitivity", "specificity", "precision")


def score_table(overlaps: np.ndarray, finds_nuclei: bool, shows_nuclei: bool) -> pd.DataFrame:
    """Score each image on the nucleus, or else the one object; then on the cell, if the references show it.

    A ratio of nothing is NaN, as is every score of an image that is all ignored. ``true_share`` and
    ``cell_share`` are the references' parts of the pixels that count.
    """
    found, true = NUCLEUS if finds_nuclei else CELL, NUCLEUS if shows_nuclei else CELL
    both, in_found, in_true, pixels = tally(overlaps, found, true)
    with np.errstate(invalid="ignore"):
        table = {
            "dice": dice(overlaps, found, true),
            "sensitivity": both / in_true,
            "specificity": (pixels - in_found - in_true + both) / (pixels - in_true),
            "precision": both / in_found,
            "true_share": in_true / pixels,
        }
        if shows_nuclei:
            table |= {
                "dice_cell": dice(overlaps, CELL, CELL),
                "cell_share": tally(overlaps, CELL, CELL)[2] / pixels,
            }
    if shows_nuclei and finds_nuclei:
        table["dice_cytoplasm"] = dice(overlaps, CYTOPLASM, CYTOPLASM)
    scores = pd.DataFrame(table)
    scores[pixels == 0] = np.nan
    return scores.assign(ignored_share=1 - pixels / overlaps.sum(axis=(1, 2)))


class MaskScores(Scores):
    """Scored by the mean Dice coefficient of the nucleus or, in masks of one kind of object, of that."""

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        return self.measure("dice", weights)

    def measure(self, name: str, weights: np.ndarray) -> np.ndarray:
        column, _, label = name.partition(".")
        values = self.outcomes[column].to_numpy(float)
        if label:
            values = np.where(self.outcomes["label"] == label, values, np.nan)
        with np.errstate(invalid="ignore"):
            return weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))

    def metrics(self) -> dict[str, Metric]:
        """Return the mean of each score over the images where it is defined, and the Dice of each class."""
        found = {name: _mean(self.outcomes, name) for name in _METRICS if name in self.outcomes}
        if (labels := self.outcomes["label"].fillna("").astype(str)).nunique() > 1:
            found |= {
                f"dice.{name}": _mean(part, "dice") for name, part in self.outcomes.groupby(labels) if name
            }
        return found


def _mean(outcomes: pd.DataFrame, name: str) -> Metric:
    defined = outcomes[outcomes[name].notna()]
    if defined.empty:
        return Metric(np.nan, np.nan, np.nan, 0, np.nan)
    values = defined[name].to_numpy(float)
    return estimates(
        lambda weights, pseudo: {name: mean_bounds(values, weights, pseudo)},
        np.zeros(len(values), dtype=int),
        defined["group"].to_numpy(),
        {name: _chance(defined, name)},
    )[name]


def _chance(outcomes: pd.DataFrame, name: str) -> float:
    """For Dice, the better of marking every pixel and marking none; for the rest, marking them at random."""
    share = outcomes["true_share"]
    if name in ("dice_cell", "dice_cytoplasm"):
        share = outcomes["cell_share"] - (share if name == "dice_cytoplasm" else 0)
    if name.startswith("dice"):
        return max((2 * share / (1 + share)).mean(), (share == 0).mean())
    return 1 - share.mean() if name == "specificity" else share.mean()
