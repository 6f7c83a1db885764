"""The cells and nuclei of one segmented image: numbered, measured and outlined."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from morphotex.image import Image, LabelMap
from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import measure_objects
from morphotex.segmentation.morphology import components
from morphotex.segmentation.polygons import CYAN, GREEN, Colour, Outline, outlines
from morphotex.segmentation.runs import as_labels
from morphotex.segmentation.tiles import relabelled


class Inventory(NamedTuple):
    """``labels`` numbers the nuclei, or else the objects, from the largest.

    ``table`` has a row for each cell, largest first, followed by those of its nuclei. They share its number
    as ``object``, and ``label`` is their own. With no cytoplasm in the image there are no cells.
    """

    labels: np.ndarray
    table: pd.DataFrame
    outlines: list[Outline]


def inventory(image: Image, mask: LabelMap, instances: np.ndarray) -> Inventory:
    """List the ``instances``, which are renumbered in place, and the cells of the ``mask``."""
    inner = _listed(image, instances, "nucleus" if mask.shows_cells else "object", GREEN)
    inner.table["label"] = inner.table["object"].astype("Int64")
    if not (mask.shows_cells and (mask.array == Region.CYTOPLASM).any()):
        return inner
    cells = _listed(image, components(foreground(mask.array))[0], "cell", CYAN)
    owners, nuclear = np.zeros(len(inner.table) + 1, int), mask.array == Region.NUCLEUS
    owners[inner.labels[nuclear]] = cells.labels[nuclear]
    table = pd.concat([cells.table, inner.table.assign(object=owners[1:])])
    table = table.sort_values("object", kind="stable", ignore_index=True)
    return Inventory(inner.labels, table, cells.outlines + inner.outlines)


def _listed(image: Image, labels: np.ndarray, kind: str, colour: Colour) -> Inventory:
    table = pd.DataFrame(measure_objects(labels, image))
    table = table.sort_values("area", ascending=False, kind="stable", ignore_index=True)
    numbers = np.zeros(labels.max() + 1, np.int32)
    numbers[table["object"]] = table.index + 1
    table["object"] = table.index + 1
    table.insert(1, "kind", kind)
    labels = relabelled(as_labels(labels), numbers)
    return Inventory(labels, table, [each._replace(label=kind, colour=colour) for each in outlines(labels)])
