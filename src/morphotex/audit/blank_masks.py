"""Do the masks give the class away by outlining nothing?"""

import json
import shlex

import numpy as np

from morphotex.audit.baselines import BLANK_GAP, Problem, division
from morphotex.data.findings import Finding
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.summaries import Summaries


def blank_mask_finding(images: LazyImages, seen: Summaries) -> Finding | None:
    """Report classes whose masks are empty, or cover the whole image, where those of others do not."""
    dataset, rows = images.dataset, images.rows
    if not dataset.has_masks or images.recipe.chain("segment"):
        return None

    shares = seen.readable()["outlined"]
    rows = np.delete(rows, list(seen.causes))
    states, labels = np.select([shares == 0, shares == 1], ["empty", "filled"], ""), dataset.labels[rows]
    if not (
        found := division(states, Problem.of(labels, dataset.groups[rows], images.recipe.seed), BLANK_GAP)
    ):
        return None
    names = sorted(set(labels))
    blank = [str(names[k]) for k in found.classes]
    advice = "Train without masks, with: data.masks=null"
    if len(dataset.classes) - len(blank) >= 2:
        omitted = ",".join(json.dumps(name, ensure_ascii=False) for name in [*dataset.options.omit, *blank])
        advice = (
            f"Train without masks, or on the other classes, with: {shlex.quote(f'data.omit=[{omitted}]')}"
        )
    message = (
        f"The masks give the class away: they are {found.describe(names)}. Whoever drew them knew the "
        f"answer, and the model repeats it. {advice}"
    )
    return Finding(
        "shortcut", message, tuple(dataset.ids[row] for row, own in zip(rows, states, strict=True) if own)
    )
