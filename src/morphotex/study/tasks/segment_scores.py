"""The outcome of one segmented image, and the metrics of many."""

import numpy as np
import pandas as pd

from morphotex.segmentation.reference import CELL, CYTOPLASM, NUCLEUS, dice, tally
from morphotex.study.intervals import Estimate, estimates, mean_bounds

_METRICS = ("dice", "dice_cell", "dice_cytoplasm", "sensitivity", "specificity", "precision")


def score_table(overlaps: np.ndarray, finds_nuclei: bool, shows_nuclei: bool) -> pd.DataFrame:
    """Score each image on the nucleus, or else the one object; then on the cell, if the references show it.

    A ratio of nothing is NaN. ``true_share`` and ``cell_share`` are the references' parts of the image.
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
    return pd.DataFrame(table)


def segmentation_metrics(outcomes: pd.DataFrame) -> dict[str, Estimate]:
    """Return the mean of each score over the images for which it is defined, and the Dice of each class."""
    found = {name: _mean(outcomes, name) for name in _METRICS if name in outcomes}
    labels = outcomes["label"].fillna("").astype(str)
    if labels.nunique() > 1:
        found |= {f"dice.{label}": _mean(part, "dice") for label, part in outcomes.groupby(labels) if label}
    return found


def _mean(outcomes: pd.DataFrame, name: str) -> Estimate:
    defined = outcomes[outcomes[name].notna()]
    if defined.empty:
        return Estimate(np.nan, np.nan, np.nan, 0, np.nan)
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
